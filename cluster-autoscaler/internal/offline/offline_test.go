package offline_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"ladder.local/cluster-autoscaler/internal/cli"
	"ladder.local/cluster-autoscaler/internal/explain"
	"ladder.local/cluster-autoscaler/internal/offline"
)

const groups = `version: v1
cloudGroups:
- {name: small, max: 900, machineType: s, price: 0.1, capacity: {cpu: 4, memory: 16Gi}}
- {name: large, max: 900, machineType: l, price: 1, capacity: {cpu: 16, memory: 64Gi}, spot: true}
`

func run(t *testing.T, manifests string, flags ...string) (string, error) {
	path := filepath.Join(t.TempDir(), "groups.yaml")
	require.NoError(t, os.WriteFile(path, []byte(groups), 0o600))
	command, out := cli.NewCommand(), &bytes.Buffer{}
	// Frequent flushes let the race detector see a logger that is changed under them.
	command.SetArgs(append([]string{"plan", "--log-flush-frequency=1ms", "-f", path, "-"}, flags...))
	command.SetIn(strings.NewReader(manifests))
	command.SetOut(out)
	err := command.ExecuteContext(t.Context())
	return out.String(), err
}

func plan(t *testing.T, manifests string, flags ...string) (p explain.Plan) {
	out, err := run(t, manifests, append(flags, "-o", "json")...)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(out), &p))
	return p
}

func launches(p explain.Plan) map[string]int {
	counts := map[string]int{}
	for _, l := range p.Launches {
		counts[l.CloudGroup] += l.Nodes
	}
	return counts
}

func deployment(replicas string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: ` + replicas + `
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, release: 7}}
    spec:
      containers:
      - {name: main, image: example, env: [{name: KEY, value: hunter2}], resources: {limits: {cpu: 3}}}
