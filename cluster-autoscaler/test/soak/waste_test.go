package soak

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
	"ladder.local/cluster-autoscaler/test/sandbox/kubelet"
)

const (
	// firstPause is --initial-node-group-backoff-duration in shortTimers.
	firstPause = 30 * time.Second
	// longestBoot is how long after the storm the machines that it asked for can come up.
	longestBoot = time.Minute
	// idleBelow is the default of --scale-down-utilization-threshold.
	idleBelow = 0.5
)

// waitingPods are the pods that each ask for a node and have none.
func (r *run) waitingPods() []*v1.Pod {
	return slices.DeleteFunc(r.podsOn(""), func(pod *v1.Pod) bool { return expendable(pod) || asksWithOthers(pod) })
}

// headcount is how many pods waited at one glance.
type headcount struct {
	at   time.Time
	pods int
}

// waitedAt is the headcount of the last glance before a time.
func (r *run) waitedAt(at time.Time) (pods int) {
	for _, count := range r.headcounts {
		if count.at.Before(at) {
			pods = count.pods
		}
	}
	return pods
}

// noteUse marks the machines that serve a pod, and counts the pods that wait.
func (r *run) noteUse() {
	r.headcounts = append(r.headcounts, headcount{time.Now(), len(r.waitingPods())})
	for _, node := range r.nodes() {
		if r.isBusy(node.Name) || r.holdsRoom(node.Name) {
			r.hardware.markUsed(&node)
		}
	}
}

// checkLaunches holds rule 7 against the time since the storm. Each kind of machine
// may be bought in vain once for each pod that waited when the first was bought, or that still
// does. After that, each workload that still waits may try one more whenever a doubling pause has run out.
func (r *run) checkLaunches() {
	waiting, workloads := r.waitingPods(), sets.New[string]()
	if len(waiting) == 0 {
		return
	}
	for _, pod := range waiting {
		workloads.Insert(pod.Labels["app"])
	}
	calm := time.Since(r.calmSince)
	retries := int(math.Log2(float64(calm)/float64(firstPause) + 1))

	inVain, waitedAtFirst := map[string]int{}, map[string]int{}
	for _, l := range r.hardware.history() {
		if !l.used && l.began.After(r.calmSince.Add(longestBoot)) {
			if inVain[l.Spec.Name] == 0 {
				// Its life begins a boot after its purchase. Pods may have come since the last glance, or have bound during the boot.
				waitedAtFirst[l.Spec.Name] = max(r.waitedAt(l.began.Add(-l.Spec.Boot)), r.waitedAt(l.began))
			}
			inVain[l.Spec.Name]++
		}
	}
	for _, g := range r.groups {
		if g.ZeroOrMax {
			// The whole group is one purchase.
			inVain[g.Name] /= g.Max
		}
	}
	for kind, n := range inVain {
		if n > max(waitedAtFirst[kind], len(waiting))+workloads.Len()*retries {
			r.violate(7, "%d machines of %s were bought in vain in %s, while %d pods such as %s never bound", n, kind, calm, len(waiting), waiting[0].Name)
		}
	}
}

// idleNodes describes, by name, the nodes that could be removed.
func (r *run) idleNodes(nodes []v1.Node) map[string]string {
	idle := map[string]string{}
	for _, l := range r.hardware.running() {
		node := r.soleNode(l, nodes)
		if node == nil || unreadable(l.Spec) || groupOf(l.Spec) == r.ailing().undying || utilization(node, r.podsOn(node.Name)) >= idleBelow {
			continue
		}
		if r.deviceShare(r.podsOn(node.Name)) >= idleBelow {
			continue
		}
		leaving := []life{l}
		if l.Spec.ZeroOrMax {
			leaving = slices.DeleteFunc(r.hardware.running(), func(other life) bool { return other.Spec.Name != l.Spec.Name })
		}
		switch busy := slices.ContainsFunc(leaving, func(l life) bool { return r.hasBusyNode(l, nodes) }); {
		case !r.minimaSpare(leaving, nodes), r.keepsSpareRoom(node, nodes):
		case anonymous(l.Spec) && r.anonymousNodeIsBusy():
		case !busy:
			idle[node.Name] = fmt.Sprintf("the empty node %s stays (the last plan says: %s)", node.Name, r.whyKept(node.Name))
		case len(leaving) == 1:
			if home := r.newHome(node, nodes); home != "" {
				idle[node.Name] = fmt.Sprintf("the idle node %s stays, although its pods fit on %s", node.Name, home)
			}
		}
	}
	return idle
}

func (r *run) whyKept(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, kept := range r.kept {
		if kept.Node.Name == name {
			return kept.Why
		}
	}
	return "nothing"
}

// soleNode is a machine's Node, or nil if a second one is in use too. A stale twin is in use while it has pods.
func (r *run) soleNode(l life, nodes []v1.Node) *v1.Node {
	own := slices.DeleteFunc(slices.Clone(nodes), func(node v1.Node) bool {
		return !l.Runs(&node) || !isReady(&node) && !r.isBusy(node.Name)
	})
	if len(own) != 1 {
		return nil
	}
	return &own[0]
}

func (r *run) hasBusyNode(l life, nodes []v1.Node) bool {
	return slices.ContainsFunc(nodes, func(node v1.Node) bool { return l.Runs(&node) && r.isBusy(node.Name) })
}

