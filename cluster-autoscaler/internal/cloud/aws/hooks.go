package aws

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

const (
	completeAction = "autoscaling:CompleteLifecycleAction"
	noRelease      = "a drained instance runs on until its lifecycle hook times out"
	describeHooks  = "autoscaling:DescribeLifecycleHooks"
	noTimeouts     = "a node that a hook holds is drained at once, before its pods have room"
	// eksHook is the hook in which EKS drains the nodes of a managed node group.
	eksHook = "Terminate-LC-Hook"
	// messageLag is how long we wait for a hook's message once the listing shows the hook at work.
	messageLag = 15 * time.Second
)

// hook is a lifecycle action that keeps an instance from ending.
type hook struct {
	group, name string
	released    bool
}

func (h hook) isOurs() bool { return h.name != "" && h.name != eksHook }

// timeouts says how long each of a group's terminate hooks holds an instance. It is empty if that is unknown.
func (p *Provider) timeouts(ctx context.Context, group string) map[hook]time.Duration {
	hooks, _ := p.terminateHooks.Get(ctx, p.clock.Now(), group, definitionLifetime, func() ([]scalingtypes.LifecycleHook, error) {
		return optional(p, describeHooks, noTimeouts, func() ([]scalingtypes.LifecycleHook, error) { return p.readHooks(ctx, group) })
	})
	timeouts := map[hook]time.Duration{}
	// A hook that times out with the result ABANDON ends all the others.
	abandoned := time.Duration(math.MaxInt64)
	for _, defined := range hooks {
		if aws.ToString(defined.LifecycleTransition) != terminateTransition || defined.HeartbeatTimeout == nil {
			continue
		}
		h := hook{group: group, name: aws.ToString(defined.LifecycleHookName)}
		timeouts[h] = time.Duration(*defined.HeartbeatTimeout) * time.Second
		if aws.ToString(defined.DefaultResult) == "ABANDON" {
			abandoned = min(abandoned, timeouts[h])
		}
	}
	for h, timeout := range timeouts {
		timeouts[h] = min(timeout, abandoned)
	}
	return timeouts
}

// deadlineOf is when a hook that began to hold an instance at some time lets it go. It is zero if that is unknown.
func (p *Provider) deadlineOf(ctx context.Context, h hook, began time.Time) time.Time {
	timeout, known := p.timeouts(ctx, h.group)[h]
	if !known {
		return time.Time{}
	}
	return began.Add(timeout)
}

// longestHold is the longest timeout of a group's hooks that may be ours. It is zero if there is none.
// A shorter one may be another program's. If it is ours, its message brings the deadline forward.
func (p *Provider) longestHold(ctx context.Context, group string) (longest time.Duration) {
	for h, timeout := range p.timeouts(ctx, group) {
		if h.isOurs() {
			longest = max(longest, timeout)
		}
	}
	return longest
}

// foreseeHooks gives a deadline to the ending members whose hook has yet to send its message.
// The listing shows the end first, and a notice without a deadline has the pods evicted before they have room.
func (p *Provider) foreseeHooks(ctx context.Context, g *group) {
	if p.settings.Queue == "" || !slices.ContainsFunc(g.asg.Instances, terminating) {
		return
	}
	hold := p.longestHold(ctx, g.name)
	if hold == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, member := range g.asg.Instances {
		if !terminating(member) {
			continue
		}
		f := p.fateOf(aws.ToString(member.InstanceId))
		f.foresee(member.LifecycleState, g.readAt, hold)
		if !f.ours && member.LifecycleState == scalingtypes.LifecycleStateTerminating {
			g.hookAhead = true
		}
	}
}

// foresee notes what a listing says of a hook that holds for some time.
func (f *fate) foresee(state scalingtypes.LifecycleState, listed time.Time, hold time.Duration) {
	notice := heardNotice{kind: cloud.Termination, deadline: listed.Add(hold)}
	switch {
	case state == scalingtypes.LifecycleStateTerminating:
		// The hook has yet to begin. A load balancer may take minutes to let go of the instance first.
		f.foreseen = notice
	case state != scalingtypes.LifecycleStateTerminatingWait:
		f.foreseen = heardNotice{}
	case f.foreseen.lapses.IsZero():
		// A hook that sends us nothing is another program's, which may complete it at any time.
		notice.lapses = listed.Add(messageLag)
		f.foreseen = notice
	}
}

func (p *Provider) readHooks(ctx context.Context, group string) ([]scalingtypes.LifecycleHook, error) {
	reply, err := p.scaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err != nil {
		return nil, err
	}
	return reply.LifecycleHooks, nil
}

// releaseHooks lets the instances end whose nodes have been drained, which a call of Terminate tells us.
// One that cannot be released now is tried again after the next poll.
func (p *Provider) releaseHooks(ctx context.Context) {
	type held struct {
		instance string
		hook
	}
	var due []held
	p.mu.Lock()
	for id, f := range p.fates {
		for _, h := range f.hooks {
			if f.ours && !h.released {
				due = append(due, held{id, h})
			}
		}
	}
	p.mu.Unlock()
	for _, h := range due {
		_, err := optionalFor(p, completeAction, h.group, noRelease, func() (*autoscaling.CompleteLifecycleActionOutput, error) {
			return p.scaling.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
				AutoScalingGroupName: &h.group, LifecycleHookName: &h.name, InstanceId: &h.instance, LifecycleActionResult: new("CONTINUE"),
			})
		})
		if err != nil && !strings.Contains(err.Error(), "No active Lifecycle Action") {
			klog.FromContext(ctx).V(2).Info("Cannot complete a lifecycle action", "instance", h.instance, "hook", h.name, "err", err)
			continue
		}
		h.released = true
		p.mu.Lock()
		p.fateOf(h.instance).hooks[h.name] = h.hook
		p.mu.Unlock()
	}
}
