package gce

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// lingerTime outlasts the creation of a group, so that its launch keeps counting
// against the limits when its pods have gone.
const lingerTime = 5 * time.Minute

// policy is what the core has said about auto-provisioning.
type policy struct {
	owner      owner
	rules      *cloud.Provisioning
	mostGroups int
}

func (p policy) maxSize() int {
	if p.rules == nil {
		return 0
	}
	return *p.rules.MaxSize
}

// provisioning is the provider's state for auto-provisioning.
type provisioning struct {
	policy policy
	// buildable has the groups that Launch may create.
	buildable map[ref]*blueprint
	// emptySince has our groups, and our templates without one, that have no instance.
	emptySince map[ref]time.Time
	// crowded is set while pods wait and no further group may be created.
	crowded bool
	// doomed has when a deletion was sent that may still take effect.
	doomed map[ref]time.Time
	// seen has our groups as last read, and unseen when each was asked for that no read has shown.
	seen   []ref
	unseen map[ref]time.Time

	// Only Read and Propose use these, one after the other.
	menu    *menu
	found   survey
	created map[ref]*group
	asked   map[shape]time.Time
}

// Provision implements cloud.Provisioner.
func (p *Provider) Provision(cluster types.UID, rules *cloud.Provisioning, mostGroups int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.policy = policy{owner(cluster), rules, mostGroups}
}

func (p *Provider) currentPolicy() policy {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.policy
}

// reviewCreated completes our own groups. One that the rules would no longer
// create as it is, say from an older base template, only shrinks.
func (p *Provider) reviewCreated(ctx context.Context, policy policy, groups []*group, found survey) []*group {
	if policy.owner == "" {
		return groups
	}
	p.menu, p.found, p.created = p.readMenu(ctx, policy), found, map[ref]*group{}
	groups = slices.DeleteFunc(groups, func(g *group) bool { return g.Origin == cloud.Created && notFound(g.Err) })
	for _, g := range groups {
		if g.Origin != cloud.Created {
			continue
		}
		p.created[g.ref], g.Max = g, int(g.mig.TargetSize)
		if g.Err != nil {
			continue
		}
		if b := p.menu.blueprint(g.record.shape); b != nil && b.ref == g.ref {
			g.Max = policy.maxSize()
		}
		g.Offerings[0].Serves, g.Offerings[0].Advice = g.record.serves, cloud.Advice{}
		g.Untidy = p.overdue(g.ref, len(g.Instances) == 0)
	}
	return groups
}

// Propose implements cloud.Provisioner.
func (p *Provider) Propose(ctx context.Context, pending []*v1.Pod) (proposal cloud.Proposal) {
	if p.menu == nil {
		return proposal
	}
	now := p.clock.Now()
	proposal.Refusals = p.hear(pending, now)
	buildable, proposed, waiting := map[ref]*blueprint{}, map[ref]*cloud.Group{}, false
	for s, at := range p.asked {
		b := p.menu.blueprint(s)
		if b == nil || now.Sub(at) > lingerTime {
			delete(p.asked, s)
			continue
		}
		if _, fixed := p.settings.fixed[b.ref]; fixed {
			continue
		}
		if buildable[b.ref] = b; p.created[b.ref] == nil {
			waiting = waiting || at.Equal(now)
			proposed[b.ref] = &cloud.Group{
				ID: b.id(), Name: b.name, Max: p.menu.maxSize(), Origin: cloud.Proposed,
				Offerings: []cloud.Offering{b.offering}, Options: b.options, Err: p.found.ownErr(p.project, s.Zone),
			}
		}
	}
	leftovers := p.leftoverTemplates(ctx)
	for _, r := range leftovers {
		if proposed[r] == nil {
			// It is a group only so that its deletion takes its turn with launches.
			proposed[r] = &cloud.Group{ID: r.id(), Name: r.name, Origin: cloud.Proposed, Offerings: []cloud.Offering{{ID: r.id(), Serves: func(*v1.Pod) bool { return false }}}}
		}
		proposed[r].Untidy = p.overdue(r, true)
	}
	for _, g := range proposed {
		proposal.Groups = append(proposal.Groups, *g)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.buildable, p.crowded = buildable, waiting && len(p.created) >= p.policy.mostGroups
	p.seen = slices.Collect(maps.Keys(p.created))
	maps.DeleteFunc(p.unseen, func(r ref, at time.Time) bool {
		return p.created[r] != nil || now.Sub(at) > 2*operationTimeout && p.found.ownErr(r.project, r.zone) == nil
	})
	maps.DeleteFunc(p.emptySince, func(r ref, _ time.Time) bool { return p.created[r] == nil && !slices.Contains(leftovers, r) })
	return proposal
}

// hear notes the shapes that pods ask for and fit, and returns the refusals.
func (p *Provider) hear(pending []*v1.Pod, now time.Time) map[types.UID]string {
	refusals, answers, matches := map[types.UID]string{}, map[string]string{}, map[string][]*blueprint{}
	for _, pod := range pending {
		requests := requestsOf(pod)
		if len(requests) == 0 {
			continue
		}
		selects, wants := fmt.Sprint(requests), resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		if _, known := matches[selects]; !known {
			matches[selects] = p.menu.matches(requests)
		}
		key := selects + wantsKey(wants)
		if _, known := answers[key]; !known {
			answers[key] = p.answer(requests, matches[selects], wants, now)
		}
		if answers[key] != "" {
			refusals[pod.UID] = "auto-provisioning: " + answers[key]
		}
	}
	return refusals
}

func (p *Provider) answer(requests []request, matches []*blueprint, wants v1.ResourceList, now time.Time) (refusal string) {
	fitting := slices.DeleteFunc(slices.Clone(matches), func(b *blueprint) bool { return !b.holds(wants) })
	if len(fitting) == 0 {
		return p.menu.refusal(requests[0], matches, wants)
	}
	for _, b := range fitting {
		// A group that may exist unseen is not offered as a new one.
		if _, lingers := p.asked[b.shape]; lingers || p.found.ownErr(p.project, b.Zone) == nil {
			p.asked[b.shape] = now
		}
	}
	return ""
}

func wantsKey(wants v1.ResourceList) string {
	texts := make(map[string]string, len(wants))
	for name, amount := range wants {
		texts[string(name)] = amount.String()
	}
	return joinPairs(texts, ",")
}
