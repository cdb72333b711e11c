package disrupt_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/disrupt/saving"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/scaleup"
	"ladder.local/cluster-autoscaler/internal/userfile"
	. "ladder.local/cluster-autoscaler/test/testkit" //nolint:revive // The builders read as a language.
)

var consolidating = disrupt.Consolidation{Enabled: true, Terms: saving.Terms{MinSaving: 0.05, Payback: 4 * time.Hour}, EvictionCost: 20 * time.Minute}

func (r *rig) priced(id, cpu, memory string, price float64, labels ...string) *cloud.Group {
	group := r.AddGroup(id, Machine(Resources(cpu, memory), labels...))
	group.Offerings[0].CapacityType = cloud.OnDemand
	group.Offerings[0].Price = cloud.Hourly(price)
	return group
}

// oversized leaves three cores of pods on big-0, where a node of the pool would do.
func (r *rig) oversized() (big *cloud.Group) {
	r.Consolidation = consolidating
	r.pool.Offerings[0].Price = cloud.Hourly(0.2)
	big = r.priced("big", "32", "128Gi", 1.6)
	r.node(big, "1", "1", "1")
	return big
}

// survivors adds full nodes whose termination has just failed.
func (r *rig) survivors(group *cloud.Group, n int) {
	r.in.Standing.Setbacks = map[string]ledger.Setback{}
	for range n {
		r.in.Standing.Setbacks[r.node(group, "32").Name] = ledger.Setback{At: Now, Survived: true}
	}
}

func (r *rig) file(text string) {
	r.File = &nodegroup.File{}
	require.NoError(r.t, userfile.Decode([]byte("version: v1\n"+text), r.File))
}

// opened words the command that the last plan opens, as "old nodes > new nodes".
func (r *rig) opened() string {
	for _, command := range r.last.Replacements() {
		return fmt.Sprint(len(command.Remove), " > ", command.Add)
	}
	return ""
}

func preferring(key, value string) func(*v1.Pod) {
	return func(pod *v1.Pod) {
		term := v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}}}}
		pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{{Weight: 1, Preference: term}}}}
	}
}

