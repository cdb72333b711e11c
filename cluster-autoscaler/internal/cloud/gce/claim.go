package gce

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// claimLifetime is long enough for a creation to land late, and then to show in a read.
const claimLifetime = 2 * operationTimeout

// claim counts a group against the limit on their number. A plan goes by reads,
// which miss a creation that lands late or while listings fail.
type claim struct {
	underWay bool
	// expected is when the group was last asked for without a refusal.
	expected time.Time
	// unanswered is set if a request may yet land. It would create the group
	// again, even after another request has created it and it has been deleted.
	unanswered bool
}

// stakeClaim starts the creation of a group, if the limit leaves room for it.
func (p *Provider) stakeClaim(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sets.KeySet(p.claims).Insert(p.seen...).Insert(id).Len() > p.policy.mostGroups {
		return false
	}
	if p.claims[id] == nil {
		p.claims[id] = &claim{}
	}
	p.claims[id].underWay = true
	return true
}

// expect dates a claim from now, since its group may exist.
func (p *Provider) expect(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims[id].expected = p.clock.Now()
}

// noteTry takes in how one request to create a group has ended.
func (p *Provider) noteTry(id string, err error) {
	if err == nil || !mayLand(err) {
		return
	}
	p.expect(id)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims[id].unanswered = true
}

// endCreation gives up the claim if no request can have created the group.
func (p *Provider) endCreation(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims[id].underWay = false
	if p.claims[id].expected.IsZero() {
		delete(p.claims, id)
	}
}

// settleClaims drops the claims that the last read has made needless. The caller holds the lock.
func (p *Provider) settleClaims(now time.Time) {
	p.seen = slices.Collect(maps.Keys(p.created))
	maps.DeleteFunc(p.claims, func(id string, c *claim) bool {
		r, _ := parseLink(id)
		shown := p.created[id] != nil && !c.unanswered
		expired := now.Sub(c.expected) > claimLifetime && p.found.ownErr(p.project, r.zone) == nil
		return !c.underWay && (shown || expired)
	})
}
