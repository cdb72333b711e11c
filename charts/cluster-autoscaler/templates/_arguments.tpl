{{/* The flags, as a JSON list. The last value of a flag wins, so extraArgs overrides the chart's own. */}}
{{- define "ladder.arguments" -}}
{{- $v := .Values }}
{{- $args := include (include "ladder.servesExpander" . | empty | ternary "ladder.autoscalerArguments" "ladder.expanderArguments") . | fromJsonArray }}
{{- range $key, $given := $v.extraArgs }}
  {{- $flag := print "--" (splitList "_" $key | first) }}
  {{- range $value := kindIs "slice" $given | ternary $given (list $given) }}
    {{- $args = append $args (kindIs "invalid" $value | ternary $flag (print $flag "=" (include "ladder.text" $value))) }}
  {{- end }}
{{- end }}
{{- range $v.customArgs }}{{ $args = append $args (include "ladder.text" .) }}{{ end }}
{{- /* Last, so that nothing turns it off. */}}
{{- if $v.dryRun }}{{ $args = append $args "--dry-run" }}{{ end }}
{{- toJson $args }}
{{- end }}

{{- define "ladder.autoscalerArguments" -}}
{{- $v := .Values }}
{{- $args := list (print "--cloud-provider=" $v.cloudProvider) (print "--namespace=" .Release.Namespace) }}
{{- range $v.autoscalingGroups }}
  {{- $args = append $args (printf "--nodes=%s:%s:%s" (include "ladder.text" .minSize) (include "ladder.text" .maxSize) (include "ladder.text" .name)) }}
{{- end }}
{{- if and (eq $v.cloudProvider "aws") ($v.autoDiscovery).clusterName }}
  {{- $args = append $args (print "--node-group-auto-discovery=asg:tag=" (tpl ($v.autoDiscovery.tags | join ",") $)) }}
{{- end }}
{{- if eq $v.cloudProvider "gce" }}
  {{- range $v.autoscalingGroupsnamePrefix }}
    {{- $bounds := printf "min=%s,max=%s" (include "ladder.text" .minSize) (include "ladder.text" .maxSize) }}
    {{- $args = append $args (printf "--node-group-auto-discovery=mig:namePrefix=%s,%s" (tpl (include "ladder.text" .name) $) $bounds) }}
  {{- end }}
{{- else if $v.cloudConfigPath }}
  {{- /* Not on gce: upstream's chart ignores it there, so existing values may name a file that is not mounted. */}}
  {{- $args = append $args (print "--cloud-config=" $v.cloudConfigPath) }}
{{- end }}

{{- if $v.nodeGroupsConfig }}
  {{- $args = append $args "--node-groups-config=/etc/ladder/node-groups.yaml" }}
{{- end }}
{{- range $resource, $ratio := $v.balanceRatios }}
  {{- $stem := has $resource (list "memory" "cpu") | ternary "balance-similar-node-groups-max-capacity" "max" }}
  {{- $args = append $args (printf "--%s-%s-difference-ratio=%s" $stem $resource (include "ladder.text" $ratio)) }}
{{- end }}
{{- if or ($v.alerts).enabled ($v.dashboard).enabled }}
  {{- $args = append $args "--emit-per-nodegroup-metrics=true" }}
{{- end }}
{{- toJson $args }}
{{- end }}

{{- define "ladder.expanderArguments" -}}
{{- $v := .Values }}
{{- $args := list "serve-expander" "--tls-cert-file=/etc/ladder-tls/tls.crt" "--tls-private-key-file=/etc/ladder-tls/tls.key" }}
{{- if $v.nodeGroupsConfig }}
  {{- $args = append $args "--node-groups-config=/etc/ladder/node-groups.yaml" }}
{{- end }}
{{- toJson $args }}
{{- end }}

{{/* Takes (list $ flag), and gives the flag's last value, or nothing. */}}
{{- define "ladder.flag" -}}
{{- $flag := print "--" (last .) }}{{ $value := "" }}{{ $previous := "" }}
{{- range include "ladder.arguments" (first .) | fromJsonArray }}
  {{- if hasPrefix (print $flag "=") . }}{{ $value = trimPrefix (print $flag "=") . }}
  {{- else if eq $previous $flag }}{{ $value = . }}
  {{- end }}
  {{- $previous = . }}
{{- end }}
{{- $value }}
{{- end }}
