{{- with .Values.nodeGroupsConfig }}
apiVersion: v1
kind: ConfigMap
{{ include "ladder.metadata" (dict "root" $ "name" (print (include "cluster-autoscaler.fullname" $) "-node-groups")) }}
data:
  node-groups.yaml: {{ include "ladder.document" . | toJson }}
{{- end }}
