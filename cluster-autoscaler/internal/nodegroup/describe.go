package nodegroup

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// Label is a node label.
type Label struct{ Key, Value string }

// spotLabels are how EKS, Karpenter, GKE and AKS mark spot nodes.
var spotLabels = []Label{
	{"eks.amazonaws.com/capacityType", "SPOT"},
	{"karpenter.sh/capacity-type", "spot"},
	{"cloud.google.com/gke-spot", "true"},
	{"cloud.google.com/gke-preemptible", "true"},
	{"cloud.google.com/gke-provisioning", "spot"},
	{"kubernetes.azure.com/scalesetpriority", "spot"},
}

// LabelledSpot reports whether a node's labels mark it as spot.
func LabelledSpot(labels map[string]string, extra []Label) bool {
	return slices.ContainsFunc(slices.Concat(spotLabels, extra), func(l Label) bool {
		value, ok := labels[l.Key]
		return ok && strings.EqualFold(value, l.Value)
	})
}

// describe fills in from the template what the provider did not say.
func (o *Offering) describe(extraSpotLabels []Label) {
	var labels map[string]string
	if o.Template != nil {
		labels = o.Template.Labels
		o.MilliCPU, o.Memory = o.Template.Status.Capacity.Cpu().MilliValue(), o.Template.Status.Capacity.Memory().Value()
	}
	o.MachineType = cmp.Or(o.MachineType, labels[v1.LabelInstanceTypeStable], labels[v1.LabelInstanceType])
	o.Zone = cmp.Or(o.Zone, labels[v1.LabelTopologyZone], labels[v1.LabelFailureDomainBetaZone])
	if o.CapacityType == "" {
		o.CapacityType = cloud.OnDemand
		if LabelledSpot(labels, extraSpotLabels) {
			o.CapacityType = cloud.Spot
		}
	}
	// Clouds draw quotas by region, capacity type and at least the machine
	// family. Too narrow a guess only costs one more failed launch.
	if end := strings.IndexAny(o.MachineType, ".-"); o.Quota == "" && end > 0 {
		o.Quota = labels[v1.LabelTopologyRegion] + "/" + string(o.CapacityType) + "/" + o.MachineType[:end]
	}
}

// levelMemory gives all offerings of a machine type the same nominal memory. A
// live node reports a little less than its template predicts, and that must
// not make its zone look like the better fit for ever.
func levelMemory(offerings []*Offering) {
	type machine struct {
		name     string
		milliCPU int64
	}
	largest := map[machine]int64{}
	for _, o := range offerings {
		if key := (machine{o.MachineType, o.MilliCPU}); o.MachineType != "" {
			largest[key] = max(largest[key], o.Memory)
		}
	}
	for _, o := range offerings {
		o.NominalMemory = o.Memory
		// Some providers give unlike machines one name, such as "k3s".
		if nominal := largest[machine{o.MachineType, o.MilliCPU}]; o.Memory <= nominal && o.Memory >= nominal-nominal/5 {
			o.NominalMemory = nominal
		}
	}
}
