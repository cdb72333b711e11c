package disrupt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
)

const (
	// landingTime is how long the pods get to arrive on the new nodes.
	landingTime  = 30 * time.Second
	longestPause = 24 * time.Hour
)

type pause struct {
	until  time.Time
	length time.Duration
}

// replacement is a command in progress, as this plan's fleet shows it.
type replacement struct {
	*ledger.Command
	why *reason
	// old has the nodes that have yet to be drained, and going counts those that are being removed.
	old        []*nodegroup.Node
	going      int
	deliveries []*delivery
	// shut has the old nodes that must take no more pods.
	shut []*nodegroup.Node
	// stalled is set if its new nodes have come and none of its drains can begin.
	stalled bool
}

// delivery is what a replacement has asked of one cloud group, which may fill a place with another of its offerings.
type delivery struct {
	offerings []*nodegroup.Offering
	wanted    int
	// arrived has the nodes that the command has launched, and coming counts those still on their way.
	arrived []*nodegroup.Node
	coming  int
}

func (d *delivery) cloudGroup() *nodegroup.CloudGroup { return d.offerings[0].CloudGroup }

func (d *delivery) hasFailed() bool {
	counts := nodegroup.Count(d.arrived)
	return counts.Ready+counts.Starting+d.coming < d.wanted && d.cloudGroup().Err == nil
}

func (d *delivery) isAwaited() bool { return nodegroup.Count(d.arrived).Ready < d.wanted }

// where lists the deliveries that pass a test.
func (p *replacement) where(test func(*delivery) bool) []*delivery {
	return slices.DeleteFunc(slices.Clone(p.deliveries), func(d *delivery) bool { return !test(d) })
}

func (p *replacement) delivered() []*delivery {
	return p.where(func(d *delivery) bool { return len(d.arrived) > 0 })
}

func (r *run) tell(kind ledger.EventKind, command *ledger.Command, format string, args ...any) {
	r.plan.Events = append(r.plan.Events, ledger.Event{Kind: kind, Command: command, Message: fmt.Sprintf(format, args...)})
}

// followReplacements takes each replacement a step further, and keeps its nodes
// out of the rest of the plan.
func (r *run) followReplacements() {
	var reserved []*nodegroup.Node
	for _, command := range r.in.Standing.Replacements {
		p, lost := r.lookUp(command)
		r.following = append(r.following, p)
		r.plan.Memory.progress[p.ID] = r.in.Memory.progress[p.ID]
		if p.going > 0 {
			r.plan.Memory.progress[p.ID] = r.in.Now
		}
		switch {
		case lost != "":
			r.abandon(p, fmt.Sprintf("offering %s is gone", lost), nil)
		case p.Removed.IsZero():
			r.follow(p)
		default:
			r.land(p)
		}
		if slices.Contains(r.plan.Closed, p.ID) {
			continue
		}
		r.consolidating = r.consolidating || p.Reason == ConsolidationReason && !p.stalled
		for _, d := range p.deliveries {
			reserved = append(reserved, d.arrived...)
		}
	}
	for _, node := range reserved {
		r.claim(node)
		r.keep(node, Needed, "it was launched to replace another node")
	}
}

// lookUp also names an offering that the fleet no longer has.
func (r *run) lookUp(command *ledger.Command) (p *replacement, lost string) {
	p = &replacement{Command: command, why: reasonNamed(command.Reason)}
	for _, removal := range command.Remove {
		switch node := r.in.Fleet.Node(removal.Node.Name); {
		case node == nil || node.State == nodegroup.Gone:
		case node.Going(), node.Doomed():
			p.going++
		default:
			p.old = append(p.old, node)
		}
	}
	for _, add := range command.Add {
		offering := r.in.Fleet.Offering(add.Offering)
		if offering == nil {
			return p, add.Offering
		}
		d := p.deliveryOf(offering.CloudGroup)
		d.offerings = append(d.offerings, offering)
		d.wanted += add.Nodes
	}
	return p, ""
}

func (p *replacement) deliveryOf(cloudGroup *nodegroup.CloudGroup) *delivery {
	if i := slices.IndexFunc(p.deliveries, func(d *delivery) bool { return d.cloudGroup() == cloudGroup }); i >= 0 {
		return p.deliveries[i]
	}
	d := &delivery{}
	for _, offering := range cloudGroup.Offerings {
		d.coming += offering.CountUnits(func(u nodegroup.Unit) bool { return u.Command == p.ID && u.Awaited })
	}
	for _, node := range cloudGroup.Nodes {
		if node.Command == p.ID && !node.Going() && !node.Doomed() {
			d.arrived = append(d.arrived, node)
		}
	}
	p.deliveries = append(p.deliveries, d)
	return d
}

// abandon ends a replacement. The offerings whose nodes were launched for nothing are paused.
func (r *run) abandon(p *replacement, why string, wasted []*delivery) {
	r.plan.Closed = append(r.plan.Closed, p.ID)
	r.tell(ledger.ReplacementAbandoned, p.Command, "%s", p.Stays(why))
	r.pause(wasted)
}