func TestWhenAConsolidationBegins(t *testing.T) {
	const intoPool = "1 > [{pool 1}]"
	for name, c := range map[string]struct {
		change  func(*rig, *cloud.Group)
		want    string
		blocker disrupt.BlockerKind
	}{
		"a smaller node": {change: func(*rig, *cloud.Group) {}, want: intoPool},
		"more nodes than go": {want: "1 > [{pool 3}]", change: func(r *rig, _ *cloud.Group) {
			for _, pod := range r.Pods {
				Avoiding("web", v1.LabelHostname)(pod)
			}
		}},
		"without prices": {want: intoPool, change: func(r *rig, big *cloud.Group) {
			r.pool.Offerings[0].Price, big.Offerings[0].Price = cloud.Price{}, cloud.Price{}
		}},
		"off": {change: func(r *rig, _ *cloud.Group) { r.Consolidation.Enabled = false }},
		"on for the groups alone": {want: intoPool, change: func(r *rig, _ *cloud.Group) {
			r.Consolidation.Enabled = false
			r.file("nodeGroups: [{name: a, cloudGroups: big, consolidate: true}, {name: b, cloudGroups: pool, consolidate: true}]")
		}},
		"off for its group":         {blocker: disrupt.ByGroup, change: func(r *rig, _ *cloud.Group) { r.file("nodeGroups: [{name: a, cloudGroups: big, consolidate: false}]") }},
		"off for the cheaper group": {change: func(r *rig, _ *cloud.Group) { r.file("nodeGroups: [{name: a, cloudGroups: pool, consolidate: false}]") }},
		"a lower rung":              {change: func(r *rig, _ *cloud.Group) { r.file("nodeGroups: [{name: a, cloudGroups: [big, pool]}]") }},
		"a higher rung":             {want: intoPool, change: func(r *rig, _ *cloud.Group) { r.file("nodeGroups: [{name: a, cloudGroups: [pool, big]}]") }},
		"another group's lower rung": {change: func(r *rig, _ *cloud.Group) {
			r.priced("huge", "64", "256Gi", 3.2)
			r.file("nodeGroups: [{name: a, cloudGroups: [huge, pool]}]")
		}},
		"a lower priority": {change: func(r *rig, _ *cloud.Group) {
			var err error
			r.Solver.Chain, err = expander.NewChain("priority", expander.Remote{})
			require.NoError(r.t, err)
			r.in.Facts.Priorities, err = expander.ParsePriorities(map[string]string{"priorities": "{10: [big], 1: [pool]}"})
			require.NoError(r.t, err)
		}},
		"another capacity type": {change: func(r *rig, _ *cloud.Group) { r.pool.Offerings[0].CapacityType = cloud.Spot }},
		"no headroom":           {blocker: disrupt.ByHeadroom, change: func(r *rig, _ *cloud.Group) { r.pool.Max = 0 }},
		"too small a saving":    {change: func(r *rig, _ *cloud.Group) { r.pool.Offerings[0].Price = cloud.Hourly(1.55) }},
		"replicas pay":          {want: intoPool, change: func(r *rig, _ *cloud.Group) { r.pool.Offerings[0].Price = cloud.Hourly(1.5) }},
		"a sole replica does not": {change: func(r *rig, _ *cloud.Group) {
			r.pool.Offerings[0].Price = cloud.Hourly(1.5)
			r.Pods = nil
			r.pod(r.Nodes[0], "web", "4")
		}},
		"at the minimum":                {blocker: disrupt.ByMinimum, change: func(_ *rig, big *cloud.Group) { big.Min = 1 }},
		"too young":                     {blocker: disrupt.ByAge, change: func(r *rig, _ *cloud.Group) { r.Nodes[0].CreationTimestamp = metav1.NewTime(Now.Add(5 * time.Minute)) }},
		"cooling down":                  {change: func(r *rig, _ *cloud.Group) { r.in.Standing.Added = map[string]time.Time{"pool": Now.Add(time.Minute)} }},
		"paused":                        {change: func(r *rig, _ *cloud.Group) { r.file("disruption: {paused: true}") }},
		"a protected pod":               {blocker: disrupt.ByPod, change: func(r *rig, _ *cloud.Group) { annotated("karpenter.sh/do-not-disrupt", "true")(r, r.Pods[0]) }},
		"a protection that has run out": {want: intoPool, change: func(r *rig, _ *cloud.Group) { annotated("karpenter.sh/do-not-disrupt", "30m")(r, r.Pods[0]) }},
		"a protected node": {blocker: disrupt.ByAnnotation, change: func(r *rig, _ *cloud.Group) {
			r.Nodes[0].Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "True"}
		}},
		"a preferred node affinity": {change: func(r *rig, big *cloud.Group) {
			r.Nodes[0].Labels["disk"], big.Offerings[0].Template.Labels["disk"] = "fast", "fast"
			preferring("disk", "fast")(r.Pods[0])
		}, blocker: disrupt.ByPreference},
		"a minimum that the new node keeps": {want: intoPool, change: func(r *rig, _ *cloud.Group) {
			r.file("nodeGroups: [{name: a, cloudGroups: [pool, big], minSize: 1}]")
		}},
		"a window that is about to close": {change: func(r *rig, _ *cloud.Group) {
			r.file("disruption: {budgets: {nodes: 0, window: {from: 12:12, to: 13:00, timeZone: UTC}}}")
		}},
		"a protected pod that is expendable": {blocker: disrupt.ByPod, change: func(r *rig, _ *cloud.Group) {
			annotated("karpenter.sh/do-not-disrupt", "true")(r, r.pod(r.Nodes[0], "web", "1", Prioritized(-100)))
		}},
		"one machine of its group that the cloud has not ended": {want: intoPool, change: func(r *rig, big *cloud.Group) { r.survivors(big, 1) }},
		"two such machines":    {change: func(r *rig, big *cloud.Group) { r.survivors(big, 2) }},
		"new pods are waiting": {change: func(r *rig, _ *cloud.Group) { r.in.Hurry = func() bool { return true } }},
		"needless accelerators": {change: func(r *rig, _ *cloud.Group) {
			r.pool.Offerings[0].Template = Machine(Resources("4", "16Gi", "nvidia.com/gpu", "1"))
		}},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			c.change(r, r.oversized())
			r.after(0)
			assert.Empty(t, r.opened(), "its timer has to run out first")
			r.after(10 * time.Minute)
			assert.Equal(t, c.want, r.opened())
			if c.blocker != "" && assert.Len(t, r.last.Survey.Blockers, 1) {
				assert.Equal(t, c.blocker, r.last.Survey.Blockers[0].Kind)
				assert.InDelta(t, 1.45, r.last.Survey.Blockers[0].Cost.Amount(), 0.01)
			}
		})
	}
}

