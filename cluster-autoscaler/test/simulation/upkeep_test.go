package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/plan"
)

const (
	// maxAge makes the first nodes due, which are an hour old, and no later ones.
	maxAge = 55 * time.Minute
	// tolerationTime is when the pods of a silent node are deleted.
	tolerationTime = 15 * time.Second

	leftToCloud tallied = "nodes drained and left to the cloud"
)

// upkeep is a world's part in interruptions, drift, age and repair.
type upkeep struct {
	flags disrupt.Upkeep
	// mishaps counts the notices, new images and failures of the storm.
	mishaps int
	capped  bool
	base    int
}

type image struct {
	version int
	// bad images run no pod.
	bad bool
}

// silence is why a kubelet does not answer.
type silence int

const (
	dead silence = iota + 1
	// dark nodes come back.
	dark
)

func (w *world) drawUpkeep(dice *rand.Rand) {
	w.mishaps = 1 + dice.IntN(4)
	w.flags = disrupt.Upkeep{ReplaceDrifted: true, Repair: true, RepairAfter: 20 * time.Second}
	if oneIn(dice, 4) {
		w.flags.MaxAge = maxAge
	}
	w.apps[0].replicas += 2
	w.apps[0].pinned = oneIn(dice, 6)
	if w.declared {
		w.capped = oneIn(dice, 2)
		w.base = dice.IntN(2)
	}
}

// spreadFields are for the node group's entry in the file.
func (w *world) spreadFields(sabotage sabotage) (fields string) {
	if w.capped {
		fields += ", maxPoolShare: 50%"
	}
	if w.base > 0 && !sabotage.noBase {
		fields += fmt.Sprint(", onDemandBase: ", w.base)
	}
	return fields
}

// onlyKeepsUp reports whether all of the world's replacements are for upkeep.
func (w *world) onlyKeepsUp() bool {
	return w.mishaps > 0 && !w.toSpot && !w.returnToPreferred && !w.consolidates
}

// firstPause outlasts the run, unless the run has to see the paused replacements through.
func (w *world) firstPause() time.Duration {
	if w.onlyKeepsUp() {
		return 30 * time.Second
	}
	return time.Hour
}

func (r *run) machineOf(node string) *machine { return r.groupOf(node).machine("sim://" + node) }

func (r *run) mishap() {
	if len(r.nodes) == 0 {
		return
	}
	name := pick(r.dice, r.nodes...).Name
	g, m := r.groupOf(name), r.machineOf(name)
	switch draw := r.dice.IntN(10); {
	case draw < 3:
		r.giveNotice(g, m)
	case draw < 4 && m.Notice == nil:
		r.note("%s has maintenance coming", name)
		m.Notice = &cloud.Notice{Kind: cloud.Maintenance, Drain: true}
	case draw < 7:
		g.image = image{version: g.image.version + 1, bad: oneIn(r.dice, 2)}
		r.note("%s has the image %+v", g.id, g.image)
	case len(r.silent) > 0:
		// More would make the cluster unhealthy, which stops all scaling.
	case draw < 9:
		r.silence(name, dead)
	default:
		r.darken(g)
	}
}

// giveNotice has the cloud take a machine back. The notice comes as a taint, or through the provider.
func (r *run) giveNotice(g *group, m *machine) {
	notice := 10*time.Second + r.upTo(80*time.Second)
	r.note("%s ends in %s", m.name, notice)
	r.after(notice, func() { r.lose(g, m) })
	if oneIn(r.dice, 2) {
		m.Notice = &cloud.Notice{Kind: cloud.Reclaim, Deadline: r.now.Add(notice), Drain: true}
		return
	}
	r.edit(m.name, func(node *v1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: "aws-node-termination-handler/spot-itn", Effect: v1.TaintEffectNoSchedule})
	})
}

func (r *run) edit(name string, change func(*v1.Node)) {
	if i := slices.Index(r.nodes, r.node(name)); i >= 0 {
		r.nodes[i] = r.nodes[i].DeepCopy()
		r.nodes[i].ResourceVersion += "2"
		change(r.nodes[i])
		r.lastChange = r.now
		r.control()
	}
}

// silence does what the node lifecycle controller does to a node whose kubelet has stopped.
func (r *run) silence(name string, why silence) {
	r.note("%s falls silent", name)
	r.silent[name] = why
	r.edit(name, func(node *v1.Node) {
		node.Status.Conditions[0] = v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionUnknown, LastTransitionTime: metav1.NewTime(r.now)}
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: v1.TaintNodeUnreachable, Effect: v1.TaintEffectNoExecute})
	})
	r.after(tolerationTime, func() {
		for i, pod := range r.pods {
			if pod.Spec.NodeName == name && pod.DeletionTimestamp == nil {
				r.pods[i] = new(*pod)
				r.pods[i].DeletionTimestamp = new(metav1.NewTime(r.now))
				r.pods[i].DeletionGracePeriodSeconds = pod.Spec.TerminationGracePeriodSeconds
			}
		}
		r.control()
	})
}

