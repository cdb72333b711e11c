package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

const (
	// idleLifetime is how long a listing serves while nothing is going on.
	idleLifetime = 30 * time.Second
	// busyAfterWrite covers a write whose effect shows late.
	busyAfterWrite = time.Minute
	longestPause   = time.Minute
	pageSize       = 100
	// concurrentGroups keeps the first read from running into the rate limit.
	concurrentGroups = 4
)

// listing is the last read of all groups.
type listing struct {
	groups     []*group
	everListed bool
	// The groups serve until expires, but not before busyUntil.
	expires, busyUntil time.Time
	// After throttling, nothing is read until pausedUntil.
	pause       time.Duration
	pausedUntil time.Time
	throttled   error
	// handled names the nodes that the Node Termination Handler had tainted at the last read.
	handled sets.Set[string]
}

// group is one Auto Scaling group, as read.
type group struct {
	asg  scalingtypes.AutoScalingGroup
	name string
	tags map[string]string
	definition
	// loose are instances that we launched for it, and that it does not have yet.
	loose []looseInstance
	// undefined is the fault in its definition that keeps it from launching, if it has one.
	undefined error
	// blind is set while EC2 will not say which those are.
	blind bool
	// redefined is set if its launch template has turned out to be newer than its definition.
	redefined bool
	// hookAhead is set while a hook is about to hold a member. A stale listing would miss its start.
	hookAhead bool
	readAt    time.Time
	cloud.Group
}

// Read implements cloud.Provider.
func (p *Provider) Read(ctx context.Context, nodes []*v1.Node) (cloud.State, error) {
	p.learnNetwork(nodes)
	p.heedHandler(nodes)
	groups, err := p.list(ctx)
	if err != nil {
		return cloud.State{}, err
	}
	p.refreshMaintenance(ctx)
	p.refreshPrices(ctx, groups)
	state := cloud.State{GPULabel: gpuLabel}
	for _, g := range groups {
		read := g.Group
		read.Instances = p.withNotices(g)
		read.LaunchesAhead = aws.ToBool(g.asg.CapacityRebalance)
		read.Offerings = slices.Clone(read.Offerings)
		for i := range read.Offerings {
			read.Offerings[i] = p.priced(g, read.Offerings[i])
		}
		state.Groups = append(state.Groups, read)
	}
	state.Warnings = p.warnings.Take()
	state.Lasting = p.warnings.TakeLasting()
	return state, nil
}

func (p *Provider) list(ctx context.Context) ([]*group, error) {
	now := p.clock.Now()
	p.mu.Lock()
	last := p.listing
	p.mu.Unlock()
	switch {
	case now.Before(last.pausedUntil):
		return nil, fmt.Errorf("pausing after throttling: %w", last.throttled)
	case now.Before(last.expires) && now.After(last.busyUntil):
		return last.groups, nil
	}
	groups, err := p.readAll(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.expires = time.Time{}
	if isThrottling(codeOf(err)) {
		p.pause = min(max(2*p.pause, 2*time.Second), longestPause)
		p.pausedUntil, p.throttled = p.clock.Now().Add(wait.Jitter(p.pause, 1)), err
	}
	if err != nil {
		return nil, err
	}
	p.groups, p.pause = groups, 0
	p.everListed = true
	p.forgetUnlisted()
	maps.DeleteFunc(p.records, func(name string, _ *record) bool {
		return !slices.ContainsFunc(groups, func(g *group) bool { return g.name == name })
	})
	if !slices.ContainsFunc(groups, (*group).busy) {
		p.expires = now.Add(idleLifetime)
	}
	return groups, nil
}

func (g *group) busy() bool {
	return g.Err != nil || g.blind || g.redefined || g.hookAhead || g.Unfilled() > 0 || len(g.loose) > 0 ||
		slices.ContainsFunc(g.Instances, func(i cloud.Instance) bool { return i.State == cloud.Creating })
}

// wrote makes the next reads fresh.
func (p *Provider) wrote() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busyUntil = p.clock.Now().Add(busyAfterWrite)
}

