// Package balance decides which offerings are alike enough to share a scale-up,
// and what would make them so when they nearly are.
package balance

import (
	"fmt"
	"slices"
	"strings"

	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// The flags that a Difference can point to.
const (
	MemoryFlag      = "balance-similar-node-groups-max-capacity-memory-difference-ratio"
	CPUFlag         = "balance-similar-node-groups-max-capacity-cpu-difference-ratio"
	AllocatableFlag = "max-allocatable-difference-ratio"
	FreeFlag        = "max-free-difference-ratio"
	IgnoreLabelFlag = "balancing-ignore-label"
)

// Rules say how far similar offerings may differ. Each ratio is a share of the
// larger of the two values.
type Rules struct {
	Memory, CPU, Allocatable, Free float64
	// Labels, when set, are compared in place of everything else.
	Labels       []string
	IgnoreLabels []string
}

// Defaults are the rules when no flag is given.
func Defaults() Rules { return Rules{Memory: 0.015, Allocatable: 0.05, Free: 0.05} }

// Difference is one reason why two offerings are not similar.
type Difference struct {
	What string
	// Fix is the flag that would allow the difference. It is empty when there is
	// none, or when the offerings are too far apart to suggest it.
	Fix string
}

// Differences is empty for similar offerings.
type Differences []Difference

// Near reports whether a few flags would make the offerings similar.
func (d Differences) Near() bool {
	const fewFlags = 3
	return len(d) > 0 && len(d.fixes()) <= fewFlags && !slices.ContainsFunc(d, func(one Difference) bool { return one.Fix == "" })
}

// fixes gives each ratio once, at its widest, since a flag's last value wins.
func (d Differences) fixes() []string {
	var fixes []string
	for _, one := range d {
		flag, _, _ := strings.Cut(one.Fix, "=")
		i := slices.IndexFunc(fixes, func(fix string) bool { return strings.HasPrefix(fix, flag+"=") })
		if i < 0 || flag == "--"+IgnoreLabelFlag {
			fixes = append(fixes, one.Fix)
		} else {
			// Ratios are written to one width, so they sort as text.
			fixes[i] = max(fixes[i], one.Fix)
		}
	}
	return fixes
}

func (d Differences) String() string {
	var what []string
	for _, one := range d {
		what = append(what, one.What)
	}
	if !d.Near() {
		return strings.Join(what, ", ")
	}
	return fmt.Sprintf("%s; they would match with %s", strings.Join(what, ", "), strings.Join(d.fixes(), " "))
}

// Compare lists how two offerings differ beyond the rules. Both need a template.
func (r Rules) Compare(a, b *nodegroup.Offering) Differences {
	var found Differences
	if a.CapacityType != b.CapacityType {
		found = append(found, Difference{What: fmt.Sprintf("one is %s and the other %s", a.CapacityType, b.CapacityType)})
	}
	if len(r.Labels) > 0 {
		return append(found, r.compareListedLabels(a, b)...)
	}
	p := pair{a: a, b: b, rules: r}
	p.sameType = a.MachineType != "" && a.MachineType == b.MachineType && a.MilliCPU == b.MilliCPU && a.NominalMemory == b.NominalMemory
	sizes, raisesCapacityRatio := p.compareCoresAndMemory()
	// Raising a capacity ratio also lifts the comparison of machine types, so
	// what follows from the type is not a second obstacle.
	p.anyType = raisesCapacityRatio || r.Memory > Defaults().Memory || r.CPU > Defaults().CPU || mixesTypes(a.Group()) || mixesTypes(b.Group())
	return slices.Concat(found, sizes, p.compareResources(), p.compareLabels())
}

type pair struct {
	a, b  *nodegroup.Offering
	rules Rules
	// anyType leaves the machine type, and what follows from it, uncompared.
	sameType, anyType bool
}

func mixesTypes(group *nodegroup.Group) bool {
	for _, rung := range group.Rungs {
		for _, offering := range rung {
			if offering.MachineType != group.Rungs[0][0].MachineType {
				return true
			}
		}
	}
	return false
}
