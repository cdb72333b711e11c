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
	// definition is the provider's latest template.
	definition *v1.Node
	// redefined is when that last changed. Older nodes show the old definition.
	redefined time.Time
	// sample is a live node as it was at sampled.
	sample  *cluster.Node
	sampled time.Time

	residents residentCache
}

// define takes the provider's template, and forgets the sample if it changed.
func (m *memory) define(definition *v1.Node, now time.Time) {
	if definition == nil {
		return
	}
	if m.definition != nil && !sameDefinition(m.definition, definition) {
		// Creation times have whole seconds.
		m.sample, m.redefined = nil, now.Truncate(time.Second)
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

// expectationFor is what a node should look like once it has fully started.
func (m *memory) expectationFor(node *Node) *cluster.Node {
	switch {
	case !m.current(node):
		return nil
	case m.sample != nil && len(node.Offering.Variants) == 0:
		return m.sample
	case m.definition != nil:
		return &cluster.Node{Node: m.definition}
	default:
		return nil
	}
}
