// Package limits holds every minimum and maximum as a row of one table, with
// what the fleet amounts to under each. It is pure.
package limits

import (
	"maps"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// The defaults of --cores-total and --memory-total, which stand for no limit.
const (
	DefaultMaxCores = 320000
	DefaultMaxGiB   = 6400000
)

// Range is a minimum, which only restrains removal, and a maximum, which only restrains growth.
type Range struct{ Min, Max int64 }

// Cluster has the limits that flags set.
type Cluster struct {
	// MaxNodes is zero for no limit.
	MaxNodes         int
	MilliCPU, Memory Range
	// GPUs is by the value of the provider's GPU label.
	GPUs map[string]Range
	// MaxCreated caps the auto-provisioned groups.
	MaxCreated int
}

// Kind says what a row counts.
type Kind int

// The kinds of row.
const (
	ProvisionedNodes Kind = iota
	CreatedGroups
	CloudGroupNodes
	GroupNodes
	GroupCPU
	GroupOnDemand
	ClusterNodes
	ClusterCPU
	ClusterMemory
	ClusterGPUs
	Quota
)

// Row is one limit.
type Row struct {
	Kind Kind
	// Name is that of the group, the GPU type or the quota, where there is one.
	Name string
	// Resource is what the row of a quota counts.
	Resource v1.ResourceName
	Range
	// Most counts all that exists or may yet come.
	Most int64
	// Least counts the registered nodes that are sure to stay, since capacity on its way may
	// never come. Working counts those of them that can take pods.
	Least, Working int64
	// Unsized is set while nodes of unknown size are on their way, so that Most may be too low.
	Unsized bool
}

// key has a node group itself, since a conflict in the node groups file can give two the same name.
type key struct {
	kind  Kind
	name  string
	group *nodegroup.Group
}

func groupKey(kind Kind, group *nodegroup.Group) key { return key{kind, group.Name, group} }

// Table is the limits of one fleet. Planners enter what they mean to add and remove.
type Table struct {
	rows     map[key]*Row
	quotas   []quotaRow
	gpuLabel string
	costs    map[*nodegroup.Offering]*Cost
	// taken has the nodes that have been entered as gone.
	taken map[*nodegroup.Node]bool
}

// New counts a fleet. Nodes that can still be handed back count as staying.
func New(fleet *nodegroup.Fleet, c Cluster) *Table {
	t := empty(fleet.GPULabel)
	t.defineQuotas(fleet)
	totals := fleet.Totals()
	t.define(key{kind: ProvisionedNodes}, Range{Max: int64(fleet.MaxProvisioned)}, 0)
	t.define(key{kind: CreatedGroups}, Range{Max: int64(c.MaxCreated)}, 0)
	t.define(key{kind: ClusterCPU}, c.MilliCPU, totals.MilliCPU)
	t.define(key{kind: ClusterMemory}, c.Memory, totals.Memory)
	if c.MaxNodes > 0 {
		t.define(key{kind: ClusterNodes}, Range{Max: int64(c.MaxNodes)}, int64(fleet.Machines()))
	}
	for kind, bounds := range c.GPUs {
		t.define(key{kind: ClusterGPUs, name: kind}, bounds, totals.GPUs[kind])
	}
	for _, node := range fleet.Nodes {
		t.discount(node)
		t.noteUncountedGPUs(node)
	}
	for _, group := range fleet.Groups {
		t.define(groupKey(GroupNodes, group), Range{int64(group.Min), int64(group.Max)}, 0)
		if group.MaxMilliCPU > 0 {
			t.define(groupKey(GroupCPU, group), Range{Max: group.MaxMilliCPU}, 0)
		}
		for _, cloudGroup := range group.CloudGroups {
			t.countCloudGroup(cloudGroup)
		}
		t.countOnDemand(group)
	}
	for _, offering := range fleet.Offerings {
		t.countUnits(offering, c)
	}
	return t
}

func empty(gpuLabel string) *Table {
	return &Table{rows: map[key]*Row{}, gpuLabel: gpuLabel, costs: map[*nodegroup.Offering]*Cost{}, taken: map[*nodegroup.Node]bool{}}
}

// Unlimited returns a copy without maxima, to find out what some pods would need.
func (t *Table) Unlimited() *Table {
	lifted := empty(t.gpuLabel)
	for k, row := range t.rows {
		lifted.define(k, Range{Max: math.MaxInt64}, row.Most)
	}
	return lifted
}

// Row finds a row of the cluster or of a cloud group, or returns nil if nothing sets that limit.
func (t *Table) Row(kind Kind, name string) *Row { return t.rows[key{kind: kind, name: name}] }

// GroupSize counts the most nodes that a node group may have.
func (t *Table) GroupSize(group *nodegroup.Group) int {
	return int(t.rows[groupKey(GroupNodes, group)].Most)
}

func (t *Table) define(k key, bounds Range, count int64) *Row {
	row := &Row{Kind: k.kind, Name: k.name, Range: bounds, Most: count, Least: count, Working: count}
	t.rows[k] = row
	return row
}

// discount corrects the cluster's rows, which begin with every node as staying and working.
func (t *Table) discount(node *nodegroup.Node) {
	if node.Phase == nodegroup.Leaving || node.Twin != nil || t.stays(node) && node.Working() {
		return
	}
	for _, c := range t.clusterCharges(t.sizeOf(node)) {
		c.row.Working -= c.amount
		if !t.stays(node) {
			c.row.Least -= c.amount
		}
	}
}

func (t *Table) countCloudGroup(cloudGroup *nodegroup.CloudGroup) {
	row := t.define(key{kind: CloudGroupNodes, name: cloudGroup.ID}, Range{int64(cloudGroup.Min), int64(cloudGroup.Max)}, 0)
	for _, node := range cloudGroup.Nodes {
		if node.Instance != nil && t.stays(node) {
			row.Least++
			if node.Working() {
				row.Working++
			}
		}
	}
	row.Most = int64(cloudGroup.Size.Most)
	row.Least = min(row.Least, int64(cloudGroup.Size.Least))
	row.Working = min(row.Working, row.Least)

	group := t.rows[groupKey(GroupNodes, cloudGroup.Group)]
	group.Most += row.Most
	group.Least += row.Least
	group.Working += row.Working
	if cores := t.rows[groupKey(GroupCPU, cloudGroup.Group)]; cores != nil {
		cores.Most += milliCPUOf(cloudGroup)
	}
	if cloudGroup.Origin != cloud.Supplied {
		t.Row(ProvisionedNodes, "").Most += row.Most
	}
	if cloudGroup.Origin == cloud.Created || cloudGroup.Origin == cloud.Proposed && row.Most > 0 {
		t.Row(CreatedGroups, "").Most++
	}
}

func milliCPUOf(cloudGroup *nodegroup.CloudGroup) (sum int64) {
	if cloudGroup.Unknown {
		return int64(cloudGroup.Max) * cloudGroup.Offerings[0].MilliCPU
	}
	for _, node := range cloudGroup.Nodes {
		if node.Phase != nodegroup.Leaving {
			sum += node.Status.Capacity.Cpu().MilliValue()
		}
	}
	return sum
}

// countUnits adds an offering's units to the rows that its cloud group's size does not cover.
func (t *Table) countUnits(offering *nodegroup.Offering, c Cluster) {
	if len(offering.Units) == 0 {
		return
	}
	if nodes := t.Row(ClusterNodes, ""); nodes != nil {
		nodes.Most += int64(len(offering.Units))
	}
	// Unfilled target counts as the largest machine that may fill it.
	var largest, sum nodegroup.Totals
	for _, sibling := range offering.CloudGroup.Offerings {
		largest.Raise(t.Cost(sibling).Size)
	}
	unfilled := countUnfilled(offering)
	sum.Include(largest, unfilled)
	sum.Include(t.Cost(offering).Size, len(offering.Units)-unfilled)
	for _, charge := range t.sizeCharges(offering.Group(), sum) {
		charge.row.Most += charge.amount
	}

	if !offering.Unsized() {
		return
	}
	boundsSize := c.MilliCPU.Max < DefaultMaxCores*1000 || c.Memory.Max < DefaultMaxGiB<<30
	t.Row(ClusterCPU, "").Unsized = boundsSize
	for kind := range c.GPUs {
		t.Row(ClusterGPUs, kind).Unsized = true
	}
	if cores := t.rows[groupKey(GroupCPU, offering.Group())]; cores != nil {
		cores.Unsized = true
	}
}

// countUnfilled counts the units whose type is the cloud's to pick. While a group
// cannot be read, a machine that has no node may have been lost and replaced.
func countUnfilled(offering *nodegroup.Offering) int {
	isUnread := offering.CloudGroup.Err != nil
	return offering.CountUnits(func(u nodegroup.Unit) bool { return u.State != nodegroup.Ordered && (!u.HasInstance || isUnread) })
}

// charge is what one node counts for in one row.
type charge struct {
	row    *Row
	amount int64
}

// charged appends a charge, unless nothing sets that limit.
func (t *Table) charged(charges []charge, k key, amount int64) []charge {
	if row := t.rows[k]; row != nil {
		return append(charges, charge{row, amount})
	}
	return charges
}

func (t *Table) clusterCharges(size nodegroup.Totals) []charge {
	charges := []charge{{t.Row(ClusterCPU, ""), size.MilliCPU}, {t.Row(ClusterMemory, ""), size.Memory}}
	for _, kind := range slices.Sorted(maps.Keys(size.GPUs)) {
		charges = t.charged(charges, key{kind: ClusterGPUs, name: kind}, size.GPUs[kind])
	}
	return charges
}

func (t *Table) sizeCharges(group *nodegroup.Group, size nodegroup.Totals) []charge {
	return t.charged(t.clusterCharges(size), groupKey(GroupCPU, group), size.MilliCPU)
}

func (t *Table) countCharges(offering *nodegroup.Offering) []charge {
	group := offering.Group()
	charges := []charge{{t.Row(CloudGroupNodes, offering.CloudGroup.ID), 1}, {t.rows[groupKey(GroupNodes, group)], 1}}
	if group.OnDemandBase == 0 || !offering.OnDemand() {
		return charges
	}
	return t.charged(charges, groupKey(GroupOnDemand, group), 1)
}
