package nodegroup

import (
	"maps"
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	daemoncontroller "k8s.io/kubernetes/pkg/controller/daemon"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

// daemon is a DaemonSet with the pod that it would create.
type daemon struct {
	set *appsv1.DaemonSet
	pod *v1.Pod
}

// daemonCache keeps the pods while the sets stay the same, and so lets fit keep them parsed.
type daemonCache struct {
	sets    []*appsv1.DaemonSet
	daemons []daemon
}

func (c *daemonCache) of(sets []*appsv1.DaemonSet) []daemon {
	if !slices.Equal(sets, c.sets) {
		c.sets, c.daemons = slices.Clone(sets), daemonsOf(sets)
	}
	return c.daemons
}

func daemonsOf(sets []*appsv1.DaemonSet) []daemon {
	var daemons []daemon
	for _, set := range sets {
		if set.DeletionTimestamp != nil {
			continue
		}
		set = set.DeepCopy()
		pod := daemoncontroller.NewPod(set, "")
		pod.Name, pod.UID = set.Name, set.UID
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
		// Only a real pod gets requests from its limits and host ports from hostNetwork.
		coredefaults.SetObjectDefaults_Pod(pod)
		daemons = append(daemons, daemon{set: set, pod: pod})
	}
	slices.SortFunc(daemons, func(a, b daemon) int { return cluster.ComparePods(a.pod, b.pod) })
	return daemons
}

// residentCache has the last result of residents for one offering, with all that it depends on.
type residentCache struct {
	labels      map[string]string
	taints      []v1.Taint
	daemons     []daemon
	model, pods []*v1.Pod
}

func (c *residentCache) of(node *v1.Node, model []*v1.Pod, daemons []daemon) []*v1.Pod {
	if !maps.Equal(c.labels, node.Labels) || !slices.Equal(c.taints, node.Spec.Taints) || !slices.Equal(c.daemons, daemons) || !slices.Equal(c.model, model) {
		*c = residentCache{
			labels: maps.Clone(node.Labels), taints: slices.Clone(node.Spec.Taints), daemons: daemons,
			model: slices.Clone(model), pods: residents(node, model, daemons),
		}
	}
	return slices.Clone(c.pods)
}

// residents lists the pods that a new node starts with: one for every DaemonSet
// that selects it, and the model's static and daemon-like pods.
func residents(node *v1.Node, model []*v1.Pod, daemons []daemon) []*v1.Pod {
	var pods []*v1.Pod
	running := map[types.UID]*v1.Pod{}
	for _, pod := range model {
		owner := metav1.GetControllerOfNoCopy(pod)
		switch {
		case pod.DeletionTimestamp != nil:
		case owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == appsv1.SchemeGroupVersion.String():
			running[owner.UID] = pod
		case cluster.ComesWithNode(pod):
			pods = append(pods, pod)
		}
	}
	for _, d := range daemons {
		if selects, _ := daemoncontroller.NodeShouldRunDaemonPod(logr.Discard(), node, d.set); !selects {
			continue
		}
		// A running pod shows what admission adds, unless the set has grown since.
		if pod := running[d.set.UID]; pod != nil && !asksMore(d.pod, pod) {
			pods = append(pods, pod)
		} else {
			pods = append(pods, d.pod)
		}
	}
	return pods
}

func asksMore(a, b *v1.Pod) bool {
	other := resourcehelper.PodRequests(b, resourcehelper.PodResourcesOptions{})
	for name, amount := range resourcehelper.PodRequests(a, resourcehelper.PodResourcesOptions{}) {
		if amount.Cmp(other[name]) > 0 {
			return true
		}
	}
	return false
}
