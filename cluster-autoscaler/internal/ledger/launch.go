package ledger

import (
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// The pause after throttling grows from the first to the longest.
const firstThrottlePause, longestThrottlePause = 2 * time.Second, 30 * time.Second

// Order is a number of nodes to ask of one offering.
type Order struct {
	Offering *nodegroup.Offering
	Nodes    int
	Pods     []*v1.Pod
	// Command is nil unless the nodes are to replace others.
	Command *Command
	// From is the size of the node group before. The ledger fills it in.
	From int
}

// throttling spans a run of throttled launches.
type throttling struct{ throttledSince, throttledUntil time.Time }

// Launch enters an order that was planned on the last fleet.
func (l *Ledger) Launch(order Order, now time.Time) {
	cloudGroup := order.Offering.CloudGroup
	order.From = cloudGroup.Group.Size()
	for _, sibling := range cloudGroup.Group.CloudGroups {
		for _, e := range l.groups[sibling.ID].entries {
			if e.Kind == Launch && e.placed.Equal(now) {
				order.From += e.Nodes
			}
		}
	}
	g := l.groups[cloudGroup.ID]
	e := l.queue(g, Call{Kind: Launch, Offering: order.Offering.ID, Nodes: order.Nodes, Record: order.Command})
	e.order = order
	e.placed = now
	for range order.Nodes {
		u := &unit{state: nodegroup.Ordered, offering: order.Offering.ID, began: now, ours: true, awaited: true, retry: order.Offering.Backoff.OnTrial(now)}
		if order.Command != nil {
			u.command = order.Command.ID
		}
		e.units = append(e.units, u)
	}
	g.units = append(g.units, e.units...)
	g.lastOffering = order.Offering.ID
	g.incomplete = time.Time{}
	if cloudGroup.Options.ZeroOrMax && present(cloudGroup) == 0 {
		g.forming = true
	}
	g.ordered(now)
	l.tell(e.event(Launching, nil))
}

func (e *entry) event(kind EventKind, err error) Event {
	o := e.order
	return Event{Kind: kind, Command: o.Command, Offering: o.Offering, Nodes: len(e.units), From: o.From, Pods: o.Pods, Err: err}
}

// launched takes in the cloud's answer to a launch.
func (l *Ledger) launched(g *group, e *entry, o Outcome) {
	e.err = o.Err
	e.until = o.At.Add(min(doubtTime, e.order.Offering.CloudGroup.Options.ProvisionTime))
	failure, isRefusal := errors.AsType[*cloud.Failure](o.Err)
	throttled := isRefusal && failure.Scope == cloud.ScopeThrottled
	if throttled && failure.Launched == 0 && l.hold(g, e, o.At) {
		return
	}
	g.throttledSince = time.Time{}
	switch {
	case errors.Is(o.Err, ErrNotRecorded):
		g.cancel(e, 0)
		l.giveUpReplacement(e.order.Command, o.Err, o.At)
	case o.Err == nil:
		e.state = done
		l.tell(e.event(Launched, nil))
	case o.Unknown:
		e.state = unknown
		l.tell(e.event(LaunchInDoubt, o.Err))
	case failure.Launched > 0:
		l.tell(Event{Kind: CapacityFailed, Command: e.order.Command, Offering: e.order.Offering, Nodes: e.Nodes - failure.Launched, Err: failure})
		g.cancel(e, failure.Launched)
		e.state = done
		l.tell(e.event(Launched, nil))
		if !throttled {
			l.refusals = append(l.refusals, refusal{e.Offering, failure})
		}
	default:
		l.tell(e.event(LaunchRefused, failure))
		g.cancel(e, 0)
		l.refusals = append(l.refusals, refusal{e.Offering, failure})
	}
}

// hold keeps a throttled launch Ordered until it is time to ask again, so that its pods
// do not step down. It reports false once the throttling has lasted the provision time.
func (l *Ledger) hold(g *group, e *entry, now time.Time) bool {
	// A run ends when nobody asks again, as when the pods have gone.
	if g.throttledSince.IsZero() || e.placed.Sub(g.throttledUntil) > doubtTime {
		g.throttledSince = now
	}
	lasted := now.Sub(g.throttledSince)
	if lasted >= e.order.Offering.CloudGroup.Options.ProvisionTime {
		return false
	}
	pause := min(firstThrottlePause+lasted, longestThrottlePause)
	jitter := time.Duration(l.dice.Int64N(int64(pause / 2)))
	for _, u := range e.units {
		if u.state != nodegroup.Ordered {
			// The target rose, but for a different launch, which can now be confirmed.
			g.level--
			u.state = nodegroup.Ordered
			u.instance = nil
		}
	}
	e.state = refused
	e.until = now.Add(pause + jitter)
	g.throttledUntil = e.until
	l.tell(e.event(LaunchThrottled, e.err))
	return true
}

// cancel drops all but the first few units of a launch, and the launch itself if none is left.
func (g *group) cancel(e *entry, keep int) {
	keep = min(keep, len(e.units))
	for _, u := range e.units[keep:] {
		if u.state != nodegroup.Ordered {
			// The target rose, but for a different launch, which can now be confirmed.
			g.level--
		}
		if u.state != nodegroup.Failed {
			u.state = nodegroup.Gone
		}
	}
	e.units = e.units[:keep]
	g.sweep()
	if keep == 0 {
		g.drop(e)
	}
}

// confirm matches orders to a rising target, oldest first. Most clouds give a launch no ID.
func (l *Ledger) confirm(fleet *nodegroup.Fleet, cloudGroup *nodegroup.CloudGroup, g *group, now time.Time) {
	g.followEndings(cloudGroup, l.readAt)
	g.followUnsureEnds(l.readAt)
	size := max(cloudGroup.Read.Target, cloudGroup.Read.Listed())
	awaitsRise := false
	for _, e := range slices.Clone(g.entries) {
		if e.Kind == Launch && e.state == queued && l.outdated(e, cloudGroup) {
			g.cancel(e, 0)
		}
		if e.Kind != Launch || e.state == queued {
			continue
		}
		// A launch can show while its call runs. Its instances may even have failed and gone by the time that it returns.
		shown := 0
		for _, u := range e.units {
			if u.state == nodegroup.Ordered && g.level < size && e.state != refused && cloudGroup.Err == nil {
				u.state = nodegroup.Unfilled
				u.unfilledSince = now
				g.level++
			}
			if u.state != nodegroup.Ordered {
				shown++
			}
		}
		switch {
		case e.state == refused:
			if !now.Before(e.until) {
				g.cancel(e, shown)
				g.drop(e)
			}
		case e.state != sent && shown == len(e.units):
			g.drop(e)
			if e.state == unknown {
				l.tell(e.event(Launched, nil))
			}
		case e.state == sent || l.readAt.Before(e.until) || cloudGroup.Err != nil:
			awaitsRise = awaitsRise || shown < len(e.units)
		default:
			cause := &cloud.Failure{Code: cloud.CodeRefused, Message: "the cloud accepted the launch, but the target did not rise"}
			if e.err != nil {
				cause.Message = fmt.Sprintf("%v, and the target did not rise", e.err)
			}
			l.tell(e.event(LaunchRefused, cause))
			l.backOff(fleet, cloudGroup.Offering(e.Offering), cause, l.settings.Backoff.Initial, now)
			g.launchFailed(now)
			g.cancel(e, shown)
			g.drop(e)
		}
	}
	if !awaitsRise {
		g.level = size
		g.unsureEnds = 0
	}
}

// outdated reports whether the pods of a launch that waits for its turn had better be planned
// for anew: its offering has failed since, or there is no size to confirm the launch against.
func (l *Ledger) outdated(e *entry, cloudGroup *nodegroup.CloudGroup) bool {
	b := l.backoffs[e.Offering]
	return cloudGroup.Err != nil || b != nil && b.Since.After(e.placed)
}

// unconfirmed reports whether a launch may yet raise the target.
func (g *group) unconfirmed() bool {
	return slices.ContainsFunc(g.entries, func(e *entry) bool { return e.Kind == Launch && e.state != refused })
}
