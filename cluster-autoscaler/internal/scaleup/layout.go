package scaleup

import (
	"slices"

	"ladder.local/cluster-autoscaler/internal/fit"
)

// host is a node that pods may be placed on.
type host struct {
	node *fit.Node
	// offer is nil for a node that is ready already.
	offer *offer
	// planned is set for a node that nobody has asked the cloud for yet.
	planned bool
	// own is set for the nodes of the option that is being summed up.
	own bool
}

type placement struct {
	class *class
	pod   *fit.Pod
	host  *host
}

// layout is a first-fit placement of the pending pods, kept in step with the
// simulation.
type layout struct {
	sim   *fit.Simulation
	hosts []*host
	// row has the hosts' nodes.
	row        fit.Row
	progress   []progress
	placements []placement
	placed     int
}

// progress is how far one class has got. Hosts only fill up, so one that has
// refused the class for good is never asked again.
type progress struct {
	placed int
	search fit.Search
}

// fork returns a layout that can go on without changing this one.
func (l *layout) fork() *layout {
	forked := &layout{sim: l.sim, hosts: slices.Clip(l.hosts), row: l.row.Fork(), progress: slices.Clone(l.progress), placements: slices.Clip(l.placements), placed: l.placed}
	for i := range forked.progress {
		forked.progress[i].search.Detach()
	}
	return forked
}

// borrow makes l a fork of another layout that is good for these classes only,
// and until the other changes. It copies nothing else, since a round has a trial
// for every offer.
func (l *layout) borrow(from *layout, classes []*class) {
	if l.progress == nil {
		l.progress = make([]progress, len(from.progress))
	}
	// The trials append in turn to the same spare room.
	from.hosts = slices.Grow(from.hosts, len(l.placements))
	l.sim, l.hosts, l.row, l.placed = from.sim, from.hosts, from.row.Lend(len(l.placements)), from.placed
	l.placements = l.placements[:0]
	for _, c := range classes {
		l.progress[c.index] = from.progress[c.index]
		l.progress[c.index].search.Detach()
	}
}

func (l *layout) add(hosts ...*host) {
	for _, h := range hosts {
		l.hosts = append(l.hosts, h)
		l.row.Append(h.node)
	}
}

func (l *layout) left(c *class) int { return len(c.pods) - l.progress[c.index].placed }

// waiting picks the classes that have pods left and are wanted.
func (l *layout) waiting(classes []*class, wanted func(*class) bool) []*class {
	var found []*class
	for _, c := range classes {
		if l.left(c) > 0 && wanted(c) {
			found = append(found, c)
		}
	}
	return found
}

// place puts the class's next pod on the first host that takes it.
func (l *layout) place(c *class) bool {
	i, found := l.progress[c.index].search.Find(&l.row, c.probe, func(i int) bool {
		return l.hosts[i].offer == nil || c.may(l.hosts[i].offer)
	})
	if found {
		l.put(c, l.hosts[i])
	}
	return found
}

func (l *layout) put(c *class, h *host) {
	p := &l.progress[c.index]
	pod := c.pods[p.placed]
	l.sim.Place(pod, h.node)
	l.placements = append(l.placements, placement{c, pod, h})
	p.placed++
	l.placed++
}

// fill places the classes in order until none gets further. When no host takes
// a pod, more is asked to add one, if it is not nil. spare, by class, leaves that
// many pods unplaced.
func (l *layout) fill(classes []*class, spare []int, more func(*class) bool) {
	for len(classes) > 0 {
		before := l.placed
		for _, c := range classes {
			for l.left(c) > 0 && (spare == nil || l.left(c) > spare[c.index]) {
				if !l.place(c) && (more == nil || !more(c)) {
					break
				}
			}
		}
		if l.placed == before {
			return
		}
		// The pods just placed may have lifted a refusal.
		classes = l.waiting(classes, func(c *class) bool { return c.probe.Patient() })
	}
}

// served counts the placed pods of each class.
func (l *layout) served() []int {
	counts := make([]int, len(l.progress))
	for i, p := range l.progress {
		counts[i] = p.placed
	}
	return counts
}
