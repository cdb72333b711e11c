package limits

import (
	"cmp"
	"slices"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// Cost is what each new node of one offering counts for in one table.
type Cost struct {
	// Size is the most that the node may have, where the cloud picks the machine type.
	Size nodegroup.Totals
	// CloudGroup is the row that counts the nodes of the offering's cloud group.
	CloudGroup *Row

	charges []charge
	// created is the row of auto-provisioned groups, if the first node creates one.
	created *Row
}

// Cost looks up an offering's rows once, since planners ask about them very often.
func (t *Table) Cost(offering *nodegroup.Offering) *Cost {
	if known := t.costs[offering]; known != nil {
		return known
	}
	cloudGroup := offering.CloudGroup
	c := &Cost{CloudGroup: t.Row(CloudGroupNodes, cloudGroup.ID)}
	if offering.Template != nil {
		c.Size.Add(offering.Counted(offering.Template.Node), t.gpuLabel, 1)
	}
	for _, variant := range offering.Variants {
		var size nodegroup.Totals
		size.Add(offering.Counted(variant), t.gpuLabel, 1)
		c.Size.Raise(size)
	}
	c.charges = slices.Concat(t.countCharges(offering), t.sizeCharges(cloudGroup.Group, c.Size), t.quotaCharges(offering))
	c.charges = t.charged(c.charges, key{kind: ClusterNodes}, 1)
	if len(c.Size.GPUs) == 0 {
		c.charges = append(c.charges, t.uncountedCharges(offering)...)
	}
	if cloudGroup.Origin != cloud.Supplied {
		c.charges = t.charged(c.charges, key{kind: ProvisionedNodes}, 1)
	}
	if cloudGroup.Origin == cloud.Proposed {
		c.created = t.Row(CreatedGroups, "")
	}
	// The order of the kinds decides which of several full limits is reported.
	slices.SortStableFunc(c.charges, func(a, b charge) int { return cmp.Compare(a.row.Kind, b.row.Kind) })
	t.costs[offering] = c
	return c
}

// Add enters n new nodes. n may be negative.
func (c *Cost) Add(n int) {
	groupsBefore := min(1, c.CloudGroup.Most)
	for _, charge := range c.charges {
		charge.row.Most += int64(n) * charge.amount
	}
	if c.created != nil {
		c.created.Most += min(1, c.CloudGroup.Most) - groupsBefore
	}
}

// Overflow finds the row whose maximum n new nodes would cross. It returns nil if there is none.
func (c *Cost) Overflow(n int) *Row {
	for _, charge := range c.charges {
		if charge.row.Most+int64(n)*charge.amount > charge.row.Max {
			return charge.row
		}
	}
	if c.created != nil && c.CloudGroup.Most == 0 && c.created.Most >= c.created.Max {
		return c.created
	}
	return nil
}

// Under is what one node counts for in a row.
func (c *Cost) Under(row *Row) int64 {
	if i := slices.IndexFunc(c.charges, func(charge charge) bool { return charge.row == row }); i >= 0 {
		return c.charges[i].amount
	}
	return 0
}

// Unsized reports whether nodes of unknown size may have used up one of the offering's limits.
func (c *Cost) Unsized() bool {
	return slices.ContainsFunc(c.charges, func(charge charge) bool { return charge.row.Unsized })
}
