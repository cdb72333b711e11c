package nodegroup_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/test/testkit"
)

// rig is one group whose template promises 16 GiB, and its node, which has 15.
type rig struct {
	testkit.World
	builder  *nodegroup.Builder
	now      time.Time
	group    *cloud.Group
	template *v1.Node
	node     *v1.Node
}

func newRig() *rig {
	r := &rig{builder: nodegroup.NewBuilder(testkit.Settings()), now: testkit.Now, template: testkit.Machine(testkit.Resources("4", "16Gi"))}
	r.group = r.AddGroup("g", r.template)
	r.node = r.AddNode(r.group)
	r.node.Status.Capacity = testkit.Resources("4", "15Gi")
	return r
}

func (r *rig) build() *nodegroup.Fleet { return r.builder.Build(r.State(), r.Snapshot(), nil, r.now) }

type change func(*rig)

func (r *rig) after(changes ...change) *nodegroup.Fleet {
	for _, change := range changes {
		change(r)
	}
	return r.build()
}

func aged(age time.Duration) change {
	return func(r *rig) { r.node.CreationTimestamp = metav1.NewTime(r.now.Add(-age)) }
}

func tainted(key string) change {
	return func(r *rig) {
		r.node.Spec.Taints = append(r.node.Spec.Taints, v1.Taint{Key: key, Effect: v1.TaintEffectNoSchedule})
	}
}

func redefined(edit func(*v1.Node)) change {
	return func(r *rig) {
		r.group.Offerings[0].Template = r.template.DeepCopy()
		edit(r.group.Offerings[0].Template)
	}
}

func seen(r *rig)       { r.build() }
func gone(r *rig)       { r.Nodes, r.group.Size = nil, cloud.Size{} }
func notReady(r *rig)   { r.node.Status.Conditions[0].Status = v1.ConditionFalse }
func cordoned(r *rig)   { r.node.Spec.Unschedulable = true }
func noTemplate(r *rig) { r.group.Offerings[0].Template = nil }
func gpuLabel(r *rig)   { r.node.Labels[testkit.GPULabel] = "l4" }

func TestPhases(t *testing.T) {
	gpus := testkit.Resources("4", "16Gi", "nvidia.com/gpu", "1")
	promiseGPUs := func(r *rig) { r.template.Status.Allocatable = gpus }
	for name, c := range map[string]struct {
		changes []change
		want    nodegroup.Phase
	}{
		"ready":         {nil, nodegroup.Ready},
		"cordoned":      {[]change{cordoned}, nodegroup.Ready},
		"young":         {[]change{notReady, aged(14 * time.Minute)}, nodegroup.Starting},
		"old":           {[]change{notReady, aged(16 * time.Minute)}, nodegroup.Unready},
		"given longer":  {[]change{notReady, aged(16 * time.Minute), func(r *rig) { r.group.Options = &cloud.Options{StartupTime: time.Hour} }}, nodegroup.Starting},
		"startup taint": {[]change{tainted("startup-taint.cluster-autoscaler.kubernetes.io/x"), aged(time.Minute)}, nodegroup.Starting},
		"GPUs labelled": {[]change{gpuLabel, aged(time.Minute)}, nodegroup.Starting},
		"GPUs wanted":   {[]change{promiseGPUs, func(r *rig) { r.AddPods("train", 1, gpus) }, aged(time.Minute)}, nodegroup.Starting},
		"GPUs unwanted": {[]change{promiseGPUs, aged(time.Minute)}, nodegroup.Ready},
		"GPUs overdue":  {[]change{gpuLabel}, nodegroup.Unready},
		"GPUs appeared": {[]change{gpuLabel, func(r *rig) { r.node.Status.Allocatable = gpus }}, nodegroup.Ready},
		"deleting":      {[]change{func(r *rig) { r.group.Instances[0].State = cloud.Deleting }}, nodegroup.Leaving},
		"no group":      {[]change{func(r *rig) { r.Groups = nil }, tainted(cluster.DeletionTaint)}, nodegroup.Leaving},
		"suspended":     {[]change{func(r *rig) { r.node.Status.Conditions[0].Type = "Suspended" }}, nodegroup.Suspended},
	} {
		assert.Equal(t, c.want, newRig().after(c.changes...).Nodes[0].Phase, name)
	}
}

