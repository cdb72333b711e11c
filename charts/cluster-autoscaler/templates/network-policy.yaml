{{- $policy := .Values.networkPolicy }}
{{- if ($policy).enabled }}
{{- if and (.Values.serviceMonitor).enabled (not $policy.metricsFrom) }}
  {{- fail "The NetworkPolicy would keep Prometheus out. Name its pods or its namespace in networkPolicy.metricsFrom." }}
{{- end }}
{{- if and (include "ladder.servesExpander" .) (not $policy.expanderFrom) }}
  {{- fail "The NetworkPolicy would keep the autoscaler from the expander server. Name its pods in networkPolicy.expanderFrom." }}
{{- end }}
{{- /* A rule with no peers would let everyone in, so an empty list gives no rule. */}}
{{- $ingress := list }}
{{- with $policy.metricsFrom }}
  {{- $ingress = append $ingress (dict "from" . "ports" (list (dict "protocol" "TCP" "port" (include "ladder.httpPort" $ | atoi)))) }}
{{- end }}
{{- if include "ladder.servesExpander" . }}
  {{- $ingress = append $ingress (dict "from" $policy.expanderFrom "ports" (list (dict "protocol" "TCP" "port" (include "ladder.expanderPort" $ | atoi)))) }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "ladder.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels: {{- include "ladder.selector" (list . (.Values.deployment).selector .Values.podLabels) | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- include "ladder.given" (dict "ingress" $ingress "egress" $policy.egress) | trim | nindent 2 }}
{{- end }}
