package disrupt

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/disrupt/replay"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
)

// mostTogether is how many drains are replayed as one wave.
const mostTogether = 10

// sourceOf is a node as a replay drains it.
func (r *run) sourceOf(node *nodegroup.Node, movable []*v1.Pod) *replay.Source {
	source := &replay.Source{Host: r.mover().sim.Node(node.Name)}
	for _, pod := range source.Host.Residents() {
		if slices.Contains(movable, pod.Pod) {
			source.Pods = append(source.Pods, pod)
		}
	}
	return source
}

// hostsBeside lists the nodes that the scheduler can put pods on, but for some.
func (r *run) hostsBeside(closed ...*nodegroup.Node) (hosts []*fit.Node) {
	without := sets.New(closed...).Insert(r.ending...)
	for _, node := range r.in.Fleet.Nodes {
		if node.Phase == nodegroup.Ready && !node.Spec.Unschedulable && !node.Going() && !node.Doomed() && !without.Has(node) {
			hosts = append(hosts, r.mover().sim.Node(node.Name))
		}
	}
	return hosts
}

// predictDrains calls off the drains of this plan that the real scheduler could strand a pod in.
// The reasons have only shown that the pods can be packed. It must come last, since it undoes their moves.
func (r *run) predictDrains() {
	var drains []*ledger.Command
	pods := 0
	for _, command := range r.plan.Commands {
		moved := len(movedBy(command.Remove...))
		if command.Draining && moved > 0 && !reasonNamed(command.Reason).urgent {
			drains = append(drains, command)
			pods += moved
		}
	}
	if len(drains) == 0 {
		return
	}
	r.mover().sim.Revert(r.mover().bare)
	trial := &replay.Trial{Sim: r.mover().sim, Hosts: r.hostsBeside(), Evicted: r.mover().inbound, Plays: replay.Plays(pods + len(r.mover().inbound))}
	for wave := range slices.Chunk(drains, mostTogether) {
		if r.keepWave(trial, wave).Misfit == nil {
			continue
		}
		var safe []*ledger.Command
		for _, command := range wave {
			r.aim(trial, append(safe, command))
			if outcome := trial.Run(nil); outcome.Misfit != nil {
				r.callOff(command, outcome, len(safe) > 0 || len(r.mover().inbound) > 0)
			} else {
				safe = append(safe, command)
			}
		}
		if len(safe) > 0 {
			r.keepWave(trial, safe)
		}
	}
}

func movedBy(removals ...*ledger.Removal) (pods []*v1.Pod) {
	for _, removal := range removals {
		for _, move := range removal.Moves {
			pods = append(pods, move.Pod)
		}
	}
	return pods
}

// aim has the trial drain the commands' nodes all at once.
func (r *run) aim(trial *replay.Trial, commands []*ledger.Command) {
	trial.Sources = nil
	for _, command := range commands {
		for _, removal := range command.Remove {
			trial.Sources = append(trial.Sources, r.sourceOf(removal.Node, movedBy(removal)))
		}
	}
	trial.Width = len(trial.Sources)
	trial.MaySplitSpare = !slices.ContainsFunc(commands, func(c *ledger.Command) bool { return reasonNamed(c.Reason).due == nil })
}

// keepWave leaves the drains in the simulation, for later ones to build on, if they strand no pod.
func (r *run) keepWave(trial *replay.Trial, commands []*ledger.Command) replay.Outcome {
	r.aim(trial, commands)
	before := trial.Sim.Mark()
	outcome := trial.Keep(nil)
	if outcome.Misfit != nil {
		trial.Sim.Revert(before)
	} else {
		trial.Evicted = nil
	}
	return outcome
}

// callOff takes a drain out of the plan. If it has competed with other pods, it is tried again once they have landed.
func (r *run) callOff(command *ledger.Command, outcome replay.Outcome, competed bool) {
	r.plan.Commands = slices.DeleteFunc(r.plan.Commands, func(other *ledger.Command) bool { return other == command })
	why := podrules.Describe(outcome.Misfit.Pod, outcome.Why)
	for _, removal := range command.Remove {
		node := removal.Node
		r.moves[node] = nil
		r.unwatchRebound(removal)
		if competed {
			r.keep(node, AwaitingTurn, "other pods have to land first, or else %s", why)
			continue
		}
		r.keep(node, NoPlace, "%s", why)
		r.noteIfStuck(node)
		r.plan.Memory.calledOff[node.Name] = r.in.Now
		delete(r.plan.Memory.Unneeded, node.Name)
	}
	at := slices.IndexFunc(r.following, func(p *replacement) bool { return p.ID == command.ID })
	if at >= 0 && !competed && !slices.Contains(r.plan.Closed, command.ID) {
		r.refuse(r.following[at], command.Remove[0].Node, why)
	}
}

// recallCalledOff keeps the recent ones. Those nodes are examined last, or their pods would keep taking the room of nodes that could go.
func (r *run) recallCalledOff() {
	r.plan.Memory.calledOff = map[string]time.Time{}
	for name, at := range r.in.Memory.calledOff {
		if r.in.Now.Sub(at) < failureMemory {
			r.plan.Memory.calledOff[name] = at
		}
	}
}
