package scaledown

import (
	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// Utilization is the requested share of a node's resources.
type Utilization struct {
	CPU, Memory, GPU float64
	// Resource decides: the GPUs on a node that has any, else the fuller of the
	// other two. Value is its share.
	Resource v1.ResourceName
	Value    float64
}

// measure also returns the threshold that applies to the node.
func (r *run) measure(node *nodegroup.Node) (_ Utilization, threshold float64) {
	options := node.Offering.Member.Options
	gpu, _ := cluster.GPUs(node.Status.Allocatable)
	// These are CPU, memory and GPUs.
	var requested, ignored [3]int64
	for _, pod := range r.mover.sim.Node(node.Name).Residents() {
		sum := &requested
		switch {
		case Overstayed(pod.Pod, r.in.Now):
			continue
		case options.IgnoreDaemonSets && cluster.IsDaemon(pod.Pod), r.IgnoreMirrors && cluster.IsMirror(pod.Pod):
			sum = &ignored
		}
		needs := pod.Requests()
		sum[0], sum[1], sum[2] = sum[0]+needs.MilliCPU, sum[1]+needs.Memory, sum[2]+needs.Others[gpu]
	}
	has := r.mover.sim.Node(node.Name).Allocatable()
	share := func(i int, allocatable int64) float64 {
		return float64(requested[i]) / float64(max(1, allocatable-ignored[i]))
	}
	u := Utilization{CPU: share(0, has.MilliCPU), Memory: share(1, has.Memory)}
	if gpu != "" {
		u.GPU = share(2, has.Others[gpu])
		u.Resource, u.Value = gpu, u.GPU
		return u, options.GPUUtilization
	}
	u.Resource, u.Value = v1.ResourceCPU, u.CPU
	if u.Memory > u.CPU {
		u.Resource, u.Value = v1.ResourceMemory, u.Memory
	}
	return u, options.Utilization
}
