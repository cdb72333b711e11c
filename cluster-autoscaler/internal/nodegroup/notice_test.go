package nodegroup_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/test/testkit"
)

func TestASignThatNewNodesComeWithDoomsNone(t *testing.T) {
	settings := testkit.Settings()
	settings.Taints.Signs.Taints = []string{"ending"}
	builder, w := nodegroup.NewBuilder(settings), &testkit.World{}
	pool := w.AddGroup("pool", testkit.Machine(testkit.Resources("4", "16Gi")))
	builder.Build(w.State(), w.Snapshot(), nil, testkit.Now)
	w.AddNode(pool).CreationTimestamp.Time = testkit.Now
	doomedAt := func(age time.Duration, taints ...v1.Taint) bool {
		w.Nodes[0].Spec.Taints = taints
		return builder.Build(w.State(), w.Snapshot(), nil, testkit.Now.Add(age)).Nodes[0].Doomed()
	}
	sign := v1.Taint{Key: "ending", Effect: v1.TaintEffectNoSchedule}
	assert.False(t, doomedAt(time.Second))
	assert.False(t, doomedAt(20*time.Second, sign))
	assert.False(t, doomedAt(time.Hour, sign))
	assert.False(t, doomedAt(2*time.Hour))
	assert.True(t, doomedAt(3*time.Hour, sign))
	assert.False(t, doomedAt(4*time.Hour, sign), "a node that outlives its notice keeps no spare")
}

func TestADoomLastsUntilItsDeadline(t *testing.T) {
	r := newRig()
	r.group.Instances[0].Notice = &cloud.Notice{Kind: cloud.Termination, Deadline: r.now.Add(2 * time.Hour), Drain: true}
	assert.True(t, r.build().Nodes[0].Doomed())
	assert.True(t, r.after(passes(2*time.Hour - time.Minute)).Nodes[0].Doomed(), "the last call for its pods is yet to come")
	assert.False(t, r.after(passes(time.Hour + time.Minute)).Nodes[0].Doomed(), "a node that outlives its notice keeps no spare")
}

func TestAHandlersTaintDoomsANewNodeUnlessTheLastOneCameWithItToo(t *testing.T) {
	builder, w, now := nodegroup.NewBuilder(testkit.Settings()), &testkit.World{}, testkit.Now
	pool := w.AddGroup("pool", testkit.Machine(testkit.Resources("4", "16Gi")))
	builder.Build(w.State(), w.Snapshot(), nil, now)
	arrivesDoomed := func(taints ...v1.Taint) bool {
		now = now.Add(time.Minute)
		node := w.AddNode(pool)
		node.CreationTimestamp.Time = now
		node.Spec.Taints = taints
		// It is seen before the cloud controller has given it its provider ID.
		id := node.Spec.ProviderID
		node.Name = "host-" + now.Format("1504")
		node.Labels[v1.LabelHostname] = node.Name
		node.Spec.ProviderID = ""
		require.Nil(t, builder.Build(w.State(), w.Snapshot(), nil, now).Node(node.Name).Offering)
		now = now.Add(2 * time.Second)
		w.Nodes[len(w.Nodes)-1] = node.DeepCopy()
		w.Nodes[len(w.Nodes)-1].Spec.ProviderID = id
		return builder.Build(w.State(), w.Snapshot(), nil, now).Node(node.Name).Doomed()
	}
	sign := v1.Taint{Key: "aws-node-termination-handler/spot-itn", Effect: v1.TaintEffectNoSchedule}
	assert.True(t, arrivesDoomed(sign))
	assert.False(t, arrivesDoomed(sign))
	assert.False(t, arrivesDoomed(sign))
	assert.False(t, arrivesDoomed())
	assert.True(t, arrivesDoomed(sign))
}

func TestAHandlersTaintIsNewsUnlessItsNodeHasOutlivedAMachine(t *testing.T) {
	deleting := func(r *rig) { r.group.Instances[0].State = cloud.Deleting }
	recreated := func(r *rig) { r.group.Instances[0].State = cloud.Running }
	registersAnew := func(r *rig) {
		r.node.UID += "-new"
		r.node.CreationTimestamp.Time = r.now
	}
	for name, c := range map[string]struct {
		before []change
		doomed bool
	}{
		"the Node of the last machine":   {[]change{seen, deleting, seen}, false},
		"a Node from before the process": {[]change{deleting, seen}, false},
		"a new Node beside a stale read": {[]change{seen, deleting, seen, passes(time.Minute), registersAnew, seen}, true},
	} {
		r := newRig()
		r.after(c.before...)
		fleet := r.after(passes(time.Minute), recreated, tainted("aws-node-termination-handler/spot-itn"))
		assert.Equal(t, c.doomed, fleet.Nodes[0].Doomed(), name)
	}
}

func TestOnlyWhatIsSureIsLabelledOnDemand(t *testing.T) {
	w := &testkit.World{}
	for _, id := range []string{"blend", "sure"} {
		group := w.AddGroup(id, testkit.Machine(testkit.Resources("4", "16Gi")))
		group.Offerings[0].CapacityType = cloud.OnDemand
		group.Offerings[0].Blended = id == "blend"
		w.AddNode(group)
	}
	_, fleet := w.Observe()
	assert.NotContains(t, fleet.Nodes[1].Labels, nodegroup.CapacityLabel, "no pod has asked")

	w.AddPods("db", 1, testkit.Resources("1", "1Gi"), testkit.Selecting(nodegroup.CapacityLabel, "on-demand"))
	_, fleet = w.Observe()
	for i, want := range []string{"spot", "on-demand"} {
		assert.Equal(t, want, fleet.Nodes[i].Labels[nodegroup.CapacityLabel])
		assert.Equal(t, want, fleet.Offerings[i].Template.Labels[nodegroup.CapacityLabel])
	}
	assert.NotContains(t, w.Nodes[1].Labels, nodegroup.CapacityLabel, "the cache's objects stay as they are")
}
