package offline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	oneCPU    = "containers: [{name: c, resources: {requests: {cpu: 1}}}]"
	threeCPUs = "containers: [{name: c, resources: {requests: {cpu: 3}}}]"
	created   = "creationTimestamp: '2026-01-01T00:00:00Z'"
)

// web is a workload whose spec begins with these fields.
func web(kind, fields, podSpec string) string {
	return fmt.Sprintf("{kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {%s}}}}", kind, fields, podSpec)
}

// livePod is a pod of web on node a.
func livePod(name, spec string) string {
	const owner = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: u, controller: true}]"
	return fmt.Sprintf("{kind: Pod, metadata: {name: %s, labels: {app: web}, %s, %s}, spec: {nodeName: a, %s}}", name, created, owner, spec)
}

func notesOf(t *testing.T, manifests string, flags ...string) string {
	return strings.Join(plan(t, manifests, flags...).Notes, "\n")
}

func TestAManifestWithoutReplicasKeepsThoseThatRun(t *testing.T) {
	const hpa = "{kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 9}}"
	const scaledToZero = "{kind: ReplicaSet, metadata: {name: web-1, ownerReferences: [{kind: Deployment, name: web, controller: true}]}, spec: {replicas: 0}}"
	running := documents(node("a"), livePod("p", oneCPU), livePod("q", oneCPU), livePod("r", oneCPU))
	for name, c := range map[string]struct {
		before, kind string
		nodes        int
	}{
		"by its pods":             {running, "Deployment", 2},
		"with an autoscaler":      {documents(running, hpa), "Deployment", 2},
		"by the replaced object":  {web("StatefulSet", "replicas: 5,", oneCPU), "StatefulSet", 5},
		"by its empty ReplicaSet": {scaledToZero, "Deployment", 0},
		"a new one":               {"", "Deployment", 1},
	} {
		assert.Equal(t, c.nodes, launches(plan(t, documents(c.before, web(c.kind, "", threeCPUs)), "--out-of-stock=l"))["small"], name)
	}
}

func TestAnApplyKeepsWhatTheClusterHasFilledIn(t *testing.T) {
	const (
		inB   = "{kind: PersistentVolume, metadata: {name: v}, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]}}}}"
		bound = "{kind: PersistentVolumeClaim, metadata: {name: c, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: v}, status: {phase: Bound}}"
		user  = "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}], volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]}}"
		job   = "{kind: Job, metadata: {name: j}, spec: {%s template: {spec: {" + threeCPUs + "}}}, status: {%s}}"
		bare  = "{kind: Pod, metadata: {name: p}, spec: {%s}}"
	)
	assert.Equal(t, map[string]int{"in-b": 1}, launches(plan(t, documents(zonal, storageClass("a", waits), inB, bound, user, "{kind: PersistentVolumeClaim, metadata: {name: c}}"))))

	assert.Empty(t, plan(t, documents(fmt.Sprintf(job, "", "conditions: [{type: Complete, status: 'True'}]"), fmt.Sprintf(job, "", ""))).Launches)
	suspended := fmt.Sprintf(job, "suspend: true,", "conditions: [{type: Suspended, status: 'True'}]")
	assert.Empty(t, plan(t, documents(suspended, fmt.Sprintf(job, "", ""))).Launches)
	assert.Len(t, plan(t, documents(suspended, fmt.Sprintf(job, "suspend: false,", ""))).Launches, 1)

	running := documents(node("a"), fmt.Sprintf(bare, "nodeName: a, "+threeCPUs))
	p := plan(t, documents(running, fmt.Sprintf(bare, threeCPUs), web("Deployment", "", threeCPUs)), "--out-of-stock=s,l")
	require.Len(t, p.Unserved, 1)
	assert.Equal(t, []string{"default/web-new-0"}, p.Unserved[0].Pods)
	p = plan(t, documents(running, fmt.Sprintf(bare, "containers: [{name: c, resources: {requests: {cpu: 9}}}]")))
	assert.Equal(t, map[string]int{"large": 1}, launches(p), "a pod that cannot be changed so is made anew")
}

