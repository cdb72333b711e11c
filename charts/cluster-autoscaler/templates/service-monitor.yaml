{{- $monitor := .Values.serviceMonitor }}
{{- if ($monitor).enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "ladder.metadata" (dict "root" . "namespace" $monitor.namespace "labels" $monitor.selector "annotations" $monitor.annotations) }}
spec:
  namespaceSelector: {matchNames: [{{ quote .Release.Namespace }}]}
  selector:
    matchLabels: {{- include "cluster-autoscaler.instance-name" . | nindent 6 }}
  endpoints:
  - port: {{ (.Values.service).portName | default "http" | quote }}
    {{- tpl (include "ladder.given" (pick $monitor "path" "interval" "relabelings" "metricRelabelings")) . | trim | nindent 4 }}
{{- end }}
