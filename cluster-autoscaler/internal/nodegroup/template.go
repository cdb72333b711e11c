package nodegroup

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

// templateLabel marks a template that is shown to another program. No node ever
// gets it, so the planners' templates do not have it.
const templateLabel = "cluster-autoscaler.kubernetes.io/template-node"

// definitionWait is how long the lack of a definition may be only a read that has failed at the start.
const definitionWait = time.Minute

// templater works out what each offering's next node will be like.
type templater struct {
	settings Settings
	snapshot *cluster.Snapshot
	daemons  []daemon
	now      time.Time
	// file may be nil.
	file *File
	// What a provider's template leaves out is guessed from the cluster.
	csi      func() *storagev1.CSINode
	features func() []string
	// admitted has, by DaemonSet, a pod that shows what admission adds to its template.
	admitted      map[types.UID]*v1.Pod
	wantedDevices func() sets.Set[v1.ResourceName]
	hasClaims     func() bool
}

func newTemplater(settings Settings, snapshot *cluster.Snapshot, nodes []*Node, daemons []daemon, now time.Time) *templater {
	return &templater{
		settings: settings, snapshot: snapshot, now: now, daemons: daemons,
		csi:           sync.OnceValue(func() *storagev1.CSINode { return likelyDrivers(&snapshot.Objects) }),
		features:      sync.OnceValue(func() []string { return likelyFeatures(snapshot.Nodes) }),
		admitted:      admittedPods(nodes),
		wantedDevices: sync.OnceValue(func() sets.Set[v1.ResourceName] { return devicesWantedIn(snapshot) }),
		hasClaims:     sync.OnceValue(func() bool { return hasClaims(snapshot) }),
	}
}

// build returns the offering's template and its hope. Either may be nil.
func (t *templater) build(o *Offering, m *memory) (template, hope *cluster.Node) {
	e := t.gather(o, m)
	o.Measured = len(e.witnesses) > 0 || m.definition == nil
	if m.definition == nil && len(e.witnesses) == 0 {
		if len(o.Nodes) == 0 {
			return nil, nil
		}
		// With nothing better, a node that has not started stands in for the definition.
		e.defined = &cluster.Node{Node: o.Nodes[0].DeepCopy(), CSI: o.Nodes[0].CSI, Slices: e.defined.Slices, Pods: o.Nodes[0].Pods}
		e.defined.Spec.Unschedulable = false
	}
	template = t.finish(o, t.assemble(e, m.outlineOf(o, e)), &m.residents)
	switch {
	case m.definition == nil && t.now.Sub(m.firstSeen) < definitionWait:
		// The definition may yet answer what a launch would find out.
	case len(e.witnesses) > 1 && (e.latest == nil || e.doubting) && !e.departed:
		// Several nodes agree, and no arrival overrules them. But each may have been tainted by hand before we first looked.
		if m.definition != nil && !slices.ContainsFunc(e.witnesses, func(w witness) bool { return w.watched }) {
			hope = t.withDefinedTaints(o, template, m)
		}
	case len(e.witnesses) > 0 && (!e.departed || m.definition == nil):
		hopeful := e.hopeful()
		hope = t.finish(o, t.assemble(hopeful, hopeful.outline(o)), &m.hopeResidents)
	case e.departed:
		hope = t.finish(o, e.hopeful().asDefined(template), &m.hopeResidents)
	}
	if hope != nil && alike(hope, template) {
		hope = nil
	}
	return template, hope
}

// assemble makes a node of the evidence. Its pods are those that show what comes with a node.
func (t *templater) assemble(e *evidence, shape outline) *cluster.Node {
	model, csi := e.defined, e.defined.CSI
	if nodes := e.all(); len(nodes) > 0 {
		model = nodes[0].Node
	}
	// A node that is still settling, or whose plugin has died, lacks a driver that the others have.
	settled := slices.DeleteFunc(slices.Clone(e.witnesses), func(w witness) bool { return t.now.Sub(cluster.ReadyChanged(w.Node.Node)) <= settleTime })
	if len(settled) > 0 {
		csi = slices.MaxFunc(settled, func(a, b witness) int { return cmp.Compare(countDrivers(a.CSI), countDrivers(b.CSI)) }).CSI
	}
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: shape.labels, Annotations: model.Annotations},
		Spec:       v1.NodeSpec{Taints: e.taints(), Unschedulable: e.defined.Spec.Unschedulable && len(e.witnesses) == 0},
		Status:     v1.NodeStatus{Capacity: shape.capacity, Allocatable: shape.allocatable, DeclaredFeatures: model.Status.DeclaredFeatures},
	}
	return &cluster.Node{Node: node, CSI: csi, Slices: e.slices(), Pods: e.residentModels(t.now)}
}

func countDrivers(csi *storagev1.CSINode) int {
	if csi == nil {
		return 0
	}
	return len(csi.Spec.Drivers)
}

func templateName(o *Offering) string { return "template-for-" + o.ID }

// finish strips what belongs to one node only, and adds the DaemonSet pods.
func (t *templater) finish(offering *Offering, model *cluster.Node, cache *residentCache) *cluster.Node {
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
	}, templateName(offering))
	delete(node.Labels, templateLabel)
	offering.qualify(node)
	return &cluster.Node{Node: node, CSI: model.CSI, Slices: model.Slices, Pods: cache.of(node, model.Pods, t.daemons, t.admitted)}
}

// ShownTemplate is the template as gRPC peers and /snapshotz get it.
func (o *Offering) ShownTemplate() *v1.Node {
	node := cluster.Renamed(o.Template.Node, o.Template.Name)
	node.Labels[templateLabel] = "true"
	return node
}
