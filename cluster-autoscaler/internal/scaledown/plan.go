// Package scaledown plans which nodes to remove, and which to replace with
// preferred ones. Like scaleup it reads no clock and does no I/O: what it must
// remember goes out with each plan and comes back in with the next.
package scaledown

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// Planner holds what stays the same from plan to plan.
type Planner struct {
	Filters *fit.Filters
	Settings
}

// Settings are the flags that shape a scale-down.
type Settings struct {
	Rules         Rules
	Limits        nodegroup.Limits
	RemoveUnready bool
	IgnoreMirrors bool
	// Recheck is how long a node whose pods fit nowhere is left unexamined.
	Recheck time.Duration
	// Parallelism bounds the removals in flight, and Drains those with pods.
	Parallelism, Drains int
	CoolDown            CoolDown
	Climb               Climb
}

// CoolDown is how long removals pause after something has happened.
type CoolDown struct {
	AfterAdd, AfterDelete, AfterFailure time.Duration
	// Local pauses only the node group that it happened in.
	Local bool
}

// History has, by node group name, when each thing last happened.
type History struct {
	Added, Deleted, Failed map[string]time.Time
	// Refilled has the nodes that were lately drained in vain, since a pod that
	// tolerates the deletion taint came back.
	Refilled sets.Set[string]
}

// InFlight is the removals that have begun.
type InFlight struct {
	// Nodes are going, or gone and still listed.
	Nodes sets.Set[string]
	// Ending has those that are being worked on, other than to hand them back.
	Ending sets.Set[string]
	// Removals counts those still running, and Drains those of them with pods.
	Removals, Drains int
}

// Memory is what one plan hands to the next. Its maps are by node name.
type Memory struct {
	// Unneeded has when each node became so.
	Unneeded     map[string]time.Time
	Replacements map[string]Replacement

	stuck map[string]stuck
	// pauses are by the ID of an offering that a replacement failed to use.
	pauses map[string]pause
	// workloads are by their controller.
	workloads map[types.UID]workload
}

// stuck is a node whose pods had nowhere to go.
type stuck struct {
	until time.Time
	why   string
	moves []Move
}

// Input is everything that one plan depends on.
type Input struct {
	Snapshot *cluster.Snapshot
	Fleet    *nodegroup.Fleet
	Memory   Memory
	InFlight InFlight
	History  History
	// LaunchedFor has the pods that this loop's scale-up has launched nodes for.
	LaunchedFor []*v1.Pod
	// Promised has, by ready node, the pending pods that scale-up means for it
	// while other nodes are on their way.
	Promised map[string][]*v1.Pod
	// Prefers is the expander chain's standing preference between offerings.
	Prefers func(a, b *nodegroup.Offering) bool
	// NoRoom says why an offering cannot grow by n nodes, or "" if it can.
	NoRoom func(offering *nodegroup.Offering, n int) string
	// Rehearsal says that the plan will not be carried out.
	Rehearsal bool
	Now       time.Time
}

// Plan says what becomes of every node.
type Plan struct {
	// Batches start now. Each is one node, or all of a zero-or-max group.
	Batches [][]*Removal
	Kept    []Kept
	// Begin is a replacement to record and then launch.
	Begin *Beginning
	// Notices tell how replacements are going.
	Notices []Notice
	// CoolingDown is set while removals are paused in the whole cluster.
	CoolingDown bool
	Memory      Memory
}

// Removal is a node that can go.
type Removal struct {
	Node        *nodegroup.Node
	Utilization Utilization
	// Moves has the node's own movable pods, and where each was found room.
	Moves []Move

	awaited   string
	overdrawn bool
}

// Empty reports whether the node has no pod that needs a new home.
func (r *Removal) Empty() bool { return len(r.Moves) == 0 }

// Move is a pod and the node that could take it.
type Move struct {
	Pod *v1.Pod
	// To is empty if there is none, and Obstacle then says why.
	To, Obstacle string
}

// Kept is a node that stays for now.
type Kept struct {
	Node   *nodegroup.Node
	Reason Reason
	// Why names the pod and the rule, where there is one.
	Why string
	// Moves are known if its pods were tried on other nodes.
	Moves []Move
}

// Reason numbers are upstream's, since they label unremovable_nodes_count.
type Reason int

// The reasons for a node to stay.
const (
	Annotated      Reason = 1
	UnreadyKept    Reason = 2
	Unmanaged      Reason = 3
	UnneededRecent Reason = 4
	UnreadyRecent  Reason = 5
	AtMinimum      Reason = 6
	AwaitingTurn   Reason = 7
	WholeGroupOnly Reason = 8
	ClusterMinimum Reason = 9
	Going          Reason = 10
	Busy           Reason = 11
	Needed         Reason = 12
	AwaitsRecheck  Reason = 13
	NoPlace        Reason = 14
	Blocked        Reason = 15
	AwaitsPod      Reason = 18
)

// Plan works out the removals and replacements.
func (p *Planner) Plan(ctx context.Context, in Input) (*Plan, error) {
	r, err := p.newRun(ctx, in)
	if err != nil {
		return nil, err
	}
	r.followRebounds()
	r.followReplacements()
	r.release(r.findUnneeded())
	r.beginReplacement()
	for _, node := range in.Fleet.Nodes {
		if kept, ok := r.kept[node]; ok {
			kept.Moves = r.moves[node]
			r.plan.Kept = append(r.plan.Kept, kept)
		}
	}
	// The filters cut their work short when the context ends.
	return r.plan, ctx.Err()
}
