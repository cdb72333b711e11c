package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/ptr"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/plan"
	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
	"ladder.local/cluster-autoscaler/test/sandbox/gceemulator"
	"ladder.local/cluster-autoscaler/test/testkit"
)

const (
	safeToEvict     = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	replacementMark = "ladder.local/replacement"
)

// checkRequest holds rule 1 against each request to the API server.
func (r *run) checkRequest(action clienttesting.Action) {
	if action.GetVerb() == "delete" {
		r.violate(1, "%s were deleted directly", action.GetResource().Resource)
	}
	create, ok := action.(clienttesting.CreateAction)
	if !ok {
		return
	}
	if eviction, ok := create.GetObject().(*policyv1.Eviction); ok && slices.ContainsFunc(r.kubelets.Pods(), func(pod *v1.Pod) bool {
		return pod.Name == eviction.Name && pod.Annotations[safeToEvict] == "false"
	}) {
		r.violate(1, "pod %s was evicted against its annotation", eviction.Name)
	}
	if eviction, ok := create.GetObject().(*policyv1.Eviction); ok && slices.ContainsFunc(r.kubelets.Pods(), func(pod *v1.Pod) bool {
		return pod.Name == eviction.Name && pod.Spec.SchedulingGroup != nil && pod.DeletionTimestamp == nil
	}) {
		r.violate(demandRule, "pod %s was evicted from its gang", eviction.Name)
	}
}

// usage is the cloud's true state, summed the way that the limits are.
type usage struct {
	nodes, cores, memory, gpus, joined, provisioned int
	targets                                         map[string]int
}

func usageOf(view emulator.View) (u usage) {
	u.targets = map[string]int{}
	for _, g := range view.Groups {
		u.targets[g.Group] += g.Target
		u.add(g.Spec, g.Target)
		if provisioned(g) {
			u.provisioned += g.Target
		}
		if joined(g.Group) {
			u.joined += g.Target
		}
	}
	return u
}

// add counts n machines against the cluster's limits.
func (u *usage) add(spec emulator.Spec, n int) {
	u.nodes += n
	u.cores += n * coresOf(spec)
	u.memory += n * gibOf(spec)
	u.gpus += n * gpusOf(spec)
}

// exceeds names a limit that is crossed, and that a machine of the group counts against.
func (r *run) exceeds(u usage, group string) string {
	switch {
	case r.joinedMax > 0 && joined(group) && u.joined > r.joinedMax:
		return "the node group's maximum"
	case r.maxNodes > 0 && u.nodes > r.maxNodes:
		return "--max-nodes-total"
	case r.exceedsQuota(u, group):
		return quotaLimit
	case r.cores.exceededBy(u.cores):
		return "--cores-total"
	case r.memory.exceededBy(u.memory):
		return "--memory-total"
	case r.gpus.exceededBy(u.gpus) && slices.ContainsFunc(r.groups, func(g emulator.Spec) bool { return g.Name == group && gpusOf(g) > 0 }):
		return "--gpu-total"
	default:
		return ""
	}
}

// checkAround holds rule 2 against a call that changes the cloud. The emulator
// itself watches each cloud group's bounds.
func (r *run) checkAround(call func()) {
	before := usageOf(r.emulator.View())
	call()
	view := r.emulator.View()
	after := usageOf(view)
	r.calledCores.Add(int64(after.cores - before.cores))
	for _, abuse := range view.Abuses {
		r.violate(2, "%s", abuse)
	}
	r.mu.Lock()
	unread, plannedBlind := r.unread.Len() > 0, maps.Clone(r.plannedBlind)
	r.mu.Unlock()
	// What a group that was never read has on its way cannot be counted.
	for group, target := range after.targets {
		blind := unread || plannedBlind[group]
		limit := r.exceeds(after, group)
		spansGroups := strings.HasPrefix(limit, "--") || limit == quotaLimit
		if target > before.targets[group] && limit != "" && (!blind || !spansGroups) {
			r.violate(2, "growing %s crossed %s", group, limit)
		}
	}
	for _, g := range r.groups {
		switch target := after.targets[g.Name]; {
		case target <= before.targets[g.Name]:
		case target > g.Max:
			r.violate(2, "growing %s crossed its maximum", g.Name)
		case target < g.Max && g.ZeroOrMax:
			r.violate(2, "the zero-or-max group %s grew to %d of %d", g.Name, target, g.Max)
		}
	}
	if after.provisioned > max(before.provisioned, r.maxProvisioned) {
		r.violate(2, "a launch crossed the maxSize of auto-provisioning")
	}
	if view.Created.Groups > r.maxCreated {
		r.violate(2, "a new group crossed --max-autoprovisioned-node-group-count")
	}
}

