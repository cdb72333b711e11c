package soak

import (
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/plan"
	"ladder.local/cluster-autoscaler/internal/scaleup"
	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
	"ladder.local/cluster-autoscaler/test/sandbox/gceemulator"
)

const (
	familyLabel, spotLabel = "cloud.google.com/machine-family", "cloud.google.com/gke-spot"
	autoPrefix             = "auto/"
	// smallestCPUs is the size of the smallest c3 machine, which fits any one pod.
	smallestCPUs = 4
)

func provisioned(row emulator.GroupView) bool { return strings.HasPrefix(row.Spec.Name, autoPrefix) }

// cloudGroupKey is a group's name in the emulator's view.
func cloudGroupKey(cloudGroup *nodegroup.CloudGroup) string { return path.Base(cloudGroup.ID) }

// promise is the pods that were planned onto one node of a group that did not exist.
type promise struct {
	group string
	pods  []*v1.Pod
}

// checkRequests makes sure that each node of a group of our own is for a pod that
// asked for such a node.
func (r *run) checkRequests(d *plan.Decision) {
	pods, offerings := map[string][]*v1.Pod{}, map[string]*nodegroup.Offering{}
	for _, p := range d.Up.Placements {
		// Any pod may use a node that is on its way already.
		launched := slices.ContainsFunc(d.Up.Launches, func(l scaleup.Launch) bool { return slices.Contains(l.Pods, p.Pod) })
		if launched && p.Offering.CloudGroup.Origin != cloud.Supplied {
			pods[p.Node], offerings[p.Node] = append(pods[p.Node], p.Pod), p.Offering
		}
	}
	for node, o := range offerings {
		if !slices.ContainsFunc(pods[node], func(pod *v1.Pod) bool {
			return pod.Spec.NodeSelector[familyLabel] != "" && (pod.Spec.NodeSelector[spotLabel] != "") == o.Spot()
		}) {
			r.violate(3, "a node of %s is only for pods that did not ask for it, such as %s", o, pods[node][0].Name)
		}
		if o.CloudGroup.Origin == cloud.Proposed {
			r.promises = append(r.promises, promise{cloudGroupKey(o.CloudGroup), pods[node]})
		}
	}
}

// checkPromises holds rule 3 against the real node, as soon as its group exists.
func (r *run) checkPromises() {
	if len(r.promises) == 0 {
		return
	}
	for _, row := range r.emulator.View().Groups {
		r.promises = slices.DeleteFunc(r.promises, func(p promise) bool {
			if p.group != row.Group {
				return false
			}
			r.oracle.Nodes, r.oracle.Pods = nil, nil
			r.addNewNode(row.Spec.Node("promised"))
			for _, pod := range p.pods {
				r.checkPlace(pod, "promised")
			}
			return true
		})
	}
}

// checkLeftovers makes sure that whatever the autoscaler made is in use.
func (r *run) checkLeftovers(project *gceemulator.Cloud) {
	for _, row := range project.View().Groups {
		if provisioned(row) && row.Target == 0 {
			r.violate(4, "the empty group %s is left", row.Group)
		}
	}
	groups := project.Groups()
	for _, t := range project.Templates() {
		// A new image's template is named after the group's first.
		supplied := slices.ContainsFunc(r.gce.Templates, func(own gceemulator.Template) bool {
			return own.Name == t.Name || strings.HasPrefix(t.Name, own.Name+"-"+imagePrefix)
		})
		if !supplied && !slices.ContainsFunc(groups, func(g *compute.InstanceGroupManager) bool { return g.InstanceTemplate == t.SelfLink }) {
			r.violate(4, "the unused template %s is left", t.Name)
		}
	}
}

// couldProvision reports whether the limits leave room for one more group, with
// a node for a pod that asks.
func (r *run) couldProvision(pod *v1.Pod, view emulator.View, nodes []v1.Node) bool {
	u := r.apparentUsage(view, nodes)
	u.nodes, u.cores, u.provisioned = u.nodes+1, u.cores+smallestCPUs, u.provisioned+1
	return pod.Spec.NodeSelector[familyLabel] != "" && view.Created.Groups < r.maxCreated && u.provisioned <= r.maxProvisioned && r.exceeds(u, "") == ""
}

// isTooDear reports whether one more machine of a row is above the default maxFallbackCostRatio, even
// if each waiting pod of the workload had needed a smallest machine of its own.
func (r *run) isTooDear(row emulator.GroupView, pod *v1.Pod) bool {
	const ratio = 4
	siblings := slices.DeleteFunc(r.waitingPods(), func(other *v1.Pod) bool { return other.Labels["app"] != pod.Labels["app"] })
	return coresOf(row.Spec) > ratio*smallestCPUs*len(siblings)
}
