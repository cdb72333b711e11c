{{/*
Names and labels. An upgrade in place needs upstream's results. Values may hold templates that
include the cluster-autoscaler.* definitions, so those keep upstream's names too.
*/}}

{{/* Not empty if this release is the expander server, and no autoscaler. */}}
{{- define "ladder.servesExpander" }}{{ if (.Values.expanderServer).enabled }}yes{{ end }}{{ end }}

{{- define "ladder.baseName" -}}
{{- $usual := include "ladder.servesExpander" . | empty | ternary (print .Values.cloudProvider "-" .Chart.Name) "ladder-expander" }}
{{- .Values.nameOverride | default $usual }}
{{- end }}

{{- define "ladder.short" }}{{ trunc 63 . | trimSuffix "-" }}{{ end }}

{{/* Takes (list $ name). The suffix keeps a dry run apart even where the values fix a name. */}}
{{- define "ladder.ownName" -}}
{{- if (first .).Values.dryRun }}{{ last . | trunc 55 | trimSuffix "-" }}-dry-run{{ else }}{{ last . }}{{ end }}
{{- end }}

{{- define "cluster-autoscaler.name" }}{{ include "ladder.short" (include "ladder.baseName" .) }}{{ end }}

{{- define "cluster-autoscaler.fullname" -}}
{{- $usual := list .Release.Name (include "ladder.baseName" .) | uniq | join "-" }}
{{- include "ladder.ownName" (list . (include "ladder.short" (.Values.fullnameOverride | default $usual))) }}
{{- end }}

{{- define "cluster-autoscaler.serviceAccountName" -}}
{{- $account := .Values.rbac.serviceAccount }}
{{- if not $account.create }}{{ $account.name | default "default" }}
{{- else if $account.name }}{{ include "ladder.ownName" (list . $account.name) }}
{{- else }}{{ include "cluster-autoscaler.fullname" . }}
{{- end }}
{{- end }}

{{- define "cluster-autoscaler.chart" }}{{ print .Chart.Name "-" .Chart.Version | replace "+" "_" | include "ladder.short" }}{{ end }}

{{- define "cluster-autoscaler.instance-name" -}}
{{ dict "app.kubernetes.io/name" (include "cluster-autoscaler.name" .) "app.kubernetes.io/instance" .Release.Name | toYaml }}
{{- end }}

{{- define "cluster-autoscaler.labels" -}}
{{- $helm := dict "app.kubernetes.io/managed-by" .Release.Service "helm.sh/chart" (include "cluster-autoscaler.chart" .) }}
{{- include "ladder.textMap" (list (include "cluster-autoscaler.instance-name" . | fromYaml) $helm .Values.additionalLabels) }}
{{- end }}

{{/* A dry run's pod has no label that the running release's custom selectors look for. */}}
{{- define "ladder.podLabels" -}}
{{- $own := include "cluster-autoscaler.instance-name" . | fromYaml }}
{{- $labels := include "ladder.textMap" (list $own .Values.additionalLabels .Values.podLabels) | fromYaml }}
{{- if .Values.dryRun }}
  {{- range list .Values.deployment .Values.service .Values.podDisruptionBudget | compact }}
    {{- range $key, $_ := .selector }}{{ $labels = omit $labels $key }}{{ end }}
  {{- end }}
  {{- $labels = merge $own $labels }}
{{- end }}
{{- toYaml $labels }}
{{- end }}

{{/* Takes (list $ customSelector extraLabels). */}}
{{- define "ladder.selector" -}}
{{- $root := index . 0 }}{{ $own := include "cluster-autoscaler.instance-name" $root }}
{{- if $root.Values.dryRun }}{{ $own }}
{{- else if index . 1 }}{{ include "ladder.textMap" (slice . 1 2) }}
{{- else }}{{ include "ladder.textMap" (list (fromYaml $own) (index . 2)) }}
{{- end }}
{{- end }}

{{/* Takes a dict of root and, if wanted, name, namespace, clusterWide, labels and annotations. */}}
{{- define "ladder.metadata" -}}
metadata:
  name: {{ .name | default (include "cluster-autoscaler.fullname" .root) | quote }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "ladder.textMap" (list (include "cluster-autoscaler.labels" .root | fromYaml) .labels) | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- include "ladder.textMap" (list .) | nindent 4 }}
  {{- end }}
{{- end }}