// checkDecision holds rules 3 and 4 against each plan that acts.
func (r *run) checkDecision(d *plan.Decision) {
	unread := sets.New[string]()
	for _, cloudGroup := range d.Fleet.CloudGroups {
		if cloudGroup.Unknown {
			unread.Insert(cloudGroup.ID)
		}
	}
	r.mu.Lock()
	r.unread = unread
	if r.plannedBlind == nil {
		r.plannedBlind = map[string]bool{}
	}
	for _, launch := range d.Up.Launches {
		r.plannedBlind[cloudGroupKey(launch.Offering.CloudGroup)] = unread.Len() > 0
	}
	r.mu.Unlock()
	r.tally.add(launches, len(d.Up.Launches))
	r.tally.add(removals, len(d.Down.Removals()))
	r.tally.add(replacements, len(d.Down.Replacements()))
	r.auditPlan(d)
	r.checkReasons(d)
	r.checkAnswers(d)
	defer r.borrowOracle()()
	r.checkPromises()
	r.checkQuotaReach(d)
	if len(d.Up.Launches) > 0 {
		r.checkRequests(d)
		r.checkCredit(d)
		r.checkPlacements(d)
	}
	for _, command := range d.Down.Commands {
		// The pods of a half-launched group are not given a new home.
		if first := command.Remove[0]; command.Draining && !first.Empty() && command.Reason != "incomplete" {
			r.tally.add(drains, 1)
			moves := first.Moves
			if first.Node.Doomed() && first.Node.Doom.Drain {
				// At the deadline of a notice, a pod leaves even if it has no home yet.
				moves = slices.DeleteFunc(slices.Clone(moves), func(move ledger.Move) bool { return move.To == "" })
			}
			r.checkMoves(d, first.Node.Name, moves)
		}
	}
}

// checkCredit makes sure that a plan that launches counts every instance that
// the cloud has been asked for. Its own launches take a moment to arrive.
func (r *run) checkCredit(d *plan.Decision) {
	targets := r.targetsBeforeNow()
	for _, cloudGroup := range d.Fleet.CloudGroups {
		counted := len(cloudGroup.Nodes)
		for _, offering := range cloudGroup.Offerings {
			counted += len(offering.Units)
		}
		if !cloudGroup.Unknown && counted < targets[cloudGroupKey(cloudGroup)] {
			r.violate(4, "a plan counts %d of the %d instances of %s, and so launches twice", counted, targets[cloudGroupKey(cloudGroup)], cloudGroup.ID)
		}
	}
}

// borrowOracle waits until no other check uses the oracle. Calling the result gives it back.
func (r *run) borrowOracle() func() {
	r.oracleInUse <- struct{}{}
	return func() { <-r.oracleInUse }
}

func (r *run) loadOracle(snapshot *cluster.Snapshot) {
	r.oracle.Nodes, r.oracle.Pods = nil, nil
	r.oracle.Devices = testkit.Devices{Classes: snapshot.DeviceClasses, Claims: snapshot.DeviceClaims, Slices: snapshot.DeviceSlices}
	for _, node := range snapshot.Nodes {
		r.oracle.Nodes = append(r.oracle.Nodes, node.Node)
		for _, pod := range slices.Concat(node.Pods, node.Expendable) {
			// A pod that has preempted others takes its room before it is bound.
			resident := *pod
			resident.Spec.NodeName = node.Name
			r.oracle.Pods = append(r.oracle.Pods, &resident)
		}
	}
}

// loadTruth gives the oracle the cluster as the API server has it.
func (r *run) loadTruth(nodes []v1.Node) {
	r.oracle.Nodes = nil
	r.oracle.Devices = r.trueDevices()
	for _, node := range nodes {
		r.oracle.Nodes = append(r.oracle.Nodes, &node)
	}
	r.oracle.Pods = slices.DeleteFunc(r.kubelets.Pods(), func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" })
}

// addNewNode gives the oracle a node, with the pods that come with it.
func (r *run) addNewNode(node *v1.Node) {
	name := node.Name
	r.oracle.Nodes = append(r.oracle.Nodes, node)
	for _, object := range r.others {
		if set, ok := object.(*appsv1.DaemonSet); ok {
			r.oracle.Bind(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: set.Spec.Template.Spec}, name)
		}
	}
}

