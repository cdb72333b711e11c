package fit

import "slices"

// recentDomains bounds the look for a node's domain. A domain may have several
// queues, and with one for every host, looking at them all would never pay.
const recentDomains = 16

// Search is one class's progress along a Row whose nodes only fill up, in a
// simulation that only gains pods.
type Search struct {
	// next is the first position that it has not passed.
	next int
	// waiting has the passed positions whose refusal may lift, in queues of one
	// domain. Only the head of each need be asked.
	waiting [][]int32
}

// Detach lets a copy go on without changing the original.
func (s *Search) Detach() {
	if s.waiting != nil {
		s.waiting = slices.Clone(s.waiting)
		for i, queue := range s.waiting {
			s.waiting[i] = slices.Clip(queue)
		}
	}
}

// Find returns the first of the allowed positions whose node takes the pod.
func (s *Search) Find(row *Row, p *Probe, allowed func(position int) bool) (position int, found bool) {
	if position, found = s.again(row, p); found {
		return position, true
	}
	for s.next = row.Next(p, s.next); s.next < row.Len(); s.next = row.Next(p, s.next+1) {
		if !allowed(s.next) {
			continue
		}
		switch verdict := p.Try(row.nodes[s.next]); {
		case verdict.Fits():
			return s.next, true
		case !verdict.Final():
			s.wait(row, p)
		}
	}
	return 0, false
}

func (s *Search) wait(row *Row, p *Probe) {
	for i := len(s.waiting) - 1; i >= max(0, len(s.waiting)-recentDomains); i-- {
		if p.SameDomain(row.nodes[s.waiting[i][0]], row.nodes[s.next]) {
			s.waiting[i] = append(s.waiting[i], int32(s.next))
			return
		}
	}
	s.waiting = append(s.waiting, []int32{int32(s.next)})
}

func (s *Search) again(row *Row, p *Probe) (first int, found bool) {
	kept := 0
	for _, queue := range s.waiting {
		for len(queue) > 0 && (!found || int(queue[0]) < first) {
			verdict := p.Try(row.nodes[queue[0]])
			if verdict.Fits() {
				first, found = int(queue[0]), true
			} else if !verdict.Final() {
				break
			} else {
				queue = queue[1:]
			}
		}
		if len(queue) > 0 {
			s.waiting[kept], kept = queue, kept+1
		}
	}
	s.waiting = s.waiting[:kept]
	return first, found
}
