{{/* Stops the install on arguments that would stop the binary. files/flags.yaml is made from the binary's own flags. */}}
{{- define "ladder.checkFlags" -}}
{{- $table := .Files.Get "files/flags.yaml" | fromYaml }}
{{- $arguments := include "ladder.arguments" . | fromJsonArray }}{{ $known := $table.autoscaler }}
{{- if include "ladder.servesExpander" . }}{{ $arguments = rest $arguments }}{{ $known = $table.expanderServer }}{{ end }}

{{- $flags := include "ladder.parseFlags" (list $arguments $known $table.removed) | fromJsonArray }}
{{- /* This has each flag's last value. The kubelet fills in $(NAME), so such a value is not known yet, and stands as nil. */}}
{{- $given := dict }}
{{- range $flags }}{{ $_ := set $given .name (contains "$(" .value | ternary nil (trim .value)) }}{{ end }}

{{- $forms := .Files.Get "files/flag-forms.yaml" | fromYaml }}
{{- range $flag := $flags }}
  {{- if not (contains "$(" .value) }}
    {{- range list (get $table.kinds (get $known .name)) (get $forms .name) | compact }}
      {{- if not (regexMatch .pattern (trim $flag.value)) }}
        {{- fail (printf "--%s=%s would stop Ladder. Give %s." $flag.name $flag.value .advice) }}
      {{- end }}
    {{- end }}
    {{- include "ladder.checkValue" . }}
    {{- include "ladder.checkProvidersValue" (list (get $given "cloud-provider" | toString) .) }}
  {{- end }}
{{- end }}

{{- include "ladder.checkExpanders" (list $given $table.expanders (include "ladder.servesExpander" .)) }}
{{- if has (get $given "cloud-provider") (list "aws" "gce" "mcm") }}{{ include "ladder.checkRepeatedGroups" $flags }}{{ end }}
{{- include "ladder.checkGates" (list $flags $given $table.featureGates (include "ladder.servesExpander" .)) }}
{{- include "ladder.checkCombinations" $given }}
{{- if include "ladder.switch" (list . "leader-elect" true) }}{{ include "ladder.checkElection" $given }}{{ end }}
{{- include "ladder.checkObjectName" (list $given "namespace") }}
{{- if include "ladder.switch" (list . "write-status-configmap" true) }}{{ include "ladder.checkObjectName" (list $given "status-config-map-name") }}{{ end }}
{{- include "ladder.checkLogFiles" . }}
{{- end }}

{{/* Takes (list arguments known removed), and gives each flag's name and value as a JSON list, read as the binary reads them. */}}
{{- define "ladder.parseFlags" -}}
{{- $known := index . 1 }}{{ $removed := index . 2 }}
{{- $flags := list }}{{ $awaitsValue := "" }}
{{- range $argument := first . }}
  {{- /* -v is the only short flag. */}}
  {{- $long := eq $argument "-v" | ternary "--v" (regexReplaceAll "^-v=?" $argument "--v=") }}
  {{- $parts := trimPrefix "--" $long | splitn "=" 2 }}{{ $name := replace "_" "-" $parts._0 }}
  {{- if and $awaitsValue (hasPrefix "--" $argument) (hasKey $known $name) }}
    {{- fail (printf "--%s needs a value, and would take %s for it. Give it one, or leave it out: null in extraArgs passes the bare flag." $awaitsValue $argument) }}
  {{- else if $awaitsValue }}
    {{- $flags = append $flags (dict "name" $awaitsValue "value" $argument) }}
    {{- $awaitsValue = "" }}
  {{- else if or (contains "$(" $name) (eq $argument "--") }}
    {{- /* There is no name to check. */}}
  {{- else if not (hasPrefix "--" $long) }}
    {{- fail (printf "The argument %q would stop Ladder. Write each of customArgs as --name=value." $argument) }}
  {{- else if hasKey $removed $name }}
    {{- fail (printf "--%s is gone, as it is from upstream 1.34; %s." $name (get $removed $name)) }}
  {{- else if not (hasKey $known $name) }}
    {{- fail (printf "Ladder has no flag --%s here. Mend extraArgs or customArgs, or set checkFlags=false if the image is of a version that has it." $name) }}
  {{- else if contains "=" $long }}
    {{- $flags = append $flags (dict "name" $name "value" $parts._1) }}
  {{- else if eq (get $known $name) "switch" }}
    {{- $flags = append $flags (dict "name" $name "value" "true") }}
  {{- else }}
    {{- $awaitsValue = $name }}
  {{- end }}
{{- end }}
{{- with $awaitsValue }}{{ fail (printf "--%s needs a value." .) }}{{ end }}
{{- toJson $flags }}
{{- end }}

{{/* Takes (list given names isServer), where given has each flag's last value. */}}
{{- define "ladder.checkExpanders" -}}
{{- $given := first . }}{{ $names := index . 1 }}{{ $isServer := last . }}{{ $chain := list }}
{{- if kindIs "string" $given.expander }}
  {{- range $name := nospace $given.expander | lower | splitList "," }}
    {{- if not (has $name $names) }}
      {{- fail (printf "There is no expander %q. Choose from %s." $name (join ", " $names)) }}
    {{- else if and $isServer (has $name (list "priority" "price" "grpc")) }}
      {{- fail (printf "The expander server cannot run the expander %s. Name it in the autoscaler's own --expander." $name) }}
    {{- else if has $name $chain }}
      {{- fail (printf "--expander lists %s twice." $name) }}
    {{- else if has "random" $chain }}
      {{- fail "In --expander, random leaves one option, so it must come last." }}
    {{- end }}
    {{- $chain = append $chain $name }}
  {{- end }}
{{- end }}
{{- if and (has "grpc" $chain) (not (and (hasKey $given "grpc-expander-url") (hasKey $given "grpc-expander-cert"))) }}
  {{- fail "The grpc expander needs both --grpc-expander-url and --grpc-expander-cert." }}
{{- end }}
{{- end }}
