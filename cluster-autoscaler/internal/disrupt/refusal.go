package disrupt

import (
	"cmp"
	"time"

	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// fallbackRefusal is the first pause where --unremovable-node-recheck-timeout is zero, which would never double.
const fallbackRefusal = time.Minute

// refusal names a node at which a replacement was given up.
type refusal struct {
	node string
	// upkeep is empty for a move that only saves money. A node that has to go waits out no other reason's pause.
	upkeep ledger.Reason
}

func refusalOf(why *reason, node *nodegroup.Node) refusal {
	if why.due == nil {
		return refusal{node: node.Name}
	}
	return refusal{node.Name, why.name}
}

// refuse abandons a replacement at a node that cannot go, and gives that node a doubling pause.
// The next plan could else find the same move at once, and buy nodes for it without end.
func (r *run) refuse(p *replacement, node *nodegroup.Node, why string) {
	r.abandon(p, why, r.leftEmpty(p))
	r.noteRefusal(p.why, node)
}

func (r *run) noteRefusal(why *reason, node *nodegroup.Node) {
	key := refusalOf(why, node)
	r.plan.Memory.refused[key] = r.longer(r.plan.Memory.refused[key], cmp.Or(r.Recheck, fallbackRefusal))
}

// refusalPause words the pause that keeps a reason from replacing the node. It is empty if there is none.
func (r *run) refusalPause(why *reason, node *nodegroup.Node) string {
	last := r.plan.Memory.refused[refusalOf(why, node)]
	if !r.in.Now.Before(last.until) {
		return ""
	}
	return last.describe("its last move was given up")
}

// recallRefusals keeps those of the nodes that are still there, until they are long past.
func (r *run) recallRefusals() {
	r.plan.Memory.refused = map[refusal]pause{}
	for key, last := range r.in.Memory.refused {
		if r.in.Fleet.Node(key.node) != nil && r.in.Now.Sub(last.until) < longestPause {
			r.plan.Memory.refused[key] = last
		}
	}
}