// newNode is an offering's next node, as far as it can be known. Until its group exists
// there is only the autoscaler's word for it, which checkPromises tests later.
func (r *run) newNode(rows []emulator.GroupView, o *nodegroup.Offering, name string) *v1.Node {
	// Of a mixed group's types, the smallest is listed last.
	for _, row := range slices.Backward(rows) {
		if row.Group == cloudGroupKey(o.CloudGroup) && (row.Spec.MachineType == "" || o.Offers(row.Spec.MachineType)) {
			node := r.believable(row.Spec, name)
			// A row has only its group's first zone. A plan may count on the zone only if it has chosen it.
			if o.Whole != nil {
				node.Labels[v1.LabelTopologyZone] = o.Zone
			} else if len(o.Parts) > 0 {
				delete(node.Labels, v1.LabelTopologyZone)
			}
			return node
		}
	}
	node := o.Template.DeepCopy()
	node.Name, node.Labels[v1.LabelHostname] = name, name
	return node
}

func (r *run) checkPlacements(d *plan.Decision) {
	r.loadOracle(d.Drained())
	for i, node := range r.oracle.Nodes {
		if starting := d.Fleet.Node(node.Name); starting != nil && starting.Phase == nodegroup.Starting {
			r.oracle.Nodes[i] = r.onceStarted(node, d.Now)
			if spec, recreated := r.recreatedMachine(node); recreated {
				r.oracle.Nodes[i] = r.believable(spec, node.Name)
			}
			if starting.Offering != nil {
				r.expectSlices(cloudGroupKey(starting.Offering.CloudGroup), node.Name)
			}
		}
	}
	added, rows := sets.New[string](), r.emulator.View().Groups
	for _, p := range d.Up.Placements {
		if strings.HasPrefix(p.Node, "new:") && !added.Has(p.Node) {
			added.Insert(p.Node)
			r.addNewNode(r.newNode(rows, p.Offering, p.Node))
			r.expectSlices(cloudGroupKey(p.Offering.CloudGroup), p.Node)
		}
	}
	for _, p := range d.Up.Placements {
		r.checkPlace(p.Pod, p.Node)
	}
}

func (r *run) checkPlace(pod *v1.Pod, node string) {
	if refusal := r.refusalAfterPreemption(pod, node); refusal != "" {
		if i := slices.IndexFunc(r.oracle.Nodes, func(n *v1.Node) bool { return n.Name == node }); i >= 0 {
			r.say("refusing node", "created", r.oracle.Nodes[i].CreationTimestamp, "labels", r.oracle.Nodes[i].Labels, "taints", r.oracle.Nodes[i].Spec.Taints)
		}
		r.violate(3, "pod %s was planned onto %s: %s", pod.Name, node, refusal)
	}
	r.tally.add(claimsPlaced, len(pod.Spec.ResourceClaims))
	r.oracle.Bind(pod, node)
}

// refusalAfterPreemption lets a pod push expendable pods off the node, if it may.
func (r *run) refusalAfterPreemption(pod *v1.Pod, node string) string {
	all := r.oracle.Pods
	defer func() { r.oracle.Pods = all }()
	r.oracle.Pods = seenBy(pod, all)
	if ptr.Deref(pod.Spec.PreemptionPolicy, v1.PreemptLowerPriority) != v1.PreemptNever {
		r.oracle.Pods = slices.DeleteFunc(r.oracle.Pods, func(other *v1.Pod) bool { return other.Spec.NodeName == node && expendable(other) })
	}
	return r.oracle.Refusal(r.ctx, pod, node)
}

// seenBy copies a list of pods. The scheduler sees no stand-in, so one takes room but does not count in a real pod's spread.
func seenBy(pod *v1.Pod, others []*v1.Pod) []*v1.Pod {
	seen := slices.Clone(others)
	if !spreads(pod) || cluster.IsStandIn(pod) {
		return seen
	}
	for i, other := range seen {
		if cluster.IsStandIn(other) {
			seen[i] = new(*other)
			seen[i].Labels = nil
		}
	}
	return seen
}

// checkRest holds rules 4, 5 and 8 against the cluster once it has converged.
func (r *run) checkRest() {
	for _, fault := range r.stage.Faults() {
		r.violate(5, "%s", fault)
	}
	view, nodes := r.emulator.View(), r.nodes()
	targets := usageOf(view).targets
	for _, g := range view.Groups {
		spare := g.Target - g.Running
		if r.anonymousNodeIsBusy() || r.unlistedLookalikeIsBusy(g.Spec, nodes) {
			// Any machine that has not registered may be that Node, so the guard keeps it.
			spare = g.Target - g.Machines
		}
		// A minimum keeps an instance from being deleted, whatever became of it.
		if g.Loose > 0 || spare > 0 && targets[g.Group] > g.Spec.Min && g.Group != r.broken {
			r.violate(4, "%s leaks %d instances", g.Spec.Name, max(g.Loose, spare))
		}
	}
	for _, node := range nodes {
		stranded := cluster.HasTaint(&node, cluster.DeletionTaint) || node.Annotations["ladder.local/drain"] != ""
		if stranded || node.Spec.Unschedulable != r.cordoned.Has(node.UID) {
			r.violate(4, "node %s is left with taints %v and unschedulable=%t", node.Name, node.Spec.Taints, node.Spec.Unschedulable)
		}
	}
	if project, onGCE := r.emulator.(*gceemulator.Cloud); onGCE {
		r.checkLeftovers(project)
	}
	r.checkService(view, nodes)
	if r.wear.renews {
		r.checkRenewals(view, nodes)
	}
	if r.asks != nil {
		r.checkDemandAtRest(view, nodes)
	}
	// A check is reported once, so it names all the nodes.
	if wastes := slices.Sorted(maps.Values(r.idleNodes(nodes))); len(wastes) > 0 {
		r.violate(8, "%s", strings.Join(wastes, "; "))
	}
}

