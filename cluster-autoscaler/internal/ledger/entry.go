package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

const (
	// doubtTime is how long a call that may have worked gets to take effect.
	doubtTime = time.Minute
	// goneTime is how long an ended instance is believed to be ending, whatever the cloud lists.
	goneTime = 5 * time.Minute
)

// callState is how far a write to the cloud has come.
//
//	queued ─► sent ─┬─► done
//	                ├─► refused
//	                └─► unknown ─► (a read shows its effect, or doubtTime passes)
type callState int

const (
	queued callState = iota
	sent
	done
	refused
	unknown
)

// entry is a write to the cloud. It is kept for as long as a read may not show what it did.
type entry struct {
	Call
	state callState
	// until is when a call that has returned stops counting.
	until time.Time
	err   error

	// order, placed and units are those of a Launch.
	order  Order
	placed time.Time
	units  []*unit
	// targetBefore is the target that a Withdraw started from.
	targetBefore int
}

// ending is the state of the newest call that has asked for an instance's end.
type ending struct {
	state callState
	until time.Time
}

func (e ending) lasts(now time.Time) bool { return e.state == sent || now.Before(e.until) }

// group is the ledger of one cloud group.
type group struct {
	id string
	// seen is when a fleet last had the group.
	seen time.Time
	// entries and units are oldest first.
	entries []*entry
	units   []*unit
	// endings are by instance ID. An instance is dropped once it is no longer listed.
	endings map[string]ending
	// running counts the calls that have been sent and not answered.
	running int
	// read is set while the last read came after every call that has been sent, and after any doubt about the target.
	read bool
	// level is the group's size without its Ordered units. A size above it confirms them.
	level int
	// unsureEnds counts the instances that went while their termination was in doubt. The level has not followed them yet.
	unsureEnds int
	// lastOffering is taken to be that of capacity which no order accounts for.
	lastOffering string
	// forming is set for a zero-or-max group that we have launched from empty, until it is whole or
	// empty again. incomplete is when that launch, or the last try to complete it, failed.
	forming    bool
	incomplete time.Time
	throttling
	cleanup
	births
}

// busy reports whether a call is queued or running.
func (g *group) busy() bool {
	return slices.ContainsFunc(g.entries, func(e *entry) bool { return e.state <= sent })
}

// launchQueued reports whether a launch waits for its turn.
func (g *group) launchQueued() bool {
	return slices.ContainsFunc(g.entries, func(e *entry) bool { return e.Kind == Launch && e.state == queued })
}

// targetInDoubt reports whether a launch or a withdrawal may yet take effect. The group takes no
// other write meanwhile. Some clouds are told the new target, so a late call would undo that
// write, and a target that falls below the instances makes the cloud end one of its own choosing.
func (g *group) targetInDoubt(readAt time.Time) bool {
	return slices.ContainsFunc(g.entries, func(e *entry) bool { return e.state == unknown && readAt.Before(e.until) })
}

// restorable counts the machines that the group has shed since a launch or a withdrawal that has no
// answer and may yet take effect. A cloud that is told the new target would then bring them back.
func (g *group) restorable(cloudGroup *nodegroup.CloudGroup) (*nodegroup.Offering, int) {
	isOrdered := func(u *unit) bool { return u.state == nodegroup.Ordered }
	size := max(cloudGroup.Read.Target, cloudGroup.Read.Listed())
	for _, e := range g.entries {
		switch {
		case e.state != sent && e.state != unknown:
		case e.Kind == Withdraw:
			return cloudGroup.Offering(g.lastOffering), e.targetBefore - e.Nodes - size
		case slices.ContainsFunc(e.units, isOrdered):
			return cloudGroup.Offering(e.Offering), g.level - size
		}
	}
	return nil, 0
}

func (g *group) mayEnd(now time.Time) sets.Set[string] {
	ids := sets.New[string]()
	for id, e := range g.endings {
		if e.state == unknown && e.lasts(now) {
			ids.Insert(id)
		}
	}
	return ids
}

func (l *Ledger) queue(g *group, call Call) *entry {
	l.calls++
	call.ID = l.calls
	e := &entry{Call: call}
	g.entries = append(g.entries, e)
	return e
}

func (g *group) drop(e *entry) {
	g.entries = slices.DeleteFunc(g.entries, func(other *entry) bool { return other == e })
}

