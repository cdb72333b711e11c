package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/identity"
	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

const (
	// terminateTime is how long a failing termination is tried again, with pauses that grow to longestRetry.
	terminateTime = time.Minute
	longestRetry  = 10 * time.Second
	// quietTime lets the cache show that a node has been handed back.
	quietTime = 10 * time.Second
)

var (
	errUnmanaged = errors.New("it is no longer in a node group")
	errNoRead    = errors.New("the cloud could not be read")
	errStopping  = errors.New("the autoscaler is stopping")
)

// departure is the removal of one node.
type departure struct {
	*Removal
	// command is nil for a node that is only handed back.
	command *Command
	// state is Draining, Terminating or Gone. It is Marked during a hand-back, and Registered after it.
	state nodegroup.State
	began time.Time
	// emptied is zero while the drain runs, and firstTry until a termination has been queued.
	emptied, firstTry, retryAt time.Time
	// until is when a node that is Gone, or has been handed back, is forgotten.
	until time.Time
	// call is the termination that is queued or running.
	call *entry
	// refusal is why no more terminations are sent, and err how the last one failed.
	refusal, err error
}

// awaitsCloud reports whether the node is empty, and its machine is not known to be ending.
func (d *departure) awaitsCloud() bool {
	return !d.emptied.IsZero() && (d.state == nodegroup.Draining || d.state == nodegroup.Terminating)
}

func (d *departure) cloudGroup() *nodegroup.CloudGroup { return d.Node.Offering.CloudGroup }

// over reports whether the time for sending terminations is over.
func (d *departure) over(now time.Time) bool {
	return d.refusal != nil || !d.firstTry.IsZero() && now.Sub(d.firstTry) >= terminateTime
}

func (l *Ledger) departuresInOrder() []*departure {
	sorted := slices.Collect(maps.Values(l.departures))
	slices.SortFunc(sorted, func(a, b *departure) int {
		return cmp.Or(a.emptied.Compare(b.emptied), cmp.Compare(a.Node.Name, b.Node.Name))
	})
	return sorted
}

func (l *Ledger) drain(command *Command, now time.Time) {
	for _, removal := range command.Remove {
		l.departures[removal.Node.Name] = &departure{Removal: removal, command: command, state: nodegroup.Draining, began: now}
	}
	l.work.Drains = append(l.work.Drains, command)
}

func (r Drained) enter(l *Ledger) {
	for _, removal := range r.Command.Remove {
		d := l.departures[removal.Node.Name]
		switch {
		case r.Err != nil:
			l.giveUp(d, r.Err, r.At)
		case removal.LeftToCloud:
			l.handBack(d)
		default:
			d.emptied = r.At
		}
	}
}

// followDepartures tells the fleet which nodes are going, and has the empty ones terminated.
func (l *Ledger) followDepartures(fleet *nodegroup.Fleet, now time.Time) {
	maps.DeleteFunc(l.departures, func(name string, d *departure) bool {
		return !d.until.IsZero() && (now.After(d.until) || fleet.Node(name) == nil)
	})
	if !l.settings.DryRun {
		l.recoverMarked(fleet, now)
	}
	due := map[string][]*departure{}
	for _, d := range l.departuresInOrder() {
		if node := fleet.Node(d.Node.Name); node != nil {
			node.Reach(d.state)
			if d.call != nil {
				node.Reach(nodegroup.Terminating)
			}
		}
		if !d.awaitsCloud() || d.call != nil || now.Before(d.retryAt) {
			continue
		}
		if g := l.group(d.cloudGroup().ID); g.running == 0 && !g.launchQueued() && !g.targetInDoubt(l.readAt) {
			due[g.id] = append(due[g.id], d)
		}
	}
	if len(due) == 0 {
		return
	}
	table := limits.New(fleet, l.settings.Limits)
	for _, id := range slices.Sorted(maps.Keys(due)) {
		for _, batch := range l.batches(due[id], now) {
			l.terminate(batch, fleet, table, now)
		}
	}
}

// batches sorts a cloud group's empty nodes into calls: one for each command, or one for all
// that the batch window has gathered. Retries go singly, so that one bad instance holds up no other.
func (l *Ledger) batches(due []*departure, now time.Time) (batches [][]*departure) {
	var gathered []*departure
	for _, d := range due {
		i := slices.IndexFunc(batches, func(batch []*departure) bool { return batch[0].command == d.command })
		switch {
		case l.settings.BatchWindow > 0 && d.firstTry.IsZero() && !d.cloudGroup().Options.ZeroOrMax:
			gathered = append(gathered, d)
		case i >= 0:
			batches[i] = append(batches[i], d)
		default:
			batches = append(batches, []*departure{d})
		}
	}
	if len(gathered) > 0 && now.Sub(gathered[0].emptied) >= l.settings.BatchWindow {
		batches = append(batches, gathered)
	}
	return batches
}

