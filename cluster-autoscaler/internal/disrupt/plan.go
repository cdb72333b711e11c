// Package disrupt plans which nodes to remove or replace, as commands. Each reason for
// that is a file of its own. Like scaleup it reads no clock and does no I/O: what it
// must remember goes out with each plan and comes back in with the next.
package disrupt

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/demand"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
	"ladder.local/cluster-autoscaler/internal/scaleup"
)

// Planner holds what stays the same from plan to plan.
type Planner struct {
	// Solver sizes replacements. Its filters, limits and expanders apply here too.
	Solver *scaleup.Planner
	Settings
}

// Settings are the flags that shape a scale-down.
type Settings struct {
	Rules         podrules.Rules
	RemoveUnready bool
	IgnoreMirrors bool
	// Recheck is how long a node whose pods fit nowhere is left unexamined.
	Recheck time.Duration
	// Parallelism bounds the removals in flight, and Drains those with pods.
	Parallelism, Drains int
	// AllAtOnce lifts the bound on drains for an offline plan, which still sizes its moves by it.
	AllAtOnce     bool
	CoolDown      CoolDown
	Climb         Climb
	Consolidation Consolidation
	Upkeep        Upkeep
}

// CoolDown is how long removals pause after something has happened.
type CoolDown struct {
	AfterAdd, AfterDelete, AfterFailure time.Duration
	// Local pauses only the node group that it happened in. A failure never pauses another.
	Local bool
}

// Memory is what one plan hands to the next.
type Memory struct {
	// Unneeded has, by node name, when each node became so.
	Unneeded map[string]time.Time

	// unexamined has, for those of them that the last plan has put off, when that began.
	unexamined map[string]time.Time
	// stuck and irreplaceable are by node name.
	stuck         map[string]stuck
	irreplaceable map[string]irreplaceable
	// pauses are by the ID of an offering that a replacement failed to use.
	pauses map[string]pause
	// refused are for the nodes at which a move was given up, since its pods had no place or its drain failed.
	refused map[refusal]pause
	// calledOff has, by node name, when a replay last called off its drain.
	calledOff map[string]time.Time
	// workloads are by their controller.
	workloads map[types.UID]workload
	evictions []eviction
	// progress has, by the ID of a replacement, when its nodes had all come or when one of its drains last ran.
	progress map[string]time.Time
	search   lastSearch
	halts    map[rollout]halt
	// heirs has the IDs of the offerings that each rollout has launched.
	heirs map[rollout][]string
	// sick has, by node name, when each node's wait for repair began. lastWave is when many nodes were last failing together.
	sick     map[string]time.Time
	lastWave time.Time
}

// Suspend is for a loop that plans no removals, so that no timer runs through it.
func (m *Memory) Suspend(now time.Time) {
	m.Unneeded = nil
	m.sick = nil
	m.lastWave = now
}

// Recall takes over an earlier process's timers from its taints. Those older
// than lifetime are dropped, unless that is zero.
func Recall(fleet *nodegroup.Fleet, lifetime time.Duration, now time.Time) Memory {
	memory := Memory{Unneeded: map[string]time.Time{}}
	for _, node := range fleet.Nodes {
		since, found := marks.CandidateSince(node.Object())
		if found && !since.After(now) && (lifetime == 0 || now.Sub(since) < lifetime) {
			memory.Unneeded[node.Name] = since
		}
	}
	return memory
}

// Input is everything that one plan depends on.
type Input struct {
	Snapshot *cluster.Snapshot
	Fleet    *nodegroup.Fleet
	Standing ledger.Standing
	Memory   Memory
	// Held has, by node name, the pods that a node keeps room for. The snapshot has them on it, and the fleet does not.
	Held map[string][]*v1.Pod
	// Partial has the gangs and requests that may have been delivered nodes which they will not use.
	Partial []*demand.Asker
	// Up is this loop's scale-up, which the fleet does not show yet.
	Up    *scaleup.Plan
	Facts expander.Facts
	// Rehearsal says that the plan will not be carried out.
	Rehearsal bool
	// Hurry reports whether a scale-up waits for the next plan, so that every search must stop. It may be nil.
	Hurry func() bool
	Now   time.Time
}

// Plan says what becomes of every node.
type Plan struct {
	// Commands begin now.
	Commands []*ledger.Command
	Kept     []Kept
	// Shut has, by name, the nodes that must take no more pods while they wait for their drain, and when their command began.
	Shut map[string]time.Time
	// Due has the nodes that upkeep has yet to replace, and Stops what keeps it from going on.
	Due   []Due
	Stops []Stop
	// Survey is the latest, and nil until there is one.
	Survey *Survey
	// Events tell how replacements are going. Those in Closed have ended.
	Events []ledger.Event
	Closed []string
	// CoolingDown is set while removals are paused in the whole cluster.
	CoolingDown bool
	// Pauses are the cool-downs that hold now.
	Pauses []Pause
	Memory Memory

	inquiry *inquiry
}

// Removals lists the nodes whose drain begins now.
func (p *Plan) Removals() (removals []*ledger.Removal) {
	for _, command := range p.Commands {
		if command.Draining {
			removals = append(removals, command.Remove...)
		}
	}
	return removals
}

// Replacements lists the commands that open now, and drain later.
func (p *Plan) Replacements() (commands []*ledger.Command) {
	for _, command := range p.Commands {
		if !command.Draining {
			commands = append(commands, command)
		}
	}
	return commands
}

// Kept is a node that stays for now.
type Kept struct {
	Node *nodegroup.Node
	Hold Hold
	// Why names the pod and the rule, where there is one.
	Why string
	// Moves are known if its pods were tried on other nodes.
	Moves []ledger.Move
}

// Hold is why a node stays. The numbers are upstream's, since they label unremovable_nodes_count.
type Hold int

// The holds.
const (
	Annotated      Hold = 1
	UnreadyKept    Hold = 2
	Unmanaged      Hold = 3
	UnneededRecent Hold = 4
	UnreadyRecent  Hold = 5
	AtMinimum      Hold = 6
	AwaitingTurn   Hold = 7
	WholeGroupOnly Hold = 8
	ClusterMinimum Hold = 9
	Going          Hold = 10
	Busy           Hold = 11
	Needed         Hold = 12
	AwaitsRecheck  Hold = 13
	NoPlace        Hold = 14
	Blocked        Hold = 15
	AwaitsPod      Hold = 18
	// LastHold is the highest of them.
	LastHold = AwaitsPod
)

// Plan follows the replacements in progress, and then asks each reason for commands.
func (p *Planner) Plan(ctx context.Context, in Input) (*Plan, error) {
	r, err := p.newRun(ctx, in)
	if err != nil {
		return nil, err
	}
	r.followRebounds()
	r.followReplacements()
	for _, why := range reasons {
		why.propose(r, why)
	}
	r.predictDrains()
	r.noteEvictions()
	r.noteShut()
	r.explainTimers()
	r.explainDue()
	r.plan.Kept = slices.Grow(r.plan.Kept, len(r.kept))
	for _, node := range in.Fleet.Nodes {
		if kept, stays := r.kept[node]; stays {
			kept.Moves = r.moves[node]
			r.plan.Kept = append(r.plan.Kept, kept)
		}
	}
	r.plan.inquiry = r.newInquiry()
	// The filters cut their work short when the context ends.
	return r.plan, ctx.Err()
}