// dispatch sends a group's queued calls as one turn. Launches never share a turn
// with other calls, whose effect on the target could not be told from theirs.
func (l *Ledger) dispatch(g *group, now time.Time) Turn {
	turn := Turn{Group: g.id, MayEnd: g.mayEnd(now), Identities: l.identities}
	for _, e := range g.entries {
		if e.state != queued || len(turn.Calls) > 0 && (e.Kind == Launch) != (turn.Calls[0].Kind == Launch) {
			continue
		}
		e.state = sent
		turn.Calls = append(turn.Calls, e.Call)
		for _, victim := range e.Victims {
			g.endings[victim.ID] = ending{state: sent, until: g.endings[victim.ID].until}
		}
	}
	g.running = len(turn.Calls)
	g.read = false
	return turn
}

func (o Outcome) enter(l *Ledger) {
	g := l.groups[o.Group]
	e := g.entries[slices.IndexFunc(g.entries, func(e *entry) bool { return e.ID == o.Call })]
	g.running--
	switch e.Kind {
	case Launch:
		l.launched(g, e, o)
	case Withdraw:
		l.withdrawn(g, e, o)
	case Terminate:
		l.terminated(g, e, o)
	case Tidy:
		g.tidied(e, o)
	}
}

func (l *Ledger) terminated(g *group, e *entry, o Outcome) {
	g.drop(e)
	for _, victim := range e.Victims {
		switch {
		case o.Ended.Has(victim.ID):
			g.endings[victim.ID] = ending{done, o.At.Add(goneTime)}
		case o.Sent.Has(victim.ID):
			g.endings[victim.ID] = ending{unknown, o.At.Add(doubtTime)}
		default:
			// This call was not sent, so only an earlier one can still end the instance.
			g.endings[victim.ID] = ending{unknown, g.endings[victim.ID].until}
		}
	}
	if e.Victims[0].Removal == nil {
		l.cleanedUp(g, e, o)
		return
	}
	var anyRefusal error
	for _, victim := range e.Victims {
		anyRefusal = cmp.Or(anyRefusal, o.Refused[victim.ID])
	}
	for _, victim := range e.Victims {
		d := l.departures[victim.Node.Name]
		d.refusal = cmp.Or(d.refusal, o.Refused[victim.ID])
		if e.Whole {
			d.refusal = cmp.Or(d.refusal, anyRefusal)
		}
		l.answer(d, o)
	}
}

// followEndings forgets the endings that a read shows, or that can no longer happen.
func (g *group) followEndings(cloudGroup *nodegroup.CloudGroup, readAt time.Time) {
	g.entries = slices.DeleteFunc(g.entries, func(e *entry) bool {
		return e.Kind == Withdraw && e.state == unknown && !readAt.Before(e.until)
	})
	if len(g.endings) == 0 || cloudGroup.Err != nil {
		return
	}
	listed := Listed(cloudGroup.Read)
	maps.DeleteFunc(g.endings, func(_ string, e ending) bool { return !e.lasts(readAt) })
	for id, e := range g.endings {
		if listed.Has(id) {
			continue
		}
		g.forgetInstance(id)
		switch e.state {
		case sent:
			continue
		case unknown:
			g.unsureEnds++
		default:
			g.level--
		}
		delete(g.endings, id)
	}
}

// followUnsureEnds lowers the level for them once no launch has yet to show. Such an instance may just have been
// lost, which leaves the target as it was. A lower level would then confirm a launch that is yet to come on top.
func (g *group) followUnsureEnds(readAt time.Time) {
	mayShow := func(e *entry) bool {
		return e.Kind == Launch && (e.state == sent || (e.state == done || e.state == unknown) && readAt.Before(e.until))
	}
	if !slices.ContainsFunc(g.entries, mayShow) {
		g.level -= g.unsureEnds
		g.unsureEnds = 0
	}
}

// least is the group's target once every call that may take effect has.
func (g *group) least(cloudGroup *nodegroup.CloudGroup, readAt time.Time) int {
	read := cloudGroup.Read
	if len(g.endings) == 0 && len(g.entries) == 0 {
		return read.Target
	}
	// An instance that is listed above the target has been taken off the target already.
	size := max(read.Target, read.Listed())
	for _, e := range g.entries {
		if e.Kind == Withdraw {
			size -= min(e.Nodes, read.Unfilled())
		}
	}
	for id := range Listed(read) {
		if g.endings[id].lasts(readAt) {
			size--
		}
	}
	return max(0, min(size, read.Target))
}
