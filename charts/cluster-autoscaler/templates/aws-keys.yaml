{{- $v := .Values }}
{{- if and (eq $v.cloudProvider "aws") $v.awsAccessKeyID $v.awsSecretAccessKey (not $v.secretKeyRefNameOverride) }}
apiVersion: v1
kind: Secret
{{ include "ladder.metadata" (dict "root" .) }}
data: {{- dict "AwsAccessKeyId" (b64enc $v.awsAccessKeyID) "AwsSecretAccessKey" (b64enc $v.awsSecretAccessKey) | toYaml | nindent 2 }}
{{- end }}
