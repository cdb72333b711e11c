package nodegroup

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/userfile"
)

// unranked is the rank of an offering that is managed but never grown.
const unranked = math.MaxInt32

// Arrange puts every member into a node group: one that the file declares, or
// else its own. It replaces any earlier arrangement. file may be nil.
func (f *Fleet) Arrange(file *File) {
	f.Groups, f.Warnings, f.Conflicts, f.MaxProvisioned = nil, nil, nil, 0
	if rules := file.Provisioning(); rules != nil {
		f.MaxProvisioned = *rules.MaxSize
	}
	for _, member := range f.Members {
		member.Group = nil
	}
	for _, offering := range f.Offerings {
		offering.Rank = unranked
	}
	var declarations []Declaration
	if file != nil {
		declarations = file.NodeGroups
	}
	for _, d := range declarations {
		f.declare(d)
	}
	for _, member := range f.Members {
		if member.Group != nil {
			continue
		}
		if slices.ContainsFunc(declarations, func(d Declaration) bool { return d.Name == member.ID }) {
			f.Conflicts = append(f.Conflicts, fmt.Sprintf("node group %q has the name of a cloud group that is not in it; rename it", member.ID))
		}
		member.Group = &Group{Name: member.ID, Min: member.Min, Max: member.Max, Members: []*Member{member}}
		member.Group.rank(func(o *Offering) rung { return rung{own: o.placeInMember()} })
		f.Groups = append(f.Groups, member.Group)
	}
	slices.SortStableFunc(f.Groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
}

func (f *Fleet) declare(d Declaration) {
	group := &Group{Name: d.Name, Min: d.MinSize, Declared: true, ReturnToPreferred: d.ReturnToPreferred}
	for _, member := range f.Members {
		if !d.includes(member) {
			continue
		}
		if member.Group != nil {
			f.Conflicts = append(f.Conflicts, fmt.Sprintf("cloud group %q is in node groups %q and %q; it can be in only one", member.ID, member.Group.Name, d.Name))
			continue
		}
		member.Group, group.Members = group, append(group.Members, member)
		group.Max += member.Max
	}
	if d.MaxSize != nil {
		group.Max = *d.MaxSize
	}
	if d.MaxCPU != nil {
		group.MaxMilliCPU = int64(*d.MaxCPU) * 1000
	}
	group.rank(d.rungOf)
	f.Groups = append(f.Groups, group)
	f.doubt(d, group)
}

func (d *Declaration) includes(member *Member) bool {
	if member.Origin != cloud.Supplied {
		return false
	}
	if len(d.Selector) == 0 {
		return slices.ContainsFunc(d.CloudGroups, member.Named)
	}
	selector := labels.ValidatedSetSelector(d.Selector)
	return slices.ContainsFunc(member.Offerings, func(o *Offering) bool {
		return o.Template != nil && selector.Matches(labels.Set(o.Template.Labels))
	})
}

// rung is a place in the order. A negative index means none.
type rung struct{ capacity, machine, own int }

// placeInMember is the provider's order of preference, in which zones are level.
func (o *Offering) placeInMember() int {
	var types []string
	for _, sibling := range o.Member.Offerings {
		types = append(types, sibling.MachineType)
	}
	return slices.Index(slices.Compact(types), o.MachineType)
}

func (d *Declaration) rungOf(o *Offering) rung {
	r := rung{own: o.placeInMember()}
	if d.CapacityTypes == nil {
		r.capacity = slices.Index([]cloud.CapacityType{cloud.Spot, cloud.OnDemand}, o.CapacityType)
	} else {
		r.capacity = slices.IndexFunc(d.CapacityTypes, func(text string) bool { return parseCapacityType(text) == o.CapacityType })
	}
	switch {
	case d.MachineTypes != nil:
		r.machine, r.own = slices.IndexFunc(d.MachineTypes, o.Offers), 0
	case d.CloudGroups != nil:
		r.machine = slices.IndexFunc(d.CloudGroups, o.Member.Named)
	}
	return r
}

func (g *Group) rank(rungOf func(*Offering) rung) {
	byRung := map[rung][]*Offering{}
	for _, member := range g.Members {
		for _, offering := range member.Offerings {
			if r := rungOf(offering); r.capacity >= 0 && r.machine >= 0 {
				byRung[r] = append(byRung[r], offering)
			}
		}
	}
	for rank, r := range slices.SortedFunc(maps.Keys(byRung), func(a, b rung) int {
		return cmp.Or(cmp.Compare(a.capacity, b.capacity), cmp.Compare(a.machine, b.machine), cmp.Compare(a.own, b.own))
	}) {
		g.Rungs = append(g.Rungs, byRung[r])
		for _, offering := range byRung[r] {
			offering.Rank = rank
		}
	}
}

// Ranked reports whether the offering is on a rung, and so may grow.
func (o *Offering) Ranked() bool { return o.Rank != unranked }

// doubt warns of names in a declaration that match nothing. They are no
// mistake, since the cloud group may be about to appear.
func (f *Fleet) doubt(d Declaration, group *Group) {
	warn := func(format string, args ...any) {
		f.Warnings = append(f.Warnings, fmt.Sprintf("node group %q: ", d.Name)+fmt.Sprintf(format, args...))
	}
	var ids, offered []string
	for _, member := range f.Members {
		ids = append(ids, member.ID, member.Name)
	}
	for _, id := range d.CloudGroups {
		if !slices.Contains(ids, id) {
			warn("the provider has no cloud group %q%s", id, userfile.DidYouMean(id, ids))
		}
	}
	if len(d.Selector) > 0 && len(group.Members) == 0 {
		warn("no cloud group's template has the labels %s", labels.Set(d.Selector))
	}
	for _, member := range group.Members {
		for _, offering := range member.Offerings {
			offered = append(offered, offering.MachineType)
		}
	}
	for _, name := range d.MachineTypes {
		if !slices.ContainsFunc(f.Offerings, func(o *Offering) bool { return o.Group() == group && o.Offers(name) }) {
			warn("no member offers machine type %q%s", name, userfile.DidYouMean(name, offered))
		}
	}
}
