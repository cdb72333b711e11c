package fit

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// domain numbers a value of a topology key.
type domain int32

const (
	// unknown is what a node has not been asked yet, and none a label that it lacks.
	unknown domain = iota
	none
)

// axis is a topology key within one simulation.
type axis struct {
	key          string
	epoch, index int
	domains      map[string]domain
	last         domain
}

func (s *Simulation) axis(key string) *axis {
	if i := slices.IndexFunc(s.axes, func(a *axis) bool { return a.key == key }); i >= 0 {
		return s.axes[i]
	}
	a := &axis{key: key, epoch: s.epoch, index: len(s.axes), domains: map[string]domain{}, last: none}
	s.axes = append(s.axes, a)
	return a
}

func (a *axis) of(node *Node) domain {
	if node.epoch == a.epoch && a.index < len(node.domains) && node.domains[a.index] != unknown {
		return node.domains[a.index]
	}
	return a.learn(node)
}

func (a *axis) learn(node *Node) domain {
	if node.epoch != a.epoch {
		node.epoch, node.domains = a.epoch, node.domains[:0]
	}
	for len(node.domains) <= a.index {
		node.domains = append(node.domains, unknown)
	}
	value, has := node.model.object.Labels[a.key]
	d := a.domains[value]
	switch {
	case node.copied && a.key == v1.LabelHostname:
		a.last++
		d = a.last
	case !has:
		d = none
	case d == unknown:
		a.last++
		d, a.domains[value] = a.last, a.last
	}
	node.domains[a.index] = d
	return d
}
