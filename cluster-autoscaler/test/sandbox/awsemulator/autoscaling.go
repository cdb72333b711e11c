package awsemulator

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const attachLimit = 20

func (c *Cloud) group(name string) (*group, *apiError) {
	if i := slices.IndexFunc(c.groups, func(g *group) bool { return g.Name == name }); i >= 0 {
		return c.groups[i], nil
	}
	return nil, invalid("AutoScalingGroup name not found - %s", name)
}

func (g *group) allTags() map[string]string {
	tags := map[string]string{}
	if g.Managed {
		tags["eks:cluster-name"], tags["eks:nodegroup-name"] = "sandbox", g.Name
	}
	maps.Copy(tags, g.Tags)
	return tags
}

func (c *Cloud) describeGroups(call Call) (string, *apiError) {
	names := call.list("AutoScalingGroupNames.member")
	if most, _ := strconv.Atoi(call.Form.Get("MaxRecords")); len(names) > max(50, most) || most > 100 {
		return "", invalid("The number of group names that may be passed in is limited")
	}
	groups, next := page(call, slices.DeleteFunc(slices.Clone(c.groups), func(g *group) bool {
		return len(names) > 0 && !slices.Contains(names, g.Name) || !call.passes(tagAttribute(g.allTags()))
	}))
	return el("AutoScalingGroups", each("member", groups, c.groupXML)) + next, nil
}

func (c *Cloud) groupXML(g *group) string {
	tags, region := g.allTags(), c.account.Region
	listed := slices.DeleteFunc(slices.Clone(c.instances), func(in *instance) bool {
		return in.home != g || !in.member || !in.alive() && c.clock.Since(in.ended) > goneTime
	})
	return leaf("AutoScalingGroupName", g.Name) +
		leaf("AutoScalingGroupARN", "arn:aws:autoscaling:"+region+":000000000000:autoScalingGroup:0:autoScalingGroupName/"+g.Name) +
		leaf("MinSize", g.Min) + leaf("MaxSize", g.Max) + leaf("DesiredCapacity", g.desired) +
		el("AvailabilityZones", each("member", g.Zones, func(zone string) string { return region + zone })) +
		leaf("VPCZoneIdentifier", g.subnets()) + g.launchXML() + g.warmPoolXML() + leaf("CapacityRebalance", g.CapacityRebalance) +
		el("SuspendedProcesses", each("member", g.Suspended, func(name string) string { return leaf("ProcessName", name) })) +
		el("Instances", each("member", listed, c.memberXML)) +
		el("Tags", each("member", slices.Sorted(maps.Keys(tags)), func(key string) string {
			return leaf("Key", key) + leaf("Value", tags[key]) + leaf("PropagateAtLaunch", true)
		}))
}

func (g *group) subnets() string {
	ids := "subnet-" + strings.Join(g.Zones, ",subnet-")
	if g.FullFirstSubnet {
		return "subnet-" + g.Zones[0] + fullSuffix + "," + ids
	}
	return ids
}

func (g *group) warmPoolXML() string {
	if !g.WarmPool {
		return ""
	}
	return el("WarmPoolConfiguration", leaf("MinSize", 0))
}

func (g *group) mixed() bool { return len(g.Types) > 1 || g.Requirements || len(g.Weights) > 0 }

func (g *group) launchXML() string {
	template := leaf("LaunchTemplateId", "lt-"+g.Name) + leaf("LaunchTemplateName", g.Name) + leaf("Version", "$Latest")
	switch {
	case g.LaunchConfiguration:
		return leaf("LaunchConfigurationName", g.configurationName(g.version))
	case !g.mixed():
		return el("LaunchTemplate", template)
	}
	overrides := each("member", g.Types, func(name string) string {
		if len(g.Weights) > 0 {
			return leaf("InstanceType", name) + leaf("WeightedCapacity", g.weightOf(name))
		}
		return leaf("InstanceType", name)
	})
	if g.Requirements {
		overrides = el("member", el("InstanceRequirements", el("VCpuCount", leaf("Min", 1)), el("MemoryMiB", leaf("Min", 1)),
			el("AllowedInstanceTypes", each("member", g.Types, func(name string) string { return name }))))
	}
	// A group that says nothing is all on-demand.
	distribution := ""
	if g.Spot {
		distribution = el("InstancesDistribution", leaf("OnDemandBaseCapacity", 0), leaf("OnDemandPercentageAboveBaseCapacity", 0))
	}
	return el("MixedInstancesPolicy", el("LaunchTemplate", el("LaunchTemplateSpecification", template), el("Overrides", overrides)), distribution)
}

func (c *Cloud) memberXML(in *instance) string {
	state, weight := "InService", ""
	switch {
	case !in.alive():
		state = "Terminating"
	case in.held:
		state = "Terminating:Wait"
	case c.pending(in):
		state = "Pending"
	}
	if len(in.home.Weights) > 0 {
		weight = leaf("WeightedCapacity", in.home.weightOf(in.kind.name))
	}
	return leaf("InstanceId", in.id) + leaf("InstanceType", in.kind.name) + leaf("AvailabilityZone", c.account.Region+in.zone) + leaf("LifecycleState", state) +
		leaf("HealthStatus", "Healthy") + weight + in.originXML()
}

