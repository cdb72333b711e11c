// Package replay plays drains through a model of kube-scheduler, scores included. The
// scheduler spreads pods where a plan packs them, so it can strand a pod for which there was room.
package replay

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/fit"
)

const (
	// Few pods can afford more plays, up to playedPods in all.
	mostPlays, playedPods = 8, 4000
	// mostScored is how many fitting nodes are scored. kube-scheduler too looks at
	// only some nodes of a large cluster, and takes them in turns.
	mostScored = 100
	// These are in the steps of the least-cost search, so that one bound can cover both.
	stepsPerPod, stepsPerScore = 100, 15
)

// Source is a node to drain.
type Source struct {
	Host *fit.Node
	// Pods are those of its pods that need a new home.
	Pods []*fit.Pod
}

// InDrainOrder puts the nodes with the largest pods first, since small pods fit into the gaps that large ones leave.
func InDrainOrder(a, b *Source) int {
	return cmp.Or(cmp.Compare(b.largest(), a.largest()), cmp.Compare(a.Host.Name(), b.Host.Name()))
}

func (s *Source) largest() (size int64) {
	for _, pod := range s.Pods {
		size = max(size, Size(pod))
	}
	return size
}

// Size makes a core weigh about as much as 4 GiB.
func Size(pod *fit.Pod) int64 { return max(pod.Requests().MilliCPU, pod.Requests().Memory>>22) }

// Plays is how often so many pods are played.
func Plays(pods int) int { return max(1, min(mostPlays, playedPods/max(1, pods))) }

// Trial is some drains to play.
type Trial struct {
	Sim *fit.Simulation
	// Hosts are the nodes that pods may land on. The sources are not among them.
	Hosts []*fit.Node
	// Sources are drained in this order, Width at a time.
	Sources      []*Source
	Width, Plays int
	// Evicted pods are on no node, and compete with those of the first drains.
	Evicted []*fit.Pod
	// Wishes is nil unless the drains must leave every preference as well met as it is.
	Wishes *Wishes
	// MaySplitSpare is set if the drains are worth buying spare room again for.
	MaySplitSpare bool
	// Steps counts the work so far.
	Steps int

	ranking  fit.Ranking
	feasible []*fit.Node
	next     int
}

// Outcome is how a play went.
type Outcome struct {
	// Misfit is nil if all went well. Otherwise Why says what befell it, and From is its source, if it has one.
	Misfit *fit.Pod
	From   *Source
	Why    string
	// Unhappy is set if every pod landed, but a preference suffered.
	Unhappy bool
	// Landings say where the sources' pods went.
	Landings []Landing
}

// Landing is a pod's successor, and where it went.
type Landing struct {
	Pod  *fit.Pod
	From *Source
	To   *fit.Node
}

// Run plays the drains in several orders, with some fresh nodes beside the hosts. It returns
// the first play that went wrong, or else the last. The simulation is left as it was.
func (t *Trial) Run(fresh []*fit.Node) Outcome {
	defer t.Sim.Revert(t.Sim.Mark())
	return t.Keep(fresh)
}

// Keep is Run, but leaves the play that it returns in the simulation.
func (t *Trial) Keep(fresh []*fit.Node) (outcome Outcome) {
	for _, node := range fresh {
		t.Sim.Add(node)
	}
	// The drained nodes stay, because the real ones are still there when their pods are scheduled.
	for _, source := range t.Sources {
		t.Sim.Taint(source.Host)
	}
	hosts := slices.Concat(t.Hosts, fresh)
	t.Steps += len(hosts) + stepsPerPod*(len(fresh)+len(t.Sources))
	before := t.Sim.Mark()
	plays, squatted := t.Plays, len(fresh) > 0 && t.FearsSquatters()
	if squatted {
		plays = max(plays, 2)
	}
	mindsSpare := t.mindsSpare(hosts)
	for play := 0; play < plays && outcome.Misfit == nil; play++ {
		t.Sim.Revert(before)
		if squatted {
			t.Steps += stepsPerScore * t.Sim.Squat(fresh, play%2 == 0)
		}
		if mindsSpare {
			outcome = t.playBlind(hosts, play)
		}
		if outcome.Misfit == nil {
			outcome = t.play(hosts, play)
		}
	}
	return outcome
}

