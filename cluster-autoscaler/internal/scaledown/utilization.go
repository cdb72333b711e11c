package scaledown

import (
	"time"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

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
func measure(node *nodegroup.Node, ignoreMirrors bool, now time.Time) (_ Utilization, threshold float64) {
	options := node.Offering.Member.Options
	requested, ignored := map[v1.ResourceName]int64{}, map[v1.ResourceName]int64{}
	for _, pod := range node.Pods {
		sum := requested
		switch {
		case Overstayed(pod, now):
			continue
		case options.IgnoreDaemonSets && cluster.IsDaemon(pod), ignoreMirrors && cluster.IsMirror(pod):
			sum = ignored
		}
		for name, amount := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}) {
			sum[name] += amount.MilliValue()
		}
	}
	share := func(name v1.ResourceName) float64 {
		allocatable := node.Status.Allocatable[name]
		return float64(requested[name]) / float64(max(1, allocatable.MilliValue()-ignored[name]))
	}
	u := Utilization{CPU: share(v1.ResourceCPU), Memory: share(v1.ResourceMemory)}
	if gpu, count := cluster.GPUs(node.Status.Allocatable); count > 0 {
		u.GPU, u.Resource, u.Value = share(gpu), gpu, share(gpu)
		return u, options.GPUUtilization
	}
	u.Resource, u.Value = v1.ResourceCPU, u.CPU
	if u.Memory > u.CPU {
		u.Resource, u.Value = v1.ResourceMemory, u.Memory
	}
	return u, options.Utilization
}
