package replay

import (
	"cmp"
	"slices"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/fit"
)

// seat is a stand-in, and the node that it was lifted off.
type seat struct {
	pod  *fit.Pod
	node *fit.Node
}

func isStandIn(pod *fit.Pod) bool { return cluster.IsStandIn(pod.Pod) }

// mindsSpare reports whether there is spare room that the drains must leave whole.
func (t *Trial) mindsSpare(hosts []*fit.Node) bool {
	if t.MaySplitSpare || len(t.Sources) == 0 {
		return false
	}
	hasStandIns := func(node *fit.Node) bool { return len(node.StandIns()) > 0 }
	return slices.ContainsFunc(hosts, hasStandIns) || slices.ContainsFunc(t.Sources, func(source *Source) bool { return hasStandIns(source.Host) })
}

// playBlind plays the drains as the scheduler sees them, without the stand-ins. Evicted pods can split the
// spare room so that it would have to be bought again. It leaves the simulation as it was, and reports only a misfit.
func (t *Trial) playBlind(hosts []*fit.Node, number int) Outcome {
	defer t.Sim.Revert(t.Sim.Mark())
	seats := t.liftStandIns(hosts)
	if len(seats) == 0 {
		return Outcome{}
	}
	blind := &Trial{Sim: t.Sim, Width: t.Width, Evicted: slices.DeleteFunc(slices.Clone(t.Evicted), isStandIn)}
	for _, source := range t.Sources {
		blind.Sources = append(blind.Sources, &Source{Host: source.Host, Pods: slices.DeleteFunc(slices.Clone(source.Pods), isStandIn)})
	}
	outcome := blind.play(hosts, number)
	t.Steps += blind.Steps
	if outcome.Misfit != nil {
		return Outcome{Misfit: outcome.Misfit, From: t.sourceFor(outcome.Misfit), Why: outcome.Why}
	}
	if homeless := t.seatAgain(seats, hosts); homeless != nil {
		const why = "stands for room that the evicted pods could take, since the scheduler sees it as free"
		return Outcome{Misfit: homeless, From: t.sourceFor(culpritFor(homeless, seats, outcome.Landings)), Why: why}
	}
	return Outcome{}
}

// liftStandIns takes them off the hosts and the sources.
func (t *Trial) liftStandIns(hosts []*fit.Node) (seats []seat) {
	lift := func(node *fit.Node) {
		for _, pod := range node.StandIns() {
			if slices.Contains(node.Pods(), pod) {
				t.Sim.Evict(pod, node)
				seats = append(seats, seat{pod.Unbound(), node})
			}
		}
	}
	for _, host := range hosts {
		lift(host)
	}
	for _, source := range t.Sources {
		lift(source.Host)
	}
	return seats
}

// seatAgain gives each stand-in its old node, or else the first host that takes it. It returns one that gets neither, or nil.
func (t *Trial) seatAgain(seats []seat, hosts []*fit.Node) *fit.Pod {
	var displaced []*fit.Pod
	for _, s := range seats {
		isDrained := slices.ContainsFunc(t.Sources, func(source *Source) bool { return source.Host == s.node })
		if isDrained || !t.placeOnFirst(s.pod, []*fit.Node{s.node}) {
			displaced = append(displaced, s.pod)
		}
	}
	slices.SortStableFunc(displaced, func(a, b *fit.Pod) int { return cmp.Compare(Size(b), Size(a)) })
	place := func(pod *fit.Pod) bool { return t.placeOnFirst(pod, hosts) }
	if left := InTurns(displaced, place, t.isPatient); len(left) > 0 {
		return left[0]
	}
	return nil
}

func (t *Trial) placeOnFirst(pod *fit.Pod, hosts []*fit.Node) bool {
	taste := t.Sim.Taste(pod)
	for _, host := range hosts {
		t.Steps++
		if taste.Try(host).Fits() {
			t.Sim.Place(pod, host)
			return true
		}
	}
	return false
}

// culpritFor finds an evicted pod that has landed on a stand-in's node. Without one it is the stand-in itself.
func culpritFor(standIn *fit.Pod, seats []seat, landings []Landing) *fit.Pod {
	home := seats[slices.IndexFunc(seats, func(s seat) bool { return s.pod == standIn })].node
	for _, landing := range landings {
		if landing.To == home && landing.From != nil {
			return landing.Pod
		}
	}
	return standIn
}

// sourceFor finds the drain that a pod comes from. The first one stands for a pod that comes from none.
func (t *Trial) sourceFor(successor *fit.Pod) *Source {
	i := slices.IndexFunc(t.Sources, func(source *Source) bool {
		return slices.ContainsFunc(source.Pods, func(pod *fit.Pod) bool { return pod.UID == successor.UID })
	})
	return t.Sources[max(0, i)]
}
