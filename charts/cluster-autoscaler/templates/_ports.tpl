{{/* The ports that the pod listens on. The probes, the Service and the NetworkPolicy follow them. */}}
{{- define "ladder.httpPort" }}{{ include "ladder.flag" (list . "address") | include "ladder.portOf" | default 8085 }}{{ end }}
{{- define "ladder.expanderPort" }}{{ include "ladder.flag" (list . "grpc-address") | include "ladder.portOf" | default 7000 }}{{ end }}

{{/* Takes host:port, and gives nothing if the port is no number. */}}
{{- define "ladder.portOf" }}{{ regexFind `:[0-9]+$` . | trimPrefix ":" | atoi | default "" }}{{ end }}

{{/* Takes one flag, as its name and value. The kubelet and the Service come to the pod's own address. */}}
{{- define "ladder.checkAddress" -}}
{{- $port := include "ladder.portOf" .value | atoi }}
{{- if or (eq $port 0) (gt $port 65535) (regexMatch `^(localhost:|127\.|\[::1\])` .value) }}
  {{- fail (printf "Nothing could reach the pod with --%s=%s. Give a port and no loopback host, such as :9090." .name .value) }}
{{- end }}
{{- end }}