// terminate queues one call. The minima are checked again, since other nodes may have gone during the drain.
func (l *Ledger) terminate(batch []*departure, fleet *nodegroup.Fleet, table *limits.Table, now time.Time) {
	call := Call{Kind: Terminate, Whole: batch[0].cloudGroup().Options.ZeroOrMax}
	var anyRefusal error
	for _, d := range batch {
		if !d.over(now) {
			d.refusal = call.admit(fleet.Node(d.Node.Name), table)
		}
		anyRefusal = cmp.Or(anyRefusal, d.refusal)
	}
	var waiting []*departure
	for _, d := range batch {
		if call.Whole {
			d.refusal = cmp.Or(d.refusal, anyRefusal)
		}
		// A node that is in no group may have lost its machine, so the call looks for that first.
		if d.refusal != nil && d.state == nodegroup.Draining && !errors.Is(d.refusal, errUnmanaged) {
			l.giveUp(d, d.refusal, now)
			continue
		}
		id := d.Node.Instance.ID
		call.Victims = append(call.Victims, Victim{
			Victim: cloud.Victim{ID: id, Node: d.Node.Object()}, Machine: identity.Machine{ID: id, Labels: d.Node.Labels},
			Removal: d.Removal, Spared: d.over(now),
		})
		waiting = append(waiting, d)
	}
	if len(waiting) == 0 {
		return
	}
	e := l.queue(l.groups[batch[0].cloudGroup().ID], call)
	for _, d := range waiting {
		d.call = e
		d.firstTry = cmp.Or(d.firstTry, now)
	}
}

// admit enters a node as gone and gives the call its floor, or else says why the node must stay.
func (c *Call) admit(node *nodegroup.Node, table *limits.Table) error {
	if node == nil || node.Offering == nil {
		return errUnmanaged
	}
	// A node that has lost its instance counts against no minimum. The call will find it gone.
	if shortfall := table.Undercut(node); shortfall != nil && node.State != nodegroup.Gone {
		return shortfall
	}
	table.Take(node)
	c.Floor = table.Floor(node.Offering.CloudGroup)
	return nil
}

// answer takes in what a termination did for one node.
func (l *Ledger) answer(d *departure, o Outcome) {
	id := d.Node.Instance.ID
	d.call = nil
	if o.Ended.Has(id) {
		d.state = nodegroup.Gone
		d.until = o.At.Add(goneTime)
		l.past.Deleted[d.Node.Offering.Group().Name] = o.At
		l.tell(Event{Kind: Removed, Command: d.command, Removal: d.Removal, Took: o.At.Sub(d.began)})
		return
	}
	if o.Sent.Has(id) {
		d.state = nodegroup.Terminating
	}
	d.err = cmp.Or(o.Err, d.err)
	doubtEnds := l.groups[o.Group].endings[id].until
	err := cmp.Or(d.refusal, d.err, errors.New("the provider would not end it"))
	if d.state == nodegroup.Terminating && !o.Looked.IsZero() {
		err = fmt.Errorf("%w: %w", errStillRunning, err)
	}
	switch {
	case !d.over(o.At) || o.At.Before(doubtEnds) || !o.Looked.IsZero() && o.Looked.Before(doubtEnds):
		// A node that is handed back too soon could get pods, and then be ended by a late call.
		d.retryAt = o.At.Add(min(max(quickRetry, o.At.Sub(d.firstTry)), longestRetry))
	case d.state == nodegroup.Draining || !o.Looked.IsZero():
		l.giveUp(d, err, o.At)
	default:
		l.leaveMarked(d, err, o.At)
	}
}

// Unread stands in for Reconcile when the cloud could not be read. It hands back the
// empty nodes that have waited too long, since pods may need them while no node can be launched.
func (l *Ledger) Unread(now time.Time) {
	for _, d := range l.departuresInOrder() {
		waited := now.Sub(d.emptied) - l.settings.BatchWindow
		if d.awaitsCloud() && d.call == nil && d.state == nodegroup.Draining && waited > terminateTime {
			l.giveUp(d, errNoRead, now)
		}
	}
}

// stopDepartures ends the removals whose nodes are empty and have no call running.
func (l *Ledger) stopDepartures(now time.Time) {
	for _, d := range l.departuresInOrder() {
		switch {
		case !d.awaitsCloud() || d.call != nil && d.call.state == sent:
		case d.state == nodegroup.Terminating:
			l.leaveMarked(d, errStopping, now)
		default:
			l.giveUp(d, errStopping, now)
		}
	}
}

// giveUp ends a removal whose instance is sure to stay, and hands its node back.
func (l *Ledger) giveUp(d *departure, err error, now time.Time) {
	resumed := d.command.Reason == Resumed
	if resumed && l.stopping {
		// The earlier process may have asked the cloud.
		l.leaveMarked(d, err, now)
		return
	}
	if resumed && d.emptied.IsZero() {
		// The node only looked empty, so no removal has failed.
		d.command = nil
	} else {
		l.failed(d, err, now)
	}
	l.handBack(d)
}

// leaveMarked ends a removal whose instance may be ending, and so must get no new
// pods. The node's marks have it taken up again once its group can be read.
func (l *Ledger) leaveMarked(d *departure, err error, now time.Time) {
	l.failed(d, err, now)
	delete(l.departures, d.Node.Name)
}

func (l *Ledger) failed(d *departure, err error, now time.Time) {
	l.setBack(d.Node, err, now)
	l.tell(Event{Kind: RemovalFailed, Command: d.command, Removal: d.Removal, Took: now.Sub(d.began), Err: err})
}

func (l *Ledger) handBack(d *departure) {
	d.state = nodegroup.Marked
	l.work.HandBacks = append(l.work.HandBacks, d.Node.Object())
}

func (r HandedBack) enter(l *Ledger) {
	d := l.departures[r.Node]
	// A node whose machine is ending may have been given to another drain meanwhile.
	if d == nil || d.state != nodegroup.Marked {
		return
	}
	d.state = nodegroup.Registered
	d.until = r.At.Add(quietTime)
	if r.Err != nil || r.Lifted && d.command == nil {
		l.tell(Event{Kind: Lifted, Node: d.Node.Object(), Err: r.Err})
	}
}
