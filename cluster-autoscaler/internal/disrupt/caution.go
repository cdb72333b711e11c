package disrupt

import (
	"maps"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

const (
	// A rollout rests for haltTime after a failure if another new node works, and else for longestHalt.
	// The cause may have been mended in a way that does not show.
	haltTime, longestHalt = 30 * time.Minute, 6 * time.Hour
	// setbacksAHalt is how many times the pause of a node whose drain has failed its siblings wait too.
	// Their drains would most likely fail alike, and would keep the spare nodes from ever going.
	setbacksAHalt = 4
)

// rollout names the nodes that stop together: those that have drifted in the same words, since the
// groups of several zones tend to get the same image, or else those of one cloud group.
type rollout struct{ drift, cloudGroup string }

func rolloutOf(why *reason, node *nodegroup.Node) rollout {
	if why.name == driftedReason && node.Instance != nil {
		return rollout{drift: node.Instance.Drift}
	}
	return rollout{cloudGroup: node.Offering.CloudGroup.ID}
}

// halt is a rollout that has stopped at a failure. It outlasts the node that showed the failure, which scale-down may remove.
type halt struct {
	why string
	at  time.Time
	// cloudGroup is the ID of the one in which it happened.
	cloudGroup string
}

// followHalts notes new failures, and keeps what is known of the rollouts that still have nodes.
func (r *run) followHalts() {
	memory := &r.plan.Memory
	memory.halts = map[rollout]halt{}
	memory.heirs = map[rollout][]string{}
	for _, node := range r.in.Fleet.Nodes {
		if r.due[node] == nil || !reasonNamed(r.due[node].Reason).cautious {
			continue
		}
		key := rolloutOf(reasonNamed(r.due[node].Reason), node)
		memory.heirs[key] = slices.Clip(r.in.Memory.heirs[key])
		for _, cloudGroup := range r.groupsOf(key, node) {
			if failure := r.checkUp(cloudGroup).failure; failure != "" {
				memory.halts[key] = halt{failure, r.in.Now, cloudGroup.ID}
			}
		}
		earlier, halted := r.in.Memory.halts[key]
		if _, anew := memory.halts[key]; halted && !anew && !r.isOver(earlier) {
			memory.halts[key] = earlier
		}
	}
}

// groupsOf lists a node's cloud group, and the others in which its rollout has launched.
func (r *run) groupsOf(key rollout, node *nodegroup.Node) []*nodegroup.CloudGroup {
	groups := []*nodegroup.CloudGroup{node.Offering.CloudGroup}
	for _, id := range r.plan.Memory.heirs[key] {
		if offering := r.in.Fleet.Offering(id); offering != nil && !slices.Contains(groups, offering.CloudGroup) {
			groups = append(groups, offering.CloudGroup)
		}
	}
	return groups
}

func (r *run) isOver(h halt) bool {
	isProven := func(cloudGroup *nodegroup.CloudGroup) bool {
		return cloudGroup.ID == h.cloudGroup && r.checkUp(cloudGroup).proven > 0
	}
	rested := r.in.Now.Sub(h.at)
	return rested >= longestHalt || rested >= haltTime && slices.ContainsFunc(r.in.Fleet.CloudGroups, isProven)
}

// badDelivery says how a cautious replacement's new machines have let it down, if so, and stops its rollout.
// A launch that the cloud has refused, or once left without a machine, says nothing of the image.
func (r *run) badDelivery(p *replacement) (why string) {
	// This is the node as it was at the launch. Its group may have got another image since.
	old := p.Remove[0].Node
	if !p.why.cautious || old.Offering == nil {
		return ""
	}
	key := rolloutOf(p.why, old)
	isAsOld := func(node *nodegroup.Node) bool {
		return key.drift != "" && r.due[node] != nil && node.Instance.Drift == key.drift
	}
	for _, d := range p.deliveries {
		if heirs := r.plan.Memory.heirs; !slices.Contains(heirs[key], d.offerings[0].ID) {
			heirs[key] = append(heirs[key], d.offerings[0].ID)
		}
		backoff := d.offerings[0].Backoff
		// Some providers list a machine only once it has joined, so the second launch without one counts too.
		neverJoined := backoff.Cause != nil && backoff.Cause.Code == cloud.CodeTimeout && (!backoff.Unfilled || backoff.Repeated)
		switch {
		case slices.ContainsFunc(d.arrived, isAsOld):
			why = "its successor is outdated too, as from a warm pool, which needs an instance refresh"
		// After a restart nothing tells which image a machine was launched with.
		case d.hasFailed() && !p.Recalled && neverJoined && !backoff.Since.Before(p.Began):
			why = "a new machine of " + d.offerings[0].String() + " " + backoff.Cause.Error()
		case r.checkUp(d.cloudGroup()).failure != "":
			why = r.checkUp(d.cloudGroup()).failure
		default:
			continue
		}
		r.plan.Memory.halts[key] = halt{why, r.in.Now, d.cloudGroup().ID}
		return why
	}
	return ""
}

// trouble says why a cautious reason should neither take nodes from a cloud group nor add to it.
func (r *run) trouble(cloudGroup *nodegroup.CloudGroup) obstacle {
	if cloudGroup.Rolling != "" {
		return obstacle{why: cloudGroup.Rolling + " is replacing its group's machines"}
	}
	if failure := r.checkUp(cloudGroup).failure; failure != "" {
		return obstacle{failure, true}
	}
	if r.isHalted(cloudGroup) {
		return obstacle{"a new node of its group has failed", true}
	}
	return obstacle{}
}

// isHalted reports whether a rollout has shown the group's new nodes to be bad, so that no reason should move pods to them.
func (r *run) isHalted(cloudGroup *nodegroup.CloudGroup) bool {
	for _, h := range r.plan.Memory.halts {
		if h.cloudGroup == cloudGroup.ID {
			return true
		}
	}
	return false
}

// isStopped reports whether the node's rollout has halted. Any new node for its pods might have the same fault.
func (r *run) isStopped(node *nodegroup.Node) bool {
	if r.due[node] == nil {
		return false
	}
	_, halted := r.plan.Memory.halts[rolloutOf(reasonNamed(r.due[node].Reason), node)]
	return halted
}

// standstill says why a node that is due may not go on with its replacement, if so.
func (r *run) standstill(why *reason, node *nodegroup.Node) obstacle {
	if h, halted := r.plan.Memory.halts[rolloutOf(why, node)]; halted {
		return obstacle{"the rollout has stopped, since " + h.why, true}
	}
	return r.trouble(node.Offering.CloudGroup)
}

// caution returns a function that says why a node's replacement may not begin yet.
func (r *run) caution(why *reason, begun []*nodegroup.Node) func(*nodegroup.Node) obstacle {
	paces := map[*nodegroup.CloudGroup]obstacle{}
	return func(node *nodegroup.Node) obstacle {
		if !why.cautious {
			return obstacle{}
		}
		if o := r.standstill(why, node); o.why != "" {
			return o
		}
		cloudGroup := node.Offering.CloudGroup
		if _, known := paces[cloudGroup]; !known {
			paces[cloudGroup] = r.pace(r.groupsOf(rolloutOf(why, node), node), begun)
		}
		return paces[cloudGroup]
	}
}

// pace lets one more replacement begin at a time for each new node that has been seen to work. The old nodes' group comes first.
func (r *run) pace(groups []*nodegroup.CloudGroup, begun []*nodegroup.Node) obstacle {
	cloudGroup := groups[0]
	for _, name := range slices.Sorted(maps.Keys(r.in.Standing.Setbacks)) {
		setback, other := r.in.Standing.Setbacks[name], r.in.Fleet.Node(name)
		if r.due[other] != nil && other.Offering.CloudGroup == cloudGroup && r.in.Now.Sub(setback.At) < setbacksAHalt*setback.Pause {
			return obstacle{"the removal of node " + name + " has failed", true}
		}
	}
	siblings := 0
	for _, other := range begun {
		if other.Offering.CloudGroup == cloudGroup {
			siblings++
		}
	}
	proven := 0
	for _, group := range groups {
		if settling := r.checkUp(group).settling; settling != "" {
			return obstacle{why: settling}
		}
		proven += r.checkUp(group).proven
	}
	switch {
	case siblings > proven:
		return obstacle{why: "the new nodes of its group have to be seen working first"}
	case proven == 0:
		return obstacle{why: r.firstTrial(begun)}
	default:
		return obstacle{}
	}
}

// firstTrial says which other first node has to be seen working before one more is tried. Their groups may share an image.
func (r *run) firstTrial(begun []*nodegroup.Node) string {
	for _, other := range begun {
		if r.checkUp(other.Offering.CloudGroup).proven == 0 {
			return "node " + other.Name + " is replaced first, as a trial"
		}
	}
	for _, cloudGroup := range r.in.Fleet.CloudGroups {
		if c := r.checkUp(cloudGroup); c.proven == 0 && c.settling != "" {
			return c.settling
		}
	}
	return ""
}
