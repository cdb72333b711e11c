package awsemulator

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// reactionTime is how long a group takes to act on its desired capacity, and
	// then again for a launch to have an instance.
	reactionTime = 400 * time.Millisecond
	retryTime    = 10 * time.Second
)

type group struct {
	Group
	desired int
	// version counts the images that the group has had, of which imageName is the latest.
	version   int
	imageName string
	// rolling is set during a rollout, and rolledAt is when the last one ended.
	rolling  bool
	rolledAt time.Time
	// launching and reservedCPUs are of launches that have no instance yet.
	launching, reservedCPUs int
	// headedFor counts those launches by zone.
	headedFor map[string]int
	// activities are oldest first.
	activities []*activity
	duds       int
	turn       int
	retrying   bool
	// surge is how far the group goes beyond its desired capacity for now.
	surge int
	// failedZones are passed over until the group is full, or has failed in all.
	failedZones []string
}

type activity struct {
	description, status, message, cause string
	started                             time.Time
	// zone is that of a failed launch.
	zone string
}

func (c *Cloud) record(g *group, description, status, message string) *activity {
	a := &activity{description: description, status: status, message: message, started: c.clock.Now()}
	g.activities = append(g.activities, a)
	return a
}

func (c *Cloud) members(g *group) []*instance {
	return slices.DeleteFunc(slices.Clone(c.instances), func(in *instance) bool { return in.home != g || !in.member || !in.alive() || in.held })
}

func (c *Cloud) filled(g *group) (units int) {
	for _, in := range c.members(g) {
		units += g.weightOf(in.kind.name)
	}
	return units
}

// IsLaunching reports whether a group has begun a launch that has no instance yet.
func (c *Cloud) IsLaunching(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	g, failure := c.group(name)
	return failure == nil && g.launching > 0
}

func (c *Cloud) wake(g *group, delay time.Duration) { c.after(delay, func() { c.reconcile(g) }) }

// reconcile brings a group to its desired capacity, with types and victims of
// its own choosing.
func (c *Cloud) reconcile(g *group) {
	for members := c.members(g); len(members) > 0 && c.filled(g)-g.weightOf(members[0].kind.name) >= g.desired+g.surge; members = members[1:] {
		c.retire(members[0], true, takenOut+"a difference between desired and actual capacity.")
	}
	wanted := g.desired + g.surge
	launchedBefore := g.launching
	for c.filled(g)+g.launching < wanted && !g.waitsForRetry() {
		if !c.launchOne(g) && (g.ZoneRetry > 0 || len(g.failedZones) == 0) {
			if len(g.failedZones) > 0 {
				c.note("%s: another zone will be tried", g.Name)
			}
			c.retry(g)
			break
		}
	}
	if g.launching > launchedBefore {
		c.note("%s: launched %d", g.Name, g.launching-launchedBefore)
	}
	if c.filled(g)+g.launching >= wanted {
		g.failedZones = nil
	}
}

func (g *group) waitsForRetry() bool { return g.retrying && len(g.failedZones) > 0 && g.ZoneRetry > 0 }

func (c *Cloud) retry(g *group) {
	if g.retrying {
		return
	}
	g.retrying = true
	c.after(cmp.Or(g.ZoneRetry, retryTime), func() {
		g.retrying = false
		c.reconcile(g)
	})
}

// launchOne begins a launch in the smallest zone that has not just failed, and reports whether it could.
func (c *Cloud) launchOne(g *group) bool {
	g.turn++
	zone := slices.DeleteFunc(c.zonesByNeed(g), func(zone string) bool { return slices.Contains(g.failedZones, zone) })[0]
	var failure *apiError
	types := g.affordableTypes()
	for i := range types {
		kind := types[(g.turn+i)%len(types)]
		if failure = c.reserve(g, kind, zone); failure == nil {
			c.beginLaunch(g, kind, zone)
			return true
		}
	}
	c.note("%s: a launch failed with %s", g.Name, failure.code)
	// Some groups give the code, and some only the text.
	message := failure.message + " Launching EC2 instance failed."
	if g.Spot {
		message = fmt.Sprintf("Could not launch Spot Instances. %s - %s", failure.code, message)
	}
	c.record(g, "Launching a new EC2 instance.  Status Reason: "+message, "Failed", message).zone = zone
	g.failedZones = append(g.failedZones, zone)
	if len(g.failedZones) == len(g.Zones) {
		g.failedZones = nil
	}
	return false
}

func (c *Cloud) beginLaunch(g *group, kind machineType, zone string) {
	weight, a := g.weightOf(kind.name), c.record(g, "Launching a new EC2 instance", "InProgress", "")
	g.launching += weight
	g.reservedCPUs += kind.cpus
	g.headedFor[zone]++
	c.after(reactionTime, func() {
		g.launching -= weight
		g.reservedCPUs -= kind.cpus
		g.headedFor[zone]--
		c.bootMember(g, kind, zone, a)
		if c.filled(g) > g.desired+g.surge {
			c.wake(g, pendingTime)
		}
	})
}

// bootMember gives a launch activity its instance.
func (c *Cloud) bootMember(g *group, kind machineType, zone string, a *activity) *instance {
	in := c.boot(g, kind, zone, nil)
	c.join(in)
	a.description += ": " + in.id
	a.status = "PreInService"
	if !in.doomed {
		c.after(pendingTime, func() { a.status = "Successful" })
	}
	return in
}
