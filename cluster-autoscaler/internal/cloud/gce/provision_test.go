package gce

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/compute/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/test/sandbox/gceemulator"
)

func selecting(labels map[string]string) *v1.Pod {
	return &v1.Pod{Spec: v1.PodSpec{NodeSelector: labels}}
}

func (r *rig) provisioner(cluster types.UID) *Provider {
	p := r.open()
	p.Provision(cluster, &cloud.Provisioning{BaseTemplate: "base", Zones: []string{gceemulator.LocalZone}, Families: []string{"c3", "c3d", "c4", "z3", "n2"}, MaxSize: new(9)}, 15)
	return p
}

func (r *rig) proposal(p *Provider, labels map[string]string) cloud.Group {
	groups := r.look(p, selecting(labels))
	maps.DeleteFunc(groups, func(_ string, g cloud.Group) bool { return g.Origin != cloud.Proposed })
	require.Len(r, groups, 1)
	return slices.Collect(maps.Values(groups))[0]
}

// sweep waits out the time that a group may stay empty, and tidies what asks for it.
func (r *rig) sweep(p *Provider) {
	r.look(p)
	time.Sleep(defaultEmptyTime)
	for _, g := range r.look(p) {
		if g.Untidy {
			require.NoError(r, p.Tidy(r.Context(), g.ID))
		}
	}
}

// empty deletes a group's VMs, as far as the cloud lets it.
func (r *rig) empty(p *Provider, id string) {
	time.Sleep(time.Minute)
	size, _ := p.ReadSize(r.Context(), id)
	for _, instance := range size.Instances {
		_ = p.Terminate(r.Context(), id, []cloud.Victim{{ID: instance.ID}})
	}
	time.Sleep(time.Minute)
}

func (r *rig) stock() []int { return []int{len(r.project.Groups()), len(r.project.Templates())} }

var (
	plainBase = gceemulator.Template{MachineType: "e2-standard-4"}
	smallC3   = map[string]string{v1.LabelInstanceTypeStable: "c3-standard-4-lssd"}
)

func TestACopyOfAnyBaseIsValidAndForetellsItsNode(t *testing.T) {
	for baseName, base := range map[string]gceemulator.Template{
		"plain":  {MachineType: "e2-standard-4", Labels: map[string]string{"team": "a"}, Taints: []string{"only=a:NoSchedule"}},
		"loaded": {MachineType: "n1-standard-4", Spot: true, GPUs: 1, ScratchDisks: 1, LocalSSD: gceemulator.Raw, MinCPUPlatform: "Intel Skylake", Taints: []string{"nvidia.com/gpu=present:NoSchedule"}},
		"lssd":   {MachineType: "c4-standard-4-lssd", LocalSSD: gceemulator.Ephemeral},
	} {
		for name, labels := range map[string]map[string]string{
			"spot lssd": {v1.LabelInstanceTypeStable: "c3d-standard-30-lssd", familyLabel: "c3d-lssd", spotLabel: "true"},
			"diskless":  {familyLabel: "c3-standard-8"},
			"fourth":    {familyLabel: "c4-standard-4-lssd", ssdLabel: "true"},
			"z3":        {familyLabel: "z3-highmem-8-highlssd"},
			"older":     {familyLabel: "n2-standard-4"},
		} {
			t.Run(baseName+"/"+name, func(t *testing.T) {
				inProject(t, poolOf(base), func(r *rig) {
					p := r.provisioner("one")
					g := r.proposal(p, labels)
					require.NoError(r, p.Launch(r.Context(), g.ID, g.ID, 1))
					node := r.lastNode()
					assertForetold(r.T, g.Offerings[0].Template, node)
					assert.Subset(r, node.Labels, labels)
					assert.Equal(r, base.Labels["team"], node.Labels["team"])
					assert.Equal(r, labels[spotLabel], node.Labels[spotLabel])
					assert.Len(r, node.Spec.Taints, len(base.Labels))
					assert.NotContains(r, node.Labels, gke+"gke-nodepool")
					assert.NotContains(r, node.Labels, gpuLabel)
				})
			})
		}
	}
}