func TestWhatAMoveTakes(t *testing.T) {
	run(t, "nothing while a PodDisruptionBudget has run out", func(t *testing.T, r *rig) {
		r.oversized()
		r.after(0)
		r.budget("a", 0, 2, 3)
		r.after(10 * time.Minute)
		assert.Empty(t, r.opened())
		r.Budgets[0].Status.DisruptionsAllowed = 1
		r.after(5 * time.Minute)
		assert.NotEmpty(t, r.opened())
	})
	run(t, "no full node, and an empty one before a new one", func(t *testing.T, r *rig) {
		r.oversized()
		for range 7 {
			r.node(r.pool, "4")
		}
		r.node(r.pool)
		assert.Empty(t, r.settle())
		assert.Equal(t, "1 > []", r.opened())
	})
	run(t, "no workload that has just been moved, unless that wastes much", func(t *testing.T, r *rig) {
		r.Consolidation = consolidating
		r.pool.Offerings[0].Price = cloud.Hourly(0.2)
		r.node(r.pool, "1500m")
		r.node(r.pool, "2100m")
		r.Consolidation.Enabled = false
		require.Equal(t, []string{"pool-0"}, r.settle())
		r.Nodes, r.Pods = r.Nodes[1:], r.Pods[1:]
		r.pool.Instances, r.pool.Target = r.pool.Instances[1:], 1

		r.Consolidation.Enabled = true
		cheaper := r.priced("cheaper", "2200m", "8Gi", 0.12)
		r.settle()
		r.settle()
		assert.Empty(t, r.opened())
		cheaper.Offerings[0].Price = cloud.Hourly(0.05)
		r.settle()
		r.after(10 * time.Minute)
		assert.Equal(t, "1 > [{cheaper 1}]", r.opened())
		cheaper.Offerings[0].Price = cloud.Hourly(0.12)
		r.after(24 * time.Hour)
		r.settle()
		r.after(10 * time.Minute)
		assert.Equal(t, "1 > [{cheaper 1}]", r.opened())
	})
	run(t, "no pod twice", func(t *testing.T, r *rig) {
		r.oversized()
		for _, size := range []string{"4", "32"} {
			r.priced("spot"+size, size, "128Gi", 0.1*float64(len(size)*len(size))).Offerings[0].CapacityType = cloud.Spot
		}
		r.node(r.Groups[3], "1")
		r.after(0)
		_, evictions := r.last.Survey.Totals()
		assert.Equal(t, 4, evictions)
		assert.Len(t, r.last.Survey.Steps, 2)
	})
}

