{{- $service := .Values.service }}
{{- if ($service).create }}
apiVersion: v1
kind: Service
{{- /* A dry run cannot share the running Service's addresses, or the annotations that ask for them. */}}
{{ include "ladder.metadata" (dict "root" . "labels" $service.labels "annotations" (and (not .Values.dryRun) $service.annotations)) }}
spec:
  selector: {{- include "ladder.selector" (list . $service.selector dict) | nindent 4 }}
  ports:
  - {name: {{ quote $service.portName }}, protocol: TCP, port: {{ int $service.servicePort }}, targetPort: {{ include "ladder.httpPort" . }} }
  {{- if include "ladder.servesExpander" . }}
  - {name: expander, protocol: TCP, port: 7000, targetPort: {{ include "ladder.expanderPort" . }} }
  {{- end }}
  {{- if not .Values.dryRun }}
  {{- include "ladder.given" (pick $service "type" "clusterIP" "externalIPs" "loadBalancerIP" "loadBalancerSourceRanges") | trim | nindent 2 }}
  {{- end }}
{{- end }}
