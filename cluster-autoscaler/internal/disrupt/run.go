package disrupt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
)

// run is the state of one plan.
type run struct {
	*Planner
	ctx   context.Context // A run lives for one plan.
	in    Input
	plan  *Plan
	judge *podrules.Judge
	// mover is made when first needed, since finding room for the pending pods takes long. gauge is
	// its simulation, for those who only measure the snapshot's nodes.
	mover  func() *mover
	gauge  *fit.Simulation
	limits *limits.Table
	// podCounts are by owner, and counted when first needed.
	podCounts map[types.UID]int
	kept      map[*nodegroup.Node]Kept
	moves     map[*nodegroup.Node][]ledger.Move
	excesses  map[excess]string
	// claimed nodes belong to a command or to a reason, so no other reason may pick them.
	claimed map[*nodegroup.Node]bool
	// following has the replacements that were open before this plan.
	following []*replacement
	// consolidating is set while a consolidation is open and has not stalled. It counts on the free room of the whole cluster.
	consolidating bool
	// ending has the nodes whose removal runs or begins now, and budgetSizes the nodes under each budget.
	ending      []*nodegroup.Node
	budgetSizes map[*nodegroup.Budget]int
	// retrying is set if one of those was running before this plan, had failed before, and is no evacuation.
	retrying bool
	// survivors counts, in each cloud group, the drained machines that the cloud has lately failed to end.
	survivors map[*nodegroup.CloudGroup]int
	// inDoubt has the nodes whose removal may go on once their group can be read.
	inDoubt []*nodegroup.Node
	// doomed has the nodes that are about to end, and that no removal is at work on.
	doomed []*nodegroup.Node
	// spread has the spot pools as they will be once the open commands are over.
	spread nodegroup.Spread
	upkeep
}

// vacancy is a node that the plan's cluster can do without.
type vacancy struct {
	*ledger.Removal
	load podrules.Load
}

func (p *Planner) newRun(ctx context.Context, in Input) (*run, error) {
	r := &run{
		Planner: p, ctx: ctx, in: in, judge: p.Rules.Judge(&in.Snapshot.Objects, in.Now),
		limits: limits.New(in.Fleet, p.Solver.Limits),
		kept:   make(map[*nodegroup.Node]Kept, len(in.Fleet.Nodes)), excesses: map[excess]string{},
		moves: map[*nodegroup.Node][]ledger.Move{}, claimed: map[*nodegroup.Node]bool{},
		budgetSizes: map[*nodegroup.Budget]int{}, spread: in.Fleet.Spread(),
		plan: &Plan{Shut: map[string]time.Time{}, Memory: Memory{
			Unneeded: map[string]time.Time{}, stuck: map[string]stuck{}, irreplaceable: map[string]irreplaceable{}, pauses: map[string]pause{},
			progress: map[string]time.Time{}, unexamined: map[string]time.Time{},
		}},
	}
	maps.Copy(r.plan.Memory.pauses, in.Memory.pauses)
	r.recallRefusals()
	r.recallCalledOff()
	r.countSurvivors()
	r.surveyUpkeep()
	r.enterLaunches()
	r.plan.CoolingDown = !p.CoolDown.Local && r.coolingDown(nil)
	r.plan.Pauses = r.pauses()
	var going []*nodegroup.Node
	for _, node := range in.Fleet.Nodes {
		if node.Going() || node.Doomed() {
			going = append(going, node)
			r.claimed[node] = true
		}
		if _, removing := in.Standing.Draining[node.Name]; node.Doomed() && !removing && node.State != nodegroup.Marked {
			r.doomed = append(r.doomed, node)
		} else if node.Going() {
			r.keep(node, Going, "it is being removed")
			r.limits.Take(node)
			r.judge.Spend(r.judge.Load(node.Pods).Movable)
		}
		if node.Ending() && node.Offering != nil {
			r.ending = append(r.ending, node)
			r.retrying = r.retrying || r.hasFailed(node) && !node.Doomed()
		}
		if r.mayBeResumed(node) {
			r.inDoubt = append(r.inDoubt, node)
		}
	}
	sim, err := p.Solver.Filters.Simulate(ctx, in.Snapshot)
	if err != nil {
		return nil, err
	}
	r.gauge = sim
	r.mover = sync.OnceValue(func() *mover { return newMover(sim, in, going) })
	return r, nil
}

