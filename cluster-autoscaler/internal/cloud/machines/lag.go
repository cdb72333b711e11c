package machines

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// expect notes the Machines that replicas have been, or may have been, lowered for.
func (p *Provider) expect(group string, names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.going[group] = p.going[group].Union(sets.New(names...))
}

// catchUp keeps a removed Machine from coming back to life. The record drops it
// once it is being deleted, which the cache of Machines may show later.
func (p *Provider) catchUp(ctx context.Context, cached *pool) {
	p.mu.Lock()
	expected := p.going[cached.ID]
	p.mu.Unlock()
	doubted := cached.names(func(m Machine) bool { return expected.Has(m.Name) && !m.recorded && !m.Deleting })
	if len(doubted) > 0 {
		if truth, err := p.fresh(ctx, cached.ID); err == nil {
			staying := truth.names(func(m Machine) bool { return !m.leaving() })
			doubted = slices.DeleteFunc(doubted, func(name string) bool { return slices.Contains(staying, name) })
		}
	}
	still := sets.New(cached.awaited()...).Insert(doubted...)
	for i, m := range cached.machines {
		cached.machines[i].Deleting = m.Deleting || slices.Contains(doubted, m.Name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.going[cached.ID] = p.going[cached.ID].Difference(expected).Union(still); len(p.going[cached.ID]) == 0 {
		delete(p.going, cached.ID)
	}
}
