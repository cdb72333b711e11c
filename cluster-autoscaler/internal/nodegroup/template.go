package nodegroup

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

const (
	templateLabel = "cluster-autoscaler.kubernetes.io/template-node"
	// settleTime lets a new node collect its labels and DaemonSet pods before it
	// is taken as the model for others.
	settleTime     = time.Minute
	defaultMaxPods = 110
)

var betaLabels = map[string]string{
	v1.LabelInstanceTypeStable: v1.LabelInstanceType,
	v1.LabelTopologyZone:       v1.LabelFailureDomainBetaZone,
	v1.LabelTopologyRegion:     v1.LabelFailureDomainBetaRegion,
}

// templater works out what each offering's next node will be like.
type templater struct {
	settings Settings
	daemons  []daemon
	now      time.Time
	// What a provider's template leaves out is guessed from the cluster.
	csi      func() *storagev1.CSINode
	features func() []string
}

func newTemplater(settings Settings, snapshot *cluster.Snapshot, daemons []daemon, now time.Time) *templater {
	return &templater{
		settings: settings, now: now, daemons: daemons,
		csi:      sync.OnceValue(func() *storagev1.CSINode { return likelyDrivers(&snapshot.Objects) }),
		features: sync.OnceValue(func() []string { return likelyFeatures(snapshot.Nodes) }),
	}
}

func (t *templater) build(offering *Offering, m *memory) *cluster.Node {
	usable := slices.DeleteFunc(slices.Clone(offering.Nodes), func(node *Node) bool {
		return node.Phase != Ready || node.MissingGPU || !m.current(node) || !offering.couldBring(node) ||
			node.Spec.Unschedulable || cluster.HasTaint(node.Node.Node, cluster.DeletionTaint)
	})
	// One node that someone tainted by hand must not speak for the group, and
	// the newest is the closest to the current definition.
	slices.SortStableFunc(usable, func(a, b *Node) int {
		return cmp.Or(
			cmp.Compare(len(t.settings.Taints.Lasting(a.Spec.Taints)), len(t.settings.Taints.Lasting(b.Spec.Taints))),
			b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	settled := slices.IndexFunc(usable, func(node *Node) bool { return t.now.Sub(cluster.ReadyChanged(node.Node.Node)) > settleTime })
	if t.now.Sub(m.sampled) > t.settings.MemoryLifetime {
		m.sample = nil
	}
	offering.Measured = settled >= 0 || m.sample != nil || m.definition == nil
	switch {
	case settled >= 0:
		m.sample, m.sampled = usable[settled].Node, t.now
		return t.finish(offering, m, m.sample)
	case m.sample != nil:
		return t.finish(offering, m, m.sample)
	case m.definition != nil:
		return t.finish(offering, m, t.predict(m.definition, offering.drivers, usable))
	case len(usable) > 0:
		return t.finish(offering, m, usable[0].Node)
	case len(offering.Nodes) > 0:
		// A node's own cordon says nothing about the next one.
		template := t.finish(offering, m, offering.Nodes[0].Node)
		template.Spec.Unschedulable = false
		return template
	default:
		return nil
	}
}

// predict completes a provider's template. A node too young to be the model
// already shows the real size, so that a wrong guess is not bought twice.
func (t *templater) predict(definition *v1.Node, drivers []storagev1.CSINodeDriver, young []*Node) *cluster.Node {
	node := &cluster.Node{Node: definition.DeepCopy(), CSI: t.csi()}
	if len(drivers) > 0 {
		node.CSI = &storagev1.CSINode{Spec: storagev1.CSINodeSpec{Drivers: drivers}}
	}
	status := &node.Status
	if len(status.Allocatable) == 0 {
		status.Allocatable = status.Capacity.DeepCopy()
	}
	if len(status.Capacity) == 0 {
		status.Capacity = status.Allocatable.DeepCopy()
	}
	if len(status.Capacity) == 0 {
		return node
	}
	for _, list := range []v1.ResourceList{status.Capacity, status.Allocatable} {
		if _, ok := list[v1.ResourcePods]; !ok {
			list[v1.ResourcePods] = *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)
		}
	}
	if len(status.DeclaredFeatures) == 0 {
		status.DeclaredFeatures = t.features()
	}
	for stable, beta := range betaLabels {
		if value, ok := node.Labels[stable]; ok {
			node.Labels[beta] = value
		}
	}
	if len(young) > 0 {
		correct(status.Capacity, young[0].Status.Capacity)
		correct(status.Allocatable, young[0].Status.Allocatable)
		status.DeclaredFeatures = young[0].Status.DeclaredFeatures
	}
	return node
}

func correct(predicted, measured v1.ResourceList) {
	for name, amount := range measured {
		if amount.Sign() > 0 {
			predicted[name] = amount
		}
	}
}

// finish strips what belongs to one node only, and adds the DaemonSet pods.
func (t *templater) finish(offering *Offering, m *memory, model *cluster.Node) *cluster.Node {
	node := cluster.Renamed(&v1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: model.Labels, Annotations: maps.Clone(model.Annotations)},
		Spec: v1.NodeSpec{
			Taints:        t.settings.Taints.Lasting(model.Spec.Taints),
			Unschedulable: model.Spec.Unschedulable && !t.settings.IgnoreCordon,
		},
		Status: v1.NodeStatus{
			Capacity: model.Status.Capacity, Allocatable: model.Status.Allocatable,
			DeclaredFeatures: model.Status.DeclaredFeatures,
			Conditions:       []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}},
		},
	}, "template-for-"+offering.ID)
	node.Labels[templateLabel] = "true"
	offering.qualify(node)
	return &cluster.Node{Node: node, CSI: model.CSI, Pods: m.residents.of(node, model.Pods, t.daemons)}
}

// likelyDrivers gives an unseen node every CSI driver in the cluster, each with
// the lowest attach limit that any node reports for it.
func likelyDrivers(objects *cluster.Objects) *storagev1.CSINode {
	limits := map[string]*int32{}
	for _, driver := range objects.CSIDrivers {
		limits[driver.Name] = nil
	}
	for _, node := range objects.CSINodes {
		for _, driver := range node.Spec.Drivers {
			if driver.Allocatable == nil || driver.Allocatable.Count == nil {
				continue
			}
			if lowest := limits[driver.Name]; lowest == nil || *driver.Allocatable.Count < *lowest {
				limits[driver.Name] = driver.Allocatable.Count
			}
		}
	}
	csi := &storagev1.CSINode{}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		csi.Spec.Drivers = append(csi.Spec.Drivers, storagev1.CSINodeDriver{
			Name: name, Allocatable: &storagev1.VolumeNodeResources{Count: limits[name]},
		})
	}
	return csi
}

// likelyFeatures gives an unseen node the declared features of the newest node.
// With no node to go by it gets them all, and its first node corrects that.
func likelyFeatures(nodes []*cluster.Node) []string {
	if len(nodes) > 0 {
		newest := slices.MaxFunc(nodes, func(a, b *cluster.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		return newest.Status.DeclaredFeatures
	}
	var all []string
	for _, feature := range features.AllFeatures {
		all = append(all, feature.Name())
	}
	slices.Sort(all)
	return all
}