`
}

func node(name string) string {
	return "{kind: Node, metadata: {name: " + name + ", labels: {node.kubernetes.io/instance-type: s, at: " + name + "}}, status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}}}"
}

func pod(name, spec string) string {
	return "{kind: Pod, metadata: {name: " + name + ", labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: u, controller: true}]}," +
		" spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}], " + spec + "}}"
}

func list(items ...string) string {
	return "apiVersion: v1\nitems:\n- " + strings.Join(items, "\n- ") + "\nkind: List\nmetadata:\n  resourceVersion: \"\"\n"
}

func TestInputReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := deployment("3")
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	require.NoError(t, err)
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
		encoded, err := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err)
		return encoded
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"PowerShell":       utf16(unicode.LittleEndian, unicode.UseBOM, "---\n"+clean+"---\n"),
		"big-endian":       utf16(unicode.BigEndian, unicode.UseBOM, clean),
		"empty documents":  "---\n# nothing\n--- # here\n" + clean + "...\n---\n\n---",
		"quoted number":    deployment(`"3"`),
		"letter case":      strings.NewReplacer("kind: Deployment", "Kind: deployment", "replicas", "Replicas").Replace(clean),
		"twice":            deployment("9") + "---\n" + clean,
		"YAML list":        list(string(asJSON)),
		"JSON":             string(asJSON),
		"JSON, PowerShell": utf16(unicode.LittleEndian, unicode.UseBOM, "{\n  \"items\": ["+string(asJSON)+"],\n  \"kind\": \"List\"\n}\n"),
		"JSON array":       "[ " + string(asJSON) + " ]",
		"typed list":       `{"kind":"DeploymentList","items":[` + strings.Replace(string(asJSON), `"kind":"Deployment",`, "", 1) + `]}{"kind":"List","items":null}`,
	} {
		t.Run(name, func(t *testing.T) {
			p := plan(t, text)
			assert.Equal(t, map[string]int{"small": 3}, launches(p))
			assert.Equal(t, explain.Cost{After: 0.3}, p.Cost)
			assert.Empty(t, p.Notes)
		})
	}
}

func TestALongListIsReadInBatches(t *testing.T) {
	var items []string
	for i := range 600 {
		items = append(items, fmt.Sprintf("kind: Pod\n  metadata:\n    name: p%d\n    annotations:\n      a: |\n        - %s\n  spec:\n    containers:\n    - resources: {requests: {cpu: 4}}", i, strings.Repeat("x", 5000)))
	}
	assert.Equal(t, map[string]int{"small": 600}, launches(plan(t, list(items...), "--out-of-stock=l")))

	items[599] = "kind: [Pod"
	_, err := run(t, list(items...))
	// The library names the line before a bracket that is never closed.
	require.ErrorContains(t, err, fmt.Sprint("near line ", 2+599*9, ":"))
}

func TestADumpIsShrunkAndEachNodeThatStaysHasItsReason(t *testing.T) {
	dump := list(node("a"), node("b"), node("c"), pod("pinned", "nodeName: a, nodeSelector: {at: a}"), pod("free", "nodeName: b"))
	p := plan(t, dump)
	require.Len(t, p.Removals, 2)
	assert.Equal(t, []explain.Move{{Pod: "default/free", To: "a"}}, p.Removals[1].Moves)
	assert.Equal(t, []explain.Staying{{Node: "a", Why: "pod default/pinned fits no other node: node(s) didn't match Pod's node affinity/selector"}}, p.Staying)
	assert.Equal(t, explain.Cost{Before: 0.3, After: 0.1}, p.Cost)

	budget := "---\n{kind: PodDisruptionBudget, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, minAvailable: %d}}"
	assert.Len(t, plan(t, dump+fmt.Sprintf(budget, 1)).Removals, 2)
	assert.Contains(t, plan(t, dump+fmt.Sprintf(budget, 2)).Staying[1].Why, "can never allow an eviction")
	assert.Empty(t, plan(t, dump, "--scale-down-enabled=false").Removals)
}

// twoReplicas is a dump with two pods of the deployment, each on a node of its own.
func twoReplicas() string {
	asTemplate := strings.NewReplacer("name: c, resources: {requests: {cpu: 1}}", "name: main, resources: {requests: {cpu: 3}}")
	return asTemplate.Replace(list(node("a"), node("b"), pod("one", "nodeName: a"), pod("two", "nodeName: b"))) + "---\n"
}

func TestOnlyMissingReplicasAreAdded(t *testing.T) {
	p := plan(t, twoReplicas()+deployment("3"))
	require.Len(t, p.Launches, 1)
	assert.Equal(t, []string{"default/web-new-0"}, p.Launches[0].Pods)
}

func TestEachWorkloadCountsItsOwnPods(t *testing.T) {
	dump := twoReplicas()
	for selector, want := range map[string]int{
		"matchLabels: {app: web}":                          1,
		"matchLabels: {app: web, tier: front}":             3,
		"matchExpressions: [{key: app, operator: Exists}]": 1,
	} {
		p := plan(t, dump+strings.Replace(deployment("3"), "matchLabels: {app: web}", selector, 1))
		assert.Equal(t, map[string]int{"small": want}, launches(p), selector)
	}
	p := plan(t, dump+strings.NewReplacer("Deployment", "ReplicaSet", "name: web", "name: web-1").Replace(deployment("3")))
	assert.Equal(t, map[string]int{"small": 1}, launches(p), "a pod that matches by owner and by label counts once")
}

func TestMadeUpNodesRunTheDaemonSets(t *testing.T) {
	const (
		idle   = "---\n{version: v1, cloudGroups: [{name: idle, max: 1, size: 1, capacity: {cpu: 4, memory: 16Gi}}]}\n"
		daemon = "---\n{kind: DaemonSet, metadata: {name: d}, spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}}"
	)
	assert.Empty(t, plan(t, deployment("1")+idle).Launches)
	assert.Equal(t, map[string]int{"large": 1}, launches(plan(t, deployment("1")+idle+daemon)))
}

func TestAFlagWithoutEffectIsANote(t *testing.T) {
	assert.Contains(t, plan(t, deployment("1"), "--cpu-difference-ratio=0.1").Notes, "--cpu-difference-ratio has no effect: --balance-similar-node-groups is off")
}

func TestAShortage(t *testing.T) {
	assert.Equal(t, map[string]int{"large": 1}, launches(plan(t, deployment("3"), "--expander=prefer-spot")))
	p := plan(t, deployment("3"), "--expander=prefer-spot", "--out-of-stock=spot/L")
	assert.Equal(t, map[string]int{"small": 3}, launches(p))
	assert.Equal(t, "3 pending pods; in place of large (spot l): out of stock", p.Launches[0].Why)

	out, err := run(t, deployment("5"), "--out-of-stock=l,small")
	require.NoError(t, err)
	assert.Contains(t, out, "default/web-new-0, default/web-new-1, default/web-new-2 and 2 more  large would fit, but it is out of stock; small would fit, but it is out of stock")
	assert.NotContains(t, out, "hunter2")
}

func TestWhatIsLeftOutIsSaid(t *testing.T) {
	p := plan(t, strings.Replace(deployment("1"), "resources", "resouces", 1)+"---\n{apiVersion: apps.kruise.io/v1, kind: StatefulSet, metadata: {name: s}}")
	assert.Equal(t, []string{
		`A Deployment has the unknown field spec.template.spec.containers[0].resouces, which is left out.`, "Objects of kind StatefulSet are left out.",
		"Some new containers request nothing. If their namespace has a LimitRange, add it to the input.",
	}, p.Notes)
}

func TestOfARepeatedKeyTheLastHolds(t *testing.T) {
	p := plan(t, deployment("9\n  replicas: 2"))
	assert.Equal(t, map[string]int{"small": 2}, launches(p))
	assert.Equal(t, []string{"A Deployment has spec.replicas twice, and the last is used."}, p.Notes)
}

func TestAnOddGroupsFileOpensWithANote(t *testing.T) {
	for fields, note := range map[string]string{
		"max: 1, price: -1, capacity: {cpu: 4, memory: 16Gi}": "Group g has a negative price, and so counts as having none. Give the price of one node for an hour.",
		"max: 0, max: 1, capacity: {cpu: 4, memory: 16Gi}":    "The groups file has cloudGroups[0].max twice, and the last is used.",
		"max: 1, capacity: {CPU: 4, cpu: 4, memory: 16Gi}":    "The groups file has cloudGroups[0].capacity.cpu twice, and the last is used.",
	} {
		p := plan(t, "{version: v1, cloudGroups: [{name: g, labels: {odd: yes}, "+fields+"}]}\n---\n"+pod("p", "nodeSelector: {odd: 'yes'}"))
		assert.Equal(t, map[string]int{"g": 1}, launches(p), fields)
		assert.Contains(t, p.Notes, note)
	}
}

func TestEveryFormOfNumberInAGroupsFileGivesTheSamePlan(t *testing.T) {
	planWith := func(fields string) string {
		out, err := run(t, "{version: v1, cloudGroups: [{name: g, max: 1, labels: {odd: yes}, "+fields+"}]}\n---\n"+pod("p", "nodeSelector: {odd: 'yes'}"))
		require.NoError(t, err, fields)
		return out
	}
	want := planWith("price: 10, capacity: {cpu: 16, memory: 16000000000}")
	require.Contains(t, want, "Launch 1 node")
	for _, fields := range []string{
		"price: 0xa, capacity: {cpu: 0x10, memory: 16_000_000_000}",
		"price: 0b1010, capacity: {cpu: 0o20, memory: 16_000.0e+6}",
		"price: 010, capacity: {' cpu': 016, memory: 16e9}",
		"price: 0_10, capacity: {cpu: 0_16, memory: 016_000_000_000}",
	} {
		assert.Equal(t, want, planWith(fields), fields)
	}
}

func TestRepeatedKeysBeyondTheListedOnesAreCounted(t *testing.T) {
	var labels strings.Builder
	for i := range 23 {
		fmt.Fprintf(&labels, "k%[1]d: a, k%[1]d: b, ", i)
	}
	out, err := run(t, "{version: v1, cloudGroups: [{name: g, max: 1, capacity: {cpu: 4, memory: 16Gi}, labels: {"+labels.String()+"}}]}")
	require.NoError(t, err)
	assert.Equal(t, 20, strings.Count(out, "twice, and the last is used"))
	assert.Contains(t, out, "The groups file repeats 3 more keys")
}

func TestLabelsStayAsWritten(t *testing.T) {
	const labelled = "{version: v1, cloudGroups: [{name: g, max: 1, labels: {v: 1.10, new: no}, capacity: {cpu: 4, memory: 16Gi}}]}\n---\n"
	assert.Equal(t, map[string]int{"g": 1}, launches(plan(t, labelled+pod("p", "nodeSelector: {v: '1.10', new: 'no'}"))))
}

func TestAResourceInUpperCaseIsRequestedAllTheSame(t *testing.T) {
	clean := deployment("9")
	require.Contains(t, clean, "cpu:")
	assert.Equal(t, launches(plan(t, clean)), launches(plan(t, strings.ReplaceAll(clean, "cpu:", "CPU:"))))
}

func TestBadInput(t *testing.T) {
	for text, want := range map[string]string{
		deployment("three"):                "Deployment web: spec.replicas: \"three\" is not a whole number",
		deployment("2000000"):              "more than the limit of 500000 new pods",
		"NAME READY\nweb 1/1\n":            "this is no Kubernetes object",
		"version: v1\nnodeGroups: []":      "goes to --node-groups-config",
		`{"kind":"List","items":[{"kind":`: "ends in the middle of an object",
		"kind: Pod\nspec:\n\tnodeName: a":  "indent with spaces",
		"k\x00i\x00n\x00d\x00":             "save it as UTF-8",
		`{"kind":"List","items":{}}`:       "items: expected a list",
		groups:                             `cloud group "small" is described twice`,
		strings.Repeat("#", 65<<20):        "larger than the limit of 64 MiB",
		"{version: v1, cloudGroups: [{}]}": "cloudGroups[0].name",
		"{kind: Pod, spec: {nodeName: a}}": "has no metadata.name",
	} {
		_, err := run(t, text)
		require.ErrorContains(t, err, want)
	}
	_, err := run(t, deployment("1"), "--out-of-stock=smal")
	require.ErrorContains(t, err, `did you mean "small"`)

	huge, err := os.Create(filepath.Join(t.TempDir(), "sparse.yaml"))
	require.NoError(t, err)
	require.NoError(t, huge.Truncate(offline.MaxInput+1))
	require.NoError(t, huge.Close())
	_, err = run(t, "", huge.Name())
	require.ErrorContains(t, err, "larger than the limit of 8 GiB")
}

func TestAPriorityClassSaysWhetherItsPodsPreempt(t *testing.T) {
	for policy, want := range map[string]map[string]int{"Never": {"small": 1}, "PreemptLowerPriority": {}} {
		manifests := strings.Join([]string{
			node("a"),
			"{kind: Pod, metadata: {name: filler}, spec: {nodeName: a, priority: -100, containers: [{name: main, resources: {requests: {cpu: 4}}}]}}",
			"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 1, globalDefault: true, preemptionPolicy: " + policy + "}",
			deployment("1"),
		}, "\n---\n")
		assert.Equal(t, want, launches(plan(t, manifests)), policy)
	}
}

func TestTheNodeGroupsConfigMapIsUsed(t *testing.T) {
	configMap := "\n---\n{kind: ConfigMap, metadata: {name: cluster-autoscaler-node-groups-config}, data: {groups: '{version: v1, nodeGroups: [{name: none, selector: {a: b}, %s: 1}]}'}}\n"
	out, err := run(t, deployment("1")+fmt.Sprintf(configMap, "maxSize"))
	require.NoError(t, err)
	assert.Contains(t, out, "In ConfigMap cluster-autoscaler-node-groups-config, ")
	_, err = run(t, deployment("1")+fmt.Sprintf(configMap, "maxSzie"))
	assert.ErrorContains(t, err, "ConfigMap cluster-autoscaler-node-groups-config: nodeGroups[0].maxSzie")
}

func TestAttachLimitsBoundTheVolumesOfANode(t *testing.T) {
	const manifests = `
{version: v1, cloudGroups: [{name: disks, size: 1, max: 9, labels: {disks: "yes"}, capacity: {cpu: 8, memory: 32Gi}, attachLimits: {disk.example.com: 2}}]}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 7
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {nodeSelector: {disks: "yes"}, containers: [{name: db, image: db}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`
	assert.Equal(t, map[string]int{"disks": 3}, launches(plan(t, "---"+manifests)))

	const ownNode = `---
{apiVersion: v1, kind: Node, metadata: {name: own, labels: {disks: "yes"}}, status: {capacity: {cpu: 8, memory: 32Gi, pods: 110}}}
---`
	assert.Equal(t, map[string]int{"disks": 3}, launches(plan(t, ownNode+manifests)), "a node of the input that has no CSINode")

	out, err := run(t, "---"+strings.Replace(manifests, "{disk.example.com: 2}", "{disc.example.com: 2}", 1))
	require.NoError(t, err)
	assert.Contains(t, out, "attachLimits names disc.example.com, which is the driver of no StorageClass")
	for limits, mistake := range map[string]string{"{disk.example.com: null}": "give the number of volumes", "{disk.example.com: -1}": "give the number of volumes", "{a b: 2}": "not the name of a CSI driver"} {
		_, err := run(t, "---"+strings.Replace(manifests, "{disk.example.com: 2}", limits, 1))
		assert.ErrorContains(t, err, mistake)
	}
}
