{{- /* The name is fixed, so a dry run reads the running autoscaler's. */}}
{{- $wanted := include "ladder.flag" (list . "expander") | nospace | lower | splitList "," | has "priority" }}
{{- if and $wanted .Values.expanderPriorities (not .Values.dryRun) }}
{{- $text := .Values.expanderPriorities }}
{{- if kindIs "map" $text }}
  {{- /* toYaml would quote the keys, which have to be numbers. */}}
  {{- $text = "" }}
  {{- range $priority, $patterns := .Values.expanderPriorities }}{{ $text = printf "%s%s:\n%s\n" $text $priority (toYaml $patterns | indent 2) }}{{ end }}
{{- end }}
{{- /* A pod that starts with one bad pattern has no priorities at all, and the rollout does not notice. */}}
{{- range $patterns := toString $text | fromYaml }}
  {{- range kindIs "slice" $patterns | ternary $patterns list }}
    {{- /* With an empty choice in front, every valid pattern matches. */}}
    {{- if not (regexMatch (print "|" .) "") }}
      {{- fail (printf "In expanderPriorities, %q is no regular expression. Write .* for any text, as in .*spot.*" .) }}
    {{- end }}
  {{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "ladder.metadata" (dict "root" . "name" "cluster-autoscaler-priority-expander" "annotations" .Values.priorityConfigMapAnnotations) }}
data:
  priorities: {{ toJson $text }}
{{- end }}
