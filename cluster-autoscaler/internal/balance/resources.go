package balance

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// widestHint is the largest ratio worth suggesting. Past it, two groups differ on purpose.
const widestHint = 0.25

// amounts makes an absent resource read as zero.
type amounts map[v1.ResourceName]float64

func amountsOf(list v1.ResourceList) amounts {
	found := amounts{}
	for name, quantity := range list {
		found[name] = float64(quantity.Value())
		if name == v1.ResourceCPU {
			found[name] = float64(quantity.MilliValue())
		}
	}
	return found
}

type sizes struct{ capacity, allocatable, free amounts }

func sizesOf(o *nodegroup.Offering) sizes {
	s := sizes{capacity: amountsOf(o.Template.Status.Capacity), allocatable: amountsOf(o.Template.Status.Allocatable)}
	s.free = maps.Clone(s.allocatable)
	for _, pod := range o.Template.Pods {
		for name, amount := range amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})) {
			s.free[name] -= amount
		}
	}
	return s
}

// gap is the distance between a and b as a share of the larger, less the part
// that a difference in capacity, explained, already accounts for.
func gap(a, b, explained float64) float64 {
	distance := a - b
	distance -= min(max(distance, min(0, explained)), max(0, explained))
	if distance == 0 {
		return 0
	}
	return math.Abs(distance) / max(math.Abs(a), math.Abs(b))
}

func beyond(what string, gap, allowed float64, flag string) Differences {
	if gap <= allowed {
		return nil
	}
	d := Difference{What: fmt.Sprintf("%s differs by %.3g%%", what, gap*100)}
	if flag != "" && gap <= widestHint {
		d.Fix = fmt.Sprintf("--%s=%.3f", flag, math.Ceil(gap*1000)/1000)
	}
	return Differences{d}
}

// compareCoresAndMemory also reports whether the fix is to raise a capacity
// ratio above its default.
func (p pair) compareCoresAndMemory() (found Differences, raises bool) {
	if p.sameType {
		return nil, false
	}
	cpu, memory := gap(float64(p.a.MilliCPU), float64(p.b.MilliCPU), 0), gap(float64(p.a.Memory), float64(p.b.Memory), 0)
	found = append(beyond("CPU capacity", cpu, p.rules.CPU, CPUFlag), beyond("memory capacity", memory, p.rules.Memory, MemoryFlag)...)
	return found, cpu > Defaults().CPU || memory > Defaults().Memory
}

func (p pair) compareResources() Differences {
	a, b := sizesOf(p.a), sizesOf(p.b)
	var names []v1.ResourceName
	for _, listed := range []amounts{a.capacity, a.allocatable, b.capacity, b.allocatable} {
		names = slices.AppendSeq(names, maps.Keys(listed))
	}
	slices.Sort(names)
	var found Differences
	for _, name := range slices.Compact(names) {
		if p.skips(name, a.capacity[name] == 0 || b.capacity[name] == 0) {
			continue
		}
		var one Differences
		switch whole := gap(a.capacity[name], b.capacity[name], 0); name {
		case v1.ResourceCPU, v1.ResourceMemory:
		case v1.ResourceEphemeralStorage:
			// File systems on equal disks are not equal to the byte.
			one = beyond("ephemeral storage", whole, p.rules.Allocatable, AllocatableFlag)
		default:
			one = beyond(string(name)+" capacity", whole, 0, "")
		}
		explained := a.capacity[name] - b.capacity[name]
		// A hint must also cover what would differ once it is followed.
		if one == nil || one.Near() {
			one = slices.Concat(one,
				beyond("allocatable "+string(name), gap(a.allocatable[name], b.allocatable[name], explained), p.rules.Allocatable, AllocatableFlag),
				beyond("free "+string(name), gap(a.free[name], b.free[name], explained), p.rules.Free, FreeFlag))
		}
		found = append(found, one...)
	}
	return found
}

// skips reports whether a difference in the resource would say more about what
// we know of the two offerings than about the offerings.
func (p pair) skips(name v1.ResourceName, absentFromOne bool) bool {
	guessed := p.a.Measured != p.b.Measured
	switch {
	case name == v1.ResourceMemory:
		return p.sameType
	case name == v1.ResourceCPU:
		return p.sameType && guessed
	case name == v1.ResourceEphemeralStorage:
		return absentFromOne || p.sameType && guessed
	case name == v1.ResourcePods, strings.HasPrefix(string(name), v1.ResourceAttachableVolumesPrefix):
		return p.sameType && guessed || !p.sameType && p.anyType
	default:
		return false
	}
}
