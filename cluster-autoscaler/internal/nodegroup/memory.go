package nodegroup

import (
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

// memory is what is known about one offering's nodes.
type memory struct {
	// firstSeen is when this process first saw the offering.
	firstSeen time.Time
	// definition is the provider's latest template.
	definition *v1.Node
	// redefined is when that last changed. Older nodes show the old definition.
	redefined time.Time
	// arrivalSign is the sign of the end that its latest node had when it was first seen, if any.
	arrivalSign string
	// witnesses are the last that the offering had, at the time witnessed.
	witnesses []witness
	witnessed time.Time
	// sharedTaints were on all witnesses when there were last two or more.
	sharedTaints []v1.Taint
	lessons
	// template and hope are those of the last loop.
	template, hope *cluster.Node
	outline        outline

	residents, hopeResidents, siblingResidents residentCache
}

func (m *memory) remember(witnesses []witness, now time.Time) {
	m.witnesses, m.witnessed = witnesses, now
	if len(witnesses) > 1 {
		m.sharedTaints = commonTaints(witnesses)
	}
	if m.latest != nil && len(witnesses) == 1 && witnesses[0].life == m.latest.life {
		m.vouched = now
	}
	m.forgetUnused()
}

// forget drops all that nodes have taught.
func (m *memory) forget() {
	if m.witnesses != nil {
		m.witnesses, m.sharedTaints, m.lessons = nil, nil, newLessons()
	}
}

// define takes the provider's template, and forgets what nodes have taught if it changed.
func (m *memory) define(definition *v1.Node, now time.Time) {
	if definition == nil {
		return
	}
	if m.definition != nil && !sameDefinition(m.definition, definition) {
		// Creation times have whole seconds.
		m.redefined = now.Truncate(time.Second)
		m.template, m.hope = nil, nil
		m.forget()
	}
	m.definition = definition
}

func sameDefinition(a, b *v1.Node) bool {
	return maps.Equal(stableLabels(a), stableLabels(b)) &&
		sameTaints(a.Spec.Taints, b.Spec.Taints) &&
		equality.Semantic.DeepEqual(a.Status.Capacity, b.Status.Capacity) &&
		equality.Semantic.DeepEqual(a.Status.Allocatable, b.Status.Allocatable)
}

// stableLabels leaves out the name, which servers make up anew at each call.
func stableLabels(node *v1.Node) map[string]string {
	labels := maps.Clone(node.Labels)
	maps.DeleteFunc(labels, func(key, value string) bool {
		return key == v1.LabelHostname || value != "" && value == node.Name
	})
	return labels
}

// sameTaints ignores order, since servers often build the list from a map.
func sameTaints(a, b []v1.Taint) bool {
	set := func(taints []v1.Taint) map[string]bool {
		found := map[string]bool{}
		for _, taint := range taints {
			found[taint.ToString()] = true
		}
		return found
	}
	return maps.Equal(set(a), set(b))
}

func (m *memory) current(node *Node) bool { return !node.CreationTimestamp.Time.Before(m.redefined) }

// defines reports whether the provider's template has the taint.
func (m *memory) defines(taint v1.Taint) bool {
	return m.definition != nil && hasTaint(m.definition.Spec.Taints, taint)
}

// lifts reports whether there is a reason to think that a taint which the template lacks is a start-up taint.
func (m *memory) lifts(taint v1.Taint) bool {
	return m.defines(taint) || m.lifted.Has(taint.Key) || soundsLikeStartup(taint.Key)
}

// modelFor has the GPUs and the CSI drivers that a node should have once it has fully started.
func (m *memory) modelFor(o *Offering) *cluster.Node {
	switch {
	case m.witnesses != nil && m.template != nil && len(o.Variants) == 0:
		return m.template
	case m.definition != nil:
		return &cluster.Node{Node: m.definition}
	default:
		return nil
	}
}