func TestReservationsFollowTheType(t *testing.T) {
	assert.Equal(t, map[string]string{"cpu": "80m", "memory": "2623Mi", "ephemeral-storage": "50Gi"}, reservations(c3, 100, 110, true))
	assert.Equal(t, "41Gi", reservations(machine{cpus: 22, ssds: ssds{4, 375}}, 100, 110, false)["ephemeral-storage"], "the boot disk must hold it")
	assert.Equal(t, "255Mi", reservations(machine{cpus: 1, memoryMiB: 614}, 100, 110, false)["memory"])
	assert.Equal(t, "1060m", reservations(machine{name: "e2-medium", cpus: 2}, 100, 110, false)["cpu"])
	assert.Equal(t, map[string]string{"cpu": "910m", "memory": "21177Mi", "ephemeral-storage": "41Gi"}, reservations(machine{cpus: 176, memoryMiB: 704 * 1024}, 100, 256, true))
}

func TestACrashAfterAnyWriteLeaksNothing(t *testing.T) {
	// The writes: template, group, instances; instances, group, template.
	for last := 1; last <= 6; last++ {
		inProject(t, poolOf(plainBase), func(r *rig) {
			p, writes := r.provisioner("one"), 0
			r.meddle(func(call gceemulator.Call, serve func() *http.Response) (*http.Response, error) {
				if writes == last {
					return nil, errReset
				} else if call.Writes() {
					writes++
				}
				return serve(), nil
			})
			g := r.proposal(p, smallC3)
			_ = p.Launch(r.Context(), g.ID, g.ID, 1)
			r.empty(p, g.ID)
			p.overdue(g.ID, true)
			time.Sleep(defaultEmptyTime)
			_ = p.Tidy(r.Context(), g.ID)
			require.Equal(r, last, writes)

			r.meddle(nil)
			next := r.provisioner("one")
			r.empty(next, g.ID)
			r.sweep(next)
			assert.Equal(r, []int{1, 1}, r.stock(), "after write %d", last)
		})
	}
}

func TestARefusedGroupLeavesNoTemplateAndStopsNoOther(t *testing.T) {
	project := poolOf(plainBase)
	project.Quotas = map[string]int{"INSTANCE_GROUP_MANAGERS": 1}
	inProject(t, project, func(r *rig) {
		p := r.provisioner("one")
		g := r.proposal(p, smallC3)
		var failure *cloud.Failure
		require.ErrorAs(r, p.Launch(r.Context(), g.ID, g.ID, 1), &failure)
		assert.Equal(r, "QUOTA_EXCEEDED", failure.Code)
		assert.Equal(r, cloud.ScopeGroup, failure.Scope)
		assert.Equal(r, []int{1, 1}, r.stock())
	})
}

func TestOnlyOurOwnEmptyGroupsAreDeleted(t *testing.T) {
	inProject(t, poolOf(plainBase), func(r *rig) {
		p := r.provisioner("one")
		g := r.proposal(p, smallC3)
		require.NoError(r, p.Launch(r.Context(), g.ID, g.ID, 1))
		// The console's "create similar" copies the description too.
		ours := r.project.Groups()[slices.IndexFunc(r.project.Groups(), func(m *compute.InstanceGroupManager) bool { return m.Name == g.Name })]
		_, err := r.api.InstanceGroupManagers.Insert(gceemulator.ProjectID, gceemulator.LocalZone, &compute.InstanceGroupManager{
			Name: g.Name + "-1", BaseInstanceName: "copy", Description: ours.Description, InstanceTemplate: ours.InstanceTemplate, ForceSendFields: []string{"TargetSize"},
		}).Do()
		require.NoError(r, err)
		r.sweep(p)
		assert.Equal(r, []int{3, 2}, r.stock())

		require.NoError(r, p.Terminate(r.Context(), g.ID, []cloud.Victim{{ID: r.look(p)[g.Name].Instances[0].ID}}))
		time.Sleep(time.Minute)
		neighbour := r.provisioner("two")
		assert.NotContains(r, r.look(neighbour), g.Name, "another cluster discovered it")
		r.sweep(neighbour)
		assert.Equal(r, []int{3, 2}, r.stock())

		r.sweep(p)
		assert.Equal(r, []int{2, 2}, r.stock(), "the copy and the template that it uses stay")
		assert.Equal(r, cloud.Supplied, r.look(p)[g.Name+"-1"].Origin)
	})
}

