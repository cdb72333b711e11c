package expander

import (
	"cmp"
	"context"
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

// gpuMisfit keeps GPU nodes for the pods that fit nothing else.
const gpuMisfit = 1000

// ReferencePod is a small pod whose price is added to both sides of an option's
// price ratio, so that tiny pods don't make the ratio swing.
func ReferencePod() *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "price-reference", Namespace: metav1.NamespaceSystem, UID: referenceUID},
		Spec: v1.PodSpec{Containers: []v1.Container{{Resources: v1.ResourceRequirements{Requests: v1.ResourceList{
			v1.ResourceCPU: resource.MustParse("500m"), v1.ResourceMemory: resource.MustParse("500Mi"),
		}}}}},
	}
}

const referenceUID = "price-reference"

// bestPrice keeps the options that cost least for what their pods are worth,
// leaning to the machine size that suits the cluster's size.
func bestPrice(ctx context.Context, d *Decision, options []*Option) []*Option {
	priced := keep(options, func(o *Option) bool { return o.Cost().Known })
	if len(priced) == 0 {
		klog.FromContext(ctx).Info("The price expander has no price for any option, and passes them all on")
		return options
	}
	worth := d.podWorth(priced)
	scores := make(map[*Option]float64, len(priced))
	for _, o := range priced {
		scores[o] = misfit(o, d.ClusterSize) * float64(o.Cost().Micros+d.PodPrices[referenceUID].Micros) / max(1, worth(o))
	}
	return keepLeast(priced, func(a, b *Option) int { return cmp.Compare(scores[a], scores[b]) })
}

// podWorth uses the provider's pod prices if it has them all, else the requests.
func (d *Decision) podWorth(options []*Option) func(*Option) float64 {
	sums := make(map[*Option]int64, len(options))
	for _, o := range options {
		sums[o] = d.PodPrices[referenceUID].Micros
		for _, pod := range o.Pods {
			price := d.PodPrices[pod.UID]
			if !price.Known {
				return func(o *Option) float64 { return float64(o.served()) }
			}
			sums[o] += price.Micros
		}
	}
	return func(o *Option) float64 { return float64(sums[o]) }
}

// misfit is 1 for a machine of the preferred size, and fades towards 1 as the
// option has more nodes.
func misfit(o *Option, clusterSize int) float64 {
	if _, gpus := cluster.GPUs(o.Lead().Template.Status.Capacity); gpus > 0 {
		return gpuMisfit
	}
	preferred := 1000.0
	for _, upTo := range []int{2, 6, 20, 60, 200} {
		if clusterSize > upTo {
			preferred *= 2
		}
	}
	milliCPU := float64(max(1, o.Lead().MilliCPU))
	factor := max(preferred/milliCPU, milliCPU/preferred)
	return 1 + (factor-1)*(1-math.Tanh(float64(o.Nodes()-1)/15))
}