// follow is for a replacement whose old nodes have not all gone.
func (r *run) follow(p *replacement) {
	if len(p.old) == 0 {
		return
	}
	if why, wasted := r.flaw(p); why != "" {
		r.abandon(p, why, wasted)
		return
	}
	if slices.ContainsFunc(p.deliveries, (*delivery).isAwaited) || r.awaitsProof(p) {
		r.holdAll(p.old, Needed, "it waits for its replacement to be ready")
		return
	}
	r.drainReplaced(p)
}

// flaw says why a replacement cannot go on, if so, and which of its launches were for nothing.
func (r *run) flaw(p *replacement) (why string, wasted []*delivery) {
	if p.why == nil || p.why.replaces == nil {
		return fmt.Sprintf("this release does not know the reason %q", p.Reason), nil
	}
	if why := r.badDelivery(p); why != "" {
		return why, nil
	}
	if outdated := p.where(r.bringsDrifted); len(outdated) > 0 && p.why.due != nil {
		return "a new node is outdated already", outdated
	}
	if pod := r.daemonOn(p, podrules.Ailing); pod != nil {
		return podrules.Describe(pod, "does not become ready on the new node "+pod.Spec.NodeName), p.delivered()
	}
	for _, old := range p.old {
		if !r.in.Standing.Setbacks[old.Name].At.Before(p.Began) {
			// A node that has to go waits only for the shorter pause of its failed drain.
			if p.why.due == nil {
				r.noteRefusal(p.why, old)
			}
			return "its drain was given up", p.delivered()
		}
		if why := r.withdrawal(p.why, old); why != "" {
			return why, nil
		}
		if !r.eligible(old) {
			return r.kept[old].Why, p.delivered()
		}
		if allowed := r.allowance(p.why.motive, old.Offering.CloudGroup); allowed.most == 0 {
			return allowed.why, nil
		}
		for _, d := range p.deliveries {
			if i := slices.IndexFunc(d.offerings, func(to *nodegroup.Offering) bool { return !r.allows(p.why, old.Offering, to) }); i >= 0 {
				return fmt.Sprintf("%s is no longer preferred to it", d.offerings[i]), nil
			}
		}
	}
	if pod := r.unservedFor(p); pod != nil {
		return podrules.Describe(pod, "gets no new node, and fits an old one"), nil
	}
	if r.in.Now.After(cmp.Or(p.Deadline, r.deadlineOf(p.Command))) && r.in.Now.Sub(r.plan.Memory.progress[p.ID]) > drainPatience {
		return "it could not be drained in time", p.delivered()
	}
	failed := p.where((*delivery).hasFailed)
	if len(failed) == 0 {
		return "", nil
	}
	why = fmt.Sprintf("%s did not deliver %d nodes", failed[0].offerings[0], failed[0].wanted)
	if len(p.old) == len(p.Remove) {
		why += ", and nothing was evicted"
	}
	// A lone launch that has brought nothing has cost nothing, and has backed its offering off already.
	if len(p.deliveries) == 1 && len(failed[0].arrived) == 0 {
		return why, nil
	}
	return why, failed
}

func (r *run) holdAll(nodes []*nodegroup.Node, hold Hold, why string) {
	for _, node := range nodes {
		r.claim(node)
		r.keep(node, hold, "%s", why)
	}
}

// land sees whether the pods have come to the new nodes.
func (r *run) land(p *replacement) {
	switch {
	// A node that had to go may have had no pods, and been replaced only for a minimum.
	case (len(r.leftEmpty(p)) == 0 || p.why != nil && p.why.due != nil) && len(p.delivered()) == len(p.deliveries):
		for _, add := range p.Add {
			delete(r.plan.Memory.pauses, add.Offering)
		}
		r.tell(ledger.ReplacementFinished, p.Command, "%s replaced with %s", p.Sentence("was", "were"), Describe(p.Add, r.in.Fleet))
	case r.in.Now.Sub(p.Removed) < landingTime:
		return
	case len(r.leftEmpty(p)) > 0:
		r.pause(r.leftEmpty(p))
		r.tell(ledger.ReplacementAbandoned, p.Command, "%s gone, but a new node of %s stayed empty", p.Sentence("is", "are"), r.leftEmpty(p)[0].offerings[0])
	}
	r.plan.Closed = append(r.plan.Closed, p.ID)
}

func (r *run) pause(wasted []*delivery) {
	for _, d := range wasted {
		for _, offering := range d.offerings {
			r.plan.Memory.pauses[offering.ID] = r.longer(r.plan.Memory.pauses[offering.ID], r.Climb.FirstPause)
		}
	}
}

// longer starts the pause that follows the last one. It is twice as long, and no shorter than first.
func (r *run) longer(last pause, first time.Duration) pause {
	length := min(max(2*last.length, first), longestPause)
	return pause{until: r.in.Now.Add(length), length: length}
}
