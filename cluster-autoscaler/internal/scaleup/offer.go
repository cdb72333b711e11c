package scaleup

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// offer is an offering within one plan.
type offer struct {
	*nodegroup.Offering
	index int
	cost  *limits.Cost
	// template is nil when the offering has none.
	template *fit.Node
	// hopeful is set if that is the offering's Hope. letdown is the node of its Letdown, if it has one.
	hopeful bool
	letdown *fit.Node
	// promises are what that node was expected to be.
	promises []*fit.Node
	// accelerated is set if its nodes have GPUs or the like.
	accelerated bool
	// onTrial offers get one node at a time, since they may well not help.
	onTrial bool
	// untried counts, in a sizing, the nodes on their way. They are no room for its pods, but a trial waits for them.
	untried int
	// closed is why the offering cannot grow at all, if it cannot.
	closed Cause
	// starting stand in for the registered nodes that are not usable yet.
	starting []*fit.Node
	// blanks are copies of the template, kept because a revert empties them.
	blanks []*fit.Node
	prefix string
	// settled counts the nodes before the plan, and upcoming those of them that
	// have not registered.
	settled, upcoming int
	// silent and withdrawing are parts of upcoming.
	silent, withdrawing int
	zoning
}

func newOffer(sim *fit.Simulation, offering *nodegroup.Offering, index int, in Input) *offer {
	if in.sizing != nil && in.sizing.offering != offering {
		return &offer{Offering: offering, index: index, closed: FilteredOut}
	}
	o := &offer{Offering: offering, index: index, prefix: "new:" + offering.ID + ":", settled: offering.Size(), closed: ClosedBy(offering, in.Now)}
	if offering.Template == nil {
		return o
	}
	o.hopeful = in.hopeful.Has(offering)
	o.onTrial = o.hopeful
	template := o.plannedOn()
	if offering.Letdown != nil {
		o.letdown = sim.NewTemplate(offering.Letdown.Node)
		for _, promise := range offering.Letdown.Promises {
			o.promises = append(o.promises, sim.NewTemplate(promise))
		}
	}
	o.accelerated = expander.Accelerated(offering)
	o.template = sim.NewTemplate(template)
	if in.sizing != nil {
		o.untried = in.sizing.untried(offering.OrWhole())
		return o
	}
	// What a replacement has asked for is no room for pending pods. A suspect unit is none during
	// the backoff, so that its pods go elsewhere if they can, and ask for no second retry if they cannot.
	paused := offering.Backoff.Active(in.Now)
	free := func(u nodegroup.Unit) bool { return u.Awaited && u.Command == "" && (!u.Suspect || !paused) }
	o.upcoming = offering.CountUnits(free)
	o.silent = offering.CountUnits(func(u nodegroup.Unit) bool { return free(u) && u.Silent })
	o.withdrawing = offering.CountUnits(func(u nodegroup.Unit) bool { return free(u) && u.State == nodegroup.Failed })
	for _, node := range offering.Nodes {
		// A node that has come back is about to be handed back, unless its termination is in doubt.
		open := node.Returned() && !node.Ending() || !node.Spec.Unschedulable && !node.Going()
		if node.Phase == nodegroup.Starting && open && node.Command == "" && !node.Doomed() {
			sim.Remove(sim.Node(node.Name))
			o.starting = append(o.starting, standIn(sim, node, template))
		}
	}
	return o
}

// plannedOn is what the plan takes the offering's next node to be.
func (o *offer) plannedOn() *cluster.Node {
	if o.hopeful {
		return o.Hope
	}
	return o.Template
}

// ClosedBy says why an offering cannot grow at all, or "" if it can.
func ClosedBy(o *nodegroup.Offering, now time.Time) Cause {
	switch {
	case o.CloudGroup.Err != nil:
		return NotReady.because("the provider cannot read the group")
	case o.CloudGroup.Read.Hold.Grow != "":
		return NotReady.because(o.CloudGroup.Read.Hold.Grow)
	case o.Template == nil:
		return NotReady.because("the provider has no template for it, and it has no node")
	case !o.Ranked():
		return Unlisted
	case o.CloudGroup.Unhealthy:
		return NotReady.because("too many of its nodes are unready")
	case o.CloudGroup.Options.ZeroOrMax && slices.ContainsFunc(o.CloudGroup.Nodes, (*nodegroup.Node).Ending):
		return NotReady.because("it grows only as a whole, and is being removed")
	case o.Backoff.Active(now):
		return BackedOff.because(o.Backoff.Cause.Code)
	case now.Sub(o.CloudGroup.Incomplete) < o.CloudGroup.Options.ProvisionTime:
		// If it cannot be given back in that time, as when a pod holds it, it had better be completed.
		return NotReady.because("its last launch failed halfway, and is being given back")
	default:
		return ""
	}
}

// standIn is a starting node as it will be: the template, with the labels, the
// static pods and the workload pods that the node has already.
func standIn(sim *fit.Simulation, node *nodegroup.Node, template *cluster.Node) *fit.Node {
	future := &cluster.Node{Node: cluster.Renamed(template.Node, node.Name), CSI: template.CSI, Slices: template.Slices, Pods: node.ResidentsOnceStarted(template)}
	maps.Copy(future.Labels, node.Labels)
	for _, pod := range node.Pods {
		if !cluster.ComesWithNode(pod) {
			future.Pods = append(future.Pods, pod)
		}
	}
	future.Expendable = slices.DeleteFunc(slices.Clone(node.Expendable), cluster.ComesWithNode)
	return sim.NewTemplate(future)
}

// zone is for an offer that has a template.
func (o *offer) zone() string { return o.Template.Labels[v1.LabelTopologyZone] }

// blank returns the i-th imagined node of the offer.
func (o *offer) blank(i int) *fit.Node {
	for len(o.blanks) <= i {
		o.blanks = append(o.blanks, o.template.Copy(o.prefix, len(o.blanks)))
	}
	return o.blanks[i]
}

// failing reports whether the offer's last launch failed, however long ago.
func (o *offer) failing() bool { return o.Backoff.Cause != nil && !o.Backoff.Recovered }

func (o *offer) provisioned() bool { return o.CloudGroup.Origin != cloud.Supplied }
