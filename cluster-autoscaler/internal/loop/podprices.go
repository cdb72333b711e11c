package loop

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/fit"
)

// pricingBudget bounds the wait for pod prices. Without them all, the price
// expander weighs requests instead.
const pricingBudget = 2 * time.Second

// podPrices asks for one price a class, and keeps it while the class is pending.
type podPrices struct{ byClass map[string]cloud.Price }

func (p *podPrices) update(ctx context.Context, pricer cloud.PodPricer, pending []*v1.Pod) map[types.UID]cloud.Price {
	if len(pending) == 0 {
		p.byClass = nil
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, pricingBudget)
	defer cancel()
	byClass, byPod := map[string]cloud.Price{}, map[types.UID]cloud.Price{}
	var err error
	for _, pod := range append([]*v1.Pod{expander.ReferencePod()}, pending...) {
		key := fit.ClassKey(pod)
		price, known := byClass[key]
		if !known {
			price, known = p.byClass[key]
		}
		if !known && err == nil {
			price, err = pricer.PodPrice(ctx, pod)
			known = err == nil
		}
		if known {
			byClass[key], byPod[pod.UID] = price, price
		}
	}
	if err != nil {
		klog.FromContext(ctx).Error(err, "Some pods have no price")
	}
	p.byClass = byClass
	return byPod
}
