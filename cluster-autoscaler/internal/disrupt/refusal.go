package disrupt

import "ladder.local/cluster-autoscaler/internal/nodegroup"

// refusal names a node at which a replacement was given up.
type refusal struct {
	node string
	// forUpkeep keeps a node that has to go from waiting out the pause of a move that only saves money.
	forUpkeep bool
}

func refusalOf(why *reason, node *nodegroup.Node) refusal { return refusal{node.Name, why.due != nil} }

// refuse abandons a replacement at a node that cannot go, and gives that node a doubling pause.
// The next plan could else find the same move at once, and buy nodes for it without end.
func (r *run) refuse(p *replacement, node *nodegroup.Node, why string) {
	r.abandon(p, why, r.leftEmpty(p))
	r.noteRefusal(p.why, node)
}

func (r *run) noteRefusal(why *reason, node *nodegroup.Node) {
	key := refusalOf(why, node)
	length := min(max(2*r.plan.Memory.refused[key].length, r.Recheck), longestPause)
	r.plan.Memory.refused[key] = pause{until: r.in.Now.Add(length), length: length}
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
