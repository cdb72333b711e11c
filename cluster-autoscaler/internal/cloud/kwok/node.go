package kwok

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// fakeAnnotation is what the kwok controller picks its Nodes by.
	fakeAnnotation, fakeValue = "kwok.x-k8s.io/node", "fake"
	metricsAnnotation         = "metrics.k8s.io/resource-metrics-path"
	idPrefix                  = "kwok:"
	defaultPods               = 110
	suffixLength              = 5
)

// fakeTaint keeps real workloads off Nodes that run nothing.
var fakeTaint = v1.Taint{Key: "kwok-provider", Value: "true", Effect: v1.TaintEffectNoSchedule}

// These prefixes mark what tells of one machine, and not of its kind.
var (
	passingTaints = []string{
		"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "node.cloudprovider.kubernetes.io/",
		v1.TaintNodeNotReady, v1.TaintNodeUnreachable, v1.TaintNodeUnschedulable, v1.TaintNodeOutOfService,
		v1.TaintNodeMemoryPressure, v1.TaintNodeDiskPressure, v1.TaintNodePIDPressure, v1.TaintNodeNetworkUnavailable,
	}
	machineAnnotations = []string{
		v1.LastAppliedConfigAnnotation, "alpha.kubernetes.io/provided-node-ip", "csi.volume.kubernetes.io/nodeid", "cluster.x-k8s.io/",
	}
)

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// newTemplate keeps what all Nodes of a group share. It has no conditions, since
// the kwok controller sets up only a Node that is not ready yet.
func newTemplate(group string, model *v1.Node, tainted bool) *v1.Node {
	name := "kwok-fake-" + stem(group)
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Status: v1.NodeStatus{
			Capacity: completed(model.Status.Capacity, model.Status.Allocatable), Allocatable: completed(model.Status.Allocatable, model.Status.Capacity),
			DeclaredFeatures: model.Status.DeclaredFeatures,
			NodeInfo: v1.NodeSystemInfo{
				KubeletVersion: fakeValue, Architecture: model.Status.NodeInfo.Architecture, OperatingSystem: model.Status.NodeInfo.OperatingSystem,
			},
		},
	}
	maps.Copy(node.Labels, model.Labels)
	delete(node.Labels, v1.LabelHostname)
	for key, value := range model.Annotations {
		if !aboutGroup(key) && !hasAnyPrefix(key, machineAnnotations...) {
			node.Annotations[key] = value
		}
	}
	node.Annotations[fakeAnnotation], node.Annotations[nameAnnotation] = fakeValue, group
	for _, taint := range model.Spec.Taints {
		if !hasAnyPrefix(taint.Key, passingTaints...) {
			node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	if tainted && !slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.MatchTaint(&fakeTaint) }) {
		node.Spec.Taints = append(node.Spec.Taints, fakeTaint)
	}
	return node
}

// completed fills the gaps in a list. The kwok controller would make a missing
// list a thousand CPUs, and a Node that lists no pods takes none.
func completed(list, from v1.ResourceList) v1.ResourceList {
	all := v1.ResourceList{v1.ResourcePods: *resource.NewQuantity(defaultPods, resource.DecimalSI)}
	maps.Copy(all, from)
	maps.Copy(all, list)
	return all
}

var (
	notInName    = regexp.MustCompile(`[^a-z0-9.-]+`)
	misplacedDot = regexp.MustCompile(`[.-]+\.[.-]*|\.[.-]+`)
)

// stem turns a group's name into the start of a Node's, which is also a label value.
func stem(group string) string {
	name := misplacedDot.ReplaceAllString(notInName.ReplaceAllString(strings.ToLower(group), "-"), "-")
	name = name[:min(len(name), validation.LabelValueMaxLength-1-suffixLength)]
	return cmp.Or(strings.Trim(name, ".-"), "kwok")
}

func (g *group) newNode() *v1.Node {
	node := g.template.DeepCopy()
	node.Name = stem(g.name) + "-" + rand.String(suffixLength)
	node.Spec.ProviderID = idPrefix + node.Name
	node.Labels[v1.LabelHostname] = node.Name
	node.Annotations[metricsAnnotation] = "/metrics/nodes/" + node.Name + "/metrics/resource"
	return node
}

// ownerOf names the group of a Node that this provider, or upstream's, created.
// It is empty for any other, and only a Node with an owner is ever deleted.
func ownerOf(node *v1.Node) string {
	if node.Annotations[fakeAnnotation] != fakeValue || node.Spec.ProviderID != idPrefix+node.Name {
		return ""
	}
	return node.Annotations[nameAnnotation]
}
