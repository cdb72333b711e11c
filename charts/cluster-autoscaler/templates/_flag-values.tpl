{{/* The binary's rules on the values of flags that no single pattern can state. ladder.checkFlags applies them. */}}

{{/* A duration in nanoseconds. Helm 3 can read a duration only by adding it to a time. */}}
{{- define "ladder.nanoseconds" -}}
{{- $start := toDate "2006" "2000" }}{{ ((dateModify . $start).Sub $start).Nanoseconds }}
{{- end }}

{{/* Takes one flag, as its name and value. */}}
{{- define "ladder.checkValue" -}}
{{- $value := trim .value }}{{ $stops := printf "--%s=%s would stop Ladder." .name .value }}
{{- if has .name (list "cores-total" "memory-total" "gpu-total") }}
  {{- $parts := splitList ":" $value }}
  {{- if gt (initial $parts | last | atoi) (last $parts | atoi) }}{{ fail (print $stops " Give a min that is no more than max.") }}{{ end }}
{{- else if has .name (list "address" "grpc-address") }}{{ include "ladder.checkAddress" . }}
{{- else if eq .name "max-node-age" }}
  {{- $age := include "ladder.nanoseconds" $value | int64 }}
  {{- if and $age (lt $age (include "ladder.nanoseconds" "1m" | int64)) }}{{ fail (print $stops " Give at least 1m, or 0 for no limit.") }}{{ end }}
{{- else if and (hasSuffix "-condition" .name) (regexMatch `^Ready(=|$)` $value) }}
  {{- fail (print $stops " Leave it out: --repair-nodes deals with a node that is not ready.") }}
{{- end }}
{{- end }}

{{/* Takes all flags. */}}
{{- define "ladder.checkRepeatedGroups" -}}
{{- $seen := dict }}
{{- range . }}
  {{- if and (eq .name "nodes") (not (contains "$(" .value)) }}
    {{- $parts := trim .value | splitn ":" 3 }}{{ $bounds := print (atoi $parts._0) ":" (atoi $parts._1) }}
    {{- /* On GCE, several links name the same group. */}}
    {{- $group := regexReplaceAll `^.*(projects/[^/]+/zones/[^/]+)/instanceGroup[^/]*/([^/]+)/?$` (toString $parts._2) "$1/$2" }}
    {{- if ne (dig $group $bounds $seen) $bounds }}
      {{- fail (printf "The group %s is listed twice, with different sizes, which would stop Ladder. Keep one." $parts._2) }}
    {{- end }}
    {{- $_ := set $seen $group $bounds }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes (list provider flag). */}}
{{- define "ladder.checkProvidersValue" -}}
{{- $provider := first . }}{{ $name := (last .).name }}{{ $value := trim (last .).value }}
{{- $stops := printf "--%s=%s would stop Ladder." $name $value }}
{{- if and (eq $name "nodes") (has $provider (list "aws" "gce" "mcm")) }}
  {{- $parts := splitn ":" 3 $value }}
  {{- if or (not (regexMatch `^\+?[0-9]+:\+?[0-9]+:.` $value)) (gt (atoi $parts._0) (atoi $parts._1)) }}
    {{- fail (print $stops " Give each group a name, and a minSize that is no more than its maxSize.") }}
  {{- else if and (eq $provider "gce") (not (regexMatch `projects/[^/]+/zones/[^/]+/instanceGroup` $value)) }}
    {{- fail (print $stops " Name a zonal group as https://www.googleapis.com/compute/v1/projects/PROJECT/zones/ZONE/instanceGroups/NAME.") }}
  {{- end }}
{{- else if and (eq $name "node-group-auto-discovery") (eq $provider "aws") }}
  {{- if not (regexMatch `^asg:tag=[^,=][^,]*(,[^,=][^,]*)*$` $value) }}
    {{- fail (print $stops " Give autoDiscovery.tags at least one tag and no empty one, or write the flag as asg:tag=key,key=value.") }}
  {{- end }}
{{- else if and (eq $name "node-group-auto-discovery") (eq $provider "gce") }}
  {{- $least := regexFind `[:,]min=\+?[0-9]+` (nospace $value | lower) | regexFind `[0-9]+` | atoi }}
  {{- $most := regexFind `[:,]max=\+?[0-9]+` (nospace $value | lower) | regexFind `[0-9]+` | atoi }}
  {{- if or (not (regexMatch `^mig:.*(?i:namePrefix)=[^,]` $value)) (lt $most (max 1 $least)) }}
    {{- fail (print $stops " Give each of autoscalingGroupsnamePrefix a name, and a maxSize of at least 1 and at least its minSize.") }}
  {{- end }}
{{- else if and (eq $name "aws-interruption-queue") (eq $provider "aws") }}
  {{- if not (regexMatch `^((https?://[^/]*/(.*/)?[\w-]{1,80}/*([?#].*)?)|[\w-]{0,80})$` $value) }}{{ fail (print $stops " Give the name or URL of a standard queue.") }}{{ end }}
{{- end }}
{{- end }}

