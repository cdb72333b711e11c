{{- $vpa := .Values.vpa }}
{{- if ($vpa).enabled }}
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
{{ include "ladder.metadata" (dict "root" .) }}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "cluster-autoscaler.fullname" . | quote }}}
  updatePolicy: {updateMode: {{ quote $vpa.updateMode }}}
  recommenders: [{name: {{ quote $vpa.recommender }}}]
  resourcePolicy:
    containerPolicies: [{{ merge (dict "containerName" (include "cluster-autoscaler.name" .)) ($vpa.containerPolicy | default dict) | toJson }}]
{{- end }}
