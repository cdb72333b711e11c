package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/balance"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

const (
	memoryRatio = "balance-similar-node-groups-max-capacity-memory-difference-ratio"
	cpuRatio    = "balance-similar-node-groups-max-capacity-cpu-difference-ratio"
)

// flagDefaults are what existing manifests rely on: upstream 1.36.1's, then our own.
var flagDefaults = map[string]string{
	"address":                             ":8085",
	"kubernetes":                          "",
	"kubeconfig":                          "",
	"kube-api-content-type":               "application/vnd.kubernetes.protobuf",
	"kube-client-burst":                   "10",
	"kube-client-qps":                     "5",
	"record-duplicated-events":            "false",
	"emit-per-nodegroup-metrics":          "false",
	"max-inactivity":                      "10m0s",
	"max-failing-time":                    "15m0s",
	"max-startup-time":                    "20m0s",
	"leader-elect":                        "true",
	"leader-elect-lease-duration":         "15s",
	"leader-elect-renew-deadline":         "10s",
	"leader-elect-retry-period":           "2s",
	"leader-elect-resource-name":          "cluster-autoscaler",
	"v":                                   "0",
	"cloud-provider":                      "gce",
	"cloud-config":                        "",
	"namespace":                           "kube-system",
	"scan-interval":                       "10s",
	"frequent-loops-enabled":              "true",
	"write-status-configmap":              "true",
	"status-config-map-name":              "cluster-autoscaler-status",
	"scheduler-config-file":               "",
	"bypassed-scheduler-names":            "",
	"allowed-scheduler-names":             "",
	"expendable-pods-priority-cutoff":     "-10",
	"new-pod-scale-up-delay":              "0s",
	"expander":                            "least-waste",
	"grpc-expander-url":                   "",
	"grpc-expander-cert":                  "",
	"enforce-node-group-min-size":         "false",
	"scale-up-from-zero":                  "true",
	"scale-from-unschedulable":            "false",
	"force-ds":                            "false",
	"node-info-cache-expire-time":         "87600h0m0s",
	"parallel-scale-up":                   "false",
	"salvo-scale-up":                      "false",
	"max-nodes-total":                     "0",
	"cores-total":                         "0:320000",
	"memory-total":                        "0:6400000",
	"gpu-total":                           "",
	"max-nodes-per-scaleup":               "1000",
	"balance-similar-node-groups":         "false",
	"balancing-ignore-label":              "",
	"balancing-label":                     "",
	"memory-difference-ratio":             "0.015",
	"max-allocatable-difference-ratio":    "0.05",
	"max-free-difference-ratio":           "0.05",
	"max-node-provision-time":             "15m0s",
	"max-node-startup-time":               "15m0s",
	"initial-node-group-backoff-duration": "5m0s",
	"max-node-group-backoff-duration":     "30m0s",
	"node-group-backoff-reset-timeout":    "3h0m0s",
	"force-delete-unregistered-nodes":     "false",
	"force-delete-failed-nodes":           "false",
	"max-total-unready-percentage":        "45",
	"ok-total-unready-count":              "3",
	"startup-taint":                       "",
	"startup-taint-prefix":                "",
	"status-taint":                        "",
	"ignore-taint":                        "",

	"node-groups-config":   "",
	"spot-node-label":      "",
	"fallback-timeout":     "1m30s",
	"cpu-difference-ratio": "0",
	memoryRatio:            "0.015",
	cpuRatio:               "0",
}

func TestFlagDefaults(t *testing.T) {
	flags := NewCommand().Flags()
	for name, want := range flagDefaults {
		if flag := flags.Lookup(name); assert.NotNil(t, flag, name) {
			assert.Equal(t, want, strings.Trim(flag.DefValue, "[]"), name)
		}
	}
}

// prepare goes as far as a start does before it connects to anything.
func prepare(t *testing.T, args string) (*Autoscaler, error) {
	t.Helper()
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	config := NewConfig(set)
	if err := set.Parse(strings.Fields(args)); err != nil {
		return nil, err
	}
	return config.Build(t.Context(), clock.RealClock{})
}

