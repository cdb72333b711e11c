package nodegroup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	daemoncontroller "k8s.io/kubernetes/pkg/controller/daemon"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/poddefaults"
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
		poddefaults.Set(pod)
		daemons = append(daemons, daemon{set: set, pod: pod})
	}
	slices.SortFunc(daemons, func(a, b daemon) int { return cluster.ComparePods(a.pod, b.pod) })
	return daemons
}

// daemonSetOf returns the UID of the pod's DaemonSet, or "" if it has none.
func daemonSetOf(pod *v1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == appsv1.SchemeGroupVersion.String() {
		return owner.UID
	}
	return ""
}

// admittedPods finds a running pod of each DaemonSet, so that a group that has never had a node
// is charged what a LimitRange or a webhook adds. It samples the nodes, which keeps a loop cheap.
func admittedPods(nodes []*Node) map[types.UID]*v1.Pod {
	const samples = 32
	found := map[types.UID]*v1.Pod{}
	for i := 0; i < len(nodes); i += len(nodes)/samples + 1 {
		for _, pod := range (witness{nodes[i].Node, nodes[i].life}).residents().daemons {
			if set := daemonSetOf(pod); found[set] == nil || !sameRequests(found[set], pod) && asksMore(found[set], pod) {
				found[set] = pod
			}
		}
	}
	return found
}

// residentModels lists the pods that show what comes with a node: the DaemonSet pods
// of all witnesses, newest first, and the static and daemon-like pods of one.
func (e *evidence) residentModels(now time.Time) []*v1.Pod {
	nodes := e.all()
	if len(nodes) == 0 {
		return e.defined.Pods
	}
	fewest := func(a, b witness) int { return cmp.Compare(len(a.residents().static), len(b.residents().static)) }
	settled := slices.DeleteFunc(slices.Clone(nodes), func(w witness) bool { return now.Sub(cluster.ReadyChanged(w.Node.Node)) <= settleTime })
	var model witness
	switch newest := e.newest(); {
	case newest != nil && now.Sub(cluster.ReadyChanged(newest.Node.Node)) > settleTime:
		model = *newest
	case len(settled) > 0:
		// Someone may have given one node a static pod of its own.
		model = slices.MinFunc(settled, fewest)
		if newest != nil {
			model = slices.MaxFunc([]witness{*newest, model}, fewest)
		}
	default:
		// A node that is still settling may not show all of its pods yet.
		model = slices.MaxFunc(nodes, fewest)
	}
	pods := slices.Clone(model.residents().static)
	for _, w := range nodes {
		pods = append(pods, w.residents().daemons...)
	}
	return pods
}

// residentPods are the pods of one node that came with it.
type residentPods struct {
	node            *cluster.Node
	static, daemons []*v1.Pod
}

// residents sorts the witness's pods once for as long as they stay the same.
func (w witness) residents() residentPods {
	if w.sorted.node != w.Node {
		w.sorted = residentPods{node: w.Node, static: staticPods(w.Node)}
		for _, pod := range w.Pods {
			if daemonSetOf(pod) != "" && pod.DeletionTimestamp == nil {
				w.sorted.daemons = append(w.sorted.daemons, pod)
			}
		}
	}
	return w.sorted
}

// staticPods are those that come with the node and belong to no DaemonSet.
func staticPods(node *cluster.Node) (pods []*v1.Pod) {
	for _, pod := range node.Pods {
		if pod.DeletionTimestamp == nil && daemonSetOf(pod) == "" && cluster.ComesWithNode(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// ResidentsOnceStarted lists the pods that will have come with a starting node. They are the template's,
// but for the static ones, where the node already shows more of its own.
func (n *Node) ResidentsOnceStarted(template *cluster.Node) []*v1.Pod {
	own, expected := staticPods(n.Node), staticPods(template)
	if len(own) <= len(expected) {
		return slices.Clone(template.Pods)
	}
	isStatic := func(pod *v1.Pod) bool { return slices.Contains(expected, pod) }
	return append(own, slices.DeleteFunc(slices.Clone(template.Pods), isStatic)...)
}

// residentCache has the last result of residents for one offering, with all that it depends on.
type residentCache struct {
	labels      map[string]string
	taints      []v1.Taint
	daemons     []daemon
	admitted    map[types.UID]*v1.Pod
	model, pods []*v1.Pod
}

func (c *residentCache) of(node *v1.Node, model []*v1.Pod, daemons []daemon, admitted map[types.UID]*v1.Pod) []*v1.Pod {
	if !maps.Equal(c.labels, node.Labels) || !slices.Equal(c.taints, node.Spec.Taints) || !slices.Equal(c.daemons, daemons) ||
		!slices.Equal(c.model, model) || !maps.Equal(c.admitted, admitted) {
		*c = residentCache{
			labels: maps.Clone(node.Labels), taints: slices.Clone(node.Spec.Taints), daemons: daemons, admitted: admitted,
			model: slices.Clone(model), pods: residents(node, model, daemons, admitted),
		}
	}
	return slices.Clone(c.pods)
}

// residents lists the pods that a new node starts with: one for every DaemonSet
// that selects it, and the model's static and daemon-like pods.
func residents(node *v1.Node, model []*v1.Pod, daemons []daemon, admitted map[types.UID]*v1.Pod) []*v1.Pod {
	pods := staticPods(&cluster.Node{Pods: model})
	running := map[types.UID]*v1.Pod{}
	for _, pod := range model {
		if set := daemonSetOf(pod); set != "" && pod.DeletionTimestamp == nil && running[set] == nil {
			running[set] = pod
		}
	}
	for _, d := range daemons {
		if selects, _ := daemoncontroller.NodeShouldRunDaemonPod(logr.Discard(), node, d.set); !selects {
			continue
		}
		// A running pod shows what admission adds, unless the set has grown since.
		if pod := cmp.Or(running[d.set.UID], admitted[d.set.UID]); pod != nil && !asksMore(d.pod, pod) {
			pods = append(pods, pod)
		} else {
			pods = append(pods, d.pod)
		}
	}
	return pods
}

// sameRequests is a quick test that holds for most pods of one DaemonSet.
func sameRequests(a, b *v1.Pod) bool {
	return slices.EqualFunc(a.Spec.Containers, b.Spec.Containers, func(x, y v1.Container) bool {
		return maps.EqualFunc(x.Resources.Requests, y.Resources.Requests, resource.Quantity.Equal)
	})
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
