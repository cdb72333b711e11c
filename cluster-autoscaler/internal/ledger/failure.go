package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// errIncomplete is the cause for the rest of a zero-or-max group. It is never reported.
var errIncomplete = &cloud.Failure{Code: "incomplete", Message: "only a part of the group could be launched"}

// condemn finds the units that will not come.
func (l *Ledger) condemn(fleet *nodegroup.Fleet, cloudGroup *nodegroup.CloudGroup, g *group, now time.Time) {
	var failed []*unit
	for _, u := range g.units {
		if cause := u.failure(cloudGroup, now); cause != nil {
			u.cause = cause
			failed = append(failed, u)
		}
	}
	l.fail(fleet, cloudGroup, failed, now)

	if !g.forming {
		return
	}
	nodes := present(cloudGroup)
	if nodes >= cloudGroup.Max || nodes+len(g.units) == 0 {
		g.forming = false
		g.incomplete = time.Time{}
	}
	for _, u := range g.units {
		if !g.incomplete.IsZero() && u.ours && u.coming() {
			u.state = nodegroup.Failed
			u.cause = errIncomplete
		}
	}
}

// present counts a cloud group's nodes that still have their machine.
func present(cloudGroup *nodegroup.CloudGroup) int {
	counts := nodegroup.Count(cloudGroup.Nodes)
	return counts.Registered() - counts.Leaving
}

// coming reports whether the cloud is expected to turn the unit into a node.
func (u *unit) coming() bool { return u.state == nodegroup.Unfilled || u.state == nodegroup.Booting }

// failure says why a unit that was coming will not, or returns nil.
func (u *unit) failure(cloudGroup *nodegroup.CloudGroup, now time.Time) *cloud.Failure {
	inGroup := cloudGroup.Read.Failure
	switch {
	case !u.coming():
		return nil
	case u.instance != nil && u.instance.Failure != nil:
		return u.instance.Failure
	case u.instance == nil && inGroup != nil && inGroup.Scope != cloud.ScopeThrottled:
		return inGroup
	case !u.overdue(cloudGroup, now):
		return nil
	case u.instance == nil:
		return cmp.Or(inGroup, timedOut(cloudGroup.Options.ProvisionTime))
	default:
		return timedOut(cloudGroup.Options.ProvisionTime)
	}
}

// fail gives up on units whose cause is set. It reports each offering's cause once.
func (l *Ledger) fail(fleet *nodegroup.Fleet, cloudGroup *nodegroup.CloudGroup, units []*unit, now time.Time) {
	g := l.groups[cloudGroup.ID]
	l.backOffFirstOfferings(fleet, cloudGroup, units, now)
	for len(units) > 0 {
		first, before := units[0], len(units)
		offering := cloudGroup.Offering(first.offering)
		for _, u := range units {
			u.state = nodegroup.Failed
		}
		isAlike := func(u *unit) bool {
			return cloudGroup.Offering(u.offering) == offering && u.cause.Code == first.cause.Code
		}
		hadMachine := slices.ContainsFunc(units, func(u *unit) bool { return isAlike(u) && u.hadInstance })
		units = slices.DeleteFunc(units, isAlike)
		pause := l.settings.Backoff.Initial
		if first.cause.Code == cloud.CodeTimeout && first.began.Before(l.firstLook) {
			pause = min(pause, inheritedPause)
		}
		l.backOff(fleet, offering, first.cause, pause, now)
		l.backoffs[offering.ID].Unfilled = !hadMachine
		l.suspectLaterLaunches(offering, first.began, now)
		l.tell(Event{Kind: CapacityFailed, Offering: offering, Nodes: before - len(units), Err: first.cause})
		if first.cause.Code == cloud.CodeTimeout && first.instance != nil {
			l.suspectBase(offering, first.began, now)
		}
		g.retryAt = time.Time{}
		if first.ours {
			g.launchFailed(now)
		}
	}
}

// backOffFirstOfferings is for machines that never joined, and that the cloud has replaced with those of
// another offering. If only that one were paused, the first would be ordered again without end.
func (l *Ledger) backOffFirstOfferings(fleet *nodegroup.Fleet, cloudGroup *nodegroup.CloudGroup, units []*unit, now time.Time) {
	paused := map[string]bool{}
	for _, u := range units {
		isReplaced := u.firstOffering != "" && u.firstOffering != u.offering
		if u.cause.Code == cloud.CodeTimeout && isReplaced && !paused[u.firstOffering] {
			paused[u.firstOffering] = true
			l.backOff(fleet, cloudGroup.Offering(u.firstOffering), u.cause, l.settings.Backoff.Initial, now)
		}
	}
}

// launchFailed has a zero-or-max group given back, unless it has been
// whole before: its nodes may then be at work, and lack just one machine.
func (g *group) launchFailed(now time.Time) {
	if g.forming {
		g.incomplete = now
	}
}

// GiveUp stops waiting for n silent units of the last fleet. The next Reconcile withdraws them.
func (l *Ledger) GiveUp(offering *nodegroup.Offering, n int, now time.Time) {
	cloudGroup := offering.CloudGroup
	var silent []*unit
	for _, u := range l.groups[cloudGroup.ID].units {
		if len(silent) < n && cloudGroup.Offering(u.offering) == offering && l.silent(u, cloudGroup, now) {
			u.cause = timedOut(l.settings.FallbackTimeout)
			silent = append(silent, u)
		}
	}
	// Silence says nothing of other offerings, so they need not be looked at.
	l.fail(&nodegroup.Fleet{Offerings: []*nodegroup.Offering{offering}}, cloudGroup, silent, now)
}

// suspectLaterLaunches is for a retry that took longer to fail than the backoff lasts. Such retries overlap,
// so pods that wait for whichever is on its way would never move on to another offering.
func (l *Ledger) suspectLaterLaunches(offering *nodegroup.Offering, began, now time.Time) {
	b := l.backoffs[offering.ID]
	if !b.Repeated || now.Sub(began) < b.pause {
		return
	}
	cloudGroup := offering.CloudGroup
	for _, u := range l.groups[cloudGroup.ID].units {
		if cloudGroup.Offering(u.offering) == offering && u.began.After(began) {
			u.suspect = true
		}
	}
}

// followStarts blames an offering for nodes that registered and never became usable.
func (l *Ledger) followStarts(fleet *nodegroup.Fleet, now time.Time) {
	starting := map[string]bool{}
	for _, offering := range fleet.Offerings {
		stalled := 0
		var waited time.Duration
		for _, node := range offering.Nodes {
			if node.Phase == nodegroup.Starting {
				starting[node.Name] = true
			} else if node.Phase == nodegroup.Unready && l.starting[node.Name] {
				stalled++
				waited = now.Sub(node.CreationTimestamp.Time).Truncate(time.Second)
			}
		}
		if stalled > 0 {
			l.backOff(fleet, offering, timedOut(waited), l.settings.Backoff.Initial, now)
			l.tell(Event{Kind: CapacityFailed, Offering: offering, Nodes: stalled, Err: timedOut(waited)})
			l.suspectBase(offering, now.Add(-waited-time.Second), now)
		}
	}
	l.starting = starting
}

func timedOut(after time.Duration) *cloud.Failure {
	return &cloud.Failure{Code: cloud.CodeTimeout, Message: fmt.Sprintf("failed to register within %s", after)}
}
