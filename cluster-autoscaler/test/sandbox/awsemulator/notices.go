package awsemulator

import (
	"fmt"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
)

const (
	// hookTimeout is how long a terminate hook holds an instance that nobody releases.
	hookTimeout = 5 * time.Minute
	// hookMessageLag is how long the listing shows a held instance before the hook's message is in the queue.
	hookMessageLag = 3 * time.Second
	// rebalanceOverlap is how long Capacity Rebalancing keeps an instance beside its successor.
	rebalanceOverlap = 6 * time.Second

	takenOut = "an instance was taken out of service in response to "
)

// Reclaim implements emulator.Reclaimer. Without Capacity Rebalancing, the group's listing shows nothing until the instance has ended.
func (c *Cloud) Reclaim(name string, notice time.Duration) (emulator.Machine, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, in := range c.instances {
		if !in.alive() || !in.registered || in.noticed || in.held || !c.machine(in).InGroup(name) {
			continue
		}
		in.noticed = true
		c.note("%s: %s will be reclaimed in %s", in.home.Name, in.id, notice)
		c.announce("aws.ec2", "EC2 Instance Rebalance Recommendation", fmt.Sprintf(`{"instance-id":%q}`, in.id))
		c.announce("aws.ec2", "EC2 Spot Instance Interruption Warning", fmt.Sprintf(`{"instance-id":%q,"instance-action":"terminate"}`, in.id))
		if in.home.CapacityRebalance && in.member {
			c.launchAhead(in)
		}
		c.after(notice, func() { c.takeBack(in) })
		return c.machine(in), true
	}
	return emulator.Machine{}, false
}

// launchAhead gives an instance a successor beyond the desired capacity, and then takes the instance out of service.
func (c *Cloud) launchAhead(in *instance) {
	g, weight := in.home, in.home.weightOf(in.kind.name)
	g.surge += weight
	in.succeeded = true
	c.reconcile(g)
	c.after(rebalanceOverlap, func() {
		if in.alive() && !in.held {
			c.retire(in, false, takenOut+"an EC2 Spot Instance interruption notice.")
		}
		c.wake(g, reactionTime)
	})
}

// leaveService gives up the surplus that the group has launched for an instance.
func (in *instance) leaveService() {
	if in.succeeded {
		in.succeeded = false
		in.home.surge -= in.home.weightOf(in.kind.name)
	}
}

func (c *Cloud) takeBack(in *instance) {
	if !in.alive() {
		return
	}
	c.note("%s: %s was reclaimed", in.home.Name, in.id)
	if !in.held {
		c.record(in.home, "Terminating EC2 instance: "+in.id, "Successful", "").cause = takenOut + "an EC2 health check indicating it has been terminated or stopped."
	}
	c.end(in, false)
	c.wake(in.home, reactionTime)
}

// retire has the group end a member, which a terminate hook puts off.
func (c *Cloud) retire(in *instance, blamed bool, cause string) *activity {
	g := in.home
	a := c.record(g, "Terminating EC2 instance: "+in.id, "Successful", "")
	a.cause = cause
	switch {
	case !in.alive() || in.held:
	case g.TerminateHook == "":
		c.end(in, blamed)
	default:
		in.held = true
		in.leaveService()
		message := c.event("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", fmt.Sprintf(
			`{"LifecycleActionToken":"token","AutoScalingGroupName":%q,"LifecycleHookName":%q,"EC2InstanceId":%q,"LifecycleTransition":"autoscaling:EC2_INSTANCE_TERMINATING"}`,
			g.Name, g.TerminateHook, in.id))
		c.after(hookMessageLag, func() { c.post(message) })
		c.after(hookTimeout, func() {
			if in.alive() {
				c.note("%s: the hook of %s timed out", g.Name, in.id)
				c.end(in, blamed)
			}
		})
	}
	return a
}

func (c *Cloud) completeAction(call Call) (string, *apiError) {
	in := c.find(call.Form.Get("InstanceId"))
	if in == nil || !in.alive() || !in.held || in.home.Name != call.Form.Get("AutoScalingGroupName") || in.home.TerminateHook != call.Form.Get("LifecycleHookName") {
		return "", invalid("No active Lifecycle Action found with instance ID %s", call.Form.Get("InstanceId"))
	}
	c.note("%s: the hook of %s was completed", in.home.Name, in.id)
	c.end(in, true)
	return "", nil
}

// scheduleMaintenance retires the group's oldest instance, which the group ends when the time has come.
func (c *Cloud) scheduleMaintenance(g *group, ahead time.Duration) {
	members := c.members(g)
	i := slices.IndexFunc(members, func(in *instance) bool { return in.retiresAt.IsZero() })
	if i < 0 {
		return
	}
	in := members[i]
	in.retiresAt = c.clock.Now().Add(ahead)
	c.note("%s: %s will be retired in %s", g.Name, in.id, ahead)
	c.announce("aws.health", "AWS Health Event", fmt.Sprintf(
		`{"eventArn":"arn:aws:health:::event/%s","service":"EC2","eventTypeCategory":"scheduledChange","statusCode":"upcoming","startTime":%q,"affectedEntities":[{"entityValue":%[1]q}]}`,
		in.id, in.retiresAt.UTC().Format("Mon, 2 Jan 2006 15:04:05 GMT")))
	c.after(ahead, func() { c.takeBack(in) })
}

func (c *Cloud) describeStatus(call Call) (string, *apiError) {
	const code = "instance-retirement"
	instances, next := page(call, slices.DeleteFunc(slices.Clone(c.instances), func(in *instance) bool {
		return !in.alive() || in.retiresAt.IsZero() || !call.passes(func(string) []string { return []string{code} })
	}))
	return el("instanceStatusSet", each("item", instances, func(in *instance) string {
		return leaf("instanceId", in.id) + el("eventsSet", el("item",
			leaf("code", code), leaf("description", "The instance is running on degraded hardware"), leaf("notBefore", timestamp(in.retiresAt))))
	})) + next, nil
}
