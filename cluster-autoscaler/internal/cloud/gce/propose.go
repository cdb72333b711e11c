package gce

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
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

// groupMax is the maximum of one group.
func (p policy) groupMax() int {
	// That is the limit of a zonal MIG, and of a node pool in one zone.
	const mostVMs = 1000
	if p.rules == nil {
		return 0
	}
	return min(*p.rules.MaxSize, mostVMs)
}

// provisioning is the provider's state for auto-provisioning.
type provisioning struct {
	policy policy
	// buildable has the groups that Launch may create. Like the maps below, it is by ID.
	buildable map[string]*blueprint
	// emptySince has our groups, and our templates without one, that have no instance.
	emptySince map[string]time.Time
	// crowded is set while pods wait and no further group may be created.
	crowded bool
	// doomed has the deletions that were sent lately.
	doomed map[string]deletion
	// seen has our groups as last read, and claims those that may exist besides.
	seen       []string
	claims     map[string]*claim
	standstill standstill

	// Only Read and Propose use these, one after the other.
	menu    *menu
	found   survey
	created map[string]*group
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
func (p *Provider) reviewCreated(groups []*group, found survey) []*group {
	if p.menu == nil {
		return groups
	}
	p.found = found
	p.created = map[string]*group{}
	groups = slices.DeleteFunc(groups, func(g *group) bool { return g.Origin == cloud.Created && notFound(g.Err) })
	for _, g := range groups {
		if g.Origin == cloud.Created {
			p.created[g.ID] = g
			p.review(g)
		}
	}
	return groups
}

func (p *Provider) review(g *group) {
	g.Max = g.Target
	if g.mig != nil {
		g.Max = max(g.Max, int(g.mig.TargetSize))
	}
	if g.Err != nil {
		return
	}
	b := p.menu.blueprint(g.record.shape)
	current := b != nil && b.id == g.ID
	switch {
	case len(g.Offerings) > 0:
	case current:
		// GKE has not made the pool's MIG yet.
		g.Offerings = []cloud.Offering{b.offering}
	default:
		g.Offerings = []cloud.Offering{{ID: g.ID}}
	}
	g.Offerings[0].Serves = g.record.serves
	g.Offerings[0].Advice = cloud.Advice{}
	if current {
		g.Max = p.menu.groupMax()
		g.Offerings[0].Base = b.offering.Base
	}
	g.Untidy = p.due(g)
}

// Propose implements cloud.Provisioner.
func (p *Provider) Propose(ctx context.Context, pending []*v1.Pod) (proposal cloud.Proposal) {
	if p.menu == nil {
		return proposal
	}
	now := p.clock.Now()
	proposal.Refusals = p.hear(pending, now)
	buildable, proposed, waiting := map[string]*blueprint{}, map[string]*cloud.Group{}, false
	for s, at := range p.asked {
		b := p.menu.blueprint(s)
		if b == nil || now.Sub(at) > lingerTime {
			delete(p.asked, s)
			continue
		}
		if _, fixed := p.settings.fixed[ref{p.project, s.Zone, b.name}]; fixed {
			continue
		}
		buildable[b.id] = b
		if p.created[b.id] == nil {
			waiting = waiting || at.Equal(now)
			proposed[b.id] = &cloud.Group{
				ID: b.id, Name: b.name, Max: p.menu.groupMax(), Origin: cloud.Proposed, Size: cloud.Size{Hold: cloud.Hold{Grow: p.standingStill()}},
				Offerings: []cloud.Offering{b.offering}, Options: b.options, Err: p.found.ownErr(p.project, s.Zone),
			}
		}
	}
	leftovers := sets.New[string]()
	for _, r := range p.leftoverTemplates(ctx) {
		id := r.id()
		if proposed[id] == nil {
			// It is a group only so that its deletion takes its turn with launches.
			proposed[id] = &cloud.Group{ID: id, Name: r.name, Origin: cloud.Proposed, Offerings: []cloud.Offering{{ID: id, Serves: func(*v1.Pod) bool { return false }}}}
		}
		proposed[id].Untidy = p.overdue(id, true)
		leftovers.Insert(id)
	}
	for _, g := range proposed {
		proposal.Groups = append(proposal.Groups, *g)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.buildable, p.crowded = buildable, waiting && len(p.created) >= p.policy.mostGroups
	p.settleClaims(now)
	maps.DeleteFunc(p.emptySince, func(id string, _ time.Time) bool { return p.created[id] == nil && !leftovers.Has(id) })
	return proposal
}

// standingStill says why no node pool can be created for now, if none can.
func (p *Provider) standingStill() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clock.Now().Before(p.standstill.until) {
		return p.standstill.why
	}
	return ""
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
