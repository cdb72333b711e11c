{{- include "ladder.check" . }}
{{- $v := .Values }}{{ $fullname := include "cluster-autoscaler.fullname" . }}

{{- $volumes := list }}{{ $mounts := list }}
{{- if $v.nodeGroupsConfig }}
  {{- /* A whole directory, since the kubelet never updates a subPath. */}}
  {{- $volumes = append $volumes (dict "name" "ladder-node-groups" "configMap" (dict "name" (print $fullname "-node-groups"))) }}
  {{- $mounts = append $mounts (dict "name" "ladder-node-groups" "mountPath" "/etc/ladder" "readOnly" true) }}
{{- end }}
{{- $expander := include "ladder.servesExpander" . }}
{{- if $expander }}
  {{- $volumes = append $volumes (dict "name" "ladder-tls" "secret" (dict "secretName" (include "ladder.text" $v.expanderServer.tlsSecret))) }}
  {{- $mounts = append $mounts (dict "name" "ladder-tls" "mountPath" "/etc/ladder-tls" "readOnly" true) }}
{{- end }}
{{- range $name, $secret := mergeOverwrite (include "ladder.kubeconfigSecrets" . | fromJson) ($v.extraVolumeSecrets | default dict) }}
  {{- $source := merge (dict "secretName" ($secret.name | default $fullname)) (pick $secret "items") }}
  {{- $volumes = append $volumes (dict "name" $name "secret" $source) }}
  {{- $mounts = append $mounts (dict "name" $name "mountPath" $secret.mountPath "readOnly" true) }}
{{- end }}

{{- $pullSecrets := list }}
{{- range $v.image.pullSecrets | default list }}{{ $pullSecrets = append $pullSecrets (kindIs "map" . | ternary . (dict "name" .)) }}{{ end }}

{{- /* The restricted defaults give way to what existing values ask for. */}}
{{- $security := $v.containerSecurityContext | default dict }}{{ $podSecurity := $v.securityContext | default dict }}
{{- if eq (pluck "runAsUser" $security $podSecurity | first | include "ladder.text") "0" }}
  {{- $security = omit $security "runAsNonRoot" }}
{{- end }}
{{- if and $podSecurity.seccompProfile (eq (($security.seccompProfile).type | toString) "RuntimeDefault") }}
  {{- $security = omit $security "seccompProfile" }}
{{- end }}
{{- if or $security.privileged (has "CAP_SYS_ADMIN" (($security.capabilities).add | default list)) }}
  {{- $security = omit $security "allowPrivilegeEscalation" }}
{{- end }}

{{- /* Not in values.yaml, where Helm would merge these requests with a lower limit of the user's. */}}
{{- $resources := $v.resources | default (dict "requests" (dict "cpu" "100m" "memory" "256Mi")) }}
apiVersion: apps/v1
kind: Deployment
{{ include "ladder.metadata" (dict "root" . "annotations" ($v.deployment).annotations) }}
spec:
  replicas: {{ include "ladder.text" $v.replicaCount }}
  revisionHistoryLimit: {{ include "ladder.text" $v.revisionHistoryLimit }}
  {{- if include "ladder.rolloutWaits" . }}
  minReadySeconds: 10
  {{- end }}
  {{- include "ladder.given" (dict "strategy" $v.updateStrategy) | trim | nindent 2 }}
  selector:
    matchLabels: {{- include "ladder.selector" (list . ($v.deployment).selector $v.podLabels) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "ladder.podLabels" . | nindent 8 }}
      {{- with $v.podAnnotations }}
      annotations: {{- include "ladder.textMap" (list .) | nindent 8 }}
      {{- end }}
    spec:
      {{- if $expander }}
      automountServiceAccountToken: false
      {{- else }}
      serviceAccountName: {{ include "cluster-autoscaler.serviceAccountName" . | quote }}
      {{- end }}
      {{- /* A trial must not preempt anything. */}}
      {{- if and $v.priorityClassName (not $v.dryRun) }}
      priorityClassName: {{ quote $v.priorityClassName }}
      {{- end }}
      {{- with $v.nodeSelector }}
      nodeSelector: {{- include "ladder.textMap" (list .) | nindent 8 }}
      {{- end }}
      {{- $pod := pick $v "affinity" "tolerations" "topologySpreadConstraints" "dnsPolicy" "dnsConfig" "securityContext" "initContainers" }}
      {{- $pod = merge $pod (dict "imagePullSecrets" $pullSecrets "volumes" (concat $volumes ($v.extraVolumes | default list))) }}
      {{- $_ := set $pod "hostNetwork" (eq (include "ladder.boolean" $v.hostNetwork) "true") }}
      {{- include "ladder.given" $pod | trim | nindent 6 }}
      containers:
      - name: {{ include "cluster-autoscaler.name" . | quote }}
        image: {{ print $v.image.repository ":" (include "ladder.tag" .) | quote }}
        command: {{- prepend (include "ladder.arguments" . | fromJsonArray) "./cluster-autoscaler" | toYaml | nindent 8 }}
        {{- $port := include "ladder.httpPort" . }}
        {{- if $expander }}
        ports: [{containerPort: {{ $port }} }, {containerPort: {{ include "ladder.expanderPort" . }} }]
        readinessProbe:
          httpGet: {path: /health-check, port: {{ $port }} }
        {{- else }}
        ports: [{containerPort: {{ $port }} }]
        {{- if include "ladder.rolloutWaits" . }}
        readinessProbe:
          httpGet: {path: "/health-check?ready", port: {{ $port }} }
          periodSeconds: 5
        {{- end }}
        {{- end }}
        livenessProbe:
          httpGet: {path: /health-check, port: {{ $port }} }
        {{- include "ladder.environment" . | trim | nindent 8 }}
        {{- $mounts = concat $mounts ($v.extraVolumeMounts | default list) }}
        {{- include "ladder.given" (dict "imagePullPolicy" $v.image.pullPolicy "resources" $resources "securityContext" $security "volumeMounts" $mounts) | trim | nindent 8 }}