// enterLaunches counts this loop's scale-up against the limits, and as the ledger will count it for the cool-down.
func (r *run) enterLaunches() {
	added := map[string]time.Time{}
	maps.Copy(added, r.in.Standing.Added)
	for _, launch := range r.in.Up.Launches {
		r.limits.Cost(launch.Offering).Add(launch.Nodes)
		r.spread.Add(launch.Offering, launch.Nodes)
		if !r.in.Rehearsal && !launch.Offering.Backoff.OnTrial(r.in.Now) {
			added[launch.Offering.Group().Name] = r.in.Now
		}
	}
	r.in.Standing.Added = added
}

func (r *run) keep(node *nodegroup.Node, hold Hold, format string, args ...any) {
	r.kept[node] = Kept{Node: node, Hold: hold, Why: fmt.Sprintf(format, args...)}
}

// claim keeps a node from other reasons, and other nodes' pods off it.
func (r *run) claim(node *nodegroup.Node) {
	r.claimed[node] = true
	r.mover().close(r.mover().sim.Node(node.Name), true)
}

// isHurried reports whether a scale-up waits for this plan to end.
func (r *run) isHurried() bool { return r.in.Hurry != nil && r.in.Hurry() }

func (r *run) prefers(a, b *nodegroup.Offering) bool { return r.Solver.Chain.Prefers(r.in.Facts, a, b) }

// coolingDown reports whether a scale-up or a removal has paused the removals from a group.
func (r *run) coolingDown(group *nodegroup.Group) bool {
	return r.isRecent(r.in.Standing.Added, r.CoolDown.AfterAdd, group) || r.hasJustShrunk(group)
}

func (r *run) hasJustShrunk(group *nodegroup.Group) bool {
	return r.isRecent(r.in.Standing.Deleted, r.CoolDown.AfterDelete, group)
}

// isRecent reports whether one of the times that bear on a group is within a pause. The times are by group name.
func (r *run) isRecent(last map[string]time.Time, pause time.Duration, group *nodegroup.Group) bool {
	for name, at := range last {
		if (!r.CoolDown.Local || name == group.Name) && r.in.Now.Sub(at) < pause {
			return true
		}
	}
	return false
}

// hasFailed reports whether a removal of the node has lately been given up.
func (r *run) hasFailed(node *nodegroup.Node) bool {
	_, failed := r.in.Standing.Setbacks[node.Name]
	return failed
}

// eligible checks what does not depend on the node's pods, and notes what holds the node.
func (r *run) eligible(node *nodegroup.Node) bool {
	kept := r.ineligibility(node)
	if kept.Why != "" {
		r.kept[node] = kept
	}
	return kept.Why == ""
}

// ineligibility is the zero value for a node that may go as far as it is itself concerned.
func (r *run) ineligibility(node *nodegroup.Node) Kept {
	keep := func(hold Hold, why string) Kept { return Kept{Node: node, Hold: hold, Why: why} }
	switch {
	case node.Twin != nil:
		return keep(Unmanaged, "it has the provider ID of node "+node.Twin.Name+", which stands for that machine")
	case node.Offering == nil:
		return keep(Unmanaged, "it is in no node group")
	case podrules.DisabledBy(node.Object()) != "":
		return keep(Annotated, "it has the annotation "+podrules.DisabledBy(node.Object()))
	case node.Offering.CloudGroup.Read.Hold.Shrink != "":
		return keep(Needed, "its group may not shrink, since "+node.Offering.CloudGroup.Read.Hold.Shrink)
	case node.Instance == nil:
		return keep(Needed, "the provider lists no instance with its provider ID")
	case node.Phase == nodegroup.Starting || node.Phase == nodegroup.Suspended:
		return keep(Needed, "it is starting or suspended")
	case node.Phase == nodegroup.Unready && !r.RemoveUnready && !r.isInRepair(node):
		return keep(UnreadyKept, "it is not ready, and --scale-down-unready-enabled is off")
	default:
		return Kept{}
	}
}

