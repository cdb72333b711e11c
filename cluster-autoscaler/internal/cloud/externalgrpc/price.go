package externalgrpc

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
	pb "ladder.local/cluster-autoscaler/internal/cloud/externalgrpc/providerpb"
)

const priceLifetime = time.Minute

type quote struct {
	price cloud.Price
	at    time.Time
}

// nodePrice returns a group's price. When the server cannot give one, the last
// that it gave stands.
func (p *Provider) nodePrice(ctx context.Context, group string, node *v1.Node) cloud.Price {
	p.mu.Lock()
	last, ok := p.prices[group]
	p.mu.Unlock()
	if node == nil || ok && p.clock.Since(last.at) < priceLifetime {
		return last.price
	}
	from, to := p.nextHour()
	reply, err := p.client.PricingNodePrice(ctx, &pb.NodePriceQuery{Node: describe(node), From: from, To: to, LegacyFrom: from, LegacyTo: to})
	switch {
	case err == nil:
		last.price = cloud.Hourly(reply.GetAmount())
	case !unimplemented(err):
		klog.FromContext(ctx).V(2).Info("The provider has no price", "group", group, "err", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prices[group] = quote{price: last.price, at: p.clock.Now()}
	return last.price
}

// PodPrice implements cloud.PodPricer.
func (p *Provider) PodPrice(ctx context.Context, pod *v1.Pod) (cloud.Price, error) {
	encoded, err := pod.Marshal()
	if err != nil {
		return cloud.Price{}, fmt.Errorf("encoding the pod: %w", err)
	}
	from, to := p.nextHour()
	reply, err := p.client.PricingPodPrice(ctx, &pb.PodPriceQuery{Pod: encoded, LegacyPod: encoded, From: from, To: to, LegacyFrom: from, LegacyTo: to})
	switch {
	case unimplemented(err):
		return cloud.Price{}, nil
	case err != nil:
		return cloud.Price{}, fmt.Errorf("pricing a pod: %w", err)
	}
	return cloud.Hourly(reply.GetAmount()), nil
}

func (p *Provider) nextHour() (from, to *timestamppb.Timestamp) {
	now := p.clock.Now()
	return timestamppb.New(now), timestamppb.New(now.Add(time.Hour))
}
