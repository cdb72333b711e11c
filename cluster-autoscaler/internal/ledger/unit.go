package ledger

import (
	"cmp"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// unit is one place in a cloud group's target, from the order until its node has started.
//
// The place outlasts its instance. If the cloud or a controller replaces a machine that
// never joins, the next machine takes over the place, and with it the deadline.
type unit struct {
	state    nodegroup.State
	offering string
	// firstOffering is that of its first machine, and empty until it has had one.
	firstOffering string
	// began is when the request was made. Its deadline is one provision time later.
	began time.Time
	// unfilledSince is when it last came to be without an instance.
	unfilledSince time.Time
	// instance is nil while there is none, and hadInstance is set once there has been one.
	instance    *cloud.Instance
	hadInstance bool
	// aboveTarget is set if its instance came while the target was full, as a successor that is launched first does.
	aboveTarget bool
	// ours is set if an autoscaler asked for it, and retry if its offering had failed before.
	ours, retry bool
	// suspect is what Unit.Suspect says.
	suspect bool
	command string
	// cause says why it has Failed.
	cause *cloud.Failure
	// awaited is what the last fleet was told.
	awaited bool
}

func (u *unit) open() bool {
	return u.instance == nil && (u.state == nodegroup.Unfilled || u.state == nodegroup.Failed)
}

// sweep drops the units that are Gone.
func (g *group) sweep() {
	g.units = slices.DeleteFunc(g.units, func(u *unit) bool { return u.state == nodegroup.Gone })
}

// forgetInstance drops the unit of an instance that we have ended, so that nothing takes over its place.
func (g *group) forgetInstance(id string) {
	g.units = slices.DeleteFunc(g.units, func(u *unit) bool { return u.instance != nil && u.instance.ID == id })
}

// sighting is a listed instance, with its node if it has one.
type sighting struct {
	instance *cloud.Instance
	node     *nodegroup.Node
}

// match brings the units in line with the instances that the cloud lists, and with its target.
func (l *Ledger) match(fleet *nodegroup.Fleet, cloudGroup *nodegroup.CloudGroup, g *group, now time.Time) {
	restarted := l.inherit(cloudGroup, g, now)
	byInstance := map[string]*unit{}
	for _, u := range g.units {
		if u.instance != nil {
			byInstance[u.instance.ID] = u
		}
	}
	isNew := func(s sighting) bool {
		if restarted {
			return s.node == nil || !s.node.CreationTimestamp.Time.Before(l.inherited.Saved)
		}
		return fleet.Joined[s.instance.ID].Equal(now)
	}
	var sightings []sighting
	for _, node := range cloudGroup.Nodes {
		if node.Instance == nil || node.Phase == nodegroup.Leaving {
			continue
		}
		if node.Phase == nodegroup.Starting || len(g.units) > 0 && (byInstance[node.Instance.ID] != nil || isNew(sighting{node.Instance, node})) {
			sightings = append(sightings, sighting{node.Instance, node})
		}
	}
	for i := range cloudGroup.Unregistered {
		sightings = append(sightings, sighting{instance: &cloudGroup.Unregistered[i]})
	}

	listed := map[*unit]bool{}
	for _, s := range sightings {
		listed[byInstance[s.instance.ID]] = true
	}
	for _, u := range g.units {
		if u.instance != nil && !listed[u] {
			u.vacate(now)
		}
	}
	open := g.openUnits(cloudGroup, now)
	for _, s := range sightings {
		u := byInstance[s.instance.ID]
		// A place that has been given up is taken only if the target has no newer one.
		if u == nil && len(open) > 0 && isNew(s) && (!open[0].lost(cloudGroup, now) || len(open) > cloudGroup.Read.Unfilled()) {
			u, open = takeOpen(open, cloudGroup.Offering(s.instance.Offering).ID)
		}
		if u == nil {
			u = &unit{began: now, aboveTarget: cloudGroup.Read.Listed() > cloudGroup.Read.Target}
			g.units = append(g.units, u)
		}
		l.fill(u, s, cloudGroup, now)
	}
	g.fitTarget(cloudGroup, open, now)
	g.sweep()
}

func (u *unit) vacate(now time.Time) {
	u.instance = nil
	u.unfilledSince = now
	if u.state != nodegroup.Failed {
		u.state = nodegroup.Unfilled
	}
}

func (u *unit) overdue(cloudGroup *nodegroup.CloudGroup, now time.Time) bool {
	return now.Sub(u.began) >= cloudGroup.Options.ProvisionTime
}

// lost reports whether the unit has Failed, or is about to for want of time.
func (u *unit) lost(cloudGroup *nodegroup.CloudGroup, now time.Time) bool {
	return u.state == nodegroup.Failed || u.overdue(cloudGroup, now)
}

// openUnits lists the units without an instance in the order in which they get one: the lost ones last.
func (g *group) openUnits(cloudGroup *nodegroup.CloudGroup, now time.Time) []*unit {
	var live, lost []*unit
	for _, u := range g.units {
		switch {
		case !u.open():
		case u.lost(cloudGroup, now):
			lost = append(lost, u)
		default:
			live = append(live, u)
		}
	}
	return append(live, lost...)
}

// takeOpen picks the place that a new instance fills, preferring one that was ordered of its offering.
func takeOpen(open []*unit, offering string) (taken *unit, rest []*unit) {
	i := max(0, slices.IndexFunc(open, func(u *unit) bool { return u.offering == offering && u.state == open[0].state }))
	taken = open[i]
	copy(open[1:], open[:i])
	return taken, open[1:]
}

// fill gives a unit its instance as it is now.
func (l *Ledger) fill(u *unit, s sighting, cloudGroup *nodegroup.CloudGroup, now time.Time) {
	// A machine gets a deadline of its own if the request was given up before its
	// first machine came, or so long ago that the cause may have been mended.
	longAgo := now.Sub(u.began) >= 2*cloudGroup.Options.ProvisionTime
	if u.instance == nil && u.lost(cloudGroup, now) && (!u.hadInstance || longAgo) {
		*u = unit{began: now}
	}
	if created := s.instance.Created; s.instance.State == cloud.Creating && !created.IsZero() && created.Before(u.began) {
		u.began = created
	}
	u.instance = s.instance
	u.hadInstance = true
	// What was ordered with no regard to its zone stays so, and its failure pauses the whole offering.
	if offering := cloudGroup.Offering(s.instance.Offering); u.offering != offering.OrWhole().ID {
		u.offering = offering.ID
	}
	u.firstOffering = cmp.Or(u.firstOffering, u.offering)
	if s.node != nil {
		l.register(u, s.node)
		return
	}
	// The cloud may report a failure and then try again with success.
	if u.state != nodegroup.Failed || !u.overdue(cloudGroup, now) && s.instance.Failure == nil {
		u.state = nodegroup.Booting
	}
}

func (l *Ledger) register(u *unit, node *nodegroup.Node) {
	if u.command != "" {
		l.owners[node.Name] = u.command
	} else if u.ours {
		l.past.grew(node.Offering.Group().Name, u.began)
	}
	u.state = nodegroup.Gone
	if node.Phase == nodegroup.Starting {
		u.state = nodegroup.Registered
	}
}

// fitTarget adds or drops open units until there is one for each place in the target that has no instance.
func (g *group) fitTarget(cloudGroup *nodegroup.CloudGroup, open []*unit, now time.Time) {
	wanted := cloudGroup.Read.Unfilled()
	for _, e := range g.entries {
		if e.Kind == Withdraw && e.state == sent {
			// A withdrawal can still be undone, so the room that it shows is not free yet.
			fallen := e.targetBefore - cloudGroup.Read.Target
			wanted += max(0, min(len(open)-wanted, e.Nodes, fallen))
		}
	}
	for range wanted - len(open) {
		g.units = append(g.units, &unit{state: nodegroup.Unfilled, offering: g.lastOffering, began: now, unfilledSince: now})
	}
	// When the target falls, the Failed units go first, and then the oldest.
	slices.SortStableFunc(open, func(a, b *unit) int { return cmp.Compare(b.state, a.state) })
	for _, u := range open[:max(0, len(open)-wanted)] {
		u.state = nodegroup.Gone
		i := slices.IndexFunc(g.units, func(other *unit) bool { return other.aboveTarget && other.state == nodegroup.Booting })
		if u.hadInstance && i >= 0 {
			g.units[i].succeed(u)
		}
	}
}

// succeed has a unit take over the request of one whose machine it has replaced.
func (u *unit) succeed(earlier *unit) {
	u.aboveTarget = false
	u.began = earlier.began
	u.firstOffering = earlier.firstOffering
	u.ours = earlier.ours
	u.retry = earlier.retry
	u.suspect = earlier.suspect
	u.command = earlier.command
}

// publish tells the fleet of a group's units and its size.
func (l *Ledger) publish(cloudGroup *nodegroup.CloudGroup, g *group, now time.Time) {
	cloudGroup.Size.Least = g.least(cloudGroup, l.readAt)
	cloudGroup.Incomplete = g.incomplete
	withoutInstance := 0
	for _, u := range g.units {
		offering := cloudGroup.Offering(u.offering)
		overdue := u.overdue(cloudGroup, now)
		switch u.state {
		case nodegroup.Ordered:
			// While the group cannot be read, nothing else would end its pods' wait.
			u.awaited = cloudGroup.Err == nil || !overdue
		case nodegroup.Failed:
			u.awaited = g.takingBack(u)
			if u.instance != nil && u.instance.Failure == nil && overdue {
				cloudGroup.Overdue++
			}
		default:
			u.awaited = u.state != nodegroup.Registered
		}
		if u.state != nodegroup.Registered {
			offering.Units = append(offering.Units, nodegroup.Unit{
				State: u.state, HasInstance: u.instance != nil, Awaited: u.awaited, Silent: l.silent(u, cloudGroup, now),
				Suspect: u.suspect && u.coming(), Command: u.command,
			})
		}
		if u.instance == nil {
			withoutInstance++
		} else if u.state != nodegroup.Failed {
			extra := nodegroup.Unit{State: nodegroup.Booting, HasInstance: true, Awaited: true}
			offering.Units = append(offering.Units, slices.Repeat([]nodegroup.Unit{extra}, u.instance.Extra)...)
		}
	}
	if offering, n := g.restorable(cloudGroup); n > 0 {
		offering.Units = append(offering.Units, slices.Repeat([]nodegroup.Unit{{State: nodegroup.Unfilled}}, n)...)
		withoutInstance += n
	}
	cloudGroup.Size.Most = max(cloudGroup.Size.Most, cloudGroup.Read.Listed()+withoutInstance)
}

func (l *Ledger) silent(u *unit, cloudGroup *nodegroup.CloudGroup, now time.Time) bool {
	timeout := l.settings.FallbackTimeout
	return u.state == nodegroup.Unfilled && timeout > 0 && now.Sub(u.unfilledSince) >= timeout &&
		cloudGroup.Err == nil && cloudGroup.Read.Progress != cloud.Launching
}
