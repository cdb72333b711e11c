package disrupt

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/disrupt/replay"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
	"ladder.local/cluster-autoscaler/internal/sorting"
)

// mayRenew reports whether nodes of one offering may replace a node of another that has to go.
func mayRenew(r *run, from, to *nodegroup.Offering) bool {
	return from.Group() == to.Group() || r.costDecides(from, to)
}

// growsAtWill is false for one zone of a group whose zones are the cloud's to choose, or must stay even.
func growsAtWill(o *nodegroup.Offering) bool {
	if o.Whole == nil || o.ZoneRule == cloud.AnyZone {
		return true
	}
	isLower := func(other *nodegroup.Offering) bool { return other.InstancesInZone() < o.InstancesInZone() }
	return o.ZoneRule == cloud.EvenZones && !slices.ContainsFunc(o.Whole.Parts, isLower)
}

// renew is the attempt for a node that has to go. Its pods get the cheapest room that the operator's order allows.
func (r *run) renew(why *reason, node *nodegroup.Node, load podrules.Load, offerings []*nodegroup.Offering) (bool, obstacle) {
	trial := r.trialWithWishes(node, load)
	if r.landsForGood(trial.Run(nil)) {
		if v := r.vacate(node, load); v != nil {
			v.Why = r.due[node].Why
			r.start(why, v)
			return true, obstacle{}
		}
		delete(r.kept, node)
	}
	if wait := r.refusalPause(why, node); wait != "" {
		return false, obstacle{why: wait}
	}
	offerings = slices.DeleteFunc(slices.Clone(offerings), func(o *nodegroup.Offering) bool {
		return !growsAtWill(o) || why.cautious && r.trouble(o.CloudGroup).why != ""
	})
	tight := r.routes(node, load.Movable, offerings)
	if len(load.Movable) == 0 {
		// Only a minimum keeps an empty node.
		for _, o := range offerings {
			if o.Group() == node.Offering.Group() || o.Template != nil && !expander.Accelerated(o) {
				tight = append(tight, route{o, 1})
			}
		}
	}
	open, limit := r.openRoutes(node, tight, trial)
	if len(open) == 0 {
		// The node has to go even if a preference or the spare room suffers.
		trial.Wishes = nil
		trial.MaySplitSpare = true
		open, limit = r.openRoutes(node, tight, trial)
	}
	switch {
	case len(open) > 0:
		w := r.cheapest(node, open)
		r.open(why, []*nodegroup.Node{node}, []marks.Addition{{Offering: w.offering.ID, Nodes: w.nodes}})
		r.hinder(node, obstacle{why: "its replacement is launched first"})
		return true, obstacle{}
	case limit != "":
		return false, obstacle{"there is no headroom to launch first: " + limit, true}
	case len(tight) > 0 && trial.FearsSquatters():
		return false, obstacle{"expendable pods that wait would fill its new nodes, and one of its pods cannot preempt them", true}
	case len(node.Offering.Parts) > 0 && !slices.ContainsFunc(offerings, func(o *nodegroup.Offering) bool { return o.Zone == zoneOf(node) }):
		return false, obstacle{"its pods may need zone " + zoneOf(node) + ", in which its group cannot be made to grow; " + node.Offering.Parts[0].Advice.Zone, true}
	default:
		return false, obstacle{"no offering that is open could take its pods, at no higher cost if it is of another node group", true}
	}
}

// landsForGood reports whether every pod has landed, and none on a node that is due too.
func (r *run) landsForGood(outcome replay.Outcome) bool {
	return outcome.Misfit == nil && !slices.ContainsFunc(outcome.Landings, func(l replay.Landing) bool { return r.due[r.in.Fleet.Node(l.To.Name())] != nil })
}

// openRoutes sizes the routes by the replay, and keeps those that the limits allow. It also names a limit that is in the way.
func (r *run) openRoutes(node *nodegroup.Node, tight []route, trial *replay.Trial) (open []route, limit string) {
	for _, t := range tight {
		w, outcome := r.withSlack(t, trial)
		if outcome.Misfit != nil {
			continue
		}
		w = r.withFreeRoom(w, trial)
		if w.offering.Group() != node.Offering.Group() && costsMore(w, node.Offering) {
			continue
		}
		if why := r.limitOn(node, w); why == "" {
			open = append(open, w)
		} else if limit == "" || w.offering == node.Offering {
			limit = fmt.Sprintf("%s: %s", w.offering, why)
		}
	}
	return open, limit
}

func costsMore(w route, than *nodegroup.Offering) bool {
	priced := w.offering.Price.Known && than.Price.Known
	return int64(w.nodes)*expander.NodeCost(w.offering, priced) > expander.NodeCost(than, priced)
}

func zoneOf(node *nodegroup.Node) string { return node.Labels[v1.LabelTopologyZone] }

// withFreeRoom drops the new nodes whose pods the other nodes can take. Two open commands must not count on the same room.
func (r *run) withFreeRoom(w route, trial *replay.Trial) route {
	if len(r.in.Standing.Replacements)+len(r.plan.Commands) > 0 {
		return w
	}
	template := trial.Sim.NewTemplate(w.offering.Template)
	var fresh []*fit.Node
	for len(fresh) < w.nodes-1 {
		fresh = append(fresh, template.Copy("new:"+w.offering.ID+":", len(fresh)))
	}
	for dropped := 0; dropped < mostSlack && w.nodes > 1 && r.landsForGood(trial.Run(fresh[:w.nodes-1])); dropped++ {
		w.nodes--
	}
	return w
}

// cheapest picks by cost among each node group's best routes. A route that keeps to the caps on spot pools goes first.
func (r *run) cheapest(node *nodegroup.Node, open []route) route {
	isRisky := func(w route) bool { return w.offering.Shaky || r.crowds(node, w) }
	if safe := slices.DeleteFunc(slices.Clone(open), isRisky); len(safe) > 0 {
		open = safe
	}
	bestRanks := map[*nodegroup.Group]int{}
	priced := true
	for _, w := range open {
		if best, known := bestRanks[w.offering.Group()]; !known || w.offering.Rank < best {
			bestRanks[w.offering.Group()] = w.offering.Rank
		}
		priced = priced && w.offering.Price.Known
	}
	open = slices.DeleteFunc(open, func(w route) bool { return w.offering.Rank > bestRanks[w.offering.Group()] })
	cost := func(w route) int64 { return int64(w.nodes) * expander.NodeCost(w.offering, priced) }
	zone := zoneOf(node)
	return slices.MinFunc(open, func(a, b route) int {
		return cmp.Or(cmp.Compare(cost(a), cost(b)), sorting.TrueFirst(a.offering.Zone == zone, b.offering.Zone == zone), compareRoutes(a, b, node))
	})
}
