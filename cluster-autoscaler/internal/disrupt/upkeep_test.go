package disrupt_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
)

// fallSilent has a node's kubelet stop at some time, and its pods be deleted.
func (r *rig) fallSilent(node *v1.Node, at time.Time) {
	node.Status.Conditions[0] = v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionUnknown, LastTransitionTime: metav1.NewTime(at)}
	for _, pod := range r.Pods {
		if pod.Spec.NodeName == node.Name {
			pod.DeletionTimestamp = new(metav1.NewTime(at))
		}
	}
}

// repairing fills two zones with ten busy nodes each, and returns them by zone.
func (r *rig) repairing() (a, b []*v1.Node) {
	r.Upkeep = disrupt.Upkeep{Repair: true, RepairAfter: 10 * time.Minute}
	r.Drains = 5
	r.File = &nodegroup.File{Disruption: nodegroup.Disruption{Budgets: []nodegroup.Budget{{Nodes: "50%"}}}}
	for range 10 {
		a = append(a, r.node(r.pool, "3"))
		a[len(a)-1].Labels[v1.LabelTopologyZone] = "a"
	}
	for range 10 {
		b = append(b, r.node(r.pool, "3"))
		b[len(b)-1].Labels[v1.LabelTopologyZone] = "b"
	}
	return a, b
}

func TestWhichSilentNodesAreRepaired(t *testing.T) {
	claim := func(mode v1.PersistentVolumeAccessMode) change {
		return func(r *rig, pod *v1.Pod) {
			meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: "data"}
			r.Claims = append(r.Claims, &v1.PersistentVolumeClaim{ObjectMeta: meta, Spec: v1.PersistentVolumeClaimSpec{AccessModes: []v1.PersistentVolumeAccessMode{mode}}})
			pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
		}
	}
	forced := func(r *rig, _ *v1.Pod) { r.Upkeep.RepairProtected = true }
	outOfService := func(r *rig, _ *v1.Pod) {
		r.Nodes[0].Spec.Taints = []v1.Taint{{Key: v1.TaintNodeOutOfService, Effect: v1.TaintEffectNoExecute}}
	}
	for name, c := range map[string]struct {
		changes []change
		why     string
	}{
		"a plain pod":                {},
		"a shared volume":            {[]change{claim(v1.ReadWriteMany)}, ""},
		"a single writer":            {[]change{claim(v1.ReadWriteOnce)}, "has the single-writer volume data, and may still be running"},
		"do-not-disrupt":             {[]change{annotated("karpenter.sh/do-not-disrupt", "true")}, "has karpenter.sh/do-not-disrupt, and may still"},
		"the operator's word":        {[]change{claim(v1.ReadWriteOncePod), forced}, ""},
		"a machine known to be down": {[]change{claim(v1.ReadWriteOnce), outOfService}, ""},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			a, _ := r.repairing()
			for _, change := range c.changes {
				change(r, r.Pods[0])
			}
			r.fallSilent(a[0], r.in.Now)
			require.Empty(t, r.after(0))
			require.Empty(t, r.after(9*time.Minute))
			assert.Equal(t, c.why == "", len(r.after(time.Minute)) == 1, r.why())
			assert.Contains(t, r.why(), c.why)
		})
	}
}

