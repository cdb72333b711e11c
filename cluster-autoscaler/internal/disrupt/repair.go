package disrupt

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
)

const (
	repairReason ledger.Reason = "repair"
	// gentleTime is how long after a wave of failures nodes are repaired one at a time.
	gentleTime = time.Hour
)

// A node that stays broken makes way for a new one.
func init() {
	register(reason{name: repairReason, rank: 11, motive: nodegroup.ForRepair, outlastsGrowth: true, propose: repair, replaces: mayRenew, due: needsRepair})
}

var silence = cluster.Condition{Type: v1.NodeReady, Status: v1.ConditionUnknown}

// sickness is what is wrong with a node.
type sickness struct {
	// why follows "since".
	why   string
	onset time.Time
}

func (r *run) sicknessOf(node *nodegroup.Node) (_ sickness, sick bool) {
	if node.Twin != nil || node.Phase != nodegroup.Ready && node.Phase != nodegroup.Unready {
		return sickness{}, false
	}
	if node.Phase == nodegroup.Unready {
		return sickness{"it is not ready", node.UnreadySince()}, true
	}
	for _, condition := range r.Upkeep.RepairConditions {
		if found := condition.On(node.Object()); found != nil {
			return sickness{"it has the condition " + condition.String(), found.LastTransitionTime.Time}, true
		}
	}
	return sickness{}, false
}

func (r *run) repairs(group *nodegroup.Group) bool {
	return ptr.Deref(group.Upkeep.Repair, r.Upkeep.Repair)
}

// followSickness runs the timers of the sick nodes. A wave of failures sets them back, so that its stragglers get their full time.
func (r *run) followSickness() {
	memory := &r.plan.Memory
	memory.sick = map[string]time.Time{}
	memory.lastWave = r.in.Memory.lastWave
	if !slices.ContainsFunc(r.in.Fleet.Groups, r.repairs) {
		return
	}
	onsets := map[*nodegroup.Node]time.Time{}
	for _, node := range r.in.Fleet.Nodes {
		if s, sick := r.sicknessOf(node); sick {
			onsets[node] = s.onset
		}
	}
	r.inWave = wavesOf(r.in.Fleet, r.withSilentStarters(onsets), r.in.Now)
	if r.inWave.Len() > 0 {
		memory.lastWave = r.in.Now
	}
	for node, onset := range onsets {
		// A node that has never worked is left to scale-down, since its successor would most likely fail too.
		if node.Offering == nil || !r.repairs(node.Offering.Group()) || failedToStart(node) && !hasWorkload(node.Pods) {
			continue
		}
		since, timed := r.in.Memory.sick[node.Name]
		switch {
		case r.inWave.Has(node), !timed && !r.in.Rehearsal:
			since = r.in.Now
		case !timed:
			// An offline plan has no second look.
			since = onset
		}
		memory.sick[node.Name] = since
	}
}

// withSilentStarters adds the nodes that have fallen silent while they start. They are not repaired, but they show an outage.
func (r *run) withSilentStarters(onsets map[*nodegroup.Node]time.Time) map[*nodegroup.Node]time.Time {
	onsets = maps.Clone(onsets)
	for _, node := range r.in.Fleet.Nodes {
		if node.Twin != nil || node.Phase != nodegroup.Starting {
			continue
		}
		if found := silence.On(node.Object()); found != nil {
			onsets[node] = found.LastTransitionTime.Time
		}
	}
	return onsets
}

// failedToStart leaves out a silent node. After a restart a young one looks as if it had never been ready.
func failedToStart(node *nodegroup.Node) bool {
	return node.NeverReady && silence.On(node.Object()) == nil
}

// isInRepair reports whether the node is sick, and its group is one that repairs.
func (r *run) isInRepair(node *nodegroup.Node) bool {
	_, timed := r.plan.Memory.sick[node.Name]
	return timed
}

func needsRepair(r *run, node *nodegroup.Node) string {
	if !r.isInRepair(node) || r.inWave.Has(node) || r.in.Now.Sub(r.plan.Memory.sick[node.Name]) < r.Upkeep.RepairAfter {
		return ""
	}
	s, _ := r.sicknessOf(node)
	return s.why
}

// mannerOf says which rules a drain of the node follows, unless the cloud is about to end it.
func (r *run) mannerOf(node *nodegroup.Node) podrules.Manner {
	switch due := r.due[node]; {
	case !r.isInRepair(node):
		return podrules.Ordinary
	case due != nil && due.Reason == repairReason && ptr.Deref(node.Offering.Group().Upkeep.RepairProtected, r.Upkeep.RepairProtected):
		return podrules.ForcedRepair
	default:
		return podrules.Repair
	}
}

func repair(r *run, why *reason) {
	waiting, begun := r.dueFor(why)
	r.renewOne(why, waiting, begun, func(node *nodegroup.Node) obstacle {
		elsewhere := func(other *nodegroup.Node) bool {
			return zoneOf(other) != zoneOf(node)
		}
		switch {
		case slices.ContainsFunc(begun, elsewhere):
			return obstacle{why: "another zone is being repaired"}
		case len(begun) > 0 && r.in.Now.Sub(r.plan.Memory.lastWave) < gentleTime:
			return obstacle{why: "nodes are repaired one at a time after many have failed together"}
		default:
			return obstacle{}
		}
	})
	r.keepSick(sets.New(waiting...))
}

// keepSick takes the unready nodes away from the other reasons, which know nothing of waves.
func (r *run) keepSick(due sets.Set[*nodegroup.Node]) {
	if len(r.plan.Memory.sick) == 0 {
		return
	}
	for _, node := range r.in.Fleet.Nodes {
		if !r.isInRepair(node) || r.claimed[node] {
			continue
		}
		const wave = "many nodes have failed together, which a new machine would not mend; if their machines are dead, end them by hand"
		if r.inWave.Has(node) {
			r.stop(node.Offering.Group(), repairReason, wave)
		}
		if node.Phase != nodegroup.Unready {
			continue
		}
		r.claimed[node] = true
		if r.inWave.Has(node) {
			r.keep(node, UnreadyKept, "it is not repaired, since %s", wave)
		} else if !due.Has(node) {
			r.keep(node, UnreadyRecent, "it has been unready for less than %s", r.Upkeep.RepairAfter)
		} else if _, explained := r.kept[node]; !explained {
			r.keep(node, AwaitingTurn, "it waits for its turn")
		}
	}
}
