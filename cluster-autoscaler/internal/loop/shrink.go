package loop

import (
	"context"
	"fmt"
	"time"

	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/drain"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/report"
	"ladder.local/cluster-autoscaler/internal/scaledown"
	"ladder.local/cluster-autoscaler/internal/scaleup"
)

// shrinking is what scale-down carries from loop to loop.
type shrinking struct {
	memory scaledown.Memory
	// added is nil until the first look at the fleet.
	added map[string]time.Time
}

// recall picks up where an earlier process left off. A group's youngest node
// tells when it last grew, and in a dry run nothing else does.
func (l *Loop) recall(fleet *nodegroup.Fleet, now time.Time) {
	if l.added == nil {
		l.memory, l.added = drain.Recall(fleet, l.TimerLifetime, now), map[string]time.Time{}
	} else if !l.DryRun {
		return
	}
	for _, node := range fleet.Nodes {
		if node.Offering != nil && node.CreationTimestamp.After(l.added[node.Offering.Group().Name]) {
			l.added[node.Offering.Group().Name] = node.CreationTimestamp.Time
		}
	}
}

func (l *Loop) scaleDown(ctx context.Context, d *Decision) error {
	defer l.time(report.PhaseScaleDown)()
	l.Reporter.Active(report.ScalingDown, d.Now)
	in := scaledown.Input{
		Snapshot: d.Snapshot, Fleet: d.Fleet, Memory: l.memory, InFlight: d.flight, Rehearsal: l.DryRun, Now: d.Now,
		History: scaledown.History{Added: l.added, Refilled: l.Drainer.Refilled()},
		Prefers: func(a, b *nodegroup.Offering) bool { return l.ScaleUp.Chain.Prefers(d.facts, a, b) },
		NoRoom:  l.ScaleUp.NoRoom(d.Fleet, d.Now), Promised: d.Up.Promised(d.Now),
	}
	for _, launch := range d.Up.Launches {
		in.LaunchedFor = append(in.LaunchedFor, launch.Pods...)
	}
	in.History.Deleted, in.History.Failed = l.Drainer.History()
	planned := l.time(report.PhaseUnneeded)
	plan, err := l.ScaleDown.Plan(ctx, in)
	if planned(); err != nil {
		return err
	}
	d.Down, l.memory = plan, plan.Memory
	if !l.DryRun {
		l.shrink(ctx, plan)
	}
	l.Reporter.PlannedDown(plan, d.flight, d.Now)
	return nil
}

func (l *Loop) shrink(ctx context.Context, plan *scaledown.Plan) {
	for _, batch := range plan.Batches {
		l.Drainer.Start(ctx, batch)
	}
	if plan.Begin != nil {
		l.replace(ctx, plan.Begin)
	}
}

// replace records a replacement and launches its nodes. That starts no cool-down,
// which would have both sets of nodes paid for until it ended.
func (l *Loop) replace(ctx context.Context, begin *scaledown.Beginning) {
	if err := l.Drainer.Pair(ctx, begin); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot record a replacement, so it is not launched", "node", begin.Node.Name)
		return
	}
	l.memory.Replacements[begin.Node.Name] = begin.Replacement
	l.Reporter.Replacement(scaledown.Notice{
		Kind:    scaledown.ReplacementStarted,
		Message: fmt.Sprintf("Replacing node %s of %s with %d of %s", begin.Node.Name, begin.Node.Offering, begin.Replacement.Nodes, begin.Offering),
	})
	l.Tracker.Launch(ctx, []scaleup.Launch{{Offering: begin.Offering, Nodes: begin.Replacement.Nodes}})
}
