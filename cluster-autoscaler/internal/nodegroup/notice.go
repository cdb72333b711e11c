package nodegroup

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
)

const (
	// longestDoom is how long a node counts as about to end, past the notice or its deadline.
	// One that outlives its notice must not keep a spare for ever.
	longestDoom = time.Hour
	// successorLag is how long a group that launches ahead gets to list its successor.
	successorLag = 15 * time.Second
	// reclaimTime is how long after a notice its spot pool counts as being reclaimed.
	reclaimTime = 5 * time.Minute
	// A spot pool is shaky while it has had shakyReclaims in shakyTime.
	shakyReclaims, shakyTime = 3, 2 * time.Hour
)

// Doom is the word that a node's machine is about to end, whatever we do.
type Doom struct {
	cloud.Notice
	// Source says where the word comes from, for people.
	Source string
	// MayReturn is set if the machine may only be restarted. Certain is set if it is sure to end, which an operator's own sign does not say.
	MayReturn, Certain bool
	// AwaitsSuccessor is set for the moment in which its group is expected to begin one.
	AwaitsSuccessor bool
	// Since is when this process first knew.
	Since time.Time
}

// Doomed reports whether the node's machine is about to end, whatever we do.
func (n *Node) Doomed() bool { return n.Doom != nil }

// noteDooms finds the nodes that are about to end, and tells each offering how its spot pool has fared.
func (b *Builder) noteDooms(fleet *Fleet, now time.Time) {
	reclaims := map[SpotPool][]time.Time{}
	for pool, times := range b.reclaims {
		if now.Sub(times[len(times)-1]) < shakyTime {
			reclaims[pool] = times[max(0, len(times)-shakyReclaims):]
		}
	}
	for _, node := range fleet.Nodes {
		b.noteDoom(node, now)
		if !node.Doomed() || node.Doom.Kind != cloud.Reclaim || node.life.reclaimed {
			continue
		}
		node.life.reclaimed = true
		pool := node.Offering.SpotPool()
		reclaims[pool] = append(reclaims[pool], now)
		// An offering that spans zones has a part in the node's.
		if part := (SpotPool{pool.machineType, node.Zone()}); part != pool {
			reclaims[part] = append(reclaims[part], now)
		}
	}
	b.noteArrivalSigns(fleet, now)
	b.reclaims = reclaims
	for _, o := range fleet.Offerings {
		if times := reclaims[o.SpotPool()]; len(times) > 0 && o.Spot() {
			o.Reclaiming = now.Sub(times[len(times)-1]) < reclaimTime
			o.Shaky = len(times) >= shakyReclaims && now.Sub(times[len(times)-shakyReclaims]) < shakyTime
		}
	}
}

// noteArrivalSigns comes after all the dooms, since one interruption can hit several nodes of a launch.
func (b *Builder) noteArrivalSigns(fleet *Fleet, now time.Time) {
	shared := map[string]string{}
	for _, node := range fleet.Nodes {
		if l := node.life; l.watched && l.placed.Equal(now) && !l.keptItsNode && node.Offering != nil {
			if sign, seen := shared[node.Offering.ID]; !seen || sign != "" {
				shared[node.Offering.ID] = l.firstSign
			}
		}
	}
	for id, sign := range shared {
		b.memories[id].arrivalSign = sign
	}
}

// cameWith reports whether a sign that a node has now is taken to be one that all new nodes get.
func (b *Builder) cameWith(n *Node, sign string, now time.Time) bool {
	switch l := n.life; {
	case !l.watched:
		return false
	case !cluster.IsHandlerTaint(sign):
		// An agent may need some seconds to set a sign of the operator's that every new node gets.
		return l.firstSeen.Equal(now) || n.age(now) < settleTime
	case n.Offering == nil || !l.placed.Equal(now) || sign != l.firstSign:
		return false
	default:
		// A notice can come before we first see a node, so it takes two in a row to show a habit.
		return l.keptItsNode || b.memories[n.Offering.ID].arrivalSign == sign
	}
}

func (b *Builder) noteDoom(n *Node, now time.Time) {
	sign := b.settings.Taints.Signs.On(n.Object())
	if sign == "" || b.cameWith(n, sign, now) {
		n.life.bornWith = sign
	}
	doom := n.readDoom(sign)
	if doom == nil {
		n.life.doomed = time.Time{}
		return
	}
	if n.life.doomed.IsZero() {
		n.life.doomed = now
	}
	doom.Since = n.life.doomed
	doom.AwaitsSuccessor = n.Offering.CloudGroup.launchesAhead && doom.Kind == cloud.Reclaim && now.Sub(doom.Since) < successorLag
	if now.Sub(doom.Since) < longestDoom || now.Before(doom.Deadline.Add(longestDoom)) {
		n.Doom = doom
	}
}

// readDoom returns nil for a node that may stay.
func (n *Node) readDoom(sign string) *Doom {
	isWorkload := func(pod *v1.Pod) bool { return !cluster.ComesWithNode(pod) }
	switch {
	case n.Offering == nil, n.Phase == Leaving && n.endedByUs():
		return nil
	case n.Instance != nil && n.Instance.Notice != nil && n.Instance.Notice.Kind != cloud.Maintenance:
		return &Doom{Notice: *n.Instance.Notice, Source: "the cloud has given notice"}
	// If new nodes come with the sign, replacing them would never end.
	case sign != "" && sign != n.life.bornWith:
		return n.doomOf(sign)
	case n.Phase == Leaving && slices.ContainsFunc(n.Pods, isWorkload):
		return &Doom{Notice: cloud.Notice{Kind: cloud.Termination}, Source: "its instance is terminating"}
	default:
		return nil
	}
}

func (n *Node) doomOf(sign string) *Doom {
	doom := &Doom{Notice: cloud.Notice{Kind: cloud.Termination}, Source: "it has " + sign}
	doom.MayReturn = sign == cluster.MaintenanceTaint || sign == cluster.ImpendingTaint && !n.Offering.Spot()
	doom.Certain = cluster.IsHandlerTaint(sign) && !doom.MayReturn
	if n.Offering.Spot() && !doom.MayReturn && sign != cluster.LifecycleTaint {
		doom.Kind = cloud.Reclaim
	}
	return doom
}

// endedByUs reports whether our own removal had begun before any notice came.
func (n *Node) endedByUs() bool {
	return n.life.doomed.IsZero() && cluster.HasTaint(n.Object(), cluster.DeletionTaint)
}
