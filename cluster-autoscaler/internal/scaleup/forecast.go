package scaleup

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// topUpMarkup is what a stranded pod costs over its share of a full node: a
	// top-up is small, packs badly and comes late.
	topUpMarkup = 1.5
	// A small batch can afford more orders of the queue, up to queuedPods in all.
	fewestQueues, mostQueues, queuedPods = 4, 12, 2400
	// mostOwners bounds the table of siblings.
	mostOwners = 256
)

// guest is a pending pod in a forecast.
type guest struct {
	*class
	pod  *v1.Pod
	need *load
	// worth is the pod's share of the machine that suits it best, and alone the
	// cost of the cheapest machine that takes it.
	worth, alone float64
	// outranks is set if a preferred tier would top up for the pod, so that this
	// one must not buy slack for it.
	outranks bool
	// owner numbers the controller whose pods the scheduler keeps apart, or is -1.
	owner int
}

func (g *guest) admits(h *host) bool { return g.may(h.offer) }

// forecast plays out what kube-scheduler's default profile does with pods when
// their nodes become ready together. It guides the choice of nodes, and no more:
// whether a pod fits is for the filters to say.
type forecast struct {
	// guests are in the order of spreadOut, and queues in some that the scheduler may take.
	guests        []*guest
	queues        [][]*guest
	owners, zones int
	steps         int

	bins     []bin
	siblings []uint16
}

func newForecast(guests []*guest, zones int) *forecast {
	f := &forecast{guests: guests, zones: zones}
	for _, g := range guests {
		f.owners = max(f.owners, g.owner+1)
	}
	// The queue is in order of last attempt. A pod's last write is most often the
	// note of its first, which tells apart pods created in the same second.
	likely := slices.Clone(guests)
	slices.SortStableFunc(likely, func(a, b *guest) int {
		va, vb := a.pod.ResourceVersion, b.pod.ResourceVersion
		return cmp.Or(a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(len(va), len(vb)), cmp.Compare(va, vb), cmp.Compare(a.index, b.index))
	})
	// Retries reorder it, so a plan must not depend on one order.
	dice := rand.New(rand.NewPCG(1, 1))
	f.queues = [][]*guest{likely}
	for len(f.queues) < min(mostQueues, max(fewestQueues, queuedPods/max(1, len(guests)))) {
		f.queues = append(f.queues, reordered(likely, dice, len(f.queues)%3 != 1))
	}
	for _, queue := range f.queues {
		slices.SortStableFunc(queue, func(a, b *guest) int { return cmp.Compare(b.priority, a.priority) })
	}
	return f
}

// reordered shuffles a queue, by owner or else by pod.
func reordered(queue []*guest, dice *rand.Rand, byOwner bool) []*guest {
	queue = slices.Clone(queue)
	if byOwner {
		turn := dice.Perm(mostOwners + 1)
		slices.SortStableFunc(queue, func(a, b *guest) int { return turn[a.owner+1] - turn[b.owner+1] })
	} else {
		dice.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
	}
	return queue
}

// numberOwners finds the controllers whose pods the default topology spread keeps apart.
func numberOwners(guests []*guest) {
	byOwner := map[types.UID][]*guest{}
	for _, g := range guests {
		g.owner = -1
		if owner := metav1.GetControllerOfNoCopy(g.pod); owner != nil && slices.Contains([]string{"ReplicaSet", "StatefulSet", "ReplicationController"}, owner.Kind) {
			byOwner[owner.UID] = append(byOwner[owner.UID], g)
		}
	}
	owners := slices.Sorted(maps.Keys(byOwner))
	slices.SortStableFunc(owners, func(a, b types.UID) int { return cmp.Compare(len(byOwner[b]), len(byOwner[a])) })
	for i, uid := range owners[:min(len(owners), mostOwners)] {
		for _, g := range byOwner[uid] {
			g.owner = i
		}
	}
}

// unpacked lists the pods that spreadOut would leave over.
func (f *forecast) unpacked(bins []bin) (left []*guest) {
	f.bins = append(f.bins[:0], bins...)
	s := seating{bins: f.bins}
	for _, g := range f.guests {
		if len(left) > 0 && left[len(left)-1].class == g.class || s.seat(g.need, g.admits) < 0 {
			left = append(left, g)
		}
	}
	f.steps += s.steps + len(f.guests)
	return left
}

// topUp is the mean cost of the nodes that stranded pods will need. It gives up
// once that is over the limit.
func (f *forecast) topUp(bins []bin, limit float64) (mean float64) {
	for i := 0; i < len(f.queues) && mean <= limit; i++ {
		mean += f.play(bins, f.queues[i], uint64(2*i+1)) / float64(len(f.queues))
	}
	return mean
}

func (f *forecast) play(bins []bin, queue []*guest, noise uint64) float64 {
	f.bins = append(f.bins[:0], bins...)
	f.siblings = append(f.siblings[:0], make([]uint16, f.owners*len(bins))...)
	s := seating{bins: f.bins, noise: noise}
	var placed, most [mostOwners]float64
	hostWeight, zoneWeight := math.Log(float64(len(bins)+2)), math.Log(float64(f.zones+2))/float64(max(1, f.zones))
	var worth, alone float64
	var refused *class
	for _, g := range queue {
		if s.siblings = nil; g.owner >= 0 {
			// PodTopologySpread weighs double, and scores against the most crowded
			// node. The constants are its default skews, less one.
			worst := most[g.owner]*hostWeight + 2
			if f.zones > 0 {
				worst += placed[g.owner]*zoneWeight + 4
			}
			s.siblings, s.crowding = f.siblings[g.owner*len(bins):][:len(bins)], 2*hostWeight/worst
		}
		i := -1
		if g.class != refused {
			i = s.seat(g.need, g.admits)
		}
		if i < 0 {
			if refused = g.class; !g.outranks {
				worth, alone = worth+g.worth, max(alone, g.alone)
			}
		} else if g.owner >= 0 {
			s.siblings[i]++
			placed[g.owner], most[g.owner] = placed[g.owner]+1, max(most[g.owner], float64(s.siblings[i]))
		}
	}
	f.steps += s.steps + len(queue)
	// However few the pods, a top-up is at least one whole node.
	return topUpMarkup*worth + alone
}
