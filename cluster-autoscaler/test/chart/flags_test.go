package chart

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/cli"
)

func customArgs(t *testing.T, line string) string {
	list, err := json.Marshal(strings.Fields(line))
	require.NoError(t, err)
	return "customArgs: " + string(list)
}

// binaryTakes reports whether the binary gets past its command line.
func binaryTakes(t *testing.T, line string) bool {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	config := cli.NewConfig(set)
	if set.Parse(strings.Fields(line)) != nil || set.NArg() > 0 {
		return false
	}
	_, err := config.Build(t.Context(), clock.RealClock{})
	return err == nil
}

func TestArgumentsThatWouldStopTheBinaryStopTheInstall(t *testing.T) {
	for line, want := range map[string]string{
		"--scan-intervall=1s":          "no flag --scan-intervall",
		"--max-empty-bulk-delete=10":   "use --max-scale-down-parallelism",
		"--scan-interval=10":           "Give a duration with its unit",
		"--scan_interval 10":           "Give a duration with its unit",
		"--scan-interval":              "--scan-interval needs a value",
		"--max-node-provision-time=0s": "a duration above 0",
		"--scale-down-enabled=no":      "Give true or false",
		"--scale-down-enabled false":   `The argument "false"`,
		"--memory-difference-ratio=2":  "a ratio from 0 to 1",
		"--max-nodes-total=1.5":        "a whole number",
		"--max-nodes-total=1_000":      "a whole number",
		"--cores-total=100":            "min:max",
		"-v=high":                      "a whole number",
		"--expander=least-wast":        `no expander "least-wast"`,
		"--expander=random,priority":   "must come last",
		"--expander=price,price":       "price twice",
		"--expander=grpc":              "needs both",
		"--drain-priority-config=0:60 --max-graceful-termination-sec=5": "leave out --max-graceful-termination-sec",

		"--expander=":                                  `no expander ""`,
		"--cores-total=100:10":                         "no more than max",
		"--gpu-total=0:16":                             "type:min:max",
		"--gpu-total=l4:16:0":                          "no more than max",
		"--spot-node-label=spot":                       "key=value",
		"--drain-priority-config=60":                   "priority:seconds",
		"--feature-gates=Foo":                          "Name=true",
		"--feature-gates=AllAlpha=no":                  "Name=true",
		"--feature-gates=AllAlpha=false;AllBeta=false": "Name=true",
		"--expendable-pods-priority-cutoff=09":         "a whole number",
		"--interruption-taint=a=b:NoSchedule":          "only the key",
		"--interruption-condition=A,B":                 "one condition",
		"--repair-condition=A=Maybe":                   "one condition",
		"--repair-condition=Ready=False":               "--repair-nodes",
		"--max-node-age=30s":                           "at least 1m",
		"--kube-api-content-type=json":                 "application/json",
		"--leader-elect-resource-lock=endpoints":       "Give leases",
		"--leader-elect-resource-name=My_Lease":        "lower-case letters",
		"--status-config-map-name=My_Status":           "lower-case letters",
		"--namespace=Kube_System":                      "lower-case letters",
		"--vmodule=loop":                               "pattern=level",
		"--leader-elect-renew-deadline=15s":            "must be longer than",
		"--leader-elect-retry-period=9s":               "over 1.2 times",
		"--cpu-difference-ratio=0.1 --balance-similar-node-groups-max-capacity-cpu-difference-ratio=0.2": "the same setting",
	} {
		assert.False(t, binaryTakes(t, line), line)
		_, err := template(t, "ca", discovery, customArgs(t, line))
		require.ErrorContains(t, err, want, line)
	}
	_, err := template(t, "ca", "autoscalingGroups: [{name: a, minSize: 10, maxSize: 9}]")
	require.ErrorContains(t, err, "--nodes=10:9:a would stop Ladder")
	_, err = template(t, "ca", "autoscalingGroups: [{name: a, minSize: 1, maxSize: 9}, {name: a, minSize: 1, maxSize: 8}]")
	require.ErrorContains(t, err, "The group a is listed twice")
	_, err = template(t, "ca", discovery, customArgs(t, "--feature-gates=AllAlpha=false,Foo=true"))
	require.ErrorContains(t, err, `no feature gate "Foo"`)
	_, err = template(t, "ca", expanderServer, "extraArgs: {scan-interval: 1s}")
	assert.ErrorContains(t, err, "no flag --scan-interval")
}

