package soak

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/plan"
)

func spreads(pod *v1.Pod) bool { return len(pod.Spec.TopologySpreadConstraints) > 0 }

// checkMoves holds rule 3 against the homes that a plan has found for one node's pods.
func (r *run) checkMoves(d *plan.Decision, from string, moves []ledger.Move) {
	r.loadOracle(d.Snapshot)
	r.oracle.Pods = slices.DeleteFunc(r.oracle.Pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == from })
	// Whether a spreading pod fits depends on where its fellows go, which a plan lists for this node only.
	moves = slices.DeleteFunc(slices.Clone(moves), func(move ledger.Move) bool {
		return spreads(move.Pod) && r.fellowsMayMove(d, from, move.Pod)
	})
	for len(moves) > 0 {
		// A spreading pod may have to wait for another. If none fits, the first is reported.
		next := max(0, slices.IndexFunc(moves, func(move ledger.Move) bool {
			return r.refusalAfterPreemption(cluster.Unbound(move.Pod), move.To) == ""
		}))
		if spreads(moves[next].Pod) {
			r.tally.add(spreadMoves, 1)
		}
		r.checkPlace(cluster.Unbound(moves[next].Pod), moves[next].To)
		moves = slices.Delete(moves, next, next+1)
	}
}

// fellowsMayMove reports whether the same plan may have placed other pods of a pod's workload:
// those that wait, and those of other nodes that are idle or going.
func (r *run) fellowsMayMove(d *plan.Decision, from string, pod *v1.Pod) bool {
	fellow := func(other *v1.Pod) bool { return other.Labels["app"] == pod.Labels["app"] }
	return slices.ContainsFunc(d.Snapshot.Pending, fellow) || slices.ContainsFunc(d.Snapshot.Nodes, func(node *cluster.Node) bool {
		if node.Name == from || !slices.ContainsFunc(node.Pods, fellow) {
			return false
		}
		// The pods of a machine that has had notice, from the storm or from its controller, get new homes in every plan.
		stays := slices.ContainsFunc(r.hardware.running(), func(l life) bool { return l.Runs(node.Node) && !l.noticed })
		going := !stays || d.Fleet.Node(node.Name).Doomed() || cluster.HasTaint(node.Node, cluster.DeletionTaint) || node.Annotations[replacementMark] != ""
		return going || utilization(node.Node, node.Pods) <= idleBelow
	})
}
