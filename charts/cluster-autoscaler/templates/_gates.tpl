{{/* Takes (list flags given table servesExpander), where given has each flag's last value, and table is featureGates of files/flags.yaml. */}}
{{- define "ladder.checkGates" -}}
{{- $given := index . 1 }}{{ $table := index . 2 }}{{ $servesExpander := last . }}{{ $wanted := dict }}{{ $isKnownYet := true }}
{{- range first . }}
  {{- if ne .name "feature-gates" }}
  {{- else if contains "$(" .value }}{{ $isKnownYet = false }}
  {{- else }}
    {{- range nospace .value | splitList "," | compact }}
      {{- $parts := splitn "=" 2 . }}
      {{- if not (has $parts._0 (splitList " " $table.known)) }}{{ fail (printf "There is no feature gate %q. Mend --feature-gates." $parts._0) }}{{ end }}
      {{- $_ := set $wanted $parts._0 (regexMatch `^[1tT]` $parts._1) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if $isKnownYet }}
  {{- $on := include "ladder.gateStates" (list $wanted $table) | fromJson }}
  {{- range $gate, $needs := $table.needs }}
    {{- range $needs }}
      {{- if and (get $on $gate) (not (get $on .)) }}
        {{- fail (printf "The feature gate %s is on, and needs the feature gate %s. In --feature-gates, set %s=true or %s=false." $gate . . $gate) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- include "ladder.checkGatedFlags" (list $given $on $servesExpander) }}
{{- end }}
{{- end }}

{{/* Takes (list wanted table), and says as a JSON object whether each gate is on. A gate that is left out is off. */}}
{{- define "ladder.gateStates" -}}
{{- $wanted := first . }}{{ $table := last . }}{{ $on := dict }}
{{- range splitList " " $table.byDefault }}{{ $_ := set $on . true }}{{ end }}
{{- range $switch, $followers := dict "AllAlpha" $table.alpha "AllBeta" $table.beta }}
  {{- if hasKey $wanted $switch }}
    {{- range splitList " " $followers }}{{ $_ := set $on . (get $wanted $switch) }}{{ end }}
  {{- end }}
{{- end }}
{{- range $gate, $isOn := $wanted }}
  {{- if not (has $gate (splitList " " $table.locked)) }}{{ $_ := set $on $gate $isOn }}{{ end }}
{{- end }}
{{- toJson $on }}
{{- end }}

{{/* Takes (list given states servesExpander). */}}
{{- define "ladder.checkGatedFlags" -}}
{{- $given := first . }}{{ $on := index . 1 }}
{{- $advice := "Turn that on in --feature-gates, or leave the flag out." }}
{{- if last . }}{{ $advice = "The expander server has no gates to turn on, so leave the flag out." }}{{ end }}
{{- range $name := list "log-text-split-stream" "log-json-split-stream" "log-text-info-buffer-size" "log-json-info-buffer-size" }}
  {{- $isUsed := regexMatch `^([tT]|\+?[0.]*[1-9])` (get $given $name | toString) }}
  {{- if and $isUsed (not $on.LoggingAlphaOptions) }}
    {{- fail (printf "--%s needs the feature gate LoggingAlphaOptions. %s" $name $advice) }}
  {{- end }}
{{- end }}
{{- if and (eq (get $given "logging-format" | toString) "json") (not $on.LoggingBetaOptions) }}
  {{- fail (printf "--logging-format=json needs the feature gate LoggingBetaOptions. %s" $advice) }}
{{- end }}
{{- end }}