func TestTemplateSources(t *testing.T) {
	const node, provider = 15, 16
	for name, c := range map[string]struct {
		changes []change
		gib     int64
	}{
		"live node":           {nil, node},
		"no node":             {[]change{gone}, provider},
		"unready":             {[]change{notReady}, provider},
		"cordoned":            {[]change{cordoned}, node},
		"being deleted":       {[]change{tainted(cluster.DeletionTaint)}, node},
		"young node corrects": {[]change{aged(time.Second)}, node},
		"remembered":          {[]change{seen, gone}, node},
		"forgotten":           {[]change{seen, gone, func(r *rig) { r.now = r.now.Add(25 * time.Hour) }}, provider},
		"new label":           {[]change{seen, redefined(func(n *v1.Node) { n.Labels["team"] = "a" })}, provider},
		"new empty label":     {[]change{seen, redefined(func(n *v1.Node) { n.Labels["node-role.kubernetes.io/batch"] = "" })}, provider},
		"new taint":           {[]change{seen, gone, redefined(func(n *v1.Node) { n.Spec.Taints = []v1.Taint{{Key: "a"}} })}, provider},
		"only a new name":     {[]change{seen, gone, redefined(func(n *v1.Node) { n.Name, n.Labels[v1.LabelHostname] = "x", "x" })}, node},
		"last resort":         {[]change{noTemplate, notReady, cordoned}, node},
		"nothing":             {[]change{noTemplate, gone}, 0},
		"unreadable group":    {[]change{seen, func(r *rig) { *r.group = cloud.Group{ID: "g", Err: errors.New("down")} }}, node},
	} {
		offering := newRig().after(c.changes...).Offerings[0]
		assert.Equal(t, c.gib, offering.Memory>>30, name)
		assert.Equal(t, c.gib > 0, offering.Template != nil && !offering.Template.Spec.Unschedulable, name)
	}
}

func TestTemplateIsSanitised(t *testing.T) {
	r := newRig()
	template := r.after(tainted("dedicated"), tainted(cluster.CandidateTaint), tainted(v1.TaintNodeMemoryPressure),
		tainted("status-taint.cluster-autoscaler.kubernetes.io/x")).Offerings[0].Template
	assert.Equal(t, []v1.Taint{{Key: "dedicated", Effect: v1.TaintEffectNoSchedule}}, template.Spec.Taints)
	assert.NotEqual(t, r.node.UID, template.UID)
	assert.Empty(t, template.Spec.ProviderID)
	assert.Equal(t, map[string]string{v1.LabelHostname: template.Name}, template.Labels)
	assert.Equal(t, "true", r.build().Offerings[0].ShownTemplate().Labels["cluster-autoscaler.kubernetes.io/template-node"])
	assert.Equal(t, map[string]string{v1.LabelHostname: "g-0"}, r.node.Labels, "the informer's node must not change")
	assert.Len(t, r.node.Spec.Taints, 4)
}

func TestTemplatePods(t *testing.T) {
	r := newRig()
	daemon := func(name, cpu, running string) *appsv1.DaemonSet {
		set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
		set.Spec.Template.Spec.Containers = []v1.Container{{Resources: v1.ResourceRequirements{Limits: testkit.Resources(cpu, "0")}}}
		r.DaemonSets = append(r.DaemonSets, set)
		if running != "" {
			r.AddPods(name, 1, testkit.Resources(running, "0"), testkit.On(r.node))[0].OwnerReferences[0].Kind = "DaemonSet"
		}
		return set
	}
	daemon("absent", "1m", "")
	daemon("grown", "20m", "2m")
	daemon("injected", "3m", "30m")
	daemon("elsewhere", "4m", "").Spec.Template.Spec.NodeSelector = map[string]string{"a": "b"}
	daemon("deleted", "5m", "5m").DeletionTimestamp = &metav1.Time{}
	r.AddPods("static", 1, testkit.Resources("6m", "0"), testkit.On(r.node))[0].Annotations = map[string]string{v1.MirrorPodAnnotationKey: ""}
	r.AddPods("web", 1, testkit.Resources("7m", "0"), testkit.On(r.node))

	charged := func(fleet *nodegroup.Fleet) (milliCPU []int64) {
		for _, pod := range fleet.Offerings[0].Template.Pods {
			milliCPU = append(milliCPU, pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue())
		}
		return milliCPU
	}
	assert.ElementsMatch(t, []int64{1, 20, 30}, charged(r.after(notReady)), "from the provider, with what admission adds")
	r.node.Status.Conditions[0].Status = v1.ConditionTrue
	assert.ElementsMatch(t, []int64{1, 20, 30, 6}, charged(r.build()), "from the node")
	assert.ElementsMatch(t, []int64{1, 20, 30, 6}, charged(r.after(tainted("dedicated"))), "tainted later")
	r.builder = nodegroup.NewBuilder(testkit.Settings())
	assert.ElementsMatch(t, []int64{6}, charged(r.build()), "tainted from the first")
}

func TestProviderTemplateIsCompleted(t *testing.T) {
	r := newRig()
	r.AddGroup("new", &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1.LabelTopologyZone: "a"}},
		Status:     v1.NodeStatus{Capacity: testkit.Resources("8", "32Gi")},
	})
	r.node.Status.DeclaredFeatures = []string{"Some"}
	for name, limit := range map[string]int32{r.node.Name: 39, "other": 25} {
		r.CSINodes = append(r.CSINodes, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.CSINodeSpec{
			Drivers: []storagev1.CSINodeDriver{{Name: "disk", Allocatable: &storagev1.VolumeNodeResources{Count: &limit}}},
		}})
	}
	fleet := r.build()
	for i, limit := range []int32{39, 25} {
		template := fleet.Offerings[i].Template
		require.Len(t, template.CSI.Spec.Drivers, 1)
		assert.Equal(t, limit, *template.CSI.Spec.Drivers[0].Allocatable.Count)
		assert.Equal(t, []string{"Some"}, template.Status.DeclaredFeatures)
	}
	predicted := fleet.Offerings[1].Template
	assert.Equal(t, []int64{8, 110}, []int64{predicted.Status.Allocatable.Cpu().Value(), predicted.Status.Allocatable.Pods().Value()})
	assert.Equal(t, "a", predicted.Labels[v1.LabelFailureDomainBetaZone])
	assert.NotEmpty(t, r.after(gone).Offerings[1].Template.Status.DeclaredFeatures, "with no node to go by")
}