func TestBadValuesGetOneClearLine(t *testing.T) {
	for args, want := range map[string]string{
		"--scan-interval=10":                      "with its unit",
		"--scan-interval=0s":                      "at least 1ms",
		"--fallback-timeout=-1s":                  "at least 0s",
		"--max-nodes-total=-1":                    "whole number of at least 0",
		"--max-total-unready-percentage=NaN":      "from 0 to 100",
		"--cores-total=100":                       "min:max",
		"--memory-total=9:1":                      "min <= max",
		"--gpu-total=0:16":                        "type:min:max",
		"--spot-node-label=spot":                  "key=value",
		"--spot-node-label=a=b,c=d":               "repeat the flag",
		"--cpu-difference-ratio=2":                "write 0.02",
		"--memory-difference-ratio=2%":            "write 0.02",
		"--memory-difference-ratio=0.7%":          "write 0.007",
		"--max-free-difference-ratio=NaN":         "from 0 to 1",
		"--max-allocatable-difference-ratio=-0.1": "from 0 to 1",
		"--expander=least-node":                   `did you mean "least-nodes"`,
		"--namespace=Kube_System":                 "not a valid name",
		"--node-groups-config=absent.yaml":        "absent.yaml",
		"--scheduler-config-file=absent.yaml":     "absent.yaml",
		"--max-node-group-backoff-duration=1m":    "at least --initial-node-group-backoff-duration",
		"--leader-elect-lease-duration=5s":        "longer than --leader-elect-renew-deadline",

		"--bypassed-scheduler-names=a --allowed-scheduler-names=b": "add it there",
		"--memory-difference-ratio=0.1 --" + memoryRatio + "=0.2":  "the same setting",
		"--" + cpuRatio + "=0 --cpu-difference-ratio=0.2":          "the same setting",
	} {
		t.Run(args, func(t *testing.T) {
			_, err := prepare(t, args)
			require.Error(t, err)
			flag, _, _ := strings.Cut(args, "=")
			assert.Contains(t, Explain(err), flag)
			assert.Contains(t, Explain(err), want)
			assert.NotContains(t, Explain(err), "\n")
		})
	}
}

func TestSlipsOnTheCommandLine(t *testing.T) {
	command := NewCommand()
	require.ErrorContains(t, command.FlagErrorFunc()(command, command.ParseFlags([]string{"--expandr=random"})), `did you mean "--expander"`)
	require.ErrorContains(t, command.ValidateArgs([]string{"false"}), "--name=false")
}

func TestRatiosUnderEitherName(t *testing.T) {
	for _, args := range []string{
		"--" + memoryRatio + "=0.020 --" + cpuRatio + "=1",
		"--memory_difference_ratio 0.02 --cpu-difference-ratio=1",
		"--" + memoryRatio + "=0.020 --memory-difference-ratio=.02 --cpu-difference-ratio=0.5 --cpu-difference-ratio=1",
	} {
		a, err := prepare(t, "--balance-similar-node-groups "+args)
		require.NoError(t, err)
		assert.Equal(t, &balance.Rules{Memory: 0.02, CPU: 1, Allocatable: 0.05, Free: 0.05}, a.planner.Balance, args)
	}
}

func TestValuesReachTheirSettings(t *testing.T) {
	a, err := prepare(t, "--cores-total=1:8 --memory-total=2:9223372036854775807 --gpu-total=l4:0:4 --gpu-total=t4:1:2 "+
		"--startup-taint=a --ignore-taint=b --spot-node-label=life=spot")
	require.NoError(t, err)
	limits := a.planner.Limits
	assert.Equal(t, nodegroup.Range{Min: 1000, Max: 8000}, limits.MilliCPU)
	assert.EqualValues(t, 2<<30, limits.Memory.Min)
	assert.Greater(t, limits.Memory.Max, int64(1<<60), "a huge limit must not wrap around")
	assert.Equal(t, map[string]nodegroup.Range{"l4": {Max: 4}, "t4": {Min: 1, Max: 2}}, limits.GPUs)
	assert.Equal(t, []string{"a", "b"}, a.config.fleet.Taints.Startup)
	assert.Equal(t, []nodegroup.Label{{Key: "life", Value: "spot"}}, a.config.fleet.SpotLabels)
	assert.Nil(t, a.planner.Balance)
}

func TestNoticesForFlagsWithoutEffect(t *testing.T) {
	for args, want := range map[string]string{
		"":                                "",
		"--force-ds":                      "--force-ds has no effect",
		"--grpc-expander-url=127.0.0.1:1": "grpc is not in --expander",
		"--fallback-timeout=1m":           "prefer-spot",
		"--cpu-difference-ratio=0.1":      "--balance-similar-node-groups is off",

		"--fallback-timeout=1m --expander=prefer-spot":                                    "",
		"--cpu-difference-ratio=0.1 --balance-similar-node-groups":                        "",
		"--cpu-difference-ratio=0.1 --balance-similar-node-groups --balancing-label=pool": "--balancing-label replaces the comparison",
	} {
		a, err := prepare(t, args)
		require.NoError(t, err)
		if notices := a.config.notices(a.planner.Chain); want == "" {
			assert.Empty(t, notices, args)
		} else if assert.Len(t, notices, 1, args) {
			assert.Contains(t, notices[0], want)
		}
	}
}
