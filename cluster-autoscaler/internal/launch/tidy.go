package launch

import (
	"context"
	"time"

	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// tidy has the provider take the second step of its launches, also of those
// that an earlier process began.
func (t *Tracker) tidy(ctx context.Context, member *nodegroup.Member, g *group, now time.Time) {
	tidier, ok := t.provider.(cloud.Tidier)
	if !ok || !member.Read.Untidy || member.Err != nil || g.tidying || now.Before(g.tidyAt) {
		return
	}
	g.tidying = true
	t.inBackground(ctx, g, member.ID, func(ctx context.Context) func() {
		pause := quickRetry
		if err := tidier.Tidy(ctx, member.ID); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot finish a launch, and will try again", "group", member.ID)
			pause = slowRetry / 3
		}
		return func() { g.tidying, g.tidyAt = false, t.clock.Now().Add(pause) }
	})
}
