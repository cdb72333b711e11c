{{/* The provider in use. The expander server has none, whatever cloudProvider says. */}}
{{- define "ladder.provider" }}{{ if not (include "ladder.servesExpander" .) }}{{ .Values.cloudProvider }}{{ end }}{{ end }}

{{/* Takes (list $ name), and gives the variable's value in extraEnv, or nothing. */}}
{{- define "ladder.variable" }}{{ get ((first .).Values.extraEnv | default dict) (last .) | include "ladder.text" }}{{ end }}

{{- define "ladder.clusterAPIMode" }}{{ .Values.clusterAPIMode | default "incluster-incluster" }}{{ end }}

{{- define "ladder.controlNamespace" }}{{ (.Values.mcm).controlNamespace | default .Release.Namespace }}{{ end }}

{{/* Not empty if a kubeconfig leads to the nodes and pods, so that the pod's account needs no rights on them. */}}
{{- define "ladder.nodesAreRemote" -}}
{{- $provider := include "ladder.provider" . }}
{{- if eq $provider "clusterapi" }}
  {{- if not (include "ladder.clusterAPIMode" . | hasPrefix "incluster-") }}yes{{ end }}
{{- else if eq $provider "mcm" }}
  {{- $flag := regexMatch `"--kubeconfig("|=[^"])` (include "ladder.extraArguments" .) }}
  {{- if or ((.Values.mcm).targetKubeconfig).secret $flag (include "ladder.variable" (list . "TARGET_KUBECONFIG")) }}yes{{ end }}
{{- end }}
{{- end }}

{{/* Not empty if the pod's own account reaches the provider's Machines. */}}
{{- define "ladder.machinesAreLocal" -}}
{{- $provider := include "ladder.provider" . }}
{{- if eq $provider "clusterapi" }}
  {{- if include "ladder.clusterAPIMode" . | hasSuffix "-incluster" }}yes{{ end }}
{{- else if eq $provider "mcm" }}
  {{- if not (or ((.Values.mcm).controlKubeconfig).secret (include "ladder.variable" (list . "CONTROL_KUBECONFIG"))) }}yes{{ end }}
{{- end }}
{{- end }}

{{/* Takes (list $ side), where side is target or control, and gives the path of that kubeconfig, or nothing. */}}
{{- define "ladder.mcmKubeconfig" -}}
{{- $source := get ((first .).Values.mcm | default dict) (print (last .) "Kubeconfig") | default dict }}
{{- if $source.secret }}/etc/ladder-{{ last . }}/{{ $source.key | default "kubeconfig" }}{{ end }}
{{- end }}

{{/* The Secrets that hold kubeconfigs, as JSON in the form of extraVolumeSecrets. */}}
{{- define "ladder.kubeconfigSecrets" -}}
{{- $v := .Values }}{{ $provider := include "ladder.provider" . }}{{ $secrets := dict }}
{{- if and (eq $provider "clusterapi") $v.clusterAPIKubeconfigSecret }}
  {{- $directory := $v.clusterAPIWorkloadKubeconfigPath | default "/etc/kubernetes/value" | trimSuffix "/value" }}
  {{- $_ := set $secrets "cluster-api-kubeconfig" (dict "name" $v.clusterAPIKubeconfigSecret "mountPath" $directory) }}
{{- else if eq $provider "mcm" }}
  {{- range $side := list "target" "control" }}
    {{- with include "ladder.mcmKubeconfig" (list $ $side) }}
      {{- $_ := set $secrets (print "ladder-" $side) (dict "name" (get $v.mcm (print $side "Kubeconfig")).secret "mountPath" (dir .)) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $secrets }}
{{- end }}

{{- define "ladder.kwokSettingsName" }}{{ include "ladder.ownName" (list . (.Values.kwokConfigMapName | default "kwok-provider-config")) }}{{ end }}

{{- define "ladder.kwokSettings" }}{{ (.Values.kwok).settings | default (.Files.Get "files/kwok-settings.yaml") | include "ladder.document" }}{{ end }}

{{/* Not empty if the settings read the chart's ConfigMap of templates. */}}
{{- define "ladder.kwokHasTemplates" -}}
{{- $settings := include "ladder.kwokSettings" . | fromYaml }}
{{- if and (eq (toString $settings.readNodesFrom) "configmap") (eq (toString ($settings.configmap).name) "kwok-provider-templates") }}yes{{ end }}
{{- end }}