func (c *Cloud) describeActivities(call Call) (string, *apiError) {
	g, failure := c.group(call.Form.Get("AutoScalingGroupName"))
	if failure != nil {
		return "", failure
	}
	var running, finished []*activity
	for _, a := range slices.Backward(g.activities) {
		if a.status == "Successful" || a.status == "Failed" || a.status == "Cancelled" {
			finished = append(finished, a)
		} else {
			running = append(running, a)
		}
	}
	activities, next := page(call, slices.Concat(running, finished))
	return el("Activities", each("member", activities, func(a *activity) string {
		xml := leaf("Description", a.description) + leaf("StatusCode", a.status) + leaf("StatusMessage", a.message) + leaf("StartTime", timestamp(a.started))
		xml += leaf("Cause", a.cause)
		if a.zone != "" {
			xml += leaf("Details", string(encode(map[string]string{"Subnet ID": "subnet-" + a.zone, "Availability Zone": c.account.Region + a.zone})))
		}
		return xml
	})) + next, nil
}

func (c *Cloud) describeHooks(call Call) (string, *apiError) {
	g, failure := c.group(call.Form.Get("AutoScalingGroupName"))
	if failure != nil {
		return "", failure
	}
	hook := func(name, transition string) string {
		if name == "" {
			return ""
		}
		return el("member", leaf("LifecycleHookName", name), leaf("LifecycleTransition", transition),
			leaf("HeartbeatTimeout", int(hookTimeout.Seconds())), leaf("DefaultResult", "ABANDON"))
	}
	return el("LifecycleHooks", hook(g.LaunchHook, "autoscaling:EC2_INSTANCE_LAUNCHING"), hook(g.TerminateHook, "autoscaling:EC2_INSTANCE_TERMINATING")), nil
}

func timestamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

func (c *Cloud) describeConfigurations(call Call) (string, *apiError) {
	groups := slices.DeleteFunc(slices.Clone(c.groups), func(g *group) bool {
		return !g.LaunchConfiguration || !slices.Contains(call.list("LaunchConfigurationNames.member"), g.configurationName(g.version))
	})
	return el("LaunchConfigurations", each("member", groups, func(g *group) string {
		xml := leaf("LaunchConfigurationName", g.configurationName(g.version)) + leaf("InstanceType", g.Types[0]) + leaf("ImageId", g.image())
		if g.Spot {
			xml += leaf("SpotPrice", "10")
		}
		if g.DiskGiB > 0 {
			xml += el("BlockDeviceMappings", el("member", leaf("DeviceName", rootDevice), el("Ebs", leaf("VolumeSize", g.DiskGiB))))
		}
		return xml
	})), nil
}

// abuse refuses a request that a correct autoscaler never makes.
func (c *Cloud) abuse(g *group, e *apiError) *apiError {
	c.abuses = append(c.abuses, g.Name+": "+e.message)
	return e
}

func (c *Cloud) setDesired(call Call) (string, *apiError) {
	g, failure := c.group(call.Form.Get("AutoScalingGroupName"))
	if failure != nil {
		return "", failure
	}
	desired, _ := strconv.Atoi(call.Form.Get("DesiredCapacity"))
	if desired < g.Min || desired > g.Max {
		return "", c.abuse(g, invalid("New SetDesiredCapacity value %d is outside the bounds %d and %d of the AutoScalingGroup.", desired, g.Min, g.Max))
	}
	if desired != g.desired {
		c.note("%s: desired capacity %d -> %d", g.Name, g.desired, desired)
	}
	g.desired = desired
	c.wake(g, reactionTime)
	return "", nil
}

func (c *Cloud) terminateMember(call Call) (string, *apiError) {
	in := c.find(call.Form.Get("InstanceId"))
	if in == nil || !in.member || !in.alive() && c.clock.Since(in.ended) > goneTime {
		return "", invalid("Instance Id not found - No managed instance found for instance ID")
	}
	g := in.home
	if call.Form.Get("ShouldDecrementDesiredCapacity") == "true" {
		weight := min(g.weightOf(in.kind.name), g.desired)
		if g.desired-weight < g.Min {
			return "", invalid("Currently, desiredSize equals minSize (%d). Terminating instance without replacement will violate group's min size constraint.", g.Min)
		}
		// A repeat lowers it again, which is the worse of the two things that AWS might do.
		g.desired -= weight
	}
	a := c.retire(in, true, takenOut+"a user request.")
	c.wake(g, reactionTime)
	return el("Activity", leaf("Description", a.description)), nil
}

func (c *Cloud) attach(call Call) (string, *apiError) {
	g, failure := c.group(call.Form.Get("AutoScalingGroupName"))
	ids := call.list("InstanceIds.member")
	switch {
	case failure != nil:
		return "", failure
	case slices.Contains(g.Suspended, "Launch"):
		return "", invalid("The Launch process of the AutoScalingGroup is suspended.")
	case len(ids) > attachLimit:
		return "", c.abuse(g, invalid("The number of instance ids that may be passed in is limited to %d", attachLimit))
	}
	for _, id := range ids {
		switch in := c.find(id); {
		case in == nil || c.stateOf(in) != "running":
			return "", invalid("Instance %s is not in correct state. Instance(s) must be in 'running' state.", id)
		case in.member || in.home != g:
			return "", invalid("The instance %s is already part of an AutoScalingGroup, or not of this one's zones.", id)
		}
	}
	// This comes last, since the late twin of a call that has worked asks for nothing new.
	if g.desired+len(ids) > g.Max {
		return "", c.abuse(g, invalid("AutoScalingGroup %s has min-size=%d, max-size=%d, and desired-size=%d. To attach %d instances, please update the AutoScalingGroup sizes appropriately.", g.Name, g.Min, g.Max, g.desired, len(ids)))
	}
	for _, id := range ids {
		c.join(c.find(id))
		c.record(g, "Attaching an existing EC2 instance: "+id, "Successful", "")
	}
	g.desired += len(ids)
	c.note("%s: attached %d", g.Name, len(ids))
	return "", nil
}
