package scaleup

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// Demand is a set of pods that want nodes. Each pod needs a UID of its own.
type Demand struct {
	Pods []*v1.Pod
	// Virtual pods are not pending in the cluster, so no launch or refusal names them.
	Virtual bool
	// AllOrNothing pods get nodes only if all of them do.
	AllOrNothing bool
	// MayLack is how many of those may go without all the same.
	MayLack int
	// Topology, if set, is a label that must have one value on the nodes of all those
	// pods. Domain is that value, or is empty if the plan may choose it.
	Topology, Domain string
	// LastTry decides whose turn it is when there are too many all-or-nothing demands for one plan.
	LastTry Try
	// Spare pods get no node that would cost another pod its own.
	Spare bool
}

// demandsOf makes a demand of the admitted pods that no all-or-nothing demand has. Such a
// demand is put off while too many of its pods are pending and not admitted yet.
func demandsOf(in Input, admitted []*v1.Pod) []Demand {
	if !slices.ContainsFunc(in.Demands, isAllOrNothing) {
		return append([]Demand{{Pods: admitted}}, in.Demands...)
	}
	early, taken := uidsOf(in.Snapshot.Pending).Difference(uidsOf(admitted)), sets.New[types.UID]()
	var demands []Demand
	for _, demand := range in.Demands {
		if demand.AllOrNothing {
			maps.Copy(taken, uidsOf(demand.Pods))
			due := where(demand.Pods, func(pod *v1.Pod) bool { return !early.Has(pod.UID) })
			demand.MayLack -= len(demand.Pods) - len(due)
			demand.Pods = due
		}
		if demand.MayLack >= 0 && len(demand.Pods) > 0 {
			demands = append(demands, demand)
		}
	}
	return append([]Demand{{Pods: where(admitted, func(pod *v1.Pod) bool { return !taken.Has(pod.UID) })}}, demands...)
}

func isAllOrNothing(d Demand) bool { return d.AllOrNothing }

func podsOf(demands []Demand) (pods []*v1.Pod) {
	for _, demand := range demands {
		pods = append(pods, demand.Pods...)
	}
	return pods
}

func uidsOf(pods []*v1.Pod) sets.Set[types.UID] {
	uids := make(sets.Set[types.UID], len(pods))
	for _, pod := range pods {
		uids.Insert(pod.UID)
	}
	return uids
}

// serve plans for some demands. The all-or-nothing ones are first sifted among themselves, which
// is cheap, and is not misled by the cap on one plan. Those that pass then compete with the other pods.
func (p *Planner) serve(ctx context.Context, in Input, demands []Demand) (*Plan, error) {
	divisible := where(demands, func(d Demand) bool { return !d.AllOrNothing && len(d.Pods) > 0 })
	uncapped := *p
	uncapped.MaxPerPlan = 0
	first, err := uncapped.sift(ctx, in, nil, where(demands, isAllOrNothing))
	if err != nil {
		return nil, err
	}
	second := sifted{plan: first.plan}
	if len(divisible) > 0 || p.MaxPerPlan > 0 {
		second, err = p.sift(ctx, in, divisible, first.kept)
		if err != nil {
			return nil, err
		}
	}
	plan := second.plan
	if plan == nil {
		plan, err = p.planFor(ctx, in, divisible)
		if err != nil {
			return nil, err
		}
	}
	plan.addRefusals(slices.Concat(first.refused, second.refused))
	plan.PutOff = uidsOf(podsOf(slices.Concat(first.putOff, second.putOff)))
	plan.hide(uidsOf(podsOf(where(demands, func(d Demand) bool { return d.Virtual }))))
	return plan, nil
}

// planFor plans for the pods of some demands together. It leaves the spare ones out if more of the others are then served.
func (p *Planner) planFor(ctx context.Context, in Input, demands []Demand) (*Plan, error) {
	plan, err := p.planWithHopes(ctx, in, podsOf(demands))
	spare := podsOf(where(demands, func(d Demand) bool { return d.Spare }))
	if err != nil || len(spare) == 0 {
		return plan, err
	}
	needy := podsOf(where(demands, func(d Demand) bool { return !d.Spare }))
	served := plan.countPlaced(needy)
	if served == len(needy) {
		return plan, nil
	}
	without, err := p.planWithHopes(ctx, in, needy)
	if err != nil || len(without.Placements) <= served {
		return plan, err
	}
	without.Unserved = append(without.Unserved, Unserved{Pods: spare, Causes: []Count{{Cause: YieldsToPods}}})
	return without, nil
}

// countPlaced counts those of the pods that have a place.
func (p *Plan) countPlaced(pods []*v1.Pod) int {
	uids := uidsOf(pods)
	return len(where(p.Placements, func(placed Placement) bool { return uids.Has(placed.Pod.UID) }))
}

// Seat places as many of the pods as it can on the ready nodes, and plans no other node.
func (p *Planner) Seat(ctx context.Context, in Input, pods []*v1.Pod) ([]Placement, error) {
	if len(pods) == 0 {
		return nil, nil
	}
	sim, err := p.Filters.Simulate(ctx, in.Snapshot)
	if err != nil {
		return nil, err
	}
	r := p.newRun(sim, in, pods)
	a := r.base.fork()
	a.fill(a.waiting(r.classes, anyClass), nil, nil)
	var seats []Placement
	for _, placed := range a.placements {
		seats = append(seats, Placement{Pod: placed.pod.Pod, Node: placed.host.node.Name()})
	}
	// The filters cut their work short when the context ends.
	return seats, ctx.Err()
}

// hide takes some pods out of the launches and the refusals. They keep their placements.
func (p *Plan) hide(pods sets.Set[types.UID]) {
	if pods.Len() == 0 {
		return
	}
	hidden := func(pod *v1.Pod) bool { return pods.Has(pod.UID) }
	for i, launch := range p.Launches {
		p.Launches[i].Pods = slices.DeleteFunc(launch.Pods, hidden)
	}
	for i, unserved := range p.Unserved {
		p.Unserved[i].Pods = slices.DeleteFunc(slices.Clone(unserved.Pods), hidden)
	}
	p.Unserved = slices.DeleteFunc(p.Unserved, func(u Unserved) bool { return len(u.Pods) == 0 })
}

// Sizing is another planner's view of the cluster, on which a demand is sized.
type Sizing struct {
	Sim    *fit.Simulation
	Fleet  *nodegroup.Fleet
	Limits *limits.Table
	Now    time.Time
	// Launches are those of this loop's scale-up, which the fleet does not show yet.
	Launches []Launch

	offering *nodegroup.Offering
}

// NodesFor counts the new nodes of one offering that a demand needs, whatever the maxima,
// if it is to use no other node. It returns 0 if none would help. The simulation is left as it was.
func (p *Planner) NodesFor(ctx context.Context, demand Demand, offering *nodegroup.Offering, sizing Sizing) int {
	sizing.offering = offering
	// With one offering there is nothing for an expander to choose, or to balance.
	plain := &Planner{Filters: p.Filters, Chain: &expander.Chain{}}
	plan, err := plain.serve(ctx, Input{Fleet: sizing.Fleet, Now: sizing.Now, sizing: &sizing}, []Demand{demand})
	// Only the end of ctx is an error here, which the caller notices too.
	if err != nil || len(plan.Launches) == 0 {
		return 0
	}
	nodes := 0
	for _, launch := range plan.Launches {
		nodes += launch.Nodes
	}
	return nodes
}
