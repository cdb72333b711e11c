{{- /* In a dry run they would clash with the running release's. */}}
{{- if not .Values.dryRun }}
{{- range .Values.extraObjects }}
---
{{ tpl (include "ladder.document" .) $ }}
{{- end }}
{{- end }}