func TestCapacityType(t *testing.T) {
	settings := testkit.Settings()
	settings.SpotLabels = []nodegroup.Label{{Key: "cheap", Value: ""}}
	for _, c := range []struct {
		key, value     string
		provider, want cloud.CapacityType
	}{
		{"eks.amazonaws.com/capacityType", "SPOT", "", cloud.Spot},
		{"eks.amazonaws.com/capacityType", "ON_DEMAND", "", cloud.OnDemand},
		{"karpenter.sh/capacity-type", "spot", "", cloud.Spot},
		{"cloud.google.com/gke-spot", "true", "", cloud.Spot},
		{"cloud.google.com/gke-spot", "false", "", cloud.OnDemand},
		{"cloud.google.com/gke-preemptible", "true", "", cloud.Spot},
		{"kubernetes.azure.com/scalesetpriority", "spot", "", cloud.Spot},
		{"cheap", "", "", cloud.Spot},
		{"cheap", "", cloud.OnDemand, cloud.OnDemand},
		{"team", "a", cloud.Spot, cloud.Spot},
	} {
		var w testkit.World
		w.AddGroup("g", testkit.Machine(testkit.Resources("4", "16Gi"), c.key, c.value)).Offerings[0].CapacityType = c.provider
		assert.Equal(t, c.want, nodegroup.NewBuilder(settings).Build(w.State(), w.Snapshot(), nil, testkit.Now).Offerings[0].CapacityType, c)
	}
}

func TestAStaleTwinCountsOnceWhileItsGroupCannotBeRead(t *testing.T) {
	for status, machines := range map[v1.ConditionStatus]int{v1.ConditionUnknown: 1, v1.ConditionTrue: 2} {
		r := newRig()
		twin := r.AddNode(r.group)
		twin.Spec.ProviderID = r.node.Spec.ProviderID
		twin.Status.Conditions[0].Status = status
		r.group.Size, r.group.Err = cloud.Size{}, errors.New("denied")
		assert.Equal(t, machines, r.build().Machines(), status)
	}
}

func TestTaintsThatNoArrivalShowedLeaveAHope(t *testing.T) {
	r := newRig()
	tainted("by-hand")(r)
	r.node = r.AddNode(r.group)
	offering := r.after(tainted("by-hand")).Offerings[0]

	assert.Len(t, offering.Template.Spec.Taints, 1)
	require.NotNil(t, offering.Hope)
	assert.Empty(t, offering.Hope.Spec.Taints)
}

func TestNoLastResortWhileTheDefinitionMayOnlyBeLate(t *testing.T) {
	r := newRig()
	r.group.Offerings[0].Template = nil
	offering := r.after(tainted("dedicated")).Offerings[0]
	assert.Len(t, offering.Template.Spec.Taints, 1)
	assert.Nil(t, offering.Hope, "the next read may show that every node gets the taint")

	offering = r.after(passes(time.Minute)).Offerings[0]
	require.NotNil(t, offering.Hope, "some groups never have a definition")
	assert.Empty(t, offering.Hope.Spec.Taints)
}

func TestWithoutADefinitionTheTaintsOfTheLastNodesStay(t *testing.T) {
	for name, loss := range map[string]change{"gone": gone, "failed": notReady} {
		r := newRig()
		offering := r.after(noTemplate, tainted("dedicated"), seen, loss).Offerings[0]
		assert.Len(t, offering.Template.Spec.Taints, 1, name)

		offering = r.after(passes(time.Hour)).Offerings[0]
		assert.Len(t, offering.Template.Spec.Taints, 1, name)
		if assert.NotNil(t, offering.Hope, "%s: one launch shows whether the taint was set by hand", name) {
			assert.Empty(t, offering.Hope.Spec.Taints, name)
		}
	}
}

func TestWithoutADefinitionOneArrivalsTaintStillFades(t *testing.T) {
	r := newRig()
	r.after(noTemplate, gone)
	// The rig makes a node from the template, which no loop gets to see.
	r.group.Offerings[0].Template = r.template
	offering := r.after(arrives, noTemplate, tainted("disk"), seen, passes(time.Hour), seen, gone).Offerings[0]
	assert.Len(t, offering.Template.Spec.Taints, 1)

	offering = r.after(passes(time.Hour)).Offerings[0]
	assert.Empty(t, offering.Template.Spec.Taints)
}