// FearsSquatters reports whether expendable pods wait for room, and a pod of the drains could not push them off a new node.
func (t *Trial) FearsSquatters() bool {
	hasPolitePod := func(source *Source) bool {
		return slices.ContainsFunc(source.Pods, func(pod *fit.Pod) bool { return !t.Sim.Preempts(pod) })
	}
	return slices.ContainsFunc(t.Sources, hasPolitePod) && t.Sim.HasSquatters()
}

func (t *Trial) play(hosts []*fit.Node, number int) (outcome Outcome) {
	dice := rand.New(rand.NewPCG(1, uint64(number)))
	t.next = 0
	from := map[*fit.Pod]*Source{}
	queue := slices.Clone(t.Evicted)
	place := func(pod *fit.Pod) bool {
		host := t.pick(pod, hosts, dice)
		if host != nil {
			t.Sim.Place(pod, host)
			outcome.Landings = append(outcome.Landings, Landing{pod, from[pod], host})
		}
		return host != nil
	}
	// A drain starts when another ends, so the waves of every other play overlap differently.
	for wave := range slices.Chunk(t.Sources, t.Width+number%2) {
		for _, source := range wave {
			// Expendable pods end with their node, and need no other.
			for _, pod := range slices.Clone(source.Host.Expendable()) {
				t.Sim.Evict(pod, source.Host)
			}
			for _, pod := range source.Pods {
				t.Sim.Evict(pod, source.Host)
				from[pod.Unbound()] = source
				queue = append(queue, pod.Unbound())
			}
		}
		dice.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
		if left := InTurns(queue, place, t.isPatient); len(left) > 0 {
			outcome.Misfit, outcome.From = left[0], from[left[0]]
			outcome.Why = "could be left without a node, since the scheduler spreads the evicted pods"
			return outcome
		}
		queue = queue[:0]
	}
	if t.Wishes != nil {
		t.Wishes.judge(&outcome)
	}
	return outcome
}

func (t *Trial) isPatient(pod *fit.Pod) bool { return t.Sim.Taste(pod).Patient() }

// pick returns nil if no host takes the pod.
func (t *Trial) pick(pod *fit.Pod, hosts []*fit.Node, dice *rand.Rand) *fit.Node {
	taste := t.Sim.Taste(pod)
	t.feasible = t.feasible[:0]
	for looked := 0; looked < len(hosts) && len(t.feasible) < mostScored; looked++ {
		t.next = (t.next + 1) % len(hosts)
		if taste.Try(hosts[t.next]).Fits() {
			t.feasible = append(t.feasible, hosts[t.next])
		}
		t.Steps++
	}
	t.Steps += stepsPerPod + stepsPerScore*len(t.feasible)
	if len(t.feasible) == 0 {
		return nil
	}
	favorites := t.ranking.Favorites(taste, t.feasible)
	return favorites[dice.IntN(len(favorites))]
}

// InTurns calls place for each pod, and again for the patient ones, which pods placed
// after them may have made welcome, as the scheduler's queue does. It returns the rest.
func InTurns(pods []*fit.Pod, place, patient func(*fit.Pod) bool) (left []*fit.Pod) {
	for {
		left = nil
		refused, worthAnother := sets.New[fit.Class](), false
		for _, pod := range pods {
			if !refused.Has(pod.Class()) && place(pod) {
				worthAnother = worthAnother || len(left) > 0
				continue
			}
			refused.Insert(pod.Class())
			left = append(left, pod)
		}
		if !worthAnother || !slices.ContainsFunc(left, patient) {
			return left
		}
		pods = left
	}
}
