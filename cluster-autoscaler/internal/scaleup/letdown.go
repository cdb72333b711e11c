package scaleup

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// pausedFor reports whether a class that the offer has let down gets no node of it
// yet. After the pause the offer is on trial, and the class gets one node to try.
func (o *offer) pausedFor(c *class, now time.Time) bool {
	until := o.Letdown.Until
	if o.hopeful {
		until = o.hopeAt(c)
	}
	// Nodes that are on their way already may still turn out well.
	return now.Before(until) && o.coming() == 0
}

// letsDown reports whether the offer's last node could not take the class.
func (o *offer) letsDown(c *class) bool { return o.letdown != nil && c.probe.Check(o.letdown).Final() }

// hopeAt is when a class that the offer has let down may try its Hope. Pods that
// came after the letdown need not wait as long as those that it failed.
func (o *offer) hopeAt(c *class) time.Time {
	if c.pods[0].CreationTimestamp.After(o.Letdown.Since) {
		return o.Letdown.Until
	}
	return o.Letdown.HopeAt
}

// letdownCause says why the class gets no node of an offer that seems to fit it, if that is a letdown.
func (o *offer) letdownCause(c *class) Cause {
	if o.letsDown(c) && !c.may(o) {
		return DidNotHelp.because(o.Letdown.Difference)
	}
	return ""
}

// coming counts the offer's nodes that were launched before this plan and are not usable yet.
func (o *offer) coming() int { return o.upcoming + len(o.starting) }

// hopes finds the offerings that could serve a pod that the plan leaves waiting,
// if what has been learned about their nodes were wrong or out of date.
func (r *run) hopes(now time.Time) sets.Set[*nodegroup.Offering] {
	hopeful := sets.New[*nodegroup.Offering]()
	for _, o := range r.offers {
		// A node that this plan launches anyway will show the truth.
		if o.Hope == nil || o.template == nil || r.budget.planned[o.index] > 0 || !r.available(o) && o.coming() == 0 {
			continue
		}
		hope := sync.OnceValue(func() *fit.Node { return r.sim.NewTemplate(o.Hope) })
		for _, c := range r.unserved {
			refused := c.verdicts != nil && c.verdicts[o.index].Final() && o.Serves(c.pods[0].Pod)
			if !refused || o.letsDown(c) && now.Before(o.hopeAt(c)) {
				continue
			}
			if !c.probe.Check(hope()).Final() {
				hopeful.Insert(o.Offering)
				break
			}
		}
	}
	return hopeful
}

// untried counts an offering's nodes that are planned, on their way or starting, in all its zones.
func (s *Sizing) untried(whole *nodegroup.Offering) int {
	n := whole.Upcoming() + nodegroup.Count(whole.Nodes).Starting
	for _, part := range whole.Parts {
		n += part.Upcoming()
	}
	for _, launch := range s.Launches {
		if launch.Offering.OrWhole() == whole {
			n += launch.Nodes
		}
	}
	return n
}