func TestRepairMindsOtherFailures(t *testing.T) {
	run(t, "a straggler of a wave gets its full time", func(t *testing.T, r *rig) {
		a, _ := r.repairing()
		for _, node := range a[:3] {
			r.fallSilent(node, r.in.Now)
		}
		require.Empty(t, r.after(0))
		require.Empty(t, r.after(time.Hour))
		assert.Contains(t, r.why(), "many nodes have failed together")
		a[1].Status.Conditions[0].Status = v1.ConditionTrue
		a[2].Status.Conditions[0].Status = v1.ConditionTrue
		assert.NotContains(t, r.after(time.Minute), a[0].Name)
		assert.Contains(t, r.after(9*time.Minute), a[0].Name)
	})
	run(t, "nodes that fall silent while they start are part of a wave", func(t *testing.T, r *rig) {
		a, _ := r.repairing()
		for _, node := range a[:3] {
			r.fallSilent(node, r.in.Now)
		}
		for _, node := range a[1:3] {
			node.CreationTimestamp.Time = r.in.Now
			node.Status.Conditions[0].Reason = "NodeStatusNeverUpdated"
		}
		require.Empty(t, r.after(0))
		require.Equal(t, nodegroup.Starting, r.in.Fleet.Node(a[1].Name).Phase)
		assert.Empty(t, r.after(10*time.Minute))
		assert.Contains(t, r.why(), "many nodes have failed together")
	})
	run(t, "a wave in a zone that works ends after two hours", func(t *testing.T, r *rig) {
		a, _ := r.repairing()
		for _, node := range a[:3] {
			r.fallSilent(node, r.in.Now)
		}
		require.Empty(t, r.after(119*time.Minute))
		assert.Len(t, r.after(10*time.Minute), 1)
	})
	run(t, "failures that are far apart are no wave", func(t *testing.T, r *rig) {
		a, _ := r.repairing()
		for i, node := range a[:3] {
			r.fallSilent(node, r.in.Now.Add(time.Duration(-15*i)*time.Minute))
		}
		assert.Len(t, r.settle(), 1)
	})
	run(t, "a node that has been dead since before the others came makes no flood", func(t *testing.T, r *rig) {
		a, _ := r.repairing()
		annotated(prefix+"safe-to-evict", "false")(r, r.Pods[0])
		a[0].CreationTimestamp.Time = r.in.Now.Add(-900 * time.Hour)
		r.fallSilent(a[0], r.in.Now.Add(-800*time.Hour))
		r.fallSilent(a[1], r.in.Now)
		assert.Equal(t, []string{a[1].Name}, r.settle())
	})
	run(t, "lost routes are a wave although the nodes say that they are ready", func(t *testing.T, r *rig) {
		a, _ := r.repairing()
		for i, node := range a[:3] {
			node.CreationTimestamp.Time = r.in.Now.Add(time.Duration(-5-i) * time.Hour)
			node.Status.Conditions = append(node.Status.Conditions, v1.NodeCondition{Type: v1.NodeNetworkUnavailable, Status: v1.ConditionTrue, LastTransitionTime: metav1.NewTime(r.in.Now)})
		}
		require.Empty(t, r.settle())
		assert.Contains(t, r.why(), "many nodes have failed together")
	})
	run(t, "one zone comes after another", func(t *testing.T, r *rig) {
		a, b := r.repairing()
		r.fallSilent(a[0], r.in.Now)
		r.fallSilent(a[1], r.in.Now)
		r.fallSilent(b[0], r.in.Now)
		require.Equal(t, []string{a[0].Name}, r.settle())
		r.in.Standing.Draining = map[string]time.Time{a[0].Name: r.in.Now}
		r.draining = []string{a[0].Name}
		require.Equal(t, []string{a[1].Name}, r.after(time.Second))
		r.in.Standing.Draining[a[1].Name] = r.in.Now
		r.draining = append(r.draining, a[1].Name)
		assert.Empty(t, r.after(time.Second))
	})
}

func TestWhenANodeUnderNoticeIsDrained(t *testing.T) {
	notify := func(r *rig) {
		r.pool.Instances[0].Notice = &cloud.Notice{Kind: cloud.Reclaim, Deadline: r.in.Now.Add(2 * time.Minute), Drain: true}
	}
	run(t, "without room, in time for the grace period", func(t *testing.T, r *rig) {
		r.node(r.pool, "3")
		notify(r)
		require.Empty(t, r.after(69*time.Second))
		assert.Contains(t, r.last.Shut, "pool-0")
		assert.Equal(t, []string{"pool-0"}, r.after(time.Second))
	})
	run(t, "an earlier failure holds up no evacuation", func(t *testing.T, r *rig) {
		r.node(r.pool, "1")
		r.node(r.pool)
		r.in.Standing.Setbacks = map[string]ledger.Setback{"pool-0": {At: r.in.Now.Add(-time.Minute), Pause: time.Hour}}
		notify(r)
		assert.Equal(t, []string{"pool-0"}, r.after(0))
	})
	run(t, "a protected pod keeps the machine, and not the other pods", func(t *testing.T, r *rig) {
		r.node(r.pool, "1", "1")
		r.node(r.pool)
		annotated(prefix+"safe-to-evict", "false")(r, r.Pods[0])
		notify(r)
		require.Equal(t, []string{"pool-0"}, r.after(0))
		removal := r.last.Removals()[0]
		assert.True(t, removal.LeftToCloud)
		require.Len(t, removal.Moves, 1)
		assert.Equal(t, r.Pods[1].Name, removal.Moves[0].Pod.Name)
	})
	run(t, "the target stays beside the cloud's own successor", func(t *testing.T, r *rig) {
		r.node(r.pool, "1")
		r.node(r.pool)
		r.pool.Target = 1
		notify(r)
		require.Equal(t, []string{"pool-0"}, r.after(0))
		assert.True(t, r.last.Removals()[0].LeftToCloud)
	})
}

func TestNodesOfOneAgeExpireApartAndEarly(t *testing.T) {
	run(t, "jitter", func(t *testing.T, r *rig) {
		r.Upkeep.MaxAge = 101 * time.Hour
		for range 20 {
			r.node(r.pool, "3")
		}
		r.after(84 * time.Hour)
		assert.Empty(t, r.last.Due)
		r.after(6 * time.Hour)
		assert.InDelta(t, 10, len(r.last.Due), 7)
		r.after(6 * time.Hour)
		assert.Len(t, r.last.Due, 20)
	})
}

