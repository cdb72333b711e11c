package aws

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

const (
	readActivities = "autoscaling:DescribeScalingActivities"
	// clockSlack allows for AWS's clock being behind ours.
	clockSlack = 2 * time.Second
	// lookBack is how old a failure may be to explain a gap that we did not ask for.
	lookBack = time.Minute
)

var instanceIDPattern = regexp.MustCompile(`\bi-[0-9a-f]+\b`)

func providerID(zone, id string) string { return "aws:///" + zone + "/" + id }

func instanceID(providerID string) string { return providerID[strings.LastIndex(providerID, "/")+1:] }

// stateOf counts a state that it does not know as running, since that deletes nothing.
func stateOf(instance scalingtypes.Instance) cloud.InstanceState {
	state := string(instance.LifecycleState)
	if strings.HasPrefix(state, "Pending") {
		return cloud.Creating
	}
	// These are outside the desired capacity.
	for _, prefix := range []string{"Terminat", "Detach", "Warmed", "Standby", "EnteringStandby"} {
		if strings.HasPrefix(state, prefix) {
			return cloud.Deleting
		}
	}
	return cloud.Running
}

func weightOf(text *string) int {
	weight, _ := strconv.Atoi(aws.ToString(text))
	return max(1, weight)
}

// unitsOf is how much of the desired capacity an instance fills. Too low a
// figure would look like a gap, and withdrawing that costs a node.
func (g *group) unitsOf(instance scalingtypes.Instance) (units int, known bool) {
	if instance.WeightedCapacity != nil {
		return weightOf(instance.WeightedCapacity), true
	}
	if i := slices.IndexFunc(g.machines, func(m machine) bool { return m.name == aws.ToString(instance.InstanceType) }); i >= 0 {
		return g.machines[i].weight, true
	}
	return 1, !slices.Contains([]string{"vcpu", "memory-mib"}, aws.ToString(g.asg.DesiredCapacityType))
}

func (g *group) desired() int { return int(aws.ToInt32(g.asg.DesiredCapacity)) }

// filled is the part of the desired capacity that has instances, in its units.
func (g *group) filled() (units int) {
	for _, instance := range g.asg.Instances {
		if weight, _ := g.unitsOf(instance); stateOf(instance) != cloud.Deleting {
			units += weight
		}
	}
	return units
}

// bounds are in the units of the desired capacity. AWS enforces the group's own,
// whatever --nodes says.
func (p *Provider) bounds(g *group) cloud.Bounds {
	b := cloud.Bounds{Min: int(aws.ToInt32(g.asg.MinSize)), Max: int(aws.ToInt32(g.asg.MaxSize))}
	if fixed, ok := p.settings.fixed[g.name]; ok {
		b = cloud.Bounds{Min: min(max(b.Min, fixed.Min), b.Max), Max: max(min(b.Max, fixed.Max), b.Min)}
	}
	return b
}

