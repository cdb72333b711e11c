package budgets

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/plan"
)

// Audit records a run. It takes from the plans only when a removal begins, and why. A removal is in flight
// from then to the last write that the servers saw for it, whatever any process believes meanwhile.
type Audit struct {
	mu       sync.Mutex
	versions []version
	starts   []start
	removals []*removal
	// writes are matched with the removals only at the end, since a write can be noted before the plan that caused it.
	writes []write
}

type write struct {
	node string
	at   time.Time
	// lifts is set if it took the deletion taint off, and ends if it ended the machine.
	lifts, ends bool
}

type version struct {
	Policy
	since time.Time
}

// start is a command that needs leave of the budgets.
type start struct {
	node, group, reason string
	// at is when its loop looked at the cluster. The file is read between then and decided, which a slow cloud can delay.
	at, decided time.Time
	// sizes has the nodes of each group.
	sizes map[string]int
	// earlier has the removals that had begun. It is nil for a replacement that only opens, which needs no turn yet.
	earlier []*removal
}

type removal struct {
	node, instance, group string
	began, lastWrite      time.Time
	// handedBack is zero unless the node's deletion taint was lifted.
	handedBack time.Time
}

// Set notes that the file has changed.
func (a *Audit) Set(p Policy, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.versions = append(a.versions, version{p, now})
}

// Planned notes the commands of a decision that has just been made.
func (a *Audit) Planned(d *plan.Decision, now time.Time) {
	if d.Down == nil || len(d.Down.Commands) == 0 {
		return
	}
	sizes := map[string]int{}
	for _, node := range d.Fleet.Nodes {
		if node.Offering != nil {
			sizes[node.Offering.Group().Name]++
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, command := range d.Down.Commands {
		for i, r := range command.Remove {
			s := start{node: r.Node.Name, group: r.Node.Offering.Group().Name, reason: reasonOf(command), at: d.Now, decided: now, sizes: sizes}
			if command.Draining {
				s.earlier = a.removals
				a.removals = append(a.removals, &removal{node: s.node, instance: r.Node.Instance.ID, group: s.group, began: d.Now})
			}
			// A zero-or-max group goes as a whole once one removal is allowed, and what cannot stay anyway needs no leave.
			if (i == 0 || !command.Draining) && s.reason != "incomplete" && s.reason != "interrupted" {
				a.starts = append(a.starts, s)
			}
		}
	}
}

func reasonOf(command *ledger.Command) string {
	if command.Reason == "unneeded" && !slices.ContainsFunc(command.Remove, func(r *ledger.Removal) bool { return !r.Empty() }) {
		return "empty"
	}
	return string(command.Reason)
}

// Wrote notes that a node got the deletion taint, or lost a pod to an eviction.
func (a *Audit) Wrote(node string, at time.Time) { a.note(write{node: node, at: at}) }

// Ended notes the end of the machine that first registered as the node.
func (a *Audit) Ended(node string, at time.Time) { a.note(write{node: node, at: at, ends: true}) }

// Lifted notes that a node lost the deletion taint.
func (a *Audit) Lifted(node string, at time.Time) { a.note(write{node: node, at: at, lifts: true}) }

func (a *Audit) note(w write) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.writes = append(a.writes, w)
}

func (a *Audit) matchWrites() {
	for _, w := range a.writes {
		switch r := a.removalOf(w); {
		case r == nil:
		case w.lifts:
			r.handedBack = w.at
		case w.at.After(r.lastWrite) && (r.handedBack.IsZero() || w.at.Before(r.handedBack)):
			r.lastWrite = w.at
		}
	}
}

// removalOf returns nil for a write that belongs to no removal.
func (a *Audit) removalOf(w write) *removal {
	named := a.lastRemoval(w.at, func(r *removal) bool { return r.node == w.node })
	if named == nil || !w.ends {
		return named
	}
	// The machine may have registered again, and been removed under its new name.
	return a.lastRemoval(w.at, func(r *removal) bool { return r.instance == named.instance })
}

// lastRemoval looks among those that had begun by then. It returns nil if none matches.
func (a *Audit) lastRemoval(at time.Time, matches func(*removal) bool) *removal {
	for _, r := range slices.Backward(a.removals) {
		if matches(r) && !r.began.After(at) {
			return r
		}
	}
	return nil
}

// Verdict describes the commands that crossed a budget, and counts those that took the last place in one.
func (a *Audit) Verdict() (breaches []string, tight int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.matchWrites()
	for _, s := range a.starts {
		// A loop may or may not see a change of the same instant.
		breach, full := s.judge(a.policyAt(s.at))
		earlierBreach, _ := s.judge(a.policyAt(s.at.Add(-time.Nanosecond)))
		laterBreach, _ := s.judge(a.policyAt(s.decided))
		if breach != "" && earlierBreach != "" && laterBreach != "" {
			breaches = append(breaches, breach)
		}
		if full {
			tight++
		}
	}
	return breaches, tight
}

func (a *Audit) policyAt(at time.Time) Policy {
	for _, v := range slices.Backward(a.versions) {
		if !v.since.After(at) {
			return v.Policy
		}
	}
	return Policy{}
}

func (s start) judge(p Policy) (breach string, full bool) {
	for _, b := range p.inForce(s.reason, s.group, s.at) {
		var inFlight []string
		for _, r := range s.earlier {
			if b.covers(r.group) && r.node != s.node && (r.began.Equal(s.at) || r.lastWrite.After(s.at)) {
				inFlight = append(inFlight, fmt.Sprintf("%s (%s to %s)", r.node, clockTime(r.began), clockTime(r.lastWrite)))
			}
		}
		most := b.allows(s.sizes)
		if len(inFlight) >= most {
			return fmt.Sprintf("the removal of %s (%s) began at %s beside %v, and the budget %s allows %d (paused: %t)",
				s.node, s.reason, clockTime(s.at), inFlight, b, most, p.Paused), false
		}
		full = full || len(inFlight) == most-1
	}
	return "", full
}

func clockTime(at time.Time) string { return at.UTC().Format("15:04:05.000") }