func TestWhatStopsADrift(t *testing.T) {
	// drifting has an outdated node, and a new one with a pod.
	drifting := func(r *rig) (pod *v1.Pod) {
		r.Upkeep.ReplaceDrifted = true
		r.node(r.pool, "3")
		r.pool.Instances[0].Drift = "has an old image"
		r.node(r.pool, "3").CreationTimestamp.Time = r.in.Now.Add(-6 * time.Minute)
		r.Pods[1].CreationTimestamp.Time = r.in.Now.Add(-6 * time.Minute)
		return r.Pods[1]
	}
	run(t, "a pod that is ready between its crashes", func(t *testing.T, r *rig) {
		drifting(r).Status.ContainerStatuses = []v1.ContainerStatus{{RestartCount: 3}}
		r.after(0)
		assert.Empty(t, r.last.Commands)
		assert.Contains(t, r.why(), "keeps crashing")
	})
	run(t, "not a workload that crashes on the old image too", func(t *testing.T, r *rig) {
		drifting(r).Status.ContainerStatuses = []v1.ContainerStatus{{RestartCount: 3}}
		r.Pods[0].Status.ContainerStatuses = []v1.ContainerStatus{{RestartCount: 12}}
		r.after(0)
		assert.Len(t, r.last.Replacements(), 1)
	})
	run(t, "a successor from a warm pool", func(t *testing.T, r *rig) {
		drifting(r)
		r.after(0)
		r.in.Standing.Replacements = r.last.Replacements()
		r.owners[r.node(r.pool).Name] = r.last.Commands[0].ID
		r.pool.Instances[2].Drift = "has an old image"
		assert.Empty(t, r.after(time.Minute))
		require.Len(t, r.last.Closed, 1)
		r.after(time.Minute)
		assert.Contains(t, r.why(), "warm pool")
	})
}

func TestADueNodeWhoseNewNodeOthersHaveTaken(t *testing.T) {
	// loseNewNode has other pods fill the node that was launched for pool-0.
	loseNewNode := func(r *rig) {
		r.begin(r.pool)
		r.arrive(r.pool, 1)
		r.pod(r.Nodes[len(r.Nodes)-1], "other", "3")
		r.after(0)
		r.noticed(ledger.ReplacementAbandoned)
		clear(r.owners)
	}
	dueForMaintenance := func(r *rig) {
		r.node(r.pool, "3")
		r.pool.Instances[0].Notice = &cloud.Notice{Kind: cloud.Maintenance}
	}
	run(t, "gets no other for a doubling pause", func(t *testing.T, r *rig) {
		dueForMaintenance(r)
		for _, pause := range []time.Duration{r.Recheck, 2 * r.Recheck} {
			loseNewNode(r)
			r.after(0)
			require.Empty(t, r.last.Replacements())
			assert.Contains(t, r.why(), "its last move was given up")
			r.after(pause - time.Second)
			require.Empty(t, r.last.Replacements())
			r.in.Now = r.in.Now.Add(r.Recheck)
		}
		r.begin(r.pool)
	})
	run(t, "gets a pause even if rechecks have none", func(t *testing.T, r *rig) {
		r.Recheck = 0
		dueForMaintenance(r)
		loseNewNode(r)
		r.after(time.Second)
		assert.Empty(t, r.last.Replacements())
	})
	run(t, "does not wait out the pause of another reason", func(t *testing.T, r *rig) {
		r.Upkeep.ReplaceDrifted = true
		r.node(r.pool, "3")
		r.pool.Instances[0].Drift = "has an old image"
		loseNewNode(r)
		r.pool.Instances[0].Notice = &cloud.Notice{Kind: cloud.Maintenance}
		r.after(0)
		assert.Len(t, r.last.Replacements(), 1)
	})
	run(t, "is drained as soon as there is room", func(t *testing.T, r *rig) {
		dueForMaintenance(r)
		loseNewNode(r)
		r.node(r.pool, "500m")
		assert.Equal(t, []string{"pool-0"}, r.after(0))
	})
	run(t, "does not wait out the pause of a climb", func(t *testing.T, r *rig) {
		spot := r.shortage()
		r.begin(spot)
		r.arrive(spot, 2)
		for _, node := range r.Nodes[1:] {
			r.pod(node, "other", "1500m")
		}
		r.after(0)
		r.noticed(ledger.ReplacementAbandoned)
		r.pool.Instances[0].Notice = &cloud.Notice{Kind: cloud.Maintenance}
		r.after(0)
		assert.Len(t, r.last.Replacements(), 1)
	})
}