func TestPreferencesSurviveAConsolidation(t *testing.T) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	wish := []v1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: v1.PodAffinityTerm{TopologyKey: v1.LabelHostname, LabelSelector: selector}}}
	for name, c := range map[string]struct {
		change func(*v1.Pod)
		want   string
	}{
		"none": {func(*v1.Pod) {}, "2 > []"},
		"soft anti-affinity": {func(pod *v1.Pod) {
			pod.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: wish}}
		}, ""},
		"soft spread": {func(pod *v1.Pod) {
			pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: v1.LabelHostname, WhenUnsatisfiable: v1.ScheduleAnyway, LabelSelector: selector}}
		}, ""},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			r.Consolidation = consolidating
			r.pool.Options = new(Settings().Defaults)
			r.pool.Options.Utilization = 0
			for range 3 {
				r.pod(r.node(r.pool), "web", "1", c.change)
			}
			r.settle()
			assert.Equal(t, c.want, r.opened())
		})
	}
	run(t, "of a pod that stays", func(t *testing.T, r *rig) {
		r.oversized()
		r.Nodes[0].Labels[v1.LabelTopologyZone] = "a"
		r.pool.Offerings[0].Template.Labels[v1.LabelTopologyZone] = "b"
		wish[0].PodAffinityTerm.TopologyKey = v1.LabelTopologyZone
		other := r.priced("other", "1", "4Gi", 0.5, v1.LabelTopologyZone, "a")
		other.Min, other.Max = 1, 1
		client := r.pod(r.node(other), "client", "1")
		client.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: wish}}
		r.settle()
		assert.Empty(t, r.opened())
	})
}

func TestTheSavingIsKnownWithTheFlagOff(t *testing.T) {
	run(t, "", func(t *testing.T, r *rig) {
		r.oversized()
		r.Consolidation.Enabled = false
		r.settle()
		saving, evictions := r.last.Survey.Totals()
		assert.InDelta(t, 1.4, saving.Amount(), 0.001)
		assert.Equal(t, 3, evictions)
		assert.Empty(t, r.unneeded())

		first := r.last.Survey
		r.after(time.Hour)
		assert.Same(t, first, r.last.Survey, "nothing has changed")
		r.pod(r.Nodes[0], "web", "2")
		r.after(time.Hour)
		assert.NotSame(t, first, r.last.Survey)
	})
}

func TestNewPodsAreSteeredOffSurplusNodes(t *testing.T) {
	run(t, "", func(t *testing.T, r *rig) {
		r.Consolidation = consolidating
		for range 3 {
			node := r.node(r.pool)
			for range 5 {
				job := r.pod(node, "web", "500m")
				job.Spec.RestartPolicy = v1.RestartPolicyNever
				annotated(prefix+"safe-to-evict", "false")(r, job)
			}
		}
		assert.Empty(t, r.settle())
		assert.Empty(t, r.opened())
		assert.Equal(t, []string{"pool-0"}, r.unneeded())
		r.Pods = r.Pods[5:]
		assert.Equal(t, []string{"pool-0"}, r.after(time.Second), "its timer has run out already")
	})
}

