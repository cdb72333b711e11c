package fit

import "slices"

const blockSize = 16

// Row is nodes in the order in which first fit tries them. It learns which
// blocks of them are too full, so its nodes must only fill up, unless it is told.
type Row struct {
	nodes []*Node
	// closed nodes are passed over. It may be shorter than nodes.
	closed []bool
	// limits are by the kind of pod, whose filters rule some nodes out whatever their room.
	limits map[*kind]*limits
}

// limits has a bound for each block from first on.
type limits struct {
	first  int
	blocks []bound
}

// bound is at least the room of each node of a block. Nodes with mostly CPU left
// are kept apart from the others, or two useless ones would look like a good one.
type bound struct {
	known bool
	rooms [2]struct{ milliCPU, memory int64 }
}

func (b *bound) excludes(needs *Resources) bool {
	return b.known &&
		(b.rooms[0].milliCPU <= needs.MilliCPU || b.rooms[0].memory <= needs.Memory) &&
		(b.rooms[1].milliCPU <= needs.MilliCPU || b.rooms[1].memory <= needs.Memory)
}

func (b *bound) include(node *Node) {
	has := &node.model.allocatable
	milliCPU, memory := max(0, node.free.milliCPU), max(0, node.free.memory)
	room := &b.rooms[0]
	if float64(milliCPU)*float64(has.Memory) > float64(memory)*float64(has.MilliCPU) {
		room = &b.rooms[1]
	}
	// The extra one tells a full node, which still takes a pod without requests, from none.
	room.milliCPU, room.memory = max(room.milliCPU, milliCPU+1), max(room.memory, memory+1)
}

// Len counts the nodes.
func (r *Row) Len() int { return len(r.nodes) }

// Append adds a node at the end.
func (r *Row) Append(node *Node) { r.nodes = append(r.nodes, node) }

// Truncate drops the nodes from n on.
func (r *Row) Truncate(n int) {
	r.nodes = r.nodes[:n]
	for _, l := range r.limits {
		l.blocks = l.blocks[:min(len(l.blocks), max(0, n/blockSize-l.first))]
	}
}

// Fork returns a row of the same nodes, all open, that has learned nothing.
func (r *Row) Fork() Row { return Row{nodes: slices.Clip(r.nodes)} }

// Close has the i-th node passed over, or no longer.
func (r *Row) Close(i int, closed bool) {
	r.closed = append(r.closed, make([]bool, len(r.nodes)-len(r.closed))...)
	if r.closed[i] = closed; !closed {
		r.Emptied(i)
	}
}

// Closed reports whether the i-th node is passed over.
func (r *Row) Closed(i int) bool { return i < len(r.closed) && r.closed[i] }

// Emptied says that the i-th node has got room back.
func (r *Row) Emptied(i int) {
	for _, l := range r.limits {
		if at := i/blockSize - l.first; at >= 0 && at < len(l.blocks) {
			l.blocks[at].known = false
		}
	}
}

// Next returns the first position from on that is worth a Try, or Len.
func (r *Row) Next(p *Probe, from int) int { return r.next(p, from, len(r.nodes)) }

func (r *Row) next(p *Probe, from, to int) int {
	if !p.weighs {
		for from < to && r.Closed(from) {
			from++
		}
		return from
	}
	k, needs, l := p.kind, &p.needs, (*limits)(nil)
	for i := from; i < to; {
		var b *bound
		// A kind with one class has nobody to learn for.
		if i%blockSize == 0 && i+blockSize <= to && k.probes > 1 {
			if l == nil {
				l = r.limitsOf(k, i/blockSize)
			}
			if i = l.skip(i/blockSize, to/blockSize, needs) * blockSize; i+blockSize <= to {
				b = l.bound(i / blockSize)
			}
		}
		learned := bound{known: true}
		for end := min(to, (i/blockSize+1)*blockSize); i < end; i++ {
			node := r.nodes[i]
			roomy := needs.MilliCPU <= max(0, node.free.milliCPU) && needs.Memory <= max(0, node.free.memory)
			if !roomy && b == nil || node.free.slots <= 0 || r.Closed(i) || k.rulesOut(node) {
				continue
			}
			if roomy && node.lacks(needs) == 0 {
				return i
			}
			learned.include(node)
		}
		if b != nil {
			*b = learned
		}
	}
	return to
}

// skip returns the first block that is not known to be too full.
func (l *limits) skip(block, end int, needs *Resources) int {
	for end = min(end, l.first+len(l.blocks)); block >= l.first && block < end && l.blocks[block-l.first].excludes(needs); {
		block++
	}
	return block
}

func (r *Row) limitsOf(k *kind, block int) *limits {
	if r.limits == nil {
		r.limits = map[*kind]*limits{}
	}
	l := r.limits[k]
	if l == nil {
		l = &limits{first: block}
		r.limits[k] = l
	}
	return l
}

func (l *limits) bound(block int) *bound {
	if block < l.first {
		l.blocks, l.first = slices.Insert(l.blocks, 0, make([]bound, l.first-block)...), block
	}
	for len(l.blocks) <= block-l.first {
		l.blocks = append(l.blocks, bound{})
	}
	return &l.blocks[block-l.first]
}
