package nodegroup

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

// witness is a started node, which shows what its offering's nodes are like.
type witness struct {
	*cluster.Node
	*life
}

// evidence is everything that a template is made from. No single node decides:
// what one of them has, or lacks, may be its own state and not its group's.
type evidence struct {
	// defined is the provider's template. It is empty unless hasDefinition is set.
	defined       *cluster.Node
	hasDefinition bool
	// witnesses are newest first. If the offering has none now, they are its last ones, and departed is set.
	witnesses []witness
	departed  bool
	// starting are ready nodes that still await something. They show their size and their pods already.
	starting []witness
	// sharedTaints were on all witnesses when there were last two or more.
	sharedTaints []v1.Taint
	lessons
	// doubting sets aside what the latest node lacked, and what departed witnesses did.
	doubting bool
	// trustsDefinition has the provider's template overrule a witness that is alone, unless we have just seen it arrive.
	trustsDefinition bool
	// aged is set once the newest witness arrived so long ago that a launch may test what it shows.
	aged bool
}

// overrulesDefinition reports whether the witnesses can take away what the provider promises.
func (e *evidence) overrulesDefinition() bool {
	switch {
	case e.departed && e.doubting:
		return false
	case e.departed && !e.hasDefinition:
		// There is nothing else to go by.
		return true
	case len(e.witnesses) == 1 && !e.departed && e.aged:
		return !e.trustsDefinition
	case len(e.witnesses) == 1:
		return e.witnesses[0].watched || !e.departed && !e.trustsDefinition
	default:
		return len(e.witnesses) > 1
	}
}

// newest is the node that we last watched arrive, or nil. It is the best guide to the size of the next one.
func (e *evidence) newest() *witness {
	if i := slices.IndexFunc(e.starting, func(w witness) bool { return w.watched }); i >= 0 {
		return &e.starting[i]
	}
	if e.doubting && !e.departed {
		return nil
	}
	return e.latest
}

// doubted is the evidence without the lessons that keep pods off the offering.
func (e evidence) doubted() *evidence {
	e.doubting, e.absentDevices, e.sharedTaints = true, nil, nil
	// A label that one node has, and that a later node came without, is that one node's.
	e.wrongLabels = maps.Clone(e.wrongLabels)
	maps.DeleteFunc(e.wrongLabels, func(label Label, _ *string) bool {
		carriers := slices.DeleteFunc(slices.Clone(e.witnesses), func(w witness) bool { return !hasLabel(w.Labels, label) })
		return len(carriers) > 1 || hasLabel(e.defined.Labels, label)
	})
	return &e
}

// all lists every node that has something to show.
func (e *evidence) all() []witness { return slices.Concat(e.starting, e.witnesses) }

// mostWitnesses bounds the work for a large group. Its newest nodes are the closest to the next one.
const mostWitnesses = 8

// gather collects the evidence on an offering, and keeps what must outlast its nodes.
func (t *templater) gather(o *Offering, m *memory) *evidence {
	e := &evidence{defined: &cluster.Node{Node: &v1.Node{}}, hasDefinition: m.definition != nil}
	if e.hasDefinition {
		e.defined = t.predict(m.definition, o.drivers)
	}
	e.defined.Slices = t.declaredSlices(o, m)
	nodes := slices.DeleteFunc(slices.Clone(o.Nodes), func(node *Node) bool {
		usable := node.Phase == Ready || node.Phase == Starting && node.facts.ready
		return !usable || !m.current(node) || !o.couldBring(node)
	})
	slices.SortStableFunc(nodes, func(a, b *Node) int { return b.arrived().Compare(a.arrived()) })
	for _, node := range nodes {
		switch {
		case !node.hasStarted() && len(e.starting) < mostWitnesses:
			e.starting = append(e.starting, witness{node.Node, node.life})
		case node.hasStarted() && len(e.witnesses) < mostWitnesses:
			e.witnesses = append(e.witnesses, witness{node.Node, node.life})
		}
		if m.latest != nil && m.latest.life == node.life {
			m.revise(node, node.age(t.now) < t.settings.startupTime(o.CloudGroup.Options))
		}
	}
	if len(e.witnesses) > 0 {
		m.remember(e.witnesses, t.now)
	} else if t.now.Sub(m.witnessed) > t.settings.MemoryLifetime {
		m.forget()
	}
	e.departed = len(e.witnesses) == 0 && len(m.witnesses) > 0
	e.witnesses, e.sharedTaints, e.lessons = m.witnesses, m.sharedTaints, m.lessons
	e.aged = len(e.witnesses) > 0 && t.now.Sub(e.witnesses[0].firstSeen) > t.settings.FirstDoubt
	if m.witnesses != nil && m.faded(t.settings.FirstDoubt, t.now) {
		return e.doubted()
	}
	return e
}