// minimaSpare reports whether the minima let some machines of one group go together. Working
// nodes meet a minimum first, so a node that works is not spared for one that does not.
func (r *run) minimaSpare(leaving []life, nodes []v1.Node) bool {
	running := r.hardware.running()
	for _, l := range leaving {
		node := r.soleNode(l, nodes)
		if node == nil {
			return false
		}
		var left []emulator.Spec
		for _, other := range nodes {
			if r.isUnrelated(other.Name) && (node.Spec.Unschedulable || !other.Spec.Unschedulable) {
				left = append(left, unrelatedMachine())
			}
		}
		for _, other := range running {
			stays := !slices.ContainsFunc(leaving, func(l life) bool { return l.ID == other.ID })
			if stays && (node.Spec.Unschedulable || r.worksAsWell(other, nodes, l, node)) {
				left = append(left, other.Spec)
			}
		}
		if slices.ContainsFunc(r.minimaOver(l.Spec), func(m minimum) bool { return m.total(left) < m.least }) {
			return false
		}
	}
	// The cloud itself holds a group's minimum against machines that seem not to have registered.
	spec := leaving[0].Spec
	inGroup := slices.DeleteFunc(running, func(l life) bool { return groupOf(l.Spec) != groupOf(spec) })
	return len(inGroup)-len(leaving) >= spec.Min
}

// worksAsWell reports whether a machine's Node counts as working whenever a peer's Node does. It is ready
// and not cordoned, and each of its taints is its group's own, or is on the peer in the same group too.
func (r *run) worksAsWell(l life, nodes []v1.Node, peer life, peerNode *v1.Node) bool {
	expected := r.believable(l.Spec, "expected")
	unusual := func(taint v1.Taint) bool {
		shared := groupOf(l.Spec) == groupOf(peer.Spec) && cluster.HasTaint(peerNode, taint.Key)
		return taint.Effect != v1.TaintEffectPreferNoSchedule && !shared && !cluster.HasTaint(expected, taint.Key)
	}
	return slices.ContainsFunc(nodes, func(node v1.Node) bool {
		return l.Runs(&node) && isReady(&node) && !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, unusual)
	})
}

// utilization is the share of a node's GPUs that the pods request, or without any the larger share of CPU and memory.
func utilization(node *v1.Node, pods []*v1.Pod) float64 {
	share := func(name v1.ResourceName) float64 {
		var requested int64
		for _, pod := range pods {
			amount := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})[name]
			requested += amount.MilliValue()
		}
		room := node.Status.Allocatable[name]
		return float64(requested) / float64(room.MilliValue())
	}
	if _, has := node.Status.Allocatable[gpuResource]; has {
		return share(gpuResource)
	}
	return max(share(v1.ResourceCPU), share(v1.ResourceMemory))
}

// newHome names one node that could take all of a node's pods, if they may be evicted.
// Sharing them out is not asked for, since that depends on the order of packing.
func (r *run) newHome(from *v1.Node, nodes []v1.Node) string {
	defer r.borrowOracle()()
	pods := slices.DeleteFunc(r.podsOn(from.Name), func(pod *v1.Pod) bool { return !kubelet.NeedsEviction(pod) })
	if !r.mayEvict(pods) {
		return ""
	}
	for _, to := range nodes {
		if to.Name == from.Name || !isReady(&to) {
			continue
		}
		r.loadTruth(nodes)
		r.oracle.Pods = slices.DeleteFunc(r.oracle.Pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == from.Name })
		// Scale-down moves nothing off the nodes that stay, not even the stand-ins for spare room.
		for _, standIn := range r.heldOn(to.Name) {
			r.oracle.Bind(standIn, to.Name)
		}
		if r.takesAll(to.Name, pods) {
			return to.Name
		}
	}
	return ""
}

func (r *run) takesAll(node string, pods []*v1.Pod) bool {
	for _, pod := range pods {
		replacement := pod.DeepCopy()
		replacement.Spec.NodeName = ""
		// Where a spreading pod may go depends on where the others went.
		if spreads(pod) || r.oracle.Refusal(r.ctx, replacement, node) != "" {
			return false
		}
		r.oracle.Bind(replacement, node)
	}
	return true
}

func toleratesEverything(pod *v1.Pod) bool {
	return slices.Contains(pod.Spec.Tolerations, v1.Toleration{Operator: v1.TolerationOpExists})
}

// mayEvict reports whether all the pods could be evicted at once, and would leave.
func (r *run) mayEvict(pods []*v1.Pod) bool {
	budgets, err := r.stage.Client().PolicyV1().PodDisruptionBudgets("").List(r.ctx, metav1.ListOptions{})
	require.NoError(r.t, err)
	byApp := map[string]int32{}
	for _, pod := range pods {
		// A pod that tolerates the deletion taint may come straight back to its node.
		if pod.Annotations[safeToEvict] == "false" || pod.Spec.SchedulingGroup != nil || toleratesEverything(pod) || pod.Labels["app"] == r.ailing().guarded {
			return false
		}
		byApp[pod.Labels["app"]]++
	}
	for _, budget := range budgets.Items {
		if byApp[budget.Spec.Selector.MatchLabels["app"]] > budget.Status.DisruptionsAllowed {
			return false
		}
	}
	return true
}
