{{- $rbac := .Values.rbac }}
{{- if and $rbac.create (not (include "ladder.servesExpander" .)) }}
{{- $account := include "cluster-autoscaler.serviceAccountName" . }}
{{- $annotations := include "ladder.expandedMap" (list . $rbac.annotations) | fromYaml }}
{{- range $kind := $rbac.clusterScoped | ternary (list "ClusterRole" "Role") (list "Role") }}
{{- $clusterWide := eq $kind "ClusterRole" }}
{{- $metadata := include "ladder.metadata" (dict "root" $ "clusterWide" $clusterWide "annotations" $annotations) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules:
{{- if $clusterWide }}{{ include "ladder.readRules" $ }}{{ else }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
{{- end }}
{{- if not $.Values.dryRun }}
  {{- include ($clusterWide | ternary "ladder.writeRules" "ladder.statusRules") $ }}
  {{- if or $clusterWide (not $rbac.clusterScoped) }}{{ include "ladder.leaseRules" $ }}{{ end }}
{{- end }}
{{- include "ladder.additionalRules" $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ include "cluster-autoscaler.fullname" $ | quote }}}
subjects: [{kind: ServiceAccount, name: {{ quote $account }}, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}
{{- if $rbac.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "ladder.metadata" (dict "root" . "name" $account "annotations" (include "ladder.expandedMap" (list . $rbac.serviceAccount.annotations) | fromYaml)) }}
automountServiceAccountToken: {{ toJson $rbac.serviceAccount.automountServiceAccountToken }}
{{- end }}
{{- end }}
