{{- define "ladder.environment" -}}
{{- $v := .Values }}{{ $fullname := include "cluster-autoscaler.fullname" . }}
{{- /* Arguments may refer to these two, as $(POD_NAMESPACE). */}}
{{- $env := list }}
{{- range $name, $path := dict "POD_NAMESPACE" "metadata.namespace" "SERVICE_ACCOUNT" "spec.serviceAccountName" }}
  {{- $env = append $env (dict "name" $name "valueFrom" (dict "fieldRef" (dict "fieldPath" $path))) }}
{{- end }}
{{- with and (eq $v.cloudProvider "aws") (tpl ($v.awsRegion | default "") .) }}
  {{- $env = append $env (dict "name" "AWS_REGION" "value" .) }}
  {{- range list (list $v.awsAccessKeyID "AWS_ACCESS_KEY_ID" "AwsAccessKeyId") (list $v.awsSecretAccessKey "AWS_SECRET_ACCESS_KEY" "AwsSecretAccessKey") }}
    {{- if first . }}
      {{- $source := dict "name" ($v.secretKeyRefNameOverride | default $fullname) "key" (last .) }}
      {{- $env = append $env (dict "name" (index . 1) "valueFrom" (dict "secretKeyRef" $source)) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if eq (include "ladder.provider" .) "mcm" }}
  {{- $env = append $env (dict "name" "CONTROL_NAMESPACE" "value" (include "ladder.controlNamespace" .)) }}
  {{- with include "ladder.mcmKubeconfig" (list . "control") }}{{ $env = append $env (dict "name" "CONTROL_KUBECONFIG" "value" .) }}{{ end }}
{{- else if eq (include "ladder.provider" .) "kwok" }}
  {{- $env = append $env (dict "name" "KWOK_PROVIDER_CONFIGMAP" "value" (include "ladder.kwokSettingsName" .)) }}
{{- end }}
{{- range $name, $value := $v.extraEnv }}
  {{- $env = append $env (dict "name" $name "value" (include "ladder.text" $value)) }}
{{- end }}
{{- range $kind, $variables := dict "configMapKeyRef" $v.extraEnvConfigMaps "secretKeyRef" $v.extraEnvSecrets }}
  {{- range $name, $source := $variables }}
    {{- $env = append $env (dict "name" $name "valueFrom" (dict $kind (dict "name" ($source.name | default $fullname) "key" $source.key))) }}
  {{- end }}
{{- end }}
{{- /* Server-side apply refuses a name that comes twice. The last one is the one that counts. */}}
{{- $seen := dict }}{{ $distinct := list }}
{{- range reverse $env }}
  {{- if not (hasKey $seen .name) }}{{ $distinct = prepend $distinct . }}{{ $_ := set $seen .name true }}{{ end }}
{{- end }}
{{- $whole := list }}
{{- with $v.envFromSecret }}{{ $whole = append $whole (dict "secretRef" (dict "name" .)) }}{{ end }}
{{- with $v.envFromConfigMap }}{{ $whole = append $whole (dict "configMapRef" (dict "name" .)) }}{{ end }}
{{- include "ladder.given" (dict "env" $distinct "envFrom" $whole) }}
{{- end }}