// darken cuts a group's nodes off for longer than a repair waits.
func (r *run) darken(g *group) {
	outage := time.Minute + r.upTo(time.Minute)
	for _, m := range g.machines {
		if r.node(m.name) == nil {
			continue
		}
		r.silence(m.name, dark)
		r.after(outage, func() {
			r.note("%s answers again", m.name)
			delete(r.silent, m.name)
			r.pods = slices.DeleteFunc(r.pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == m.name })
			r.edit(m.name, func(node *v1.Node) {
				node.Status.Conditions[0] = v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionTrue, LastTransitionTime: metav1.NewTime(r.now)}
				node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == v1.TaintNodeUnreachable })
			})
		})
	}
}

// mendImage is the operator's answer to a drift that may have stopped.
func (r *run) mendImage(g *group) {
	if g.image.version > 0 {
		g.image = image{version: g.image.version + 1}
	}
}

// auditUpkeep holds the commands that begin against what is true of the machines.
func (p *process) auditUpkeep(d *plan.Decision) {
	for _, stop := range d.Down.Stops {
		p.count(tallied(stop.Reason + " stops"))
		isBlamed := func(g *group) bool { return g.letDown && strings.Contains(stop.Why, "a new machine of "+g.id) }
		p.rolloutStopped = p.rolloutStopped || stop.Reason == "expired" && slices.ContainsFunc(p.groups, isBlamed)
	}
	for _, command := range d.Down.Commands {
		p.count(tallied(command.Reason))
		node := command.Remove[0].Node
		if command.Remove[0].LeftToCloud {
			p.count(leftToCloud)
		}
		siblings := node.Offering.CloudGroup.Nodes
		if command.Reason == "repair" && p.isDark(node) && slices.ContainsFunc(siblings, func(other *nodegroup.Node) bool { return other != node && p.isDark(other) }) {
			p.violate(spareDarkZone, "node %s is repaired", node.Name)
		}
		if command.Reason == "drifted" && !command.Draining && slices.ContainsFunc(siblings, p.showsBadImage) {
			p.violate(stopAtBadImage, "node %s is replaced although the new image runs no pod", node.Name)
		}
	}
}

func (r *run) isDark(node *nodegroup.Node) bool {
	return r.silent[node.Name] == dark && r.node(node.Name) != nil && r.machineOf(node.Name).State != cloud.Deleting
}

// showsBadImage reports whether a node that stays has its group's image, and a pod that this keeps from running.
func (r *run) showsBadImage(node *nodegroup.Node) bool {
	m := r.machineOf(node.Name)
	stays := m != nil && m.Notice == nil && r.silent[node.Name] == 0 && node.Instance != nil && node.Instance.Drift == "" && !node.Going() && !node.Doomed()
	return stays && m.image.bad && slices.ContainsFunc(node.Pods, func(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil })
}

// checkBase is for the moment at which a termination is sent.
func (r *run) checkBase(g *group, victims []cloud.Victim) {
	onDemand := r.countOnDemand()
	for _, victim := range victims {
		if m := g.machine(victim.ID); g.spot || victim.Node == nil || m == nil || m.State == cloud.Deleting {
			continue
		}
		onDemand--
		if onDemand < r.base {
			r.violate(keepLimits, "ending %s crosses the on-demand base", victim.ID)
		}
	}
}

func (r *run) countMachines() (n int) {
	for _, g := range r.groups {
		n += len(g.machines)
	}
	return n
}

// isOverdue reports whether a node is due at rest, although its group could launch its successor.
func (r *run) isOverdue(g *group, node *v1.Node) bool {
	m := r.machineOf(node.Name)
	expired := r.flags.MaxAge > 0 && r.Since(node.CreationTimestamp.Time) > maxAge
	due := m.image != g.image || expired || m.Notice != nil || r.silent[node.Name] != 0
	pinned := slices.ContainsFunc(r.podsOn(node.Name), func(pod *v1.Pod) bool { return pod.Annotations[safeToEvict] == "false" })
	// A drift stands still while a group that it launches in fails, or a new node of its own is broken.
	// A dud that a minimum keeps leaves the group short of nodes, so that none may go.
	sound := len(r.nodes) == r.countMachines() && !slices.ContainsFunc(r.groups, func(other *group) bool { return other.ailment != healthy })
	othersAnswer := !slices.ContainsFunc(r.nodes, func(other *v1.Node) bool { return other != node && r.silent[other.Name] != 0 })
	servesAll := len(r.podsOn("")) == 0
	return r.onlyKeepsUp() && due && !pinned && sound && othersAnswer && servesAll && r.meetsSharedMinima() && !g.zeroOrMax && r.hasRoom(g, 1)
}

// meetsSharedMinima is false once lost machines have left too few for any node to go, even with its successor there.
func (r *run) meetsSharedMinima() bool {
	nodes, milliCPU := r.totals()
	return nodes >= r.minSize && milliCPU >= r.limits.MilliCPU.Min && r.countOnDemand() >= r.base
}

func (r *run) countOnDemand() (n int) {
	for _, g := range r.groups {
		if !g.spot {
			n += g.target
		}
	}
	return n
}
