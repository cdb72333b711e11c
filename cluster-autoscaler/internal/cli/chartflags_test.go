package cli

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"sigs.k8s.io/yaml"

	"ladder.local/cluster-autoscaler/internal/expander"
)

// valueKind is a form of value that the chart can check with a regular expression.
type valueKind struct {
	Pattern string `json:"pattern"`
	Advice  string `json:"advice"`
}

func kindOf(pattern, advice string) valueKind { return valueKind{"^(" + pattern + ")$", advice} }

const (
	decimalPattern = `([0-9]+\.?[0-9]*|\.[0-9]+)`
	// Go's own parsers take underscores and other bases, and read a leading 0 as octal.
	anyBasePattern = `([1-9][0-9_]*|0[0-7_]*|0[xXoObB][0-9a-fA-F_]+)`
	floatPattern   = `(([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9_]+)?|0[xX][0-9a-fA-F_.]+[pP][-+]?[0-9_]+)`
	unitPattern    = `(ns|us|µs|μs|ms|s|m|h)`
	termPattern    = `(` + decimalPattern + unitPattern + `)`
)

var valueKinds = map[string]valueKind{
	"switch":                     kindOf(`1|t|T|TRUE|true|True|0|f|F|FALSE|false|False`, "true or false"),
	"duration":                   kindOf(`[-+]?(0|`+termPattern+`+)`, "a duration with its unit, such as 90s or 5m"),
	"duration from 0":            kindOf(`\+?(0|`+termPattern+`+)`, "a duration of 0 or more with its unit, such as 90s or 5m"),
	"positive duration":          kindOf(`\+?`+termPattern+`*[0.]*[1-9][0-9.]*`+unitPattern+termPattern+`*`, "a duration above 0 with its unit, such as 90s or 5m"),
	"integer":                    kindOf(`[-+]?[0-9]+`, "a whole number"),
	"integer in any base":        kindOf(`[-+]?`+anyBasePattern, "a whole number"),
	"integer from 0":             kindOf(`\+?[0-9]+`, "a whole number of 0 or more"),
	"integer from 0 in any base": kindOf(`\+?`+anyBasePattern, "a whole number of 0 or more"),
	"positive integer":           kindOf(`\+?0*[1-9][0-9]*`, "a whole number above 0"),
	"number":                     kindOf(`[-+]?(`+floatPattern+`|(?i:inf|infinity))`, "a number"),
	"ratio":                      kindOf(`\+?(0+(\.[0-9]*)?|\.[0-9]+|0*1(\.0*)?|`+decimalPattern+`[eE]-[0-9]+)`, "a ratio from 0 to 1, such as 0.02"),
	"range":                      kindOf(`\+?[0-9]+:\+?[0-9]+`, "min:max as whole numbers, such as 0:100"),
	"estimator":                  kindOf(`binpacking`, "binpacking"),
	"log format":                 kindOf(`text|json`, "text or json"),
	"severity":                   kindOf(`(?i:info|warning|error|fatal)|[-+]?[0-9]+`, "info, warning, error or fatal"),
}

// sampleValues tell the kinds apart.
var sampleValues = []string{
	"", "word", "true", "False", "yes", "0", "1", "2", "-1", "600", "09", "1_000", "0x10", "0.5", "1.5", "-0.5", "50%",
	"0s", "90s", "1h30m", "0.5h", "-5m", "30d", "0:100", "binpacking", "text", "json", "info", "ERROR",
}

// classify gives each flag the kind that judges every sample as the flag does, or else "text", which the chart does not check.
func classify(set *pflag.FlagSet, accepts func(name, value string) bool) map[string]string {
	verdicts := func(judge func(string) bool) (all []bool) {
		for _, sample := range sampleValues {
			all = append(all, judge(sample))
		}
		return all
	}
	byKind := map[string][]bool{}
	for name, kind := range valueKinds {
		byKind[name] = verdicts(regexp.MustCompile(kind.Pattern).MatchString)
	}
	kinds := map[string]string{}
	set.VisitAll(func(f *pflag.Flag) {
		kinds[f.Name] = "text"
		own := verdicts(func(sample string) bool { return accepts(f.Name, sample) })
		for name, theirs := range byKind {
			if slices.Equal(own, theirs) {
				kinds[f.Name] = name
			}
		}
	})
	return kinds
}

// gateTable has lists of gates, each with spaces between the names.
type gateTable struct {
	Known     string `json:"known"`
	ByDefault string `json:"byDefault"`
	Locked    string `json:"locked"`
	// Alpha and Beta follow the gates AllAlpha and AllBeta.
	Alpha string `json:"alpha"`
	Beta  string `json:"beta"`
	// Needs has the gates that must be on for a gate to be on.
	Needs map[featuregate.Feature][]featuregate.Feature `json:"needs"`
}

func describeGates(t *testing.T) gateTable {
	gates := utilfeature.DefaultMutableFeatureGate.DeepCopy()
	_, err := setGates(gates, nil)
	require.NoError(t, err)
	where := func(test func(featuregate.FeatureSpec) bool, names ...string) string {
		for gate, spec := range gates.GetAll() {
			if test(spec) {
				names = append(names, string(gate))
			}
		}
		return strings.Join(sets.List(sets.New(names...)), " ")
	}
	needs := gates.Dependencies()
	maps.DeleteFunc(needs, func(_ featuregate.Feature, needed []featuregate.Feature) bool { return len(needed) == 0 })
	return gateTable{
		Known:     where(func(featuregate.FeatureSpec) bool { return true }, retiredGates...),
		ByDefault: where(func(spec featuregate.FeatureSpec) bool { return spec.Default }),
		Locked:    where(func(spec featuregate.FeatureSpec) bool { return spec.LockToDefault }),
		Alpha:     where(func(spec featuregate.FeatureSpec) bool { return spec.PreRelease == featuregate.Alpha }),
		Beta:      where(func(spec featuregate.FeatureSpec) bool { return spec.PreRelease == featuregate.Beta }),
		Needs:     needs,
	}
}

func TestTheChartsFlagsAreCurrent(t *testing.T) {
	defer klog.CaptureState().Restore()
	all := NewConfig(new(pflag.FlagSet)).flags.FlagSet
	autoscaler := classify(all, func(name, value string) bool {
		c := NewConfig(new(pflag.FlagSet))
		return c.flags.Set(name, value) == nil && c.checkFloors() == nil
	})
	server := classify(newServeExpanderCommand().Flags(), func(name, value string) bool {
		return newServeExpanderCommand().Flags().Set(name, value) == nil
	})
	all.VisitAll(func(f *pflag.Flag) {
		assert.Equal(t, f.NoOptDefVal != "", autoscaler[f.Name] == "switch", "the chart must know whether --%s takes the next argument", f.Name)
	})

	table, err := yaml.Marshal(map[string]any{
		"autoscaler": autoscaler, "expanderServer": server, "kinds": valueKinds, "removed": removedFlags, "expanders": expander.Names,
		"featureGates": describeGates(t),
	})
	require.NoError(t, err)
	want := "# Made from the binary's flags by go generate ./internal/cli. Do not edit it.\n" + string(table)
	const path = "../../../charts/cluster-autoscaler/files/flags.yaml"
	if *updateFlagsPage {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(got), "run go generate ./internal/cli")
}
