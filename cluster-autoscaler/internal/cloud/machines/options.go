package machines

import (
	"maps"
	"slices"
	"strings"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// OptionsOf reads the annotations with a prefix as options. Dashes in their names do not count.
func OptionsOf(scalable *Object, prefix string, defaults cloud.Options, warnings *cloud.Warnings) *cloud.Options {
	annotations := scalable.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if name, isOption := strings.CutPrefix(key, prefix); isOption {
			if want := defaults.Set(strings.ReplaceAll(name, "-", ""), strings.ToLower(strings.TrimSpace(annotations[key]))); want != "" {
				Ignore(warnings, scalable, key, want)
			}
		}
	}
	return &defaults
}

// Ignore warns that an annotation is of no use, and says what to give instead.
func Ignore(warnings *cloud.Warnings, scalable *Object, key, want string) {
	value, _ := Annotation(scalable, key)
	warnings.Add(keyOf(scalable)+key+value, "%s: ignoring what is wrong in the annotation %s=%q; give %s", Describe(scalable), key, value, want)
}
