package limits

import (
	"k8s.io/apimachinery/pkg/labels"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// noteUncountedGPUs is for a starting node whose label promises GPUs, while neither it nor its template says how many.
func (t *Table) noteUncountedGPUs(node *nodegroup.Node) {
	if !node.MissingGPU || node.Phase != nodegroup.Starting || len(t.sizeOf(node).GPUs) > 0 {
		return
	}
	for _, row := range t.gpuRows(node.Labels) {
		row.Unsized = true
	}
}

// uncountedCharges makes an offering wait under those rows, although its template lists no GPUs.
// The template may have been copied from such a node.
func (t *Table) uncountedCharges(offering *nodegroup.Offering) (charges []charge) {
	if offering.Template == nil {
		return nil
	}
	for _, row := range t.gpuRows(offering.Template.Labels) {
		if row.Unsized {
			charges = append(charges, charge{row, 0})
		}
	}
	return charges
}

// gpuRows lists the limits that would count the GPUs which a node's labels promise.
func (t *Table) gpuRows(nodeLabels labels.Set) (rows []*Row) {
	kind, labelled := nodeLabels[t.gpuLabel]
	if !labelled {
		return nil
	}
	if row := t.Row(ClusterGPUs, kind); row != nil {
		rows = append(rows, row)
	}
	for _, quota := range t.quotas {
		if cluster.IsGPU(quota.Resource) && quota.selector.Matches(nodeLabels) {
			rows = append(rows, quota.Row)
		}
	}
	return rows
}