// immovability says why the provider cannot be asked to end the node's instance, if so.
func immovability(node *nodegroup.Node) string {
	if node.Instance.Pinned == "" && node.Offering.CloudGroup.Err != nil {
		return "the provider cannot read its group"
	}
	return node.Instance.Pinned
}

// load judges a node's pods, in the light of its last drain.
func (r *run) load(node *nodegroup.Node) podrules.Load { return r.loadFor(r.mannerOf(node), node) }

func (r *run) loadFor(manner podrules.Manner, node *nodegroup.Node) podrules.Load {
	return r.loadOf(manner, node, r.in.podsOn(node), node.Expendable)
}

// loadOf judges only some of a node's pods.
func (r *run) loadOf(manner podrules.Manner, node *nodegroup.Node, pods, expendable []*v1.Pod) podrules.Load {
	load := r.judge.LoadFor(manner, node.Object(), pods)
	if manner == podrules.Evacuation || manner == podrules.ForcedRepair {
		return load
	}
	load.Blocker = cmp.Or(load.Blocker, r.judge.Protected(expendable))
	if i := slices.IndexFunc(load.Movable, podrules.IgnoresDeletion); i >= 0 && r.in.Standing.Setbacks[node.Name].CameBack {
		const rule = "tolerates the deletion taint, and came back when the node was last drained"
		load.Blocker = cmp.Or(load.Blocker, podrules.Describe(load.Movable[i], rule))
	}
	return load
}

// blocked reports whether a pod holds the node, and notes which. A disruption budget that
// has run out does not stop a timer that runs, since each drain uses it up for a moment.
func (r *run) blocked(node *nodegroup.Node, load podrules.Load) bool {
	short := load.Short
	if _, timed := r.in.Memory.Unneeded[node.Name]; timed {
		short = ""
	}
	why := cmp.Or(load.Blocker, short, r.rebounded(load.Movable), r.sharedMachine(node))
	if why != "" {
		r.keep(node, Blocked, "%s", why)
	}
	return why != ""
}

// vacate takes a node out of the plan's cluster if every rule allows it. Else it
// notes why not, and returns nil.
func (r *run) vacate(node *nodegroup.Node, load podrules.Load) *vacancy {
	if shortfall := r.limits.Undercut(node); shortfall != nil {
		r.keepFor(shortfall, node)
		return nil
	}
	v := r.rehome(node, load)
	if v != nil {
		r.take(node)
	}
	return v
}

func (r *run) keepFor(shortfall *limits.Shortfall, node *nodegroup.Node) {
	hold := ClusterMinimum
	if shortfall.InGroup() {
		hold = AtMinimum
	}
	r.keep(node, hold, "%s", shortfall)
}

// take claims a node, and counts it as gone.
func (r *run) take(node *nodegroup.Node) {
	r.claim(node)
	r.limits.Take(node)
}

// rehome moves a node's pods to other nodes in the simulation, or else notes why not and returns nil.
func (r *run) rehome(node *nodegroup.Node, load podrules.Load) *vacancy {
	if r.blocked(node, load) {
		return nil
	}
	moves, why := r.mover().vacate(node, load.Movable)
	r.moves[node] = moves
	if why != "" {
		r.keep(node, NoPlace, "%s", why)
		return nil
	}
	load.Awaited = cmp.Or(load.Awaited, r.promise(node))
	utilization, _ := r.measure(node)
	return &vacancy{Removal: &ledger.Removal{Node: node, Utilization: utilization, Moves: moves, Manner: r.mannerOf(node)}, load: load}
}

// promise names a pod that the node can take only once other nodes have come, as
// for a zone spread. Removing the node now would have it launched again at once.
func (r *run) promise(node *nodegroup.Node) string {
	if pod := r.mover().promised[node.Name]; pod != nil {
		return podrules.Describe(pod, "is to run here once the nodes on their way have come")
	}
	return ""
}

