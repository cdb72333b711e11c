package aws

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// causeLookBack is how long ago the activity that ends a listed instance may have finished.
const causeLookBack = 5 * time.Minute

// rebalanceCause is in the cause of an activity that ends a spot instance before EC2 takes it.
const rebalanceCause = "rebalance recommendation"

// reclaimCauses are words in the cause of an activity that ends a spot instance. Without Capacity
// Rebalancing, a group learns of an interruption only from the health check of the dead instance.
var reclaimCauses = []string{"Spot Instance interruption", rebalanceCause, "has been terminated or stopped"}

// fate is what we know of one instance's end, beyond what its group lists.
type fate struct {
	// ours is set once we have asked for the end, or have drained the node for it.
	ours bool
	// cause is what the group's activities say, once they have.
	cause cloud.NoticeKind
	// rebalanced is set if the cause is a rebalance. A hook delays that end, but no interruption.
	rebalanced bool
	// heard has the notices from the queue, by the ID of their event.
	heard map[string]heardNotice
	// foreseen stands in for a hook's message that has yet to come.
	foreseen heardNotice
	// hooks hold the instance until we release it. They are by name.
	hooks map[string]hook
}

// fateOf needs the lock.
func (p *Provider) fateOf(id string) *fate {
	if p.fates[id] == nil {
		p.fates[id] = &fate{heard: map[string]heardNotice{}, hooks: map[string]hook{}}
	}
	return p.fates[id]
}

// listed has the IDs of the instances in the last listing. It needs the lock.
func (p *Provider) listed() map[string]bool {
	ids := map[string]bool{}
	for _, g := range p.groups {
		for _, instance := range g.Instances {
			ids[instanceID(instance.ID)] = true
		}
	}
	return ids
}

func (p *Provider) lists(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listed()[id]
}

// forgetUnlisted needs the lock.
func (p *Provider) forgetUnlisted() {
	listed := p.listed()
	maps.DeleteFunc(p.fates, func(id string, _ *fate) bool { return !listed[id] })
	maps.DeleteFunc(p.origins, func(id string, _ origin) bool { return !listed[id] })
}

func (p *Provider) noteOurs(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fateOf(id).ours = true
}

func terminating(member scalingtypes.Instance) bool {
	return strings.HasPrefix(string(member.LifecycleState), "Terminat")
}

// dooms reports whether the group is ending a member, or is about to.
func (g *group) dooms(member scalingtypes.Instance) bool {
	unhealthy := member.LifecycleState == scalingtypes.LifecycleStateInService && strings.EqualFold(aws.ToString(member.HealthStatus), "Unhealthy")
	return terminating(member) || unhealthy && !g.suspends("ReplaceUnhealthy") && !g.suspends("Terminate")
}

// findCauses asks why a group that has spot instances is ending some.
func (p *Provider) findCauses(ctx context.Context, g *group) {
	if g.market == cloud.OnDemand {
		return
	}
	unexplained := map[string]*fate{}
	p.mu.Lock()
	for _, member := range g.asg.Instances {
		if !terminating(member) {
			continue
		}
		id := aws.ToString(member.InstanceId)
		if f := p.fateOf(id); !f.ours && f.cause == "" {
			unexplained[id] = f
		}
	}
	p.mu.Unlock()
	if len(unexplained) == 0 {
		return
	}
	err := p.eachActivity(ctx, g.name, g.readAt.Add(-causeLookBack), func(activity scalingtypes.Activity) bool {
		description := aws.ToString(activity.Description)
		id := instanceIDPattern.FindString(description)
		if f := unexplained[id]; f != nil && strings.HasPrefix(description, "Terminating") {
			cause := aws.ToString(activity.Cause)
			p.mu.Lock()
			f.cause = kindOf(cause)
			f.rebalanced = strings.Contains(cause, rebalanceCause)
			p.mu.Unlock()
			delete(unexplained, id)
		}
		return len(unexplained) > 0
	})
	if err != nil {
		klog.FromContext(ctx).V(2).Info("Cannot read why a group is ending instances", "group", g.name, "err", err)
	}
}

func kindOf(cause string) cloud.NoticeKind {
	if slices.ContainsFunc(reclaimCauses, func(words string) bool { return strings.Contains(cause, words) }) {
		return cloud.Reclaim
	}
	return cloud.Termination
}

// withNotices returns a copy of a group's instances, each with its most pressing notice.
func (p *Provider) withNotices(g *group) []cloud.Instance {
	doomed := map[string]bool{}
	for _, member := range g.asg.Instances {
		doomed[aws.ToString(member.InstanceId)] = g.dooms(member)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	instances := slices.Clone(g.Instances)
	for i, instance := range instances {
		id := instanceID(instance.ID)
		instances[i].Notice = p.noticeOf(id, doomed[id])
	}
	return instances
}

// noticeOf needs the lock.
func (p *Provider) noticeOf(id string, doomed bool) *cloud.Notice {
	var f fate
	if known := p.fates[id]; known != nil {
		f = *known
	}
	if f.ours && doomed {
		return nil
	}
	// Whoever gives us the queue has left the drains to us.
	drain := p.settings.Queue != ""
	var notices []cloud.Notice
	for _, heard := range append(slices.Collect(maps.Values(f.heard)), f.foreseen) {
		if !heard.stands(p.clock.Now()) {
			continue
		}
		// As a mere termination, the hook's notice would lose to the reclaim, which has no deadline.
		if f.rebalanced && heard.kind == cloud.Termination {
			heard.kind = cloud.Reclaim
		}
		notices = append(notices, cloud.Notice{Kind: heard.kind, Deadline: heard.deadline, Drain: true})
	}
	if doomed && f.cause == cloud.Reclaim {
		notices = append(notices, cloud.Notice{Kind: cloud.Reclaim, Drain: drain})
	} else if doomed {
		notices = append(notices, cloud.Notice{Kind: cloud.Termination, Drain: drain})
	}
	if at, planned := p.maintenance.due[id]; planned {
		notices = append(notices, cloud.Notice{Kind: cloud.Maintenance, Deadline: at, Drain: true})
	}
	if len(notices) == 0 {
		return nil
	}
	return new(slices.MinFunc(notices, byUrgency))
}

// byUrgency goes by the kind, and then has the earliest known deadline first.
func byUrgency(a, b cloud.Notice) int {
	kinds := []cloud.NoticeKind{cloud.Reclaim, cloud.Termination, cloud.Maintenance}
	switch {
	case a.Kind != b.Kind:
		return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind)
	case a.Deadline.IsZero() || b.Deadline.IsZero():
		return b.Deadline.Compare(a.Deadline)
	default:
		return a.Deadline.Compare(b.Deadline)
	}
}