func TestWhatRollsAWorkloadOut(t *testing.T) {
	const (
		affinity   = ", affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: at, operator: In, values: [%s]}]}]}}}"
		apart      = ", affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: at, matchLabelKeys: [app], labelSelector: {%s}}]}}"
		sidecar    = "containers: [{name: c, resources: {requests: {cpu: 1}}}, {name: proxy, resources: {requests: {cpu: 1}}}]"
		toleration = ", tolerations: [{key: own, operator: Exists}]"
		admitted   = ", tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: webhook, operator: Exists}]"
	)
	tainted := strings.Replace(node("a"), "status:", "spec: {taints: [{key: own, effect: NoSchedule}]}, status:", 1)
	for name, c := range map[string]struct {
		// before is the template in the dump, if that has one.
		before, pod, template string
		rolls                 bool
	}{
		"a new sidecar":           {"", oneCPU, sidecar, true},
		"a new init container":    {"", oneCPU, oneCPU + ", initContainers: [{name: i, resources: {requests: {cpu: 2}}}]", true},
		"pod-level resources":     {"", oneCPU, oneCPU + ", resources: {requests: {cpu: 2}}", true},
		"a new device claim":      {"", oneCPU, oneCPU + ", resourceClaims: [{name: g, resourceClaimTemplateName: g}]", true},
		"another affinity":        {"", oneCPU + fmt.Sprintf(affinity, "a"), oneCPU + fmt.Sprintf(affinity, "b"), true},
		"a new anti-affinity":     {"", oneCPU, oneCPU + fmt.Sprintf(apart, ""), true},
		"a new host port":         {"", oneCPU, "containers: [{name: c, ports: [{hostPort: 80}]}]", true},
		"a removed selector":      {"", oneCPU + ", nodeSelector: {at: a}", oneCPU, true},
		"a removed toleration":    {"", oneCPU + toleration, oneCPU, true},
		"a removed sidecar":       {sidecar, sidecar, oneCPU, true},
		"an injected sidecar":     {"", sidecar + ", initContainers: [{name: mesh}]", oneCPU, false},
		"admitted tolerations":    {"", oneCPU + admitted, oneCPU, false},
		"a webhook's selector":    {oneCPU, oneCPU + toleration + ", nodeSelector: {at: a}", oneCPU, false},
		"a RuntimeClass's":        {"", oneCPU + toleration + ", runtimeClassName: r, nodeSelector: {at: a}", oneCPU + ", runtimeClassName: r", false},
		"merged label keys":       {"", oneCPU + fmt.Sprintf(apart, "matchExpressions: [{key: app, operator: In, values: [web]}]"), oneCPU + fmt.Sprintf(apart, ""), false},
		"the same in other words": {"", oneCPU, "containers: [{name: c, resources: {limits: {cpu: 1000m}}}]", false},
	} {
		dump := documents(tainted, livePod("p", c.pod))
		if c.before != "" {
			dump = documents(dump, web("Deployment", "", c.before))
		}
		assert.Equal(t, c.rolls, strings.Contains(notesOf(t, documents(dump, web("Deployment", "", c.template))), "after its rollout"), name)
	}
}

func TestTheNamespaceFlagIsThatOfManifestsWithoutOne(t *testing.T) {
	inShop := strings.NewReplacer("metadata: {name: p", "metadata: {namespace: shop, name: p", "metadata: {name: web", "metadata: {namespace: shop, name: web")
	const replicaSet = "{kind: ReplicaSet, metadata: {name: web-1, " + created + ", ownerReferences: [{kind: Deployment, name: web, controller: true}]}}"
	manifest := web("Deployment", "", threeCPUs)
	for _, namesake := range []string{manifest, replicaSet} {
		input := documents(node("a"), inShop.Replace(documents(livePod("p", threeCPUs), namesake)), manifest)
		assert.Empty(t, plan(t, input, "--namespace=shop").Launches)
		assert.NotContains(t, notesOf(t, input, "--namespace=shop"), "--namespace")
		assert.Contains(t, notesOf(t, input), "Deployment web names no namespace, so it is planned in default. If it is the one in shop, give --namespace=shop.")
	}
}

