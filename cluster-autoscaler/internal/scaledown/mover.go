package scaledown

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// mover finds pods new homes. It is cumulative: a moved pod keeps its place, and
// a vacated node takes no more pods.
//
// A vacated node stays in the simulation, because the real one is still there
// when its pods are scheduled again. Its topology domains must still count.
type mover struct {
	sim *fit.Simulation
	// homes are the ready nodes, fullest first, so that pods move to the nodes
	// that are the most likely to stay.
	homes  []*fit.Node
	closed map[*fit.Node]bool
	// guests are the pods that a node has been given in this plan.
	guests  map[*fit.Node][]*fit.Pod
	classes map[string]*search
}

// search is how far pods of one class have got.
type search struct {
	probe *fit.Probe
	// The homes before next are too full for the class, and only get fuller.
	next int
}

// newMover first sets room aside for the pods that are about to need it: those
// of the nodes that are going, and those that are pending.
func newMover(sim *fit.Simulation, in Input, going []*nodegroup.Node) *mover {
	m := &mover{sim: sim, closed: map[*fit.Node]bool{}, guests: map[*fit.Node][]*fit.Pod{}, classes: map[string]*search{}}
	for _, node := range in.Fleet.Nodes {
		if node.Phase == nodegroup.Ready && !node.Spec.Unschedulable {
			m.homes = append(m.homes, sim.Node(node.Name))
		}
	}
	slices.SortStableFunc(m.homes, func(a, b *fit.Node) int { return cmp.Compare(fullness(b), fullness(a)) })
	var homeless []*fit.Pod
	for _, node := range going {
		m.closed[sim.Node(node.Name)] = true
		homeless = append(homeless, m.evict(node, slices.DeleteFunc(slices.Clone(node.Pods), func(pod *v1.Pod) bool {
			return cluster.ComesWithNode(pod) || Overstayed(pod, in.Now)
		}))...)
	}
	for _, pod := range in.Snapshot.Pending {
		if !cluster.IsDaemon(pod) && len(pod.Spec.ResourceClaims) == 0 {
			homeless = append(homeless, sim.Pod(pod))
		}
	}
	for _, pod := range largestFirst(homeless) {
		if home := m.settle(pod); home != nil {
			m.guests[home] = append(m.guests[home], pod)
		}
	}
	return m
}

func fullness(node *fit.Node) float64 {
	used, room := node.Requested(), node.Allocatable()
	return max(float64(used.GetMilliCPU())/float64(max(1, room.GetMilliCPU())), float64(used.GetMemory())/float64(max(1, room.GetMemory())))
}

func largestFirst(pods []*fit.Pod) []*fit.Pod {
	slices.SortStableFunc(pods, func(a, b *fit.Pod) int {
		return cmp.Or(cmp.Compare(b.Requests().GetMilliCPU(), a.Requests().GetMilliCPU()), cmp.Compare(b.Requests().GetMemory(), a.Requests().GetMemory()))
	})
	return pods
}

// evict takes pods and any guests off a node, and returns what needs a home.
func (m *mover) evict(node *nodegroup.Node, pods []*v1.Pod) []*fit.Pod {
	from := m.sim.Node(node.Name)
	homeless := slices.Clone(m.guests[from])
	for _, guest := range homeless {
		m.sim.Evict(guest, from)
	}
	for _, pod := range pods {
		m.sim.Evict(m.sim.Pod(pod), from)
		homeless = append(homeless, m.sim.Pod(cluster.Unbound(pod)))
	}
	return homeless
}

func (m *mover) search(pod *fit.Pod) *search {
	key := fit.ClassKey(pod.Pod)
	if m.classes[key] == nil {
		m.classes[key] = &search{probe: m.sim.Probe(pod)}
	}
	return m.classes[key]
}

// settle puts a pod on the first open home that takes it.
func (m *mover) settle(pod *fit.Pod) *fit.Node {
	s := m.search(pod)
	for i := s.next; i < len(m.homes); i++ {
		home := m.homes[i]
		if m.closed[home] {
			continue
		}
		if s.probe.Check(home).Fits() {
			m.sim.Place(pod, home)
			return home
		}
		if i == s.next && s.probe.Local() {
			s.next++
		}
	}
	return nil
}

// vacate moves all of a node's pods, or none and says why. Either way it returns
// where each would go.
func (m *mover) vacate(node *nodegroup.Node, pods []*v1.Pod) (moves []Move, why string) {
	from, mark := m.sim.Node(node.Name), m.sim.Mark()
	wasClosed, resume, obstacles := m.closed[from], map[*search]int{}, map[*search]string{}
	m.closed[from] = true
	homeless := largestFirst(m.evict(node, pods))
	homes := make([]*fit.Node, len(homeless))
	for i, pod := range homeless {
		s, move := m.search(pod), Move{}
		if resume[s] == 0 {
			resume[s] = s.next + 1
		}
		if obstacles[s] == "" {
			if homes[i] = m.settle(pod); homes[i] == nil {
				obstacles[s] = m.explain(s)
				why = cmp.Or(why, describe(pod.Pod, obstacles[s]))
			} else {
				move.To = homes[i].Name()
			}
		}
		if own := slices.IndexFunc(pods, func(p *v1.Pod) bool { return p.UID == pod.UID }); own >= 0 {
			move.Pod, move.Obstacle = pods[own], obstacles[s]
			moves = append(moves, move)
		}
	}
	if why != "" {
		m.sim.Revert(mark)
		m.closed[from] = wasClosed
		for s, next := range resume {
			s.next = next - 1
		}
		return moves, why
	}
	delete(m.guests, from)
	for i, pod := range homeless {
		m.guests[homes[i]] = append(m.guests[homes[i]], pod)
	}
	return moves, ""
}

// explain gives the filters' reasons without counts, so that it stays the same
// while the cause does.
func (m *mover) explain(s *search) string {
	reasons := map[string]bool{}
	for _, home := range m.homes {
		if !m.closed[home] {
			for _, reason := range s.probe.Check(home).Reasons() {
				reasons[reason] = true
			}
		}
	}
	if len(reasons) == 0 {
		return "has no other node to go to"
	}
	return "fits no other node: " + strings.Join(slices.Sorted(maps.Keys(reasons)), ", ")
}

// nodesFor counts the new nodes of an offering that would hold a node's pods, or
// returns 0 if no number would. It leaves the simulation as it was.
func (m *mover) nodesFor(node *nodegroup.Node, pods []*v1.Pod, offering *nodegroup.Offering) int {
	defer m.sim.Revert(m.sim.Mark())
	template := m.sim.NewTemplate(offering.Template)
	var added []*fit.Node
	for _, pod := range largestFirst(m.evict(node, pods)) {
		fits := func(candidate *fit.Node) bool { return m.search(pod).probe.Check(candidate).Fits() }
		i := slices.IndexFunc(added, fits)
		if i < 0 {
			i, added = len(added), append(added, template.Copy(fmt.Sprintf("new:%s:%d", offering.ID, len(added))))
			if m.sim.Add(added[i]); !fits(added[i]) {
				return 0
			}
		}
		m.sim.Place(pod, added[i])
	}
	return len(added)
}