{{/* Takes each flag's last value. */}}
{{- define "ladder.checkCombinations" -}}
{{- $given := . }}
{{- with get $given "cloud-provider" }}
  {{- if not (has . (list "aws" "gce" "clusterapi" "mcm" "kwok" "externalgrpc")) }}
    {{- fail (printf "Ladder has no provider %q. Take --cloud-provider out of extraArgs and customArgs, and set cloudProvider." .) }}
  {{- end }}
{{- end }}
{{- if and (get $given "drain-priority-config") (hasKey $given "max-graceful-termination-sec") }}
  {{- fail "--drain-priority-config sets each band's grace period, so leave out --max-graceful-termination-sec." }}
{{- end }}
{{- if and (get $given "vmodule") (eq (get $given "logging-format" | toString) "json") }}
  {{- fail "--vmodule works only with the text format. Leave out either it or --logging-format=json." }}
{{- end }}
{{- range list "cpu" "memory" }}
  {{- $short := get $given (print . "-difference-ratio") }}
  {{- $long := get $given (print "balance-similar-node-groups-max-capacity-" . "-difference-ratio") }}
  {{- if and $short $long (ne (float64 $short) (float64 $long)) }}
    {{- fail (printf "--%s-difference-ratio is %s, but balanceRatios.%s or its flag is the same setting and says %s. Give only one of them." . $short . $long) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes (list given name), where given has each flag's last value, and the named flag names a Kubernetes object. */}}
{{- define "ladder.checkObjectName" -}}
{{- $value := get (first .) (last .) }}
{{- if and (hasKey (first .) (last .)) (kindIs "string" $value) (not (regexMatch `^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$` $value)) }}
  {{- fail (printf "--%s=%s would stop Ladder. Give a name of lower-case letters, digits and dashes." (last .) $value) }}
{{- end }}
{{- end }}

{{/* Takes each flag's last value. */}}
{{- define "ladder.checkElection" -}}
{{- include "ladder.checkObjectName" (list . "leader-elect-resource-name") }}
{{- with get . "leader-elect-resource-lock" }}
  {{- if ne . "leases" }}{{ fail (printf "--leader-elect-resource-lock=%s would stop Ladder. Give leases, or leave it out." .) }}{{ end }}
{{- end }}
{{- $lease := dig "leader-elect-lease-duration" "15s" . }}
{{- $renew := dig "leader-elect-renew-deadline" "10s" . }}
{{- $retry := dig "leader-elect-retry-period" "2s" . }}
{{- if and $lease $renew (le (include "ladder.nanoseconds" $lease | int64) (include "ladder.nanoseconds" $renew | int64)) }}
  {{- fail (printf "--leader-elect-lease-duration, which is %s, must be longer than --leader-elect-renew-deadline, which is %s." $lease $renew) }}
{{- end }}
{{- if and $renew $retry (le (include "ladder.nanoseconds" $renew | float64) (include "ladder.nanoseconds" $retry | mulf 1.2)) }}
  {{- fail (printf "--leader-elect-renew-deadline, which is %s, must be over 1.2 times --leader-elect-retry-period, which is %s." $renew $retry) }}
{{- end }}
{{- end }}

{{/* The logger ends the process if it cannot create its file. Upstream's chart leaves the root, and so /tmp, writable. */}}
{{- define "ladder.checkLogFiles" -}}
{{- $usesFiles := or (include "ladder.flag" (list . "log-file")) (ne (include "ladder.flag" (list . "logging-format")) "json") }}
{{- $writable := or .Values.extraVolumeMounts (not (.Values.containerSecurityContext | default dict).readOnlyRootFilesystem) }}
{{- if and $usesFiles (not $writable) (not (include "ladder.switch" (list . "logtostderr" true))) }}
  {{- fail "--logtostderr=false writes files, but the container's root is read-only. Leave the flag out, mount a volume at /tmp or --log-dir with extraVolumeMounts, or set containerSecurityContext.readOnlyRootFilesystem=false." }}
{{- end }}
{{- end }}
