{{/*
These are enough for upstream's binary too, although Ladder uses fewer. Upstream's pod runs under
them during the upgrade, and again if only the image is rolled back.
*/}}

{{- define "ladder.readRules" }}
{{- range $group, $resources := dict
  "" "configmaps namespaces nodes persistentvolumeclaims persistentvolumes pods podtemplates replicationcontrollers services"
  "apps" "daemonsets replicasets statefulsets"
  "autoscaling.x-k8s.io" "provisioningrequests provisioningrequests/status"
  "batch" "cronjobs jobs"
  "resource.k8s.io" "deviceclasses resourceclaims resourceslices"
  "storage.k8s.io" "csidrivers csinodes csistoragecapacities storageclasses volumeattachments" }}
- {apiGroups: [{{ quote $group }}], resources: {{ splitList " " $resources | toJson }}, verbs: [get, list, watch]}
{{- end }}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
{{- end }}

{{- define "ladder.writeRules" }}
- {apiGroups: [""], resources: [nodes, pods/status], verbs: [update]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [batch], resources: [jobs], verbs: [patch]}
- {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests, provisioningrequests/status], verbs: [update, patch]}
{{- end }}

{{- define "ladder.leaseRules" }}
{{- $lease := include "ladder.flag" (list . "leader-elect-resource-name") | default "cluster-autoscaler" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ quote $lease }}], verbs: [get, update]}
{{- end }}

{{- define "ladder.statusRules" }}
{{- $status := include "ladder.flag" (list . "status-config-map-name") | default "cluster-autoscaler-status" }}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote $status }}], verbs: [get, update, delete]}
{{- end }}

{{/* A dry run keeps only the verbs that change nothing. "use" is how OpenShift admits a pod. */}}
{{- define "ladder.additionalRules" }}
{{- range $rule := .Values.rbac.additionalRules }}
  {{- $verbs := $rule.verbs }}
  {{- if $.Values.dryRun }}
    {{- $verbs = list }}
    {{- range list "get" "list" "watch" "use" }}
      {{- if or (has . $rule.verbs) (has "*" $rule.verbs) }}{{ $verbs = append $verbs . }}{{ end }}
    {{- end }}
  {{- end }}
  {{- if $verbs }}
- {{ merge (dict "verbs" $verbs) (omit $rule "verbs") | toJson }}
  {{- end }}
{{- end }}
{{- end }}
