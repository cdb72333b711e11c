package nodegroup

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
)

const (
	// arrivalTime is how young a node must be, when first seen, for us to have watched it arrive.
	arrivalTime = 2 * time.Minute
	// settleTime lets a started node collect its static and DaemonSet pods.
	settleTime = time.Minute
)

// life is what has been seen of one node since its machine joined. It tells what
// a node came with from what has happened to it since.
//
//	registered ──► opened ──► started
//	     │            │
//	     └────────────┴─────► gave up
//
// A node has opened once it is ready by the rules that we know, and has started once
// no taint, label or device is left to wait for. It gives up when it becomes NeverReady.
type life struct {
	name      string
	uid       types.UID
	firstSeen time.Time
	// watched is set if the node arrived while this process was looking.
	watched bool
	// hadInstance is set once the cloud has listed its machine, and keptItsNode if that has come back to the Node of its last life.
	hadInstance, keptItsNode bool
	// firstMachine is set if the Node is too new to have had another life. A cloud may list a machine only after it has registered.
	firstMachine bool
	// promises are the templates that its offering had when it arrived.
	promises []*cluster.Node
	// cameWith are its taints when it was first seen.
	cameWith []v1.Taint
	// sawStarting is set once it has been Starting, and sawKubelet once its kubelet has said that it is ready.
	sawStarting, sawKubelet bool
	// sawReady is set once it has been Ready.
	sawReady bool
	// openedWith are its taints when it opened.
	opened     bool
	openedWith []v1.Taint
	// early is how it looked when it started.
	started, gaveUp time.Time
	early           look
	// unready is when it was first seen so, and zero while it is not.
	unready time.Time
	// doomed is when it was first seen to be about to end, and reclaimed is set once that has counted against its spot pool.
	doomed    time.Time
	reclaimed bool
	// firstSign is the sign of the end that it had when it was first seen, and bornWith one that is no news of its own.
	firstSign, bornWith string
	// placed is when its offering was first known.
	placed time.Time
	// slices are the last complete ones of each DRA driver, and published those that it was last seen with.
	slices, published cluster.Slices
	// sorted saves going through its pods in every loop.
	sorted residentPods
	facts  *facts
}

// look is the part of a node that people and agents change later on.
type look struct {
	labels      map[string]string
	taints      []v1.Taint
	allocatable v1.ResourceList
}

// followLives gives each node its life so far. A machine that joins again, as from a warm pool, begins a new one.
func (b *Builder) followLives(fleet *Fleet, now time.Time) {
	first, earlier := b.lives == nil, b.lives
	b.lives = make([]*life, len(fleet.Nodes))
	for i, node := range fleet.Nodes {
		for len(earlier) > 0 && earlier[0].name < node.Name {
			earlier = earlier[1:]
		}
		known := len(earlier) > 0 && earlier[0].name == node.Name && earlier[0].uid == node.UID
		if known && !node.joined.After(earlier[0].firstSeen) {
			b.lives[i] = earlier[0]
		} else {
			watched := !first && node.age(now) < arrivalTime
			b.lives[i] = &life{name: node.Name, uid: node.UID, firstSeen: now, watched: watched, keptItsNode: known && earlier[0].hadInstance, cameWith: node.Spec.Taints}
			b.lives[i].firstSign = b.settings.Taints.Signs.On(node.Object())
			neverListed := !known || earlier[0].watched && !earlier[0].hadInstance
			b.lives[i].firstMachine = neverListed && now.Sub(node.CreationTimestamp.Time) < arrivalTime
		}
		l := b.lives[i]
		if l.facts == nil || l.facts.source != node.Node || l.facts.gpuLabel != fleet.GPULabel {
			l.facts = factsOf(node.Node, fleet.GPULabel, b.settings.Taints)
		}
		if node.Offering != nil && l.placed.IsZero() {
			l.placed = now
		}
		// Beside a new Node, an instance that is being deleted may be a stale reading of the last machine of that name.
		l.hadInstance = l.hadInstance || node.Instance != nil && (node.Instance.State != cloud.Deleting || !l.watched)
		l.sawKubelet = l.sawKubelet || l.facts.kubeletReady
		l.noteSlices(node.Slices)
		node.life = l
		node.facts = l.facts
	}
}

// arrived is when the node registered, or when its machine came back.
func (n *Node) arrived() time.Time {
	if n.joined.After(n.CreationTimestamp.Time) {
		return n.joined
	}
	return n.CreationTimestamp.Time
}