func TestAConsolidationsCourse(t *testing.T) {
	// begin opens a command that trades three half-empty nodes for a big one.
	begin := func(r *rig) (big *cloud.Group) {
		r.Consolidation, r.Drains = consolidating, 10
		r.pool.Offerings[0].Price = cloud.Hourly(0.4)
		big = r.priced("big", "8", "32Gi", 0.5)
		for _, cpu := range []string{"2100m", "2300m", "2200m"} {
			r.node(r.pool, cpu)
		}
		r.settle()
		require.Equal(r.t, "3 > [{big 1}]", r.opened())
		r.in.Standing.Replacements = r.last.Replacements()
		big.Target++
		assert.Empty(r.t, r.after(time.Second))
		assert.Empty(r.t, r.last.Shut, "the new node has not come")
		return big
	}
	shut := func(r *rig) {
		for _, node := range r.Nodes[:3] {
			node.Spec.Taints = []v1.Taint{marks.ShutTaint(Now)}
		}
	}
	run(t, "shuts all, and drains the largest pod first within the budget", func(t *testing.T, r *rig) {
		r.arrive(begin(r), 1)
		assert.Empty(t, r.after(time.Second))
		assert.Len(t, r.last.Shut, 3)
		shut(r)
		assert.Equal(t, []string{"pool-1"}, r.after(time.Second))
		r.draining = []string{"pool-1"}
		assert.Empty(t, r.after(time.Second))
		r.file("disruption: {budgets: {nodes: 50%, reasons: consolidation}}")
		assert.Equal(t, []string{"pool-2"}, r.after(time.Second))
	})
	run(t, "a removal that has failed before does not take its turn", func(t *testing.T, r *rig) {
		big := begin(r)
		empty := r.node(r.priced("tiny", "1", "1Gi", 0.01))
		r.in.Standing.Setbacks = map[string]ledger.Setback{empty.Name: {At: Now}}
		r.after(0)
		r.arrive(big, 1)
		assert.Empty(t, r.after(10*time.Minute))
		assert.Len(t, r.last.Shut, 3)
	})
	run(t, "a pause opens the nodes again", func(t *testing.T, r *rig) {
		r.arrive(begin(r), 1)
		shut(r)
		r.file("disruption: {paused: true}")
		assert.Empty(t, r.after(time.Second))
		r.noticed(ledger.ReplacementAbandoned)
		assert.Empty(t, r.last.Shut)
	})
	run(t, "a stall opens them until it has passed", func(t *testing.T, r *rig) {
		r.arrive(begin(r), 1)
		r.budget("a", 0, 2, 3)
		r.after(time.Second)
		assert.Len(t, r.last.Shut, 3)
		r.after(2 * time.Minute)
		assert.Empty(t, r.last.Shut)
		r.Budgets = nil
		r.after(time.Second)
		assert.Len(t, r.last.Shut, 3)
	})
	run(t, "a pod that gets no other node ends it", func(t *testing.T, r *rig) {
		r.arrive(begin(r), 1)
		shut(r)
		r.in.Up = &scaleup.Plan{Unserved: []scaleup.Unserved{{Pods: r.AddPods("new", 1, Resources("1", "1Mi"))}}}
		assert.Empty(t, r.after(time.Second))
		r.noticed(ledger.ReplacementAbandoned)
	})
	run(t, "a scale-up does not pause it", func(t *testing.T, r *rig) {
		r.arrive(begin(r), 1)
		shut(r)
		r.in.Standing.Added = map[string]time.Time{"other": r.in.Now}
		assert.Len(t, r.after(time.Second), 1)
	})
	run(t, "the node at which it is given up is not tried again at once", func(t *testing.T, r *rig) {
		r.arrive(begin(r), 1)
		shut(r)
		r.AddPods("new", 1, Resources("8", "1Mi"), On(r.Nodes[3]))
		assert.Empty(t, r.after(time.Second))
		r.noticed(ledger.ReplacementAbandoned)
		r.Pods = r.Pods[:3]
		clear(r.owners)
		for _, node := range r.Nodes {
			node.Spec.Taints = nil
		}
		r.after(time.Second)
		for _, command := range r.last.Replacements() {
			for _, removal := range command.Remove {
				assert.NotEqual(t, "pool-1", removal.Node.Name)
			}
		}
	})
	run(t, "a failed launch evicts nothing", func(t *testing.T, r *rig) {
		begin(r).Target = 0
		assert.Empty(t, r.after(time.Second))
		r.noticed(ledger.ReplacementAbandoned)
	})
}

func TestBudgetsBoundScaleDown(t *testing.T) {
	// It is Thursday, 13:10 in Berlin.
	for budgets, want := range map[string]int{
		"[]":                                6,
		"[{nodes: 2}]":                      2,
		"[{nodes: 34%}]":                    3,
		"[{nodes: 4}, {nodes: '1'}]":        1,
		"[{nodes: 0, reasons: [unneeded]}]": 6,
		"[{nodes: 0, reasons: [Empty]}]":    0,
		"[{nodes: 0, nodeGroups: [other]}]": 6,
		"[{nodes: 1, nodeGroups: [pool]}]":  1,
		"[{nodes: 0, window: {from: 13:00, to: 14:00, timeZone: Europe/Berlin}}]":              0,
		"[{nodes: 0, window: {from: 13:00, to: 14:00, timeZone: UTC}}]":                        6,
		"[{nodes: 0, window: {days: [Thursday], timeZone: UTC}}]":                              0,
		"[{nodes: 0, window: {days: [wed], from: 22:00, to: 13:30, timeZone: Europe/Berlin}}]": 0,
		"[{nodes: 0, window: {days: [thu], from: 22:00, to: 13:30, timeZone: Europe/Berlin}}]": 6,
	} {
		run(t, budgets, func(t *testing.T, r *rig) {
			for range 6 {
				r.node(r.pool)
			}
			r.file("disruption: {budgets: " + budgets + "}")
			assert.Len(t, r.settle(), want)
		})
	}
}

