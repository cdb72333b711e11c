package scaleup

import (
	"cmp"
	"slices"

	"ladder.local/cluster-autoscaler/internal/expander"
)

// packing is an option, with what it takes to carry it out.
type packing struct {
	expander.Option
	// peers are the offers that it could use, and nodes those that it does use,
	// one entry a node.
	peers, nodes []*offer
	// served counts the pods on those nodes.
	served map[*class]int
}

// pack finds out how many nodes of the peers the waiting pods would fill, and
// returns nil if none. only limits it to so many pods of some classes, unless
// it is nil. It leaves the simulation and the budget as they were.
func (r *run) pack(from *layout, peers []*offer, only map[*class]int) *packing {
	peers = slices.DeleteFunc(slices.Clone(peers), func(o *offer) bool { return !r.available(o) })
	classes := from.waiting(r.classes, func(c *class) bool {
		return (only == nil || only[c] > 0) && slices.ContainsFunc(peers, func(o *offer) bool { return r.mayOpen(from, c, o) })
	})
	if len(classes) == 0 {
		return nil
	}
	spare := map[*class]int{}
	for c, n := range only {
		// A spreading class needs its pods in the other domains too.
		if !c.probe.Spreads() {
			spare[c] = max(0, from.left(c)-n)
		}
	}

	mark, l := r.sim.Mark(), from.fork()
	l.placements = nil
	l.fill(packingOrder(classes, peers[0].template, level), spare, func(c *class) bool {
		return r.open(l, c, peers) || r.openElsewhere(l, c, peers)
	})
	added := l.hosts[len(from.hosts):]
	for _, h := range added {
		r.budget.plan(h.offer, -1)
	}
	r.sim.Revert(mark)
	return r.summarize(peers, added, l.placements)
}

// open puts the class's next pod on a new node of the offer that has the fewest.
func (r *run) open(l *layout, c *class, offers []*offer) bool {
	if len(offers) > 1 {
		offers = slices.Clone(offers)
		slices.SortStableFunc(offers, func(a, b *offer) int { return cmp.Compare(r.size(a), r.size(b)) })
	}
	return slices.ContainsFunc(offers, func(o *offer) bool { return r.openOn(l, c, o) })
}

func (r *run) openOn(l *layout, c *class, o *offer) bool {
	if !r.mayOpen(l, c, o) || !r.available(o) {
		return false
	}
	if verdict := c.probe.Check(o.template); verdict.Final() || verdict.Skewed() {
		return false
	}
	// The node's own pods and its domains count only once it is added.
	mark, step := r.sim.Mark(), r.budget.step(o)
	h := r.addNode(l, o)
	if !c.probe.Check(h.node).Fits() {
		l.hosts = l.hosts[:len(l.hosts)-1]
		r.budget.plan(o, -1)
		r.sim.Revert(mark)
		return false
	}
	for range step - 1 {
		r.addNode(l, o)
	}
	l.put(c, h)
	return true
}

// openElsewhere unblocks a spreading class with a node in another domain, as
// like the peers' as there is. Without it each option would end after maxSkew
// pods, and the expanders would judge machines by one pod. The node is not part
// of the option: its domain wins a later round on its own merits.
func (r *run) openElsewhere(l *layout, c *class, peers []*offer) bool {
	if !c.probe.Spreads() || !slices.ContainsFunc(peers, func(o *offer) bool { return c.may(o) && c.probe.Check(o.template).Skewed() }) {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(r.offers), func(o *offer) bool { return slices.Contains(peers, o) })
	distance := func(o *offer) int64 { return max(o.MilliCPU-peers[0].MilliCPU, peers[0].MilliCPU-o.MilliCPU) }
	slices.SortStableFunc(others, func(a, b *offer) int { return cmp.Compare(distance(a), distance(b)) })
	return slices.ContainsFunc(others, func(o *offer) bool { return r.openOn(l, c, o) })
}

func (r *run) summarize(peers []*offer, added []*host, placements []placement) *packing {
	p := &packing{peers: peers, served: map[*class]int{}}
	own := map[*host]bool{}
	for _, h := range added {
		if !slices.Contains(peers, h.offer) {
			continue
		}
		own[h], p.nodes = true, append(p.nodes, h.offer)
		i := slices.IndexFunc(p.Shares, func(s expander.Share) bool { return s.Offering == h.offer.Offering })
		if i < 0 {
			i, p.Shares = len(p.Shares), append(p.Shares, expander.Share{Offering: h.offer.Offering})
		}
		p.Shares[i].Nodes++
	}
	if len(p.nodes) == 0 {
		return nil
	}
	for _, placed := range placements {
		if own[placed.host] {
			p.served[placed.class]++
			p.Pods = append(p.Pods, placed.pod.Pod)
			p.MilliCPU += placed.pod.Requests().GetMilliCPU()
			p.Memory += placed.pod.Requests().GetMemory()
		}
	}
	p.GroupSize = r.budget.groups[p.Lead().Group()]
	return p
}

// holds reports whether the offer could take every class that the packing serves.
func (p *packing) holds(o *offer) bool {
	for c := range p.served {
		if !c.may(o) {
			return false
		}
	}
	return true
}