func TestALaunchAfterTheReadSavesTheGroup(t *testing.T) {
	inProject(t, poolOf(plainBase), func(r *rig) {
		p := r.provisioner("one")
		g := r.proposal(p, smallC3)
		_, err := p.prepare(r.Context(), g.ID)
		require.NoError(r, err)
		r.look(p)
		time.Sleep(defaultEmptyTime)
		require.True(r, r.look(p)[g.Name].Untidy)
		// Another process's launch resets no timer of ours.
		other := r.provisioner("one")
		require.NoError(r, other.Launch(r.Context(), g.ID, g.ID, 1))
		require.NoError(r, p.Tidy(r.Context(), g.ID))
		assert.Equal(r, 1, r.look(p)[g.Name].Target)
	})
}

func TestTheStoredRecordOfVersion1IsRead(t *testing.T) {
	const name = "ladder-7692c3-c3-standard-4-lssd-0a1b2c3d"
	r, marked := parseRecord(`{"kind":"ladder.local/auto-provisioned","version":1,"cluster":"one","name":"`+name+
		`","zone":"us-central1-a","machineType":"c3-standard-4-lssd","spot":true,"localSSD":true,"family":"c3-lssd"}`, name)
	require.True(t, marked)
	assert.True(t, owner("one").owns(r))
	assert.Equal(t, shape{"us-central1-a", "c3-standard-4-lssd", true, true, "c3-lssd"}, r.shape)
}

func TestSpotAndLocalSSDsAreNeverBoughtUnasked(t *testing.T) {
	for _, c := range []struct {
		selector map[string]string
		shape    shape
		want     bool
	}{
		{nil, shape{Family: "c3"}, false},
		{map[string]string{spotLabel: "true"}, shape{Family: "c3", Spot: true}, false},
		{map[string]string{familyLabel: "c3"}, shape{Family: "c3"}, true},
		{map[string]string{familyLabel: "c3"}, shape{Family: "c3", Spot: true}, false},
		{map[string]string{familyLabel: "c3"}, shape{Family: "c3", LocalSSD: true}, false},
		{map[string]string{familyLabel: "c3", ssdLabel: "true"}, shape{Family: "c3", LocalSSD: true}, true},
		{map[string]string{familyLabel: "c3", spotLabel: "true"}, shape{Family: "c3"}, false},
		{map[string]string{familyLabel: "c3", provisioningLabel: "spot"}, shape{Family: "c3", Spot: true}, true},
		{map[string]string{ssdLabel: "true"}, shape{Family: "c3", LocalSSD: true}, true},
		{map[string]string{ssdLabel: "true"}, shape{Family: "c3"}, false},
		{map[string]string{familyLabel: "e2"}, shape{Family: "e2", MachineType: "e2-medium"}, false},
		{map[string]string{v1.LabelInstanceTypeStable: "e2-medium"}, shape{Family: "e2", MachineType: "e2-medium"}, true},
		{map[string]string{familyLabel: "c3-lssd"}, shape{Family: "c3", LocalSSD: true}, false},
		{map[string]string{familyLabel: "c3", v1.LabelTopologyZone: "b"}, shape{Family: "c3", Zone: "a"}, false},
	} {
		c.shape.MachineType = cmp.Or(c.shape.MachineType, "c3-standard-4")
		assert.Equal(t, c.want, c.shape.serves(selecting(c.selector)), "%v on %+v", c.selector, c.shape)
	}
}

func TestOneGroupHasAtMostAThousandVMs(t *testing.T) {
	inProject(t, poolOf(plainBase), func(r *rig) {
		p := r.provisioner("one")
		p.currentPolicy().rules.MaxSize = new(5000)
		assert.Equal(r, 1000, r.proposal(p, smallC3).Max)
	})
}