func TestUnusualArgumentsPass(t *testing.T) {
	const line = "-v 2 -v3 -v=4 --scan_interval 1m30.5s --profiling --scale-down-enabled=F --scale-down-delay-after-add=0 --max-nodes-total=-1" +
		" --expander=Priority,random --cpu-difference-ratio=.5 --scale-down-utilization-threshold=5e-1 --max-inactivity=0h10m --status-taint --odd" +
		" --cores-total=9:10 --gpu-total=l4:0:16 --spot-node-label=a.b/c= --drain-priority-config=-1:60,10:5 --feature-gates= --max-node-age=0" +
		" --interruption-taint=a.b/c --repair-condition=KernelReady=false --kube-api-content-type=application/json --kube-client-qps=1_000" +
		" --namespace=a-1 --status-config-map-name=a.b --vmodule=loop*=2,plan=4, --address=[::]:9090" +
		" --leader-elect-lease-duration=1m --leader-elect-renew-deadline=59.5s --balance-similar-node-groups-max-capacity-cpu-difference-ratio=0.50"
	assert.True(t, binaryTakes(t, line))
	assert.Subset(t, render(t, "ca", discovery, customArgs(t, line)).container(t).Command, strings.Fields(line))
}

func TestWhatTheChartCannotJudgePasses(t *testing.T) {
	for values, want := range map[string]string{
		"extraArgs: {leader-elect-lease-duration: $(LEASE), leader-elect-renew-deadline: 1m}":       "--leader-elect-renew-deadline=1m",
		"extraArgs: {scan-interval: $(PAUSE), expander: $(CHAIN)}":                                  "--scan-interval=$(PAUSE)",
		"extraArgs: {feature-gates: 'LoggingAlphaOptions=true, AllBeta = false,'}":                  "--feature-gates=LoggingAlphaOptions=true, AllBeta = false,",
		"autoscalingGroups: [{name: a, minSize: 1, maxSize: 9}, {name: a, minSize: 1, maxSize: 9}]": "--nodes=1:9:a",
		"upkeep: {awsInterruptionQueue: 'https://sqs.example.com/1/q/'}":                            "--aws-interruption-queue=https://sqs.example.com/1/q/",
		"extraArgs: {write-status-configmap: false, status-config-map-name: ''}":                    "--write-status-configmap=false",
		"{extraArgs: {of-a-later-version: 1}, checkFlags: false}":                                   "--of-a-later-version=1",
		"{extraArgs: {max-empty-bulk-delete: 1}, image: {tag: v1.32.0}}":                            "--max-empty-bulk-delete=1",
	} {
		assert.Contains(t, render(t, "ca", discovery, values).container(t).Command, want)
	}
}

func TestTheLeasesFlagsAreFreeWithoutLeaderElection(t *testing.T) {
	const line = "--leader-elect=false --leader-elect-resource-lock=endpoints --leader-elect-renew-deadline=1m --leader-elect-resource-name=My_Lease"
	assert.True(t, binaryTakes(t, line))
	assert.Subset(t, render(t, "ca", discovery, customArgs(t, line)).container(t).Command, strings.Fields(line))
}

