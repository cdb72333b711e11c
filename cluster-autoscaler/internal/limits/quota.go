package limits

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// NodesResource is what a quota calls the number of nodes.
const NodesResource v1.ResourceName = "nodes"

// quotaRow is the row of one resource of one quota.
type quotaRow struct {
	*Row
	selector labels.Selector
}

// Used sums the registered nodes under a quota, for each resource that it caps.
func Used(fleet *nodegroup.Fleet, quota nodegroup.Quota) v1.ResourceList {
	used := v1.ResourceList{}
	for name := range quota.Max {
		used[name] = *quantityOf(name, usedOf(fleet, quota.Selector, name))
	}
	return used
}

// Amount is one of the counts of a quota's row, as the quota would write it.
func (r *Row) Amount(count int64) *resource.Quantity { return quantityOf(r.Resource, count) }

func quantityOf(name v1.ResourceName, amount int64) *resource.Quantity {
	switch name {
	case v1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	case v1.ResourceMemory:
		return resource.NewQuantity(amount, resource.BinarySI)
	default:
		return resource.NewQuantity(amount, resource.DecimalSI)
	}
}

func usedOf(fleet *nodegroup.Fleet, selector labels.Selector, name v1.ResourceName) (sum int64) {
	for _, node := range fleet.Nodes {
		if node.Phase == nodegroup.Leaving || node.Twin != nil {
			continue
		}
		amount := shareOf(node.Counted(), selector, name)
		// A starting node may still lack the label or the devices that bring it under the quota.
		if node.Phase == nodegroup.Starting && node.Offering != nil && node.Offering.Template != nil {
			amount = max(amount, shareOf(node.Offering.Counted(node.Offering.Template.Node), selector, name))
		}
		// A new node is charged the GPUs of its template, so one that does not list them must be too.
		if gpu, gpus := cluster.GPUs(node.Promised().Status.Capacity); gpu == name && selector.Matches(labels.Set(node.Labels)) && node.MissingGPU {
			amount = max(amount, gpus)
		}
		sum += amount
	}
	return sum
}

// shareOf is what a node counts for under one resource of a quota.
func shareOf(node *v1.Node, selector labels.Selector, name v1.ResourceName) int64 {
	switch {
	case nodegroup.IsVirtualKubelet(node) || !selector.Matches(labels.Set(node.Labels)):
		return 0
	case name == NodesResource:
		return 1
	default:
		return amountOf(node.Status.Capacity, name)
	}
}

// amountOf gives CPU in millicores.
func amountOf(list v1.ResourceList, name v1.ResourceName) int64 {
	amount := list[name]
	if name == v1.ResourceCPU {
		return amount.MilliValue()
	}
	return amount.Value()
}

// maximumOf is amountOf rounded down, so that a fraction never allows one more.
func maximumOf(list v1.ResourceList, name v1.ResourceName) int64 {
	amount := amountOf(list, name)
	if quantityOf(name, amount).Cmp(list[name]) > 0 {
		return amount - 1
	}
	return amount
}

// defineQuotas adds a row for each resource of each quota, and counts the nodes and the units under it.
func (t *Table) defineQuotas(fleet *nodegroup.Fleet) {
	for _, quota := range fleet.Quotas {
		capped := cluster.CapRequests(quota.Max)
		for _, name := range slices.Sorted(maps.Keys(capped)) {
			row := quotaRow{&Row{Kind: Quota, Name: quota.Name, Resource: name, Range: Range{Max: maximumOf(capped, name)}}, quota.Selector}
			row.Most = usedOf(fleet, quota.Selector, name)
			for _, offering := range fleet.Offerings {
				row.countUnits(offering)
			}
			t.quotas = append(t.quotas, row)
		}
	}
}

func (q quotaRow) countUnits(offering *nodegroup.Offering) {
	if len(offering.Units) == 0 {
		return
	}
	// Without a template, nothing says whether the nodes on their way will be under the quota.
	if offering.Unsized() {
		q.Unsized = true
	}
	var largest int64
	for _, sibling := range offering.CloudGroup.Offerings {
		largest = max(largest, q.mostOf(sibling))
	}
	unfilled := countUnfilled(offering)
	q.Most += int64(unfilled)*largest + int64(len(offering.Units)-unfilled)*q.mostOf(offering)
}

// mostOf is the most that a new node of the offering may count for, where the cloud picks its zone or its type.
func (q quotaRow) mostOf(offering *nodegroup.Offering) (most int64) {
	if offering.Template == nil {
		return 0
	}
	templates := []*cluster.Node{offering.Template}
	for _, part := range offering.Parts {
		templates = append(templates, part.Template)
	}
	for _, zone := range offering.SeenZones {
		templates = append(templates, offering.InZone(offering.Template, zone))
	}
	for _, template := range templates {
		most = max(most, shareOf(offering.Counted(template.Node), q.selector, q.Resource))
		for _, variant := range offering.Variants {
			node := *variant
			node.Labels = labels.Merge(template.Labels, variant.Labels)
			most = max(most, shareOf(offering.Counted(&node), q.selector, q.Resource))
		}
	}
	return most
}

// quotaCharges leaves out the rows that the offering adds nothing to, since those may be over their maximum.
func (t *Table) quotaCharges(offering *nodegroup.Offering) (charges []charge) {
	for _, quota := range t.quotas {
		if amount := quota.mostOf(offering); amount > 0 {
			charges = append(charges, charge{quota.Row, amount})
		}
	}
	return charges
}
