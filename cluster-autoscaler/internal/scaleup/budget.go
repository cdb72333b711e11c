package scaleup

import (
	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// budget enters a plan's nodes in the table of limits.
type budget struct {
	*limits.Table
	maxPerPlan int
	// planned is by offer index, and plannedTotal its sum.
	planned      []int
	plannedTotal int
	// imagined is set while a plan asks what it would have done.
	imagined  wish
	spread    nodegroup.Spread
	restraint restraint
}

// wish is an offer as if it had never failed.
type wish struct {
	offer *offer
	// unlimited lifts the limits for it too.
	unlimited bool
}

func newBudget(in Input, settings Settings) *budget {
	b := &budget{maxPerPlan: settings.MaxPerPlan, planned: make([]int, len(in.Fleet.Offerings))}
	if in.sizing != nil {
		b.Table = in.sizing.Limits.Unlimited()
	} else {
		b.Table = limits.New(in.Fleet, settings.Limits)
		b.spread = in.Fleet.Spread()
	}
	return b
}

// plan adds n nodes to the plan. n may be negative.
func (b *budget) plan(o *offer, n int) {
	o.cost.Add(n)
	b.spread.Add(o.Offering, n)
	b.planned[o.index] += n
	b.plannedTotal += n
}

// step is the fewest nodes that the offer can grow by.
func (b *budget) step(o *offer) int {
	if o.CloudGroup.Options.ZeroOrMax {
		return max(1, o.CloudGroup.Max-int(o.cost.CloudGroup.Most))
	}
	return 1
}

// refusal says why the offer cannot grow by one step, or "" if it can.
func (b *budget) refusal(o *offer) Cause {
	imagined := o == b.imagined.offer
	if imagined && b.imagined.unlimited {
		return ""
	}
	if o.closed != "" && !imagined {
		return o.closed
	}
	n := b.step(o)
	switch limit := NoRoom(o.cost, n); {
	case limit != "":
		return limit
	case !imagined && o.ZoneRule != cloud.AnyZone && b.zoneRefusal(o) != "":
		return b.zoneRefusal(o)
	case o.onTrial && o.coming()+o.untried+o.startingInZone+b.planned[o.index] > 0 && !o.CloudGroup.Options.ZeroOrMax:
		return OnTrial
	case b.maxPerPlan > 0 && b.plannedTotal > 0 && b.plannedTotal+n > b.maxPerPlan:
		return planFull
	case b.restraint.upToBase && !b.LacksBase(o.Group()):
		return baseFull
	default:
		return ""
	}
}

// allows reports whether these nodes can all be added, one entry a node.
func (b *budget) allows(nodes []*offer) bool {
	added := 0
	for ; added < len(nodes) && b.refusal(nodes[added]) == ""; added++ {
		b.plan(nodes[added], 1)
	}
	for _, o := range nodes[:added] {
		b.plan(o, -1)
	}
	return added == len(nodes)
}

var causeOfLimit = [...]Cause{
	limits.ProvisionedNodes: ProvisionedFull,
	limits.CreatedGroups:    TooManyGroups,
	limits.CloudGroupNodes:  GroupFull,
	limits.GroupNodes:       GroupFull,
	limits.GroupCPU:         GroupCPUFull,
	limits.ClusterNodes:     ClusterFull,
	limits.ClusterCPU:       TooManyCores,
	limits.ClusterMemory:    TooMuchRAM,
	limits.ClusterGPUs:      TooManyGPUs,
}

func causeOf(row *limits.Row) Cause {
	if row.Kind == limits.Quota {
		return Cause(`exceeded quota: "CapacityQuota/` + row.Name + `", resources: ` + string(row.Resource))
	}
	return causeOfLimit[row.Kind]
}

// NoRoom names the limit that keeps an offering from growing by n nodes, or is "" if none does.
func NoRoom(cost *limits.Cost, n int) Cause {
	switch row := cost.Overflow(n); {
	case row == nil && cost.Unsized():
		return Unsized
	case row == nil:
		return ""
	case row.Kind == limits.ClusterNodes && row.Most < row.Max:
		return AtomicTooBig
	default:
		return causeOf(row)
	}
}
