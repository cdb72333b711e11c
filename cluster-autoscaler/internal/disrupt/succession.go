package disrupt

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/disrupt/replay"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
)

// stallTime is how long old nodes stay shut while none of them is drained.
const stallTime = time.Minute

// leaver is an old node of a replacement, which waits for its drain.
type leaver struct {
	*replay.Source
	node *nodegroup.Node
	load podrules.Load
}

// drainReplaced is for a replacement whose new nodes are all ready. Its old nodes are
// all shut first, so that no pod moves from one to the next, and then drained in turn.
func (r *run) drainReplaced(p *replacement) {
	progress := cmp.Or(r.plan.Memory.progress[p.ID], r.in.Now)
	r.plan.Memory.progress[p.ID] = progress
	queue := r.queueOf(p)
	if len(queue) == 0 {
		p.stalled = p.going == 0
		if len(p.Remove) > 1 && p.stalled {
			r.abandon(p, r.kept[p.old[0]].Why, r.leftEmpty(p))
		}
		return
	}
	// A wait may last long, and pods may need the nodes meanwhile.
	if r.in.Now.Sub(progress) > stallTime {
		queue = slices.DeleteFunc(queue, func(l leaver) bool { return r.holdsUp(p, l) })
		p.stalled = len(queue) == 0
	}
	if p.stalled {
		return
	}
	r.holdAll(nodesOf(queue), AwaitingTurn, "it is being replaced, and other nodes are drained first")
	if len(p.Remove) > 1 {
		p.shut = nodesOf(queue)
		r.reserveRoom(p, queue)
	}
	if !slices.ContainsFunc(p.shut, func(node *nodegroup.Node) bool { return !marks.IsShut(node.Object()) }) {
		r.drainInTurn(p, queue)
	}
}

// holdsUp reports whether the node's drain has to wait, and notes for what.
func (r *run) holdsUp(p *replacement, l leaver) bool {
	drain := &vacancy{Removal: &ledger.Removal{Node: l.node}, load: l.load}
	for _, pod := range l.Pods {
		drain.Moves = append(drain.Moves, ledger.Move{Pod: pod.Pod})
	}
	hold, wait := r.wait(p.why, []*vacancy{drain})
	if wait != "" {
		r.keep(l.node, hold, "%s", wait)
	}
	return wait != ""
}

// unservedFor finds a pod that gets no new node and that one of the shut nodes could take, or returns nil.
func (r *run) unservedFor(p *replacement) *v1.Pod {
	sim := r.mover().sim
	for _, unserved := range r.in.Up.Unserved {
		for _, node := range p.old {
			if len(unserved.Pods) == 0 || !marks.IsShut(node.Object()) || node.Offering.Template == nil {
				continue
			}
			pod, free := sim.Pod(unserved.Pods[0]), sim.Node(node.Name).Free()
			hasRoom := pod.Requests().MilliCPU <= free.MilliCPU && pod.Requests().Memory <= free.Memory
			// The node itself would refuse the pod for its taint.
			if hasRoom && r.mover().probe(pod).Try(sim.NewTemplate(node.Offering.Template)).Fits() {
				return pod.Pod
			}
		}
	}
	return nil
}

// queueOf puts the old nodes in the order of their drains. It leaves out those that a pod holds for the time being.
func (r *run) queueOf(p *replacement) (queue []leaver) {
	for _, node := range p.old {
		r.claim(node)
		load := r.load(node)
		if why := cmp.Or(load.Blocker, load.Awaited, r.rebounded(load.Movable), r.sharedMachine(node)); why != "" {
			r.keep(node, Blocked, "%s", why)
			continue
		}
		queue = append(queue, leaver{r.sourceOf(node, load.Movable), node, load})
	}
	slices.SortStableFunc(queue, func(a, b leaver) int { return replay.InDrainOrder(a.Source, b.Source) })
	return queue
}

func nodesOf(queue []leaver) (nodes []*nodegroup.Node) {
	for _, l := range queue {
		nodes = append(nodes, l.node)
	}
	return nodes
}

