{{- define "ladder.tag" }}{{ include "ladder.text" .Values.image.tag | default .Chart.AppVersion }}{{ end }}

{{/* Not empty if the image has upstream's path, or a tag that follows Kubernetes' versions as upstream's do. */}}
{{- define "ladder.imageIsUpstreams" -}}
{{- $path := hasSuffix "autoscaling/cluster-autoscaler" .Values.image.repository }}
{{- $tag := regexMatch `^v?1\.[1-9][0-9]\.[0-9]+(@.*)?$` (include "ladder.tag" .) }}
{{- if and (or $path $tag) (not .Values.image.isLadder) }}yes{{ end }}
{{- end }}

{{/* Stops the install where the pod could not start, or would do what nobody meant. */}}
{{- define "ladder.check" -}}
{{- $v := .Values }}
{{- /* The schema lets unknown keys pass, since old values files have them. But a misspelt dryRun would act. */}}
{{- range $key, $_ := $v }}
  {{- range list "dryRun" "expanderServer" "nodeGroupsConfig" "balanceRatios" }}
    {{- if and (ne $key .) (eq (regexReplaceAll "[-_]" $key "" | lower) (lower .)) }}
      {{- fail (printf "There is no value %s. Write %s." $key .) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if include "ladder.imageIsUpstreams" . }}
  {{- $ratios := $v.balanceRatios | default dict }}
  {{- range $key, $used := dict "dryRun" $v.dryRun "expanderServer" ($v.expanderServer).enabled "nodeGroupsConfig" $v.nodeGroupsConfig "balanceRatios.memory" (hasKey $ratios "memory") "balanceRatios.cpu" (hasKey $ratios "cpu") }}
    {{- if $used }}
      {{- fail (printf "%s needs Ladder, but %s:%s looks like upstream's image. Set image.repository and image.tag to Ladder's, or image.isLadder=true if they are." $key $v.image.repository (include "ladder.tag" $)) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if include "ladder.servesExpander" . }}
  {{- if not $v.expanderServer.tlsSecret }}
    {{- fail (printf "The expander server needs a certificate for %s.%s.svc. Name its Secret in expanderServer.tlsSecret." (include "cluster-autoscaler.fullname" .) .Release.Namespace) }}
  {{- end }}
  {{- /* Groups are a sign that these are the running autoscaler's values, and this release would replace it. */}}
  {{- range $key, $used := dict "dryRun" $v.dryRun "balanceRatios" $v.balanceRatios "alerts" ($v.alerts).enabled "dashboard" ($v.dashboard).enabled "autoscalingGroups" $v.autoscalingGroups "autoscalingGroupsnamePrefix" $v.autoscalingGroupsnamePrefix "autoDiscovery" ($v.autoDiscovery).clusterName "cloudConfigPath" $v.cloudConfigPath "awsRegion" $v.awsRegion "awsAccessKeyID" $v.awsAccessKeyID }}
    {{- if $used }}
      {{- fail (printf "%s is for an autoscaler, and with expanderServer.enabled this release has none. Install the server as a second release, with values of its own." $key) }}
    {{- end }}
  {{- end }}
{{- else if not (has $v.cloudProvider (list "aws" "gce" "externalgrpc")) }}
  {{- fail (printf "Ladder has no cloudProvider %q. Use aws, gce or externalgrpc, or stay on upstream's chart." $v.cloudProvider) }}
{{- else if eq $v.cloudProvider "externalgrpc" }}
  {{- if not (include "ladder.flag" (list . "cloud-config")) }}
    {{- fail "externalgrpc needs its server's address. Mount a cloud config with extraVolumeSecrets or extraVolumes, and name it in cloudConfigPath." }}
  {{- end }}
{{- else if not (regexMatch `"--(nodes|node-group-auto-discovery|node-autoprovisioning-enabled)[="]` (include "ladder.arguments" .)) }}
  {{- fail (printf "There are no groups to scale. Set autoscalingGroups or %s." (eq $v.cloudProvider "aws" | ternary "autoDiscovery.clusterName" "autoscalingGroupsnamePrefix")) }}
{{- end }}
{{- end }}
