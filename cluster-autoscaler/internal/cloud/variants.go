package cloud

import (
	"maps"

	v1 "k8s.io/api/core/v1"
)

// Least returns the node that can be counted on whichever of the variants
// arrives: the least of each resource, and the labels that they all share.
func Least(variants []*v1.Node) *v1.Node {
	least := variants[0].DeepCopy()
	for _, other := range variants[1:] {
		maps.DeleteFunc(least.Labels, func(key, value string) bool { return other.Labels[key] != value })
		lower(least.Status.Capacity, other.Status.Capacity)
		lower(least.Status.Allocatable, other.Status.Allocatable)
	}
	return least
}

func lower(list, other v1.ResourceList) {
	for name, amount := range list {
		if limit, has := other[name]; !has {
			delete(list, name)
		} else if limit.Cmp(amount) < 0 {
			list[name] = limit
		}
	}
}