// apparentUsage adds the Nodes that are in no group, or that cannot be known to be in
// one, since they count against the cluster's limits too.
func (r *run) apparentUsage(view emulator.View, nodes []v1.Node) usage {
	u := usageOf(view)
	for _, node := range nodes {
		if machine, found := r.hardware.machineOf(&node); found && anonymous(machine.Spec) {
			u.add(machine.Spec, 1)
		}
	}
	for _, spec := range r.unrelatedMachines() {
		u.add(spec, 1)
	}
	for _, g := range view.Groups {
		u.addOverstatement(g)
	}
	return u
}

// checkService makes sure that no pod waits for a node that it could have, and
// that each which does wait has been told why.
func (r *run) checkService(view emulator.View, nodes []v1.Node) {
	events, err := r.stage.Client().CoreV1().Events("").List(r.ctx, metav1.ListOptions{})
	require.NoError(r.t, err)
	for _, pod := range r.waitingPods() {
		if !slices.ContainsFunc(events.Items, func(e v1.Event) bool { return e.InvolvedObject.UID == pod.UID && e.Reason == "NotTriggerScaleUp" }) {
			r.violate(5, "pod %s waits and was not told why", pod.Name)
		}
	}
	for _, grievance := range r.unservedPods(view, nodes) {
		r.violate(5, "%s", grievance)
	}
}

// addOverstatement counts a group's machines as large as its template says, while none runs that could show better.
func (u *usage) addOverstatement(g emulator.GroupView) {
	if g.Spec.Predicted == nil || g.Running > 0 {
		return
	}
	predicted := g.Spec
	predicted.Capacity = g.Spec.Predicted
	u.cores += g.Target * max(0, coresOf(predicted)-coresOf(g.Spec))
	u.memory += g.Target * max(0, gibOf(predicted)-gibOf(g.Spec))
}

// unservedPods describes, by name, the pods that wait for a node which they could have.
func (r *run) unservedPods(view emulator.View, nodes []v1.Node) map[string]string {
	defer r.borrowOracle()()
	unserved := map[string]string{}
	for _, pod := range r.waitingPods() {
		if r.couldProvision(pod, view, nodes) {
			unserved[pod.Name] = fmt.Sprintf("pod %s waits although a group could be created for it", pod.Name)
		}
		for i, g := range view.Groups {
			step := 1
			if g.Spec.ZeroOrMax {
				step = max(1, g.Spec.Max-g.Target)
			}
			view.Groups[i].Target += step
			u := r.apparentUsage(view, nodes)
			view.Groups[i].Target -= step
			full := u.targets[g.Group] > g.Spec.Max
			if selector := pod.Spec.NodeSelector; provisioned(g) {
				full = u.provisioned > r.maxProvisioned || selector[familyLabel] == "" || (selector[spotLabel] != "") != g.Spec.Spot || r.isTooDear(g, pod)
			}
			full = full || r.exceeds(u, g.Group) != ""
			// A zone that could not keep up with a spread is left closed on purpose.
			if full || g.Group == r.broken || g.Group == r.ailing().recycling || spreads(pod) && g.Target == 0 {
				continue
			}
			// Only a retry can show that a group was mended, and its pause may be long.
			if r.mended.Has(g.Group) || r.isLeftToChance(g) {
				continue
			}
			r.loadTruth(nodes)
			r.addNewNode(g.Spec.Node("one-more"))
			r.expectSlices(g.Group, "one-more")
			if static := g.Spec.MirrorPod("one-more"); static != nil {
				static.UID = "static"
				r.oracle.Bind(static, "one-more")
			}
			if r.oracle.Refusal(r.ctx, pod, "one-more") == "" {
				unserved[pod.Name] = fmt.Sprintf("pod %s waits although %s could serve it", pod.Name, g.Spec.Name)
				break
			}
		}
	}
	return unserved
}
