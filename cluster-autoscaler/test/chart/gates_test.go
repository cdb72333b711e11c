package chart

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
)

func TestTheChartRefusesTheGatesThatKubernetesRefuses(t *testing.T) {
	gates := utilfeature.DefaultMutableFeatureGate
	settings := []string{"AllAlpha=true", "AllBeta=true", "AllBeta=false", "AllAlpha=true,AllBeta=true"}
	specs := gates.GetAll()
	for i, gate := range slices.Sorted(maps.Keys(specs)) {
		// Each setting costs a run of Helm.
		if i%7 == 0 && !specs[gate].LockToDefault {
			settings = append(settings, fmt.Sprintf("%s=%t", gate, !specs[gate].Default))
		}
	}
	refused := 0
	for _, setting := range settings {
		_, err := template(t, "ca", discovery, customArgs(t, "--feature-gates="+setting))
		if gates.DeepCopy().Set(setting) == nil {
			require.NoError(t, err, setting)
			continue
		}
		refused++
		require.ErrorContains(t, err, "needs the feature gate", setting)
	}
	assert.Greater(t, refused, 2)
}

func TestLoggingFlagsThatDoNotGoTogetherStopTheInstall(t *testing.T) {
	for line, want := range map[string]string{
		"--log-text-split-stream":                                    "needs the feature gate LoggingAlphaOptions",
		"--log-json-info-buffer-size=1Ki":                            "needs the feature gate LoggingAlphaOptions",
		"--logging-format=json --feature-gates=LoggingBetaOptions=F": "needs the feature gate LoggingBetaOptions",
		"--logging-format=json --vmodule=loop=2":                     "--vmodule",
	} {
		_, err := template(t, "ca", discovery, customArgs(t, line))
		require.ErrorContains(t, err, want, line)
	}
}

func TestTheExpanderServerIsNotToldToSetAGate(t *testing.T) {
	_, err := template(t, "ca", expanderServer, "extraArgs: {log-text-split-stream: true}")
	require.ErrorContains(t, err, "The expander server has no gates to turn on, so leave the flag out.")
}

func TestGatesThatGoTogetherPass(t *testing.T) {
	for _, line := range []string{
		"--log-text-split-stream=false --log-json-info-buffer-size=0Ki --logging-format=json",
		"--log-text-split-stream --feature-gates=LoggingAlphaOptions=false --feature-gates=LoggingAlphaOptions=1",
		"--log-text-split-stream --feature-gates=AllAlpha=true,AllBeta=true",
		"--log-text-split-stream --feature-gates=$(GATES)",
		// The binary passes over a locked gate.
		"--feature-gates=DynamicResourceAllocation=false",
	} {
		_, err := template(t, "ca", discovery, customArgs(t, line))
		require.NoError(t, err, line)
	}
}