func TestADrainHoldsItsPlaceInABudgetWhileTheCloudEndsTheMachine(t *testing.T) {
	run(t, "", func(t *testing.T, r *rig) {
		r.node(r.pool)
		r.draining = []string{r.node(r.pool).Name}
		r.pool.Instances[1].State = cloud.Deleting
		r.file("disruption: {budgets: {nodes: 1}}")
		assert.Empty(t, r.settle())
		r.draining = nil
		assert.Equal(t, []string{"pool-0"}, r.after(10*time.Minute))
	})
}

func TestATaintedNodeOfAnUnreadableGroupHoldsItsPlaceInABudget(t *testing.T) {
	run(t, "for a while", func(t *testing.T, r *rig) {
		broken := r.group("broken")
		r.node(r.pool)
		r.node(broken).Spec.Taints = []v1.Taint{marks.DeletionTaint(Now.Add(9 * time.Minute))}
		broken.Err = assert.AnError
		r.file("disruption: {budgets: {nodes: 1}}")
		assert.Empty(t, r.settle())
		assert.Equal(t, []string{"pool-0"}, r.after(10*time.Minute))
	})
	run(t, "if the group has never been read", func(t *testing.T, r *rig) {
		broken := r.group("broken")
		r.node(r.pool)
		r.node(broken).Spec.Taints = []v1.Taint{marks.DeletionTaint(Now.Add(9 * time.Minute))}
		broken.Err = assert.AnError
		broken.Instances = nil
		r.file("disruption: {budgets: {nodes: 1}}")
		assert.Empty(t, r.settle())
	})
}

func TestADrainThatTheSchedulerCouldStrandIsCalledOff(t *testing.T) {
	run(t, "", func(t *testing.T, r *rig) {
		r.node(r.pool, "1400m", "500m")
		// The small pod is drawn to the emptier node, which the large one needs.
		r.staying("a", "2500m")
		r.staying("a", "3400m")
		assert.Empty(t, r.settle())
		assert.Contains(t, r.why(), "the scheduler spreads")
		assert.Empty(t, r.unneeded())
	})
}

func TestACalledOffDrainLeavesItsRoomToAnotherNode(t *testing.T) {
	run(t, "", func(t *testing.T, r *rig) {
		r.node(r.pool, "1400m", "500m")
		// This node is a little busier, so at first it is examined second. The taint keeps the first one's pods off it.
		other := r.node(r.pool)
		other.Spec.Taints = []v1.Taint{{Key: "dedicated", Effect: v1.TaintEffectNoSchedule}}
		r.AddPods("web", 1, Resources("1400m", "8000Mi"), On(other))
		r.staying("a", "2500m")
		r.staying("a", "3400m")
		assert.Empty(t, r.settle())
		assert.Contains(t, r.why(), "the scheduler spreads")
		assert.Empty(t, r.after(r.Recheck))
		assert.Equal(t, []string{other.Name}, r.after(10*time.Minute))
	})
}

func TestAMoveWhoseDrainFailsIsTriedAgainAfterADoublingPause(t *testing.T) {
	run(t, "", func(t *testing.T, r *rig) {
		r.oversized()
		r.settle()
		for _, pause := range []time.Duration{r.Recheck, 2 * r.Recheck} {
			require.NotEmpty(t, r.opened())
			r.in.Standing.Replacements = r.last.Replacements()
			r.in.Standing.Setbacks = map[string]ledger.Setback{"big-0": {At: r.in.Now}}
			r.after(time.Second)
			r.noticed(ledger.ReplacementAbandoned)
			r.in.Standing.Setbacks = nil
			r.after(pause - time.Second)
			assert.Empty(t, r.opened())
			assert.Contains(t, r.last.Kept[0].Why, "its last move was given up")
			r.after(time.Second)
		}
		assert.NotEmpty(t, r.opened())
	})
}
