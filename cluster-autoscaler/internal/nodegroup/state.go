package nodegroup

// State is how far one unit of capacity has come, from the order to the end of its machine.
//
//	Ordered ─► Unfilled ─► Booting ─► Registered ─► Marked ─► Draining ─► Terminating ─► Gone
//	               │           │
//	               └───────────┴────► Failed ─────────────────────────────────────────► Gone
//
// Up to Failed the capacity is a Unit, and from Registered on it is a Node. No read of the
// cloud or the cluster moves it back. Only a removal that is given up does, when it hands
// its node back.
type State int

// The states, in order.
const (
	// Ordered capacity has been asked for, and the cloud's target does not show it yet.
	Ordered State = iota
	// Unfilled capacity is in the target, and has no instance.
	Unfilled
	// Booting capacity has an instance and no Node.
	Booting
	// Failed capacity will not come, and is taken back where the minimum allows.
	Failed
	// Registered capacity has a Node that nothing is removing.
	Registered
	// Marked nodes have a deletion taint that no command owns. They are handed back.
	Marked
	// Draining nodes are being emptied, or are empty and wait for their call to the cloud.
	Draining
	// Terminating nodes may end at any moment, since the cloud has been asked.
	Terminating
	// Gone nodes have lost their machine, though the Node may linger.
	Gone
)

// Unit is capacity for one node that has not registered. Every maximum counts it.
type Unit struct {
	State State
	// HasInstance is false while the cloud may still pick any of the cloud group's machine types.
	HasInstance bool
	// Awaited is set if pods wait for the unit instead of getting another node. A Failed unit
	// is awaited while it is being taken back, so that its fallback cannot arrive on top of it.
	Awaited bool
	// Silent is set once the unit has been Unfilled for the fallback timeout.
	Silent bool
	// Suspect is set once an earlier retry of its offering has failed while the unit was on its way.
	Suspect bool
	// Command is the ID of the command that asked for the unit, if one did.
	Command string
}

// Size is a range, since a call to the cloud may or may not have taken effect.
// Every maximum is held against Most, and every minimum against Least.
type Size struct{ Least, Most int }

// CountUnits counts the offering's units that pass the test.
func (o *Offering) CountUnits(test func(Unit) bool) int {
	n := 0
	for _, unit := range o.Units {
		if test(unit) {
			n++
		}
	}
	return n
}

// Upcoming counts the units that pods wait for.
func (o *Offering) Upcoming() int {
	return o.CountUnits(func(u Unit) bool { return u.Awaited })
}

// Unsized reports whether nodes of unknown size may still come. Capacity that no pod waits for
// may stay for good, so it counts only while its template may yet be read.
func (o *Offering) Unsized() bool {
	return o.Template == nil && (o.Upcoming() > 0 || o.AwaitsTemplate && len(o.Units) > 0)
}

// Going reports whether the node takes no more pods, because a removal has begun on it.
func (n *Node) Going() bool { return n.State > Registered }

// Reach notes how far a command has come with removing the node.
func (n *Node) Reach(state State) {
	n.removal = max(n.removal, state)
	n.State = max(n.State, state)
}

// Ending reports whether a command is at work on removing the node. It may still evict pods while the cloud ends the machine.
func (n *Node) Ending() bool { return n.removal == Draining || n.removal == Terminating }
