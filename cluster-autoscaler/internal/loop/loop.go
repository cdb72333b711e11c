// Package loop observes the cluster and the cloud, plans, and acts, over and over.
package loop

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/launch"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/report"
	"ladder.local/cluster-autoscaler/internal/scaleup"
)

// pollInterval is how often the cloud is read while a launch is open.
const pollInterval = 2 * time.Second

// Settings are the flags that shape the loop.
type Settings struct {
	ScanInterval time.Duration
	// WakeForPods starts a loop as soon as a batch of pending pods closes.
	WakeForPods bool
	// FromZero keeps the loop working when the cluster has no ready node.
	FromZero  bool
	Tolerance nodegroup.Tolerance
}

// Loop ties the parts together.
type Loop struct {
	Settings
	Clock    clock.Clock
	Provider cloud.Provider
	Watcher  *cluster.Watcher
	Builder  *nodegroup.Builder
	Groups   *GroupsFile
	// PriorityConfigMap is nil unless the priority expander is in the chain.
	PriorityConfigMap func() *v1.ConfigMap
	ScaleUp           *scaleup.Planner
	Tracker           *launch.Tracker
	Reporter          *report.Reporter
	Health            *report.Health

	priorities priorities
	podPrices  podPrices
}

// Run loops until ctx ends. It returns an error only for a mistake in the
// configuration that the first look at the cloud reveals.
func (l *Loop) Run(ctx context.Context) error {
	defer l.Tracker.Wait()
	for ctx.Err() == nil {
		started := l.Clock.Now()
		l.Health.LoopStarted()
		l.Reporter.Active(report.LoopStarted, started)
		kind, err := l.once(ctx)
		switch {
		case errors.Is(err, errBadStart):
			return err
		case ctx.Err() != nil:
		case err != nil:
			l.Reporter.LoopFailed(kind)
			klog.FromContext(ctx).Error(err, "The loop failed, and will try again")
		default:
			l.Health.LoopSucceeded()
			l.Reporter.Active(report.LoopSucceeded, l.Clock.Now())
		}
		l.Reporter.Took(report.PhaseLoop, l.Clock.Since(started))
		l.wait(ctx)
	}
	return nil
}

func (l *Loop) once(ctx context.Context) (report.ErrorType, error) {
	l.Tracker.Collect()
	refreshed := l.time(report.PhaseRefresh)
	state, err := l.Provider.Read(ctx, l.Watcher.Nodes())
	refreshed()
	// The snapshot is taken even so, which closes the batch that woke us.
	observed := l.time(report.PhaseState)
	snapshot, now := l.Watcher.Snapshot(), l.Clock.Now()
	if err != nil {
		return report.CloudError, fmt.Errorf("reading the cloud: %w", err)
	}
	fleet := l.Builder.Build(state, snapshot, l.Groups.current, now)
	if err := l.Groups.reload(fleet, l.Reporter); err != nil {
		return report.InternalError, err
	}
	l.Tracker.Reconcile(ctx, fleet, now)
	observed()

	status := report.State{Snapshot: snapshot, Fleet: fleet, Limits: l.ScaleUp.Limits, Healthy: l.healthy(fleet), Now: now}
	defer func() { l.Reporter.Publish(status) }()
	if !status.Healthy {
		return "", nil
	}
	l.Reporter.Active(report.Autoscaling, now)
	if err := l.scaleUp(ctx, snapshot, fleet, now); err != nil {
		return report.InternalError, fmt.Errorf("planning the scale-up: %w", err)
	}
	return "", nil
}

func (l *Loop) healthy(fleet *nodegroup.Fleet) bool {
	var problem string
	switch counts := fleet.Counts(); {
	case !l.FromZero && counts.Registered() == 0:
		problem = "Cluster has no nodes."
	case !l.FromZero && counts.Ready == 0:
		problem = "Cluster has no ready nodes."
	case l.Tolerance.Exceeded(counts):
		problem = "Cluster is unhealthy"
	default:
		return true
	}
	l.Reporter.Warn("ClusterUnhealthy", problem)
	return false
}

func (l *Loop) scaleUp(ctx context.Context, snapshot *cluster.Snapshot, fleet *nodegroup.Fleet, now time.Time) error {
	defer l.time(report.PhaseScaleUp)()
	l.Reporter.Active(report.ScalingUp, now)
	in := scaleup.Input{Snapshot: snapshot, Fleet: fleet, Now: now, Seed: rand.Uint64()}
	if l.PriorityConfigMap != nil {
		in.Priorities = l.priorities.update(l.PriorityConfigMap(), fleet, l.Reporter)
	}
	if pricer, ok := l.Provider.(cloud.PodPricer); ok && l.ScaleUp.Chain.Has(expander.Price) {
		in.PodPrices = l.podPrices.update(ctx, pricer, snapshot.Pending)
	}
	plan, err := l.ScaleUp.Plan(ctx, in)
	if err != nil {
		return err
	}
	l.Tracker.Launch(ctx, plan.Launches)
	l.Tracker.GiveUp(fleet, plan.GiveUp, now)
	l.Reporter.Planned(plan, l.ScaleUp.Limits)
	return nil
}

// wait returns when there is reason to look again.
func (l *Loop) wait(ctx context.Context) {
	defer l.time(report.PhaseWait)()
	interval := l.ScanInterval
	if l.Tracker.Open() {
		interval = min(interval, pollInterval)
	}
	next := l.Clock.Now().Add(interval)
	for {
		due := next
		if closes, open := l.Watcher.BatchCloses(); open && l.WakeForPods && closes.Before(due) {
			due = closes
		}
		select {
		case <-l.Watcher.Arrived():
			continue
		case <-l.Clock.After(due.Sub(l.Clock.Now())):
		case <-l.Tracker.Finished():
		case <-ctx.Done():
		}
		return
	}
}

// time starts timing a phase. Calling the result ends it.
func (l *Loop) time(phase report.Phase) func() {
	started := l.Clock.Now()
	return func() { l.Reporter.Took(phase, l.Clock.Since(started)) }
}