// delay says what a command for the node has to wait for, whatever its pods. It is empty if nothing.
func (r *run) delay(why *reason, node *nodegroup.Node) (Hold, string) {
	group, setback := node.Offering.Group(), r.in.Standing.Setbacks[node.Name]
	cooling := r.coolingDown
	if why.outlastsGrowth {
		cooling = r.hasJustShrunk
	}
	switch {
	case immovability(node) != "":
		return Needed, immovability(node)
	case r.in.Now.Sub(r.in.Standing.Failed[group.Name]) < r.CoolDown.AfterFailure, !why.urgent && cooling(group):
		return AwaitingTurn, r.longestPauseOf(group)
	case r.in.Now.Sub(setback.At) < setback.Pause:
		return AwaitingTurn, r.describeSetback(node)
	default:
		return 0, ""
	}
}

// wait says what holds up the drain of some nodes that go together. It is empty if nothing does.
func (r *run) wait(why *reason, batch []*vacancy) (Hold, string) {
	for _, v := range batch {
		if v.load.Awaited != "" {
			return AwaitsPod, v.load.Awaited
		}
		// The drains that this plan has started may have used up a budget.
		if short := r.judge.Short(v.load.Movable); short != "" {
			return Blocked, short
		}
		if hold, delay := r.delay(why, v.Node); delay != "" {
			return hold, delay
		}
	}
	hasPods := slices.ContainsFunc(batch, func(v *vacancy) bool { return !v.Empty() })
	if turn := r.turn(why, batch[0].Node, hasPods); turn != "" {
		return AwaitingTurn, turn
	}
	return 0, ""
}

// turn says which bound on removals in flight a node has to wait for. It is empty if none.
func (r *run) turn(why *reason, node *nodegroup.Node, hasPods bool) string {
	motive := why.motive
	if !hasPods && motive == nodegroup.ForUnneeded {
		motive = nodegroup.ForEmpty
	}
	switch allowed := r.allowance(motive, node.Offering.CloudGroup); {
	case !why.urgent && allowed.left <= 0:
		return allowed.why
	case !why.urgent && hasPods && r.consolidating && motive != nodegroup.ForConsolidation:
		return "a consolidation has to finish first"
	case !why.urgent && r.hasFailed(node) && r.holdsBackRetry(node):
		return "its last removal has failed, so other nodes go first"
	case r.in.Standing.Removals >= r.Parallelism || hasPods && r.in.Standing.Drains >= r.Drains && (!r.AllAtOnce || r.Drains == 0):
		return "other removals have to finish first"
	default:
		return ""
	}
}

// holdsBackRetry reports whether a retry runs, or other nodes are shut and wait for their drain. Retries
// that keep failing would otherwise never leave the budgets any room for other nodes.
func (r *run) holdsBackRetry(node *nodegroup.Node) bool {
	shutsOthers := func(p *replacement) bool { return len(p.shut) > 0 && !slices.Contains(p.shut, node) }
	return r.retrying || slices.ContainsFunc(r.following, shutsOthers)
}

// start adds a command that drains some nodes together, if nothing holds
// it up. Else it notes what does, and returns nil.
func (r *run) start(why *reason, batch ...*vacancy) *ledger.Command {
	if hold, wait := r.wait(why, batch); wait != "" {
		for _, v := range batch {
			r.keep(v.Node, hold, "%s", wait)
		}
		return nil
	}
	for _, v := range batch {
		r.watchRebound(v.Removal)
	}
	return r.begin(why, batch...)
}

// begin is start without the wait.
func (r *run) begin(why *reason, batch ...*vacancy) *ledger.Command {
	command := r.newCommand(why, batch[0].Node)
	command.Draining = true
	for _, v := range batch {
		delete(r.kept, v.Node)
		command.Remove = append(command.Remove, v.Removal)
		r.judge.Spend(v.load.Movable)
		r.ending = append(r.ending, v.Node)
		r.in.Standing.Removals++
		if !v.Empty() {
			r.in.Standing.Drains++
		}
	}
	return command
}

func (r *run) newCommand(why *reason, first *nodegroup.Node) *ledger.Command {
	// After a restart this is compared with the nodes' creation times, which have whole seconds.
	began := r.in.Now.Truncate(time.Second)
	command := &ledger.Command{ID: marks.CommandID(first.Name, began), Reason: why.name, Began: began, Deadline: began}
	r.plan.Commands = append(r.plan.Commands, command)
	return command
}