func (r *run) trialOf(p *replacement, queue []leaver) *replay.Trial {
	trial := &replay.Trial{Sim: r.mover().sim, Hosts: r.hostsBeside(nodesOf(queue)...), Width: r.width(p.why.motive, queue[0].node.Offering.CloudGroup)}
	pods := 0
	for _, l := range queue {
		trial.Sources = append(trial.Sources, l.Source)
		pods += len(l.Pods)
	}
	trial.Plays = replay.Plays(pods)
	trial.MaySplitSpare = p.why.due != nil
	return trial
}

// reserveRoom keeps the empty nodes that the pods are to land on from being removed.
func (r *run) reserveRoom(p *replacement, queue []leaver) {
	var empty []*nodegroup.Node
	for _, node := range r.in.Fleet.Nodes {
		if node.Command == "" && !r.claimed[node] && node.Offering != nil && r.isEmpty(node) {
			empty = append(empty, node)
		}
	}
	if len(empty) == 0 {
		return
	}
	trial := r.trialOf(p, queue)
	trial.Plays = 1
	used := sets.New[*fit.Node]()
	for _, landing := range trial.Run(nil).Landings {
		used.Insert(landing.To)
	}
	for _, node := range empty {
		if used.Has(r.mover().sim.Node(node.Name)) {
			r.reserve(node)
		}
	}
}

// reserve keeps an empty node from being removed, and leaves it open to pods.
func (r *run) reserve(node *nodegroup.Node) {
	r.claimed[node] = true
	r.keep(node, Needed, "it is to take the pods of nodes that are being replaced")
}

// drainInTurn starts as many drains as may run. A node that waits for a PodDisruptionBudget
// is passed over only if its pods would still find room after the others'.
func (r *run) drainInTurn(p *replacement, queue []leaver) {
	for len(queue) > 0 {
		next := queue[0]
		if hold, delay := r.delay(p.why, next.node); delay != "" {
			r.keep(next.node, hold, "%s", delay)
			return
		}
		if turn := r.turn(p.why, next.node, len(next.Pods) > 0); turn != "" {
			r.keep(next.node, AwaitingTurn, "%s", turn)
			return
		}
		if short := r.judge.Short(next.load.Movable); short != "" {
			r.keep(next.node, Blocked, "%s", short)
			queue = r.overtake(p, queue)
			continue
		}
		if !r.drainOne(p, next) {
			return
		}
		queue = queue[1:]
	}
}

// overtake returns the nodes that no budget holds, if they may go first.
func (r *run) overtake(p *replacement, queue []leaver) (free []leaver) {
	var held []leaver
	for _, l := range queue {
		if r.judge.Short(l.load.Movable) == "" {
			free = append(free, l)
		} else {
			held = append(held, l)
		}
	}
	if len(free) == 0 || r.trialOf(p, slices.Concat(free, held)).Run(nil).Misfit != nil {
		return nil
	}
	return free
}

// drainOne reports whether the drain has begun.
func (r *run) drainOne(p *replacement, l leaver) bool {
	v := r.vacate(l.node, l.load)
	if v == nil {
		r.settleRefusal(p, r.kept[l.node])
		return false
	}
	v.Why = r.whyReplaced(p.Command)
	command := r.start(p.why, v)
	if command == nil {
		return false
	}
	command.ID = p.ID
	p.going++
	return true
}

// settleRefusal abandons a replacement whose next node cannot go, unless that may pass.
func (r *run) settleRefusal(p *replacement, kept Kept) {
	// Another launch's pods may have taken our nodes, so that ours can have that launch's.
	othersComing := slices.ContainsFunc(p.deliveries, func(d *delivery) bool {
		return slices.ContainsFunc(d.offerings, func(o *nodegroup.Offering) bool { return nodegroup.Count(o.Nodes).Starting+o.Upcoming() > 0 })
	})
	mayPass := kept.Hold == Blocked || kept.Hold == NoPlace && (othersComing || p.going > 0)
	if !mayPass {
		r.refuse(p, kept.Node, kept.Why)
	}
}

// noteShut lists the shut nodes of the replacements that go on.
func (r *run) noteShut() {
	for _, p := range r.following {
		if slices.Contains(r.plan.Closed, p.ID) {
			continue
		}
		for _, node := range p.shut {
			r.plan.Shut[node.Name] = p.Began
		}
	}
}