func TestValuesThatWouldStopAProviderOrTheServerStopTheInstall(t *testing.T) {
	for values, want := range map[string]string{
		"autoDiscovery: {tags: []}":                                                                  "autoDiscovery.tags",
		"extraArgs: {node-group-auto-discovery: tag=a}":                                              "asg:tag=key",
		"extraArgs: {cloud-provider: azure}":                                                         `no provider "azure"`,
		"upkeep: {awsInterruptionQueue: 'arn:aws:sqs:r:1:q'}":                                        "name or URL",
		"upkeep: {awsInterruptionQueue: 'https://sqs.example.com'}":                                  "name or URL",
		"upkeep: {awsInterruptionQueue: 'https://sqs.example.com/1/q.fifo'}":                         "name or URL",
		"extraArgs: {kubernetes: 'https://a b'}":                                                     "API server's URL",
		"{cloudProvider: gce, autoscalingGroups: [{name: pool, minSize: 0, maxSize: 1}]}":            "instanceGroups/NAME",
		"{cloudProvider: gce, autoscalingGroupsnamePrefix: [{name: pool, minSize: 0, maxSize: 0}]}":  "maxSize of at least 1",
		"{cloudProvider: gce, autoscalingGroupsnamePrefix: [{name: pool, minSize: 10, maxSize: 9}]}": "maxSize of at least 1",
		"{cloudProvider: gce, extraArgs: {node-autoprovisioning-enabled: false}}":                    "no groups",
	} {
		_, err := template(t, "ca", discovery, values)
		require.ErrorContains(t, err, want, values)
	}
	_, err := template(t, "ca", expanderServer, "extraArgs: {expander: priority}")
	require.ErrorContains(t, err, "cannot run the expander priority")

	const link = "https://content.googleapis.com/compute/v1/projects/shop/zones/us-east1-b/instanceGroups/pool"
	r := render(t, "ca", "{cloudProvider: gce, autoscalingGroups: [{name: '"+link+"', minSize: 0, maxSize: 1}]}")
	assert.Contains(t, r.container(t).Command, "--nodes=0:1:"+link)

	const alias = "https://www.googleapis.com/compute/v1/projects/shop/zones/us-east1-b/instanceGroupManagers/pool"
	_, err = template(t, "ca", "{cloudProvider: gce, autoscalingGroups: [{name: '"+link+"', minSize: 0, maxSize: 1}, {name: '"+alias+"', minSize: 0, maxSize: 2}]}")
	assert.ErrorContains(t, err, "is listed twice")
}

// The binary would start with each of these, and lose a flag without a word.
func TestNoFlagIsLost(t *testing.T) {
	for values, want := range map[string]string{
		"{dryRun: true, customArgs: [--cluster-name]}":               "--cluster-name needs a value, and would take --dry-run",
		"extraArgs: {balancing-ignore-label: null, expander: price}": "would take --expander=price",
		"extraArgs: {expander: [priority, least-waste]}":             "expander: priority,least-waste",
	} {
		_, err := template(t, "ca", discovery, values)
		require.ErrorContains(t, err, want, values)
	}
}

func TestLogFilesNeedSomewhereToGo(t *testing.T) {
	const toFiles = "extraArgs: {logtostderr: false}"
	_, err := template(t, "ca", discovery, toFiles)
	require.ErrorContains(t, err, "read-only")
	for _, fix := range []string{
		"containerSecurityContext: {readOnlyRootFilesystem: false}",
		"{extraVolumes: [{name: tmp, emptyDir: {}}], extraVolumeMounts: [{name: tmp, mountPath: /tmp}]}",
		"extraArgs: {logging-format: json}",
	} {
		assert.Contains(t, render(t, "ca", discovery, toFiles, fix).container(t).Command, "--logtostderr=false")
	}
}

// The binary would start, and go without any priorities.
func TestABadPriorityPatternStopsTheInstall(t *testing.T) {
	const priority = "extraArgs: {expander: priority}"
	for _, values := range []string{`expanderPriorities: {10: [.*], 50: ["*spot*"]}`, `expanderPriorities: "50: ['*spot*']"`} {
		_, err := template(t, "ca", discovery, priority, values)
		require.ErrorContains(t, err, `"*spot*" is no regular expression`, values)
	}
	assert.Contains(t, render(t, "ca", discovery, priority, `expanderPriorities: {10: ['(?i)^spot\d$', 7]}`), "ConfigMap/cluster-autoscaler-priority-expander")
}