func (p *Provider) readAll(ctx context.Context) ([]*group, error) {
	began, found := p.clock.Now(), map[string]scalingtypes.AutoScalingGroup{}
	var inputs []autoscaling.DescribeAutoScalingGroupsInput
	for names := range slices.Chunk(slices.Sorted(maps.Keys(p.settings.fixed)), pageSize) {
		inputs = append(inputs, autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names})
	}
	if len(p.settings.filters) > 0 {
		inputs = append(inputs, autoscaling.DescribeAutoScalingGroupsInput{Filters: p.settings.filters})
	}
	for _, input := range inputs {
		asgs, err := p.describe(ctx, input)
		if err != nil {
			return nil, err
		}
		if len(asgs) == 0 && input.Filters != nil {
			p.warnings.Add("discovery", "--node-group-auto-discovery matches no group: no Auto Scaling group in %s has all of the tags %s", p.region, describeFilters(input.Filters))
		}
		for _, asg := range asgs {
			found[aws.ToString(asg.AutoScalingGroupName)] = asg
		}
	}
	var groups []*group
	for _, name := range slices.Sorted(maps.Keys(found)) {
		groups = append(groups, newGroup(found[name], began))
	}
	p.inspect(ctx, groups)
	// No write rests on these, so a fresh read of one group goes without them.
	eachGroup(groups, func(g *group) {
		p.findCauses(ctx, g)
		p.foreseeHooks(ctx, g)
		p.findDrift(ctx, g)
	})
	for name, b := range p.settings.fixed {
		if _, exists := found[name]; !exists {
			groups = append(groups, &group{name: name, Group: cloud.Group{ID: name, Min: b.Min, Max: b.Max, Err: errNoGroup}})
		}
	}
	return groups, nil
}

var errNoGroup = errors.New("there is no such Auto Scaling group in this account and region")

func (p *Provider) describe(ctx context.Context, input autoscaling.DescribeAutoScalingGroupsInput) ([]scalingtypes.AutoScalingGroup, error) {
	input.MaxRecords = new(int32(pageSize))
	asgs, err := everything(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(p.scaling, &input),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []scalingtypes.AutoScalingGroup {
			return page.AutoScalingGroups
		})
	if err != nil {
		return nil, fmt.Errorf("listing Auto Scaling groups: %w", err)
	}
	return asgs, nil
}

func newGroup(asg scalingtypes.AutoScalingGroup, readAt time.Time) *group {
	g := &group{asg: asg, readAt: readAt, name: aws.ToString(asg.AutoScalingGroupName), tags: map[string]string{}}
	for _, tag := range asg.Tags {
		g.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	g.ID = g.name
	return g
}

// inspect completes groups. What fails, fails for the groups that needed it.
func (p *Provider) inspect(ctx context.Context, groups []*group) {
	p.findLoose(ctx, groups)
	eachGroup(groups, func(g *group) {
		g.Err = cmp.Or(p.define(ctx, g), g.Err)
		p.measure(ctx, g)
	})
}

func eachGroup(groups []*group, do func(*group)) {
	var work errgroup.Group
	work.SetLimit(concurrentGroups)
	for _, g := range groups {
		work.Go(func() error {
			do(g)
			return nil
		})
	}
	_ = work.Wait() // Each error is in its group.
}

// fresh reads one group past the listing.
func (p *Provider) fresh(ctx context.Context, name string) (*group, error) {
	asgs, err := p.describe(ctx, autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
	if err != nil {
		return nil, err
	}
	if len(asgs) == 0 {
		return nil, errNoGroup
	}
	g := newGroup(asgs[0], p.clock.Now())
	p.inspect(ctx, []*group{g})
	return g, g.Err
}

// ReadSize implements cloud.Provider.
func (p *Provider) ReadSize(ctx context.Context, name string) (cloud.Size, error) {
	g, err := p.fresh(ctx, name)
	if err != nil {
		return cloud.Size{}, err
	}
	g.Instances = p.withNotices(g)
	return g.Size, nil
}
