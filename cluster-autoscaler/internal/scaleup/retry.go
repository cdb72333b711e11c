package scaleup

import (
	"cmp"
	"slices"
	"time"
)

// awaitRetries holds back the nodes that are of use only if a failed offering
// works this time, such as the other zones' share of a spread. Each failing retry
// would else buy machines that stay empty, are removed, and are bought again.
func (r *run) awaitRetries(now time.Time) {
	if !slices.ContainsFunc(r.offers, func(o *offer) bool { return o.Backoff.Cause != nil }) {
		return
	}
	// Only a patient pod needs a node that it does not run on.
	patient := slices.DeleteFunc(slices.Clone(r.classes), func(c *class) bool { return !c.probe.Patient() })
	wanted := slices.DeleteFunc(slices.Clone(r.offers), func(o *offer) bool {
		return len(o.starting)+o.upcoming+r.budget.planned[o.index] == 0 || !slices.ContainsFunc(patient, func(c *class) bool { return c.may(o) })
	})
	doubted := slices.DeleteFunc(slices.Clone(wanted), func(o *offer) bool { return o.Withdrawing == 0 && !o.Backoff.OnTrial(now) })
	if len(doubted) == 0 {
		return
	}
	planned, served, withheld := slices.Clone(r.budget.planned), r.repack(false).served(), map[*offer]Cause{}
	for _, o := range r.offers {
		withheld[o] = r.budget.refusal(o)
	}
	restore := r.doWithout(doubted, now)
	// A trim for nothing would take away the slack that least-cost has left.
	if without := r.repack(false).served(); slices.ContainsFunc(patient, func(c *class) bool { return without[c.index] < served[c.index] }) {
		r.trim(wanted)
	}
	restore()
	for _, o := range wanted {
		if r.budget.planned[o.index] < planned[o.index] {
			withheld[o] = AwaitsRetry
		}
	}
	r.withheld = withheld
}

// doWithout hides the nodes that may well not come. The rest of a first launch
// that has partly failed is not among them, or its fallback would wait for a boot.
func (r *run) doWithout(doubted []*offer, now time.Time) (restore func()) {
	before, planned := make([]offer, len(doubted)), slices.Clone(r.budget.planned)
	r.shunned = map[*offer]bool{}
	for i, o := range doubted {
		before[i], r.shunned[o] = *o, true
		if o.upcoming -= o.Withdrawing; o.Backoff.OnTrial(now) {
			o.upcoming, o.starting = 0, nil
		}
		r.budget.plan(o, -planned[o.index])
	}
	return func() {
		r.shunned = nil
		for i, o := range doubted {
			o.upcoming, o.starting = before[i].upcoming, before[i].starting
			r.budget.plan(o, planned[o.index])
		}
	}
}

// refusal says why the finished plan has no more nodes of the offer, if anything forbids them.
func (r *run) refusal(o *offer) Cause { return cmp.Or(r.budget.refusal(o), r.withheld[o]) }