// measure gives the group's sizes in instances. In a weighted group, what is
// still to come counts as the lightest type, and what may go as the heaviest.
func (p *Provider) measure(ctx context.Context, g *group) {
	lightest, heaviest := g.weights()
	for _, instance := range g.asg.Instances {
		zone := aws.ToString(instance.AvailabilityZone)
		units, _ := g.unitsOf(instance)
		g.Instances = append(g.Instances, cloud.Instance{
			ID: providerID(zone, aws.ToString(instance.InstanceId)), State: stateOf(instance),
			Offering: g.offeringOf(aws.ToString(instance.InstanceType), zone),
			Extra:    max(0, units/lightest-1),
		})
	}
	b, gap := p.bounds(g), g.desired()-g.filled()
	g.Target, g.Min, g.Max = g.desired(), b.Min, b.Max
	if heaviest > 1 {
		g.Target = g.Listed() + (max(0, gap)+lightest-1)/lightest
		g.Max = g.Target + max(0, b.Max-max(g.desired(), g.filled()))/lightest
		if b.Min > 0 {
			g.Min = max(0, g.Target-max(0, g.desired()-b.Min)/heaviest)
		}
	}
	for _, loose := range g.loose {
		instance := cloud.Instance{ID: providerID(loose.zone, loose.id), Offering: g.offeringOf(loose.machineType, loose.zone)}
		if !loose.running {
			instance.State = cloud.Creating
		}
		g.Target, g.Instances = g.Target+1, append(g.Instances, instance)
		g.Untidy = g.Untidy || loose.running && !loose.attached && !p.isDenied(attach)
	}

	g.Progress = cloud.Idle
	since := p.askedSince(g.name, gap > 0)
	if gap <= 0 {
		return
	}
	if err := p.explainGap(ctx, g, since); err != nil {
		klog.FromContext(ctx).V(2).Info("Cannot read a group's scaling activities", "group", g.name, "err", err)
		// Without the right to read them, the instances' states have to do.
		if g.Progress = cloud.Launching; unlessDenied(err) == nil {
			g.Progress = cloud.ProgressUnknown
		}
	}
}

func (p *Provider) askedSince(name string, unfilled bool) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	since, known := p.requests[name]
	switch now := p.clock.Now(); {
	case !unfilled && now.Sub(since) > lookBack:
		delete(p.requests, name)
	case unfilled && !known:
		since = now.Add(-lookBack)
		p.requests[name] = since
	}
	return since
}

// explainGap finds out whether the group is launching, and why it has failed to.
func (p *Provider) explainGap(ctx context.Context, g *group, since time.Time) error {
	return p.eachActivity(ctx, g.name, since, func(activity scalingtypes.Activity) {
		description := aws.ToString(activity.Description)
		if !strings.HasPrefix(description, "Launching") || strings.Contains(description, "into warm pool") {
			return
		}
		// The group was read first, so a whole launch may have happened since.
		unseen := activity.StatusCode == scalingtypes.ScalingActivityStatusCodeSuccessful && aws.ToTime(activity.StartTime).After(g.readAt.Add(-clockSlack))
		switch {
		case (unseen || !finished(activity)) && !g.has(instanceIDPattern.FindString(description)):
			g.Progress = cloud.Launching
			g.launching++
		case activity.StatusCode == scalingtypes.ScalingActivityStatusCodeFailed && g.Failure == nil:
			// A group that EC2 has throttled tries again by itself.
			if failure := classify("", aws.ToString(activity.StatusMessage)); failure.Scope != cloud.ScopeThrottled {
				g.Failure = failure
			}
		}
	})
}

func finished(activity scalingtypes.Activity) bool {
	return slices.Contains([]scalingtypes.ScalingActivityStatusCode{
		scalingtypes.ScalingActivityStatusCodeSuccessful, scalingtypes.ScalingActivityStatusCodeFailed, scalingtypes.ScalingActivityStatusCodeCancelled,
	}, activity.StatusCode)
}

// eachActivity visits the running activities and those begun since. AWS lists
// them in that order, newest first, before six weeks of history.
func (p *Provider) eachActivity(ctx context.Context, name string, since time.Time, visit func(scalingtypes.Activity)) error {
	pages := autoscaling.NewDescribeScalingActivitiesPaginator(p.scaling, &autoscaling.DescribeScalingActivitiesInput{
		AutoScalingGroupName: &name, MaxRecords: new(int32(pageSize)),
	})
	for pages.HasMorePages() {
		page, err := optional(p, readActivities, "failed launches are noticed only when they time out",
			func() (*autoscaling.DescribeScalingActivitiesOutput, error) { return pages.NextPage(ctx) })
		if err != nil {
			return err
		}
		for _, activity := range page.Activities {
			if finished(activity) && aws.ToTime(activity.StartTime).Before(since) {
				return nil
			}
			visit(activity)
		}
	}
	return nil
}
