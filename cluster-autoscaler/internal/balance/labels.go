package balance

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// placeLabels say where a node is or what its pool is called, not what it is.
var placeLabels = []string{
	v1.LabelHostname, v1.LabelTopologyZone, v1.LabelTopologyRegion,
	v1.LabelFailureDomainBetaZone, v1.LabelFailureDomainBetaRegion,
	"beta.kubernetes.io/fluentd-ds-ready", "kops.k8s.io/instancegroup",
	"topology.ebs.csi.aws.com/zone", "topology.k8s.aws/zone-id", "topology.gke.io/zone", "topology.disk.csi.azure.com/zone",
}

var machineTypeLabels = []string{v1.LabelInstanceTypeStable, v1.LabelInstanceType, "cloud.google.com/machine-family"}

func (r Rules) compareListedLabels(a, b *nodegroup.Offering) Differences {
	var found Differences
	for _, key := range r.Labels {
		inA, okA := a.Template.Labels[key]
		inB, okB := b.Template.Labels[key]
		if !okA || !okB || inA != inB {
			found = append(found, Difference{What: fmt.Sprintf("label %s is missing or differs (%q, %q)", key, inA, inB)})
		}
	}
	return found
}

func (p pair) compareLabels() Differences {
	a, b := p.a.Template.Labels, p.b.Template.Labels
	keys := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	slices.Sort(keys)
	var found Differences
	for _, key := range slices.Compact(keys) {
		inA, okA := a[key]
		inB, okB := b[key]
		unpredicted := !okA && !p.a.Measured && p.b.Measured || !okB && !p.b.Measured && p.a.Measured
		switch {
		case okA == okB && inA == inB:
		case slices.Contains(placeLabels, key), slices.Contains(p.rules.IgnoreLabels, key):
		case p.anyType && slices.Contains(machineTypeLabels, key):
		case key == v1.LabelInstanceType && p.a.MachineType == p.b.MachineType:
		case key == v1.LabelInstanceType && a[v1.LabelInstanceTypeStable] != b[v1.LabelInstanceTypeStable]:
			// The stable key speaks for both.
		case unpredicted && setByKubernetes(key):
		default:
			found = append(found, Difference{
				What: fmt.Sprintf("label %s differs (%q, %q)", key, inA, inB),
				Fix:  fmt.Sprintf("--%s=%s", IgnoreLabelFlag, key),
			})
		}
	}
	return found
}

// setByKubernetes finds the labels that a live node gets from the kubelet or the
// cloud controller, and that a provider's template may well leave out.
func setByKubernetes(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{"kubernetes.io", "beta.kubernetes.io", "node.kubernetes.io", "k8s.io"}, domain)
}
