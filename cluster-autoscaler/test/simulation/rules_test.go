package simulation

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/plan"
)

// rule is a promise of docs/reliability.md.
type rule string

const (
	evictFirst  rule = "no pod dies with its machine"
	keepLimits  rule = "no limit is crossed"
	launchOnce  rule = "nothing is launched twice"
	oneLeader   rule = "only the leader writes"
	leaveNone   rule = "nothing is left over"
	servePods   rule = "no pod waits that could be served"
	comeToRest  rule = "the nodes stop changing"
	removeEmpty rule = "no empty node stays"
	keepBudgets rule = "no disruption budget is crossed"
	reopen      rule = "no node stays shut"

	spareProtected rule = "no protected pod ends with a silent machine"
	spareDarkZone  rule = "no node of a dark group is repaired"
	stopAtBadImage rule = "a drift stops at a bad image"
	renewNodes     rule = "no node stays that is due and could be replaced"
)

type violation struct {
	rule rule
	what string
}

func (r *run) violate(broken rule, format string, args ...any) {
	r.broken = append(r.broken, violation{broken, fmt.Sprintf(format, args...)})
	r.note("BROKEN: "+format, args...)
}

func (p *process) checkLeader(write string) {
	if p.deposed {
		p.violate(oneLeader, "a former leader sent %s", write)
	}
}

// totals sums the groups' targets.
func (r *run) totals() (nodes int, milliCPU int64) {
	for _, g := range r.groups {
		nodes += g.target
		milliCPU += int64(g.target*g.cores) * 1000
	}
	return nodes, milliCPU
}

// hasRoom reports whether the maxima allow a group n more nodes.
func (r *run) hasRoom(g *group, n int) bool {
	nodes, milliCPU := r.totals()
	return g.target+n <= g.max && (!r.declared || nodes+n <= r.maxSize) && (r.limits.MaxNodes == 0 || nodes+n <= r.limits.MaxNodes) &&
		milliCPU+int64(n*g.cores)*1000 <= r.limits.MilliCPU.Max
}

func (r *run) checkMaxima(g *group) {
	if !r.hasRoom(g, 0) {
		r.violate(keepLimits, "a launch took %s to %d, which is past a maximum", g.id, g.target)
	}
}

func (r *run) checkMinimum(g *group) {
	if g.target < g.min {
		r.violate(keepLimits, "%s fell to %d, below its minimum", g.id, g.target)
	}
}

// checkSharedMinima is for the moment at which a termination is sent. Failed capacity holds up no shared minimum.
func (r *run) checkSharedMinima(g *group, victims []cloud.Victim) {
	nodes, milliCPU := r.totals()
	for _, victim := range victims {
		if m := g.machine(victim.ID); victim.Node == nil || m == nil || m.State == cloud.Deleting {
			continue
		}
		nodes--
		milliCPU -= int64(g.cores) * 1000
		if r.declared && nodes < r.minSize || milliCPU < r.limits.MilliCPU.Min {
			r.violate(keepLimits, "ending %s crosses a shared minimum", victim.ID)
		}
	}
}

// checkDecision makes sure that a plan that launches counts all that the cloud has been asked for.
func (p *process) checkDecision(d *plan.Decision) {
	if !p.deposed && d.Down != nil {
		p.auditPlan(d)
		p.noteHolds(d.Down)
	}
	if p.deposed || d.Up == nil || len(d.Up.Launches) == 0 {
		return
	}
	for _, cloudGroup := range d.Fleet.CloudGroups {
		if target := p.group(cloudGroup.ID).target; cloudGroup.Size.Most < target {
			p.violate(launchOnce, "a plan counts %d of the %d machines of %s", cloudGroup.Size.Most, target, cloudGroup.ID)
		}
	}
}

// unmetAtRest lists what keeps the cluster from being as it should be in the end.
func (r *run) unmetAtRest() (unmet []violation) {
	add := func(broken rule, format string, args ...any) {
		unmet = append(unmet, violation{broken, fmt.Sprintf(format, args...)})
	}
	if quiet := r.Since(r.lastChange); quiet < restTime || r.consolidates && quiet < consolidatedRestTime {
		add(comeToRest, "a node has just come or gone, or a pod was evicted")
	}
	pending := r.podsOn("")
	for _, g := range r.groups {
		nodes := slices.DeleteFunc(slices.Clone(r.nodes), func(node *v1.Node) bool { return r.groupOf(node.Name) != g })
		// A group that cannot launch is tried again for as long as pods wait, or its nodes are wanted.
		retried := !g.launches() && (len(pending) > 0 || r.toSpot || r.returnToPreferred || r.consolidates || r.mishaps > 0)
		if g.target > max(len(nodes), g.min) && !retried && g.ailment != undeletable {
			add(leaveNone, "%s has a target of %d and %d nodes", g.id, g.target, len(nodes))
		}
		step := 1
		if g.zeroOrMax {
			step = max(1, g.max-g.target)
		}
		if len(pending) > 0 && g.launches() && r.hasRoom(g, step) {
			add(servePods, "pod %s waits, and %s has room", pending[0].Name, g.id)
		}
		for _, node := range nodes {
			if r.isMarked(node) && g.ailment != undeletable && g.ailment != unevictable {
				add(leaveNone, "node %s is still marked", node.Name)
			}
			if isShut(node) {
				add(reopen, "node %s is still shut", node.Name)
			}
			if r.isOverdue(g, node) {
				add(renewNodes, "node %s has not been replaced", node.Name)
			}
			if len(r.podsOn(node.Name)) == 0 && r.canSpare(g, nodes) {
				add(removeEmpty, "node %s is empty", node.Name)
			}
		}
	}
	return unmet
}

func (r *run) isMarked(node *v1.Node) bool {
	// A replacement whose new nodes cannot come is begun again and again.
	replacing := node.Annotations[marks.ReplacementKey] != "" && r.groups[0].launches()
	return node.Spec.Unschedulable || cluster.HasTaint(node, cluster.DeletionTaint) || node.Annotations[marks.DrainKey] != "" || replacing
}

// canSpare reports whether an empty one of a group's nodes could go.
func (r *run) canSpare(g *group, nodes []*v1.Node) bool {
	going := 1
	if g.zeroOrMax {
		going = len(nodes)
		if slices.ContainsFunc(nodes, func(node *v1.Node) bool { return len(r.podsOn(node.Name)) > 0 }) {
			return false
		}
	}
	milliCPU := int64(-going*g.cores) * 1000
	// A silent node holds up no minimum. Nor does one that the cloud will retire: its drain is tried again and again, and needs the spare.
	all, siblings, onDemand := -going, -going, -going
	for _, node := range r.nodes {
		if r.silent[node.Name] != 0 || r.groupOf(node.Name).ailment == unevictable && r.machineOf(node.Name).Notice != nil {
			continue
		}
		milliCPU += node.Status.Capacity.Cpu().MilliValue()
		all++
		if r.groupOf(node.Name) == g {
			siblings++
		}
		if !r.groupOf(node.Name).spot {
			onDemand++
		}
	}
	keepsBase := g.spot || onDemand >= r.base
	return g.ailment != undeletable && siblings >= g.min && all >= r.minSize && milliCPU >= r.limits.MilliCPU.Min && keepsBase
}