func TestNewPodsGetTheirRuntimeClassAndLimitRange(t *testing.T) {
	const (
		class  = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: r}, handler: h, %s}"
		boxed  = "{version: v1, cloudGroups: [{name: boxed, max: 9, labels: {box: 'yes'}, taints: ['box:NoSchedule'], capacity: {cpu: 4, memory: 16Gi}}]}"
		limits = "{kind: LimitRange, metadata: {name: l, namespace: %s}, spec: {limits: [{type: Container, default: {cpu: 9}}]}}"
	)
	sandboxed := web("Deployment", "", threeCPUs+", runtimeClassName: r")
	assert.Equal(t, map[string]int{"large": 1}, launches(plan(t, documents(sandboxed, fmt.Sprintf(class, "overhead: {podFixed: {cpu: 2}}")))))
	scheduling := fmt.Sprintf(class, "scheduling: {nodeSelector: {box: 'yes'}, tolerations: [{key: box, operator: Exists}]}")
	assert.Equal(t, map[string]int{"boxed": 1}, launches(plan(t, documents(boxed, sandboxed, scheduling))))
	assert.Contains(t, notesOf(t, sandboxed), "RuntimeClass r is not in the input")

	const modest = "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}]}}"
	assert.Equal(t, map[string]int{"large": 1}, launches(plan(t, documents(modest, fmt.Sprintf(limits, "default")))))
	assert.Equal(t, map[string]int{"small": 1}, launches(plan(t, documents(web("Deployment", "", oneCPU), fmt.Sprintf(limits, "default")))))
	assert.Contains(t, notesOf(t, documents(modest, fmt.Sprintf(limits, "other"))), "If their namespace has a LimitRange")
}

func TestAnArmGroupOfGKEIsToldOfItsTaint(t *testing.T) {
	const group, taint = "{version: v1, cloudGroups: [{name: g, max: 9, machineType: %s}]}", "kubernetes.io/arch=arm64:NoSchedule"
	assert.Contains(t, notesOf(t, fmt.Sprintf(group, "C4A-standard-4")), taint)
	for _, other := range []string{"c4a-standard-4, taints: ['" + taint + "']", "n2-standard-4", "m6g.large"} {
		assert.NotContains(t, notesOf(t, fmt.Sprintf(group, other)), taint)
	}
}

func TestSlipsOfATemplatingTool(t *testing.T) {
	_, err := run(t, web("Deployment", "replicas: -3,", oneCPU))
	require.ErrorContains(t, err, "Deployment web has -3 replicas")
	assert.Empty(t, notesOf(t, web("Deployment", "", oneCPU+", runtimeClassName: ''")))
}

func TestANegativeAmountIsRefused(t *testing.T) {
	for _, spec := range []string{
		"containers: [{name: main, resources: {requests: {cpu: -4}}}]",
		"containers: [{name: main, resources: {limits: {cpu: -4}}}]",
		"containers: [{name: main}], initContainers: [{name: first, resources: {requests: {cpu: -4}}}]",
		"containers: [{name: main}], resources: {requests: {cpu: -4}}",
		"containers: [{name: main}], overhead: {cpu: -4}",
	} {
		objects := map[string]string{
			"Pod":     "{kind: Pod, metadata: {name: web}, spec: {" + spec + "}}",
			"CronJob": "{kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {template: {spec: {" + spec + "}}}}}}",
		}
		for _, kind := range []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"} {
			objects[kind] = "{kind: " + kind + ", metadata: {name: web}, spec: {template: {spec: {" + spec + "}}}}"
		}
		for kind, object := range objects {
			_, err := run(t, object)
			require.ErrorContains(t, err, kind+` web asks for -4 of "cpu"; give 0 or more`, spec)
		}
	}
}