// Born is when the node's machine started, as near as is known.
func (n *Node) Born() time.Time {
	// A machine that was seen to join may have waited in a warm pool.
	if n.Instance != nil && n.joined.IsZero() && !n.Instance.Created.IsZero() && n.Instance.Created.Before(n.arrived()) {
		return n.Instance.Created
	}
	return n.arrived()
}

func (n *Node) age(now time.Time) time.Duration { return now.Sub(n.arrived()) }

func (n *Node) hasStarted() bool { return !n.life.started.IsZero() }

func (n *Node) start(now time.Time) {
	n.life.started = now
	n.life.early = look{labels: n.Labels, taints: n.ownTaints(), allocatable: n.Status.Allocatable}
}

// ownTaints leaves out the taints that were added after the node first became ready.
func (n *Node) ownTaints() []v1.Taint {
	return slices.DeleteFunc(slices.Clone(n.Spec.Taints), func(taint v1.Taint) bool { return !hasTaint(n.life.openedWith, taint) })
}

// faults lists the conditions that keep the node from being ready.
func (n *Node) faults() []v1.NodeCondition {
	return slices.DeleteFunc(slices.Clone(n.Status.Conditions), func(c v1.NodeCondition) bool {
		switch c.Type {
		case v1.NodeReady:
			return c.Status == v1.ConditionTrue
		case v1.NodeDiskPressure, v1.NodeNetworkUnavailable:
			return c.Status != v1.ConditionTrue
		default:
			return true
		}
	})
}

// UnreadySince is for an Unready node. A taint or a lost device has no date, so that counts from when it was first seen.
func (n *Node) UnreadySince() time.Time {
	since := n.life.unready
	for _, fault := range n.faults() {
		if changed := fault.LastTransitionTime.Time; !changed.IsZero() && changed.Before(since) {
			since = changed
		}
	}
	return since
}

// died reports whether a node that is not ready has worked before, and so is not merely slow to start.
func (n *Node) died() bool {
	return slices.ContainsFunc(n.faults(), func(c v1.NodeCondition) bool {
		silent := c.Status == v1.ConditionUnknown && c.Reason != "NodeStatusNeverUpdated"
		if n.life.watched {
			// A machine that comes back from a warm pool finds its Node silent from before.
			fellSilent := silent && (n.life.firstMachine || n.life.sawKubelet || !c.LastTransitionTime.Time.Before(n.arrived()))
			return n.life.sawReady || fellSilent
		}
		// A fault that a node registered with has the time of its registration.
		return n.life.sawReady || silent || c.LastTransitionTime.Sub(n.arrived()) > settleTime
	})
}

// failedToStart reports whether an unready node has been so since its start-up.
func (n *Node) failedToStart(startupTime time.Duration) bool {
	if n.life.sawReady {
		return n.MissingGPU && !n.hadGPUs() && len(n.faults()) == 0
	}
	return n.life.sawStarting || !slices.ContainsFunc(n.faults(), func(c v1.NodeCondition) bool {
		return c.LastTransitionTime.IsZero() || c.LastTransitionTime.Sub(n.arrived()) > startupTime
	})
}

// Arrival is a node that has just started or given up, with what it was expected to be like.
type Arrival struct {
	// Promises are its offering's template and hope, as they were before it came.
	Promises []*cluster.Node
	// Watched is false for a node that was there before this process looked.
	Watched bool
}

// notePhase records the phase that this loop has settled on, and sets Arrival for as long as the node settles.
func (n *Node) notePhase(now time.Time) {
	l := n.life
	l.sawStarting = l.sawStarting || n.Phase == Starting
	l.sawReady = l.sawReady || n.Phase == Ready
	if n.Phase != Unready {
		l.unready = time.Time{}
	} else if l.unready.IsZero() {
		l.unready = now
	}
	if n.Offering == nil && n.Phase == Ready && !n.hasStarted() {
		n.start(now)
	}
	if n.NeverReady && l.gaveUp.IsZero() {
		l.gaveUp = now
	}
	justStarted := n.hasStarted() && now.Sub(l.started) <= settleTime
	// A ready node that only awaits a device which no pod wants shows already whether it helps.
	settling := justStarted || !n.hasStarted()
	switch {
	case l.promises == nil:
	case n.Phase == Ready && settling, n.NeverReady && now.Sub(l.gaveUp) <= settleTime:
		n.Arrival = &Arrival{Promises: l.promises, Watched: l.watched}
	case n.hasStarted() && !justStarted:
		l.promises = nil
	}
}
