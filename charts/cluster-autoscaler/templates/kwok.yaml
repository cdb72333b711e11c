{{- if eq (include "ladder.provider" .) "kwok" }}
{{- $settings := include "ladder.kwokSettings" . }}
{{- if include "ladder.kwokHasTemplates" . }}
{{- $name := include "ladder.ownName" (list . "kwok-provider-templates") }}
{{- if .Values.dryRun }}
  {{- $settings = mergeOverwrite (fromYaml $settings) (dict "configmap" (dict "name" $name)) | toYaml }}
{{- end }}
{{- $templates := (.Values.kwok).templates | default (.Files.Get "files/kwok-templates.yaml") }}
{{- if kindIs "slice" $templates }}
  {{- $nodes := list }}
  {{- range deepCopy $templates }}
    {{- /* A stock or a price may be written as a number, which a Node would refuse. */}}
    {{- $metadata := .metadata | default dict }}
    {{- range $field, $map := pick $metadata "labels" "annotations" }}
      {{- $_ := set $metadata $field (include "ladder.textMap" (list $map) | fromYaml) }}
    {{- end }}
    {{- $nodes = append $nodes (merge . (dict "apiVersion" "v1" "kind" "Node")) }}
  {{- end }}
  {{- $templates = dict "apiVersion" "v1" "kind" "List" "items" $nodes | toYaml }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "ladder.metadata" (dict "root" . "name" $name) }}
data:
  templates: {{ toJson $templates }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "ladder.metadata" (dict "root" . "name" (include "ladder.kwokSettingsName" .)) }}
data:
  config: {{ toJson $settings }}
{{- end }}
