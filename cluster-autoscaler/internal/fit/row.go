package fit

import (
	"math/bits"
	"slices"
)

// Row is nodes in the order in which first fit tries them. It learns which
// blocks of them are too full, so its nodes must only fill up, unless it is told.
type Row struct {
	nodes []*Node
	// closed nodes are passed over. It may be shorter than nodes.
	closed  []bool
	learned map[lane]*[levels]bounds
}

// lane is the nodes that a kind of pod may use, in one domain if it has an axis.
type lane struct {
	kind   *kind
	axis   *axis
	domain domain
}

// Len counts the nodes.
func (r *Row) Len() int { return len(r.nodes) }

// Append adds a node at the end.
func (r *Row) Append(node *Node) { r.nodes = append(r.nodes, node) }

// Pop drops the last node.
func (r *Row) Pop() {
	r.nodes = r.nodes[:len(r.nodes)-1]
	r.Emptied(len(r.nodes))
}

// Fork returns a row of the same nodes, all open, that has learned nothing.
func (r *Row) Fork() Row { return Row{nodes: slices.Clip(r.nodes)} }

// Lend is Fork for a row that is done with before this one changes or is lent
// again. It can take so many more nodes without a copy.
func (r *Row) Lend(room int) Row {
	r.nodes = slices.Grow(r.nodes, room)
	return Row{nodes: r.nodes}
}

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
	for _, learned := range r.learned {
		for level := range learned {
			if b := learned[level].at(i >> blockShift(level)); b != nil {
				b.known = false
			}
		}
	}
}

// Next returns the first position from on that is worth a Try, or Len.
func (r *Row) Next(p *Probe, from int) int { return r.next(p, lane{kind: p.kind}, from, len(r.nodes)) }

func (r *Row) next(p *Probe, l lane, from, to int) int {
	w := walk{row: r, lane: l, needs: &p.needs}
	if !p.weighs {
		for from < to && w.passes(from) {
			from++
		}
		return from
	}
	// A kind with one class has nobody to learn for.
	if l.kind.probes == 1 || to-from <= 1<<blockBits {
		return w.nodes(from, to, nil)
	}
	if w.bounds = r.learned[l]; w.bounds == nil {
		if w.bounds = new([levels]bounds); r.learned == nil {
			r.learned = map[lane]*[levels]bounds{}
		}
		r.learned[l] = w.bounds
	}
	return w.blocks(min(levels-1, (bits.Len(uint(to-from))-1)/blockBits-1), from, to, nil)
}

// walk is one look along a lane for a node with room. Its methods return the
// position, or else to, and add what they have passed to seen if it is not nil.
type walk struct {
	row *Row
	lane
	needs  *Resources
	bounds *[levels]bounds
}

func (w *walk) blocks(level, from, to int, seen *bound) int {
	shift, known, fresh := blockShift(level), &w.bounds[level], bound{}
	for end := 0; from < to; from = end {
		block := from >> shift
		end = min(to, (block+1)<<shift)
		b := known.at(block)
		if b == nil || !b.excludes(w.needs) {
			// Only a whole block can be learned, and only such are parts of one.
			if b, fresh = nil, (bound{known: true}); end-from == 1<<shift {
				b = &fresh
			}
			var at int
			if level == 0 {
				at = w.nodes(from, end, b)
			} else {
				at = w.blocks(level-1, from, end, b)
			}
			if at < end {
				return at
			}
			if b != nil {
				known.set(block, b)
			}
		}
		if seen != nil {
			seen.merge(b)
		}
	}
	return to
}

func (w *walk) nodes(from, to int, seen *bound) int {
	for i := from; i < to; i++ {
		node := w.row.nodes[i]
		roomy := w.needs.MilliCPU <= max(0, node.free.milliCPU) && w.needs.Memory <= max(0, node.free.memory)
		if !roomy && seen == nil || node.free.slots <= 0 || w.passes(i) {
			continue
		}
		if roomy && node.lacks(w.needs) == 0 {
			return i
		}
		if seen != nil {
			seen.include(node)
		}
	}
	return to
}

// passes reports whether the i-th node is of no use whatever its room.
func (w *walk) passes(i int) bool {
	node := w.row.nodes[i]
	return w.row.Closed(i) || w.axis != nil && w.axis.of(node) != w.domain || w.kind.rulesOut(node)
}
