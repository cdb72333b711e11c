package scaleup

import "slices"

// awaitRetries holds back the nodes that are of use only if a failed offering
// works this time, such as the other zones' share of a spread. Each failing retry
// would else buy machines that stay empty, are removed, and are bought again.
func (r *run) awaitRetries() {
	retries := slices.DeleteFunc(slices.Clone(r.offers), func(o *offer) bool {
		return !o.Backoff.OnTrial() || o.upcoming+r.budget.planned[o.index] == 0
	})
	// Only a patient pod needs a node that it does not run on.
	if len(retries) == 0 || !slices.ContainsFunc(r.classes, func(c *class) bool { return c.probe.Patient() }) {
		return
	}
	planned, upcoming := slices.Clone(r.budget.planned), make([]int, len(retries))
	r.shunned = map[*offer]bool{}
	for i, o := range retries {
		r.shunned[o], upcoming[i], o.upcoming = true, o.upcoming, 0
		r.budget.plan(o, -planned[o.index])
	}
	r.trim(r.offers)
	r.shunned, r.held = nil, map[*offer]bool{}
	for i, o := range retries {
		o.upcoming = upcoming[i]
		r.budget.plan(o, planned[o.index])
	}
	for _, o := range r.offers {
		r.held[o] = r.budget.planned[o.index] < planned[o.index]
	}
}
