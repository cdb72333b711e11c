package scaledown

import (
	"errors"
	"fmt"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// floors counts what stays against every minimum. Only registered nodes count:
// capacity on its way may never come.
type floors struct {
	limits   nodegroup.Limits
	gpuLabel string
	totals   nodegroup.Totals
	members  map[*nodegroup.Member]int
}

func newFloors(fleet *nodegroup.Fleet, limits nodegroup.Limits) *floors {
	f := &floors{limits: limits, gpuLabel: fleet.GPULabel, totals: fleet.Totals(), members: map[*nodegroup.Member]int{}}
	for _, member := range fleet.Members {
		for _, node := range member.Nodes {
			if node.Instance != nil && node.Phase != nodegroup.Leaving {
				f.members[member]++
			}
		}
		f.members[member] = min(f.members[member], member.Read.Target)
	}
	return f
}

// Spare returns a function that counts a node as gone, or else names the minimum
// that this would cross. It is for removals that no plan has checked.
func Spare(fleet *nodegroup.Fleet, limits nodegroup.Limits, flight InFlight) func(*nodegroup.Node) error {
	f := newFloors(fleet, limits)
	for _, node := range fleet.Nodes {
		if flight.Nodes.Has(node.Name) {
			f.take(node)
		}
	}
	return func(node *nodegroup.Node) error {
		if _, why := f.refusal(node); why != "" {
			return errors.New(why)
		}
		f.take(node)
		return nil
	}
}

// take counts a node as gone.
func (f *floors) take(node *nodegroup.Node) {
	if node.Phase == nodegroup.Leaving {
		return
	}
	f.totals.Add(node.Promised(), f.gpuLabel, -1)
	if node.Instance != nil {
		f.members[node.Offering.Member]--
	}
}

// refusal names the minimum that removing the node would cross, if any.
func (f *floors) refusal(node *nodegroup.Node) (Reason, string) {
	return f.refusalWith(node, 0)
}

// refusalWith allows for nodes that its group gets first.
func (f *floors) refusalWith(node *nodegroup.Node, added int) (Reason, string) {
	member, capacity := node.Offering.Member, node.Promised().Status.Capacity
	size := added
	for _, other := range member.Group.Members {
		size += f.members[other]
	}
	gpuType := node.Promised().Labels[f.gpuLabel]
	_, gpus := cluster.GPUs(capacity)
	switch {
	case f.members[member] <= member.Min:
		return AtMinimum, fmt.Sprintf("group %s is at its minimum of %d", member.ID, member.Min)
	case size <= member.Group.Min:
		return AtMinimum, fmt.Sprintf("group %s is at its minimum of %d", member.Group.Name, member.Group.Min)
	case f.totals.MilliCPU-capacity.Cpu().MilliValue() < f.limits.MilliCPU.Min:
		return ClusterMinimum, "the cluster would fall below the minimum of --cores-total"
	case f.totals.Memory-capacity.Memory().Value() < f.limits.Memory.Min:
		return ClusterMinimum, "the cluster would fall below the minimum of --memory-total"
	case gpus > 0 && f.totals.GPUs[gpuType]-gpus < f.limits.GPUs[gpuType].Min:
		return ClusterMinimum, "the cluster would fall below the minimum of --gpu-total"
	default:
		return 0, ""
	}
}
