package disrupt_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/podrules"
	"ladder.local/cluster-autoscaler/internal/scaleup"
	. "ladder.local/cluster-autoscaler/test/testkit" //nolint:revive // The builders read as a language.
)

const prefix = "cluster-autoscaler.kubernetes.io/"

// rig plans with the flags' defaults. Its machines have 4 cores, unless a test says otherwise.
type rig struct {
	World
	disrupt.Planner
	t    *testing.T
	in   disrupt.Input
	pool *cloud.Group
	last *disrupt.Plan
	// draining has the nodes whose removal has begun, and owners the command of each new node.
	draining   []string
	owners     map[string]string
	incomplete time.Time
	// letdowns are by offering.
	letdowns map[string]*nodegroup.Letdown
}

func run(t *testing.T, name string, test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) {
		r := &rig{t: t, in: disrupt.Input{Now: Now, Up: &scaleup.Plan{}}, owners: map[string]string{}}
		r.Solver = newSolver(t)
		r.Settings = disrupt.Settings{
			Rules:         podrules.Rules{SystemPods: true, SystemPodAge: time.Hour, LocalStorage: true, CustomControllers: true},
			RemoveUnready: true, Recheck: 5 * time.Minute, Parallelism: 10, Drains: 1,
			CoolDown: disrupt.CoolDown{AfterAdd: 10 * time.Minute, AfterFailure: 3 * time.Minute},
			Climb:    disrupt.Climb{PerGroup: 1, MinAge: 10 * time.Minute, FirstPause: 30 * time.Minute},
		}
		for _, namespace := range []string{"default", "kube-system"} {
			meta := metav1.ObjectMeta{Namespace: namespace, Name: "web"}
			r.ReplicaSets = append(r.ReplicaSets, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(2))}})
			r.DaemonSets = append(r.DaemonSets, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
				Template: v1.PodTemplateSpec{Spec: v1.PodSpec{NodeSelector: map[string]string{"no": "node"}}},
			}})
		}
		r.pool = r.group("pool")
		test(t, r)
	})
}

func newSolver(t *testing.T) *scaleup.Planner {
	profiles, err := fit.Profiles("")
	require.NoError(t, err)
	filters, err := fit.NewFilters(t.Context(), profiles)
	require.NoError(t, err)
	return &scaleup.Planner{Filters: filters, Chain: &expander.Chain{}, Settings: scaleup.Settings{Limits: NoLimits()}}
}

// enter gives the fleet what the ledger would.
func (r *rig) enter(fleet *nodegroup.Fleet) {
	fleet.CloudGroups[0].Incomplete = r.incomplete
	for i, launch := range r.in.Up.Launches {
		r.in.Up.Launches[i].Offering = fleet.Offering(launch.Offering.ID)
	}
	for id, letdown := range r.letdowns {
		fleet.Offering(id).Letdown = letdown
	}
	for _, name := range r.draining {
		fleet.Node(name).Reach(nodegroup.Draining)
	}
	for _, node := range fleet.Nodes {
		node.Command = r.owners[node.Name]
	}
	given := map[*nodegroup.Offering]int{}
	for _, command := range r.in.Standing.Replacements {
		if fleet.Node(command.Remove[0].Node.Name) == nil {
			command.Removed = cmp.Or(command.Removed, r.in.Now)
		}
		offering := fleet.Offering(command.Add[0].Offering)
		for range r.lacking(command) {
			if i := given[offering]; i < len(offering.Units) {
				offering.Units[i].Command = command.ID
				given[offering]++
			}
		}
	}
}

func (r *rig) lacking(command *ledger.Command) int {
	n := command.Add[0].Nodes
	for _, id := range r.owners {
		if id == command.ID {
			n--
		}
	}
	return n
}

func (r *rig) group(id string, labels ...string) *cloud.Group {
	group := r.AddGroup(id, Machine(Resources("4", "16Gi"), labels...))
	group.Offerings[0].CapacityType = cloud.OnDemand
	return group
}

// node adds a node with a pod for each amount of CPU.
func (r *rig) node(group *cloud.Group, cpus ...string) *v1.Node {
	node := r.AddNode(group)
	for _, cpu := range cpus {
		r.AddPods("web", 1, Resources(cpu, "1Mi"), On(node))
	}
	return node
}

func (r *rig) budget(name string, allowed, desired, expected int32) {
	r.Budgets = append(r.Budgets, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Pods[0].Namespace, Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed, CurrentHealthy: desired + allowed, DesiredHealthy: desired, ExpectedPods: expected},
	})
}

// after plans once more, and returns the nodes whose removal starts.
func (r *rig) after(wait time.Duration) (removed []string) {
	r.in.Now = r.in.Now.Add(wait)
	r.in.Snapshot, r.in.Fleet = r.Observe()
	r.enter(r.in.Fleet)
	var err error
	r.last, err = r.Plan(r.t.Context(), r.in)
	require.NoError(r.t, err)
	r.in.Memory = r.last.Memory
	r.in.Standing.Replacements = slices.DeleteFunc(r.in.Standing.Replacements, func(c *ledger.Command) bool { return slices.Contains(r.last.Closed, c.ID) })
	for _, removal := range r.last.Removals() {
		removed = append(removed, removal.Node.Name)
	}
	require.Len(r.t, r.last.Kept, len(r.Nodes)-len(removed), "each node that stays has a reason")
	return removed
}

// settle lets the unneeded time pass.
func (r *rig) settle() []string {
	r.after(0)
	return r.after(10 * time.Minute)
}

func (r *rig) unneeded() []string { return slices.Sorted(maps.Keys(r.last.Memory.Unneeded)) }

// why is the reason that pool-0 stays.
func (r *rig) why() string {
	for _, kept := range r.last.Kept {
		if kept.Node.Name == "pool-0" {
			return kept.Why
		}
	}
	return ""
}

type change = func(*rig, *v1.Pod)

func annotated(key, value string) change {
	return func(_ *rig, pod *v1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

func ownedBy(version, kind string) change {
	return func(_ *rig, pod *v1.Pod) {
		pod.OwnerReferences[0].APIVersion, pod.OwnerReferences[0].Kind = version, kind
	}
}

func TestWhichPodsHoldTheirNode(t *testing.T) {
	safe := func(value string) change { return annotated(prefix+"safe-to-evict", value) }
	volume := func(source v1.VolumeSource) change {
		return func(_ *rig, pod *v1.Pod) { pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: source}} }
	}
	system := func(age time.Duration) change {
		return func(_ *rig, pod *v1.Pod) {
			pod.Namespace, pod.CreationTimestamp = "kube-system", metav1.NewTime(Now.Add(-age))
		}
	}
	budget := func(name string, allowed, desired, expected int32) change {
		return func(r *rig, _ *v1.Pod) { r.budget(name, allowed, desired, expected) }
	}
	rules := func(rules podrules.Rules) change { return func(r *rig, _ *v1.Pod) { r.Rules = rules } }
	bare := func(_ *rig, pod *v1.Pod) { pod.OwnerReferences = nil }
	tolerant := func(_ *rig, pod *v1.Pod) { pod.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}} }
	refilled := func(r *rig, _ *v1.Pod) {
		r.in.Standing.Setbacks = map[string]ledger.Setback{"pool-0": {CameBack: true}}
	}
	scratch := volume(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}})
	for name, c := range map[string]struct {
		changes []change
		why     string
	}{
		"replicated":             {},
		"bare":                   {[]change{bare}, "no controller"},
		"bare and safe":          {[]change{bare, safe("true")}, ""},
		"bare and finished":      {[]change{bare, func(_ *rig, p *v1.Pod) { p.Status.Phase = v1.PodSucceeded }}, ""},
		"bare and overstayed":    {[]change{bare, func(_ *rig, p *v1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(Now.Add(-61 * time.Second))) }}, ""},
		"tolerant":               {[]change{tolerant}, ""},
		"tolerant and back":      {[]change{tolerant, refilled}, "tolerates the deletion taint"},
		"another came back":      {[]change{refilled}, ""},
		"mirror":                 {[]change{bare, annotated(v1.MirrorPodAnnotationKey, "x")}, ""},
		"expendable":             {[]change{safe("false"), func(_ *rig, p *v1.Pod) { p.Spec.Priority = new(int32(-11)) }}, ""},
		"daemon":                 {[]change{ownedBy("apps/v1", "DaemonSet"), scratch, safe("false")}, ""},
		"not safe":               {[]change{safe("false")}, `safe-to-evict "false"`},
		"on completion":          {[]change{safe("on-completion")}, "on-completion"},
		"owner gone":             {[]change{ownedBy("batch/v1", "Job"), safe("true")}, "Job web is gone"},
		"few replicas":           {[]change{rules(podrules.Rules{CustomControllers: true, MinReplicas: 3})}, "--min-replica-count"},
		"enough replicas":        {[]change{rules(podrules.Rules{CustomControllers: true, MinReplicas: 2})}, ""},
		"custom controller":      {[]change{ownedBy("example.com/v1", "StatefulSet")}, "--skip-nodes-with-custom-controller-pods"},
		"flags off":              {[]change{ownedBy("example.com/v1", "Queue"), system(0), scratch, rules(podrules.Rules{})}, ""},
		"system":                 {[]change{system(0)}, "--skip-nodes-with-system-pods"},
		"system with a budget":   {[]change{system(0), budget("a", 1, 1, 2)}, ""},
		"system and old":         {[]change{system(2 * time.Hour)}, ""},
		"system, old, not safe":  {[]change{system(2 * time.Hour), safe("false")}, `safe-to-evict "false"`},
		"emptyDir":               {[]change{scratch}, "local volume data"},
		"hostPath":               {[]change{volume(v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{}})}, "local volume data"},
		"emptyDir in memory":     {[]change{volume(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{Medium: v1.StorageMediumMemory}})}, ""},
		"emptyDir listed":        {[]change{scratch, annotated(prefix+"safe-to-evict-local-volumes", "logs,data")}, ""},
		"claim missing":          {[]change{safe("true"), func(_ *rig, p *v1.Pod) { Sharing("gpu")(p) }}, `"gpu" not found`},
		"claim without DRA":      {[]change{safe("true"), func(r *rig, p *v1.Pod) { Sharing("gpu")(p); r.NoDRA = "off" }}, "DRA is not simulated (off)"},
		"budget spent":           {[]change{budget("a", 0, 1, 2)}, "no disruption left"},
		"budget spent, and safe": {[]change{budget("a", 0, 1, 2), safe("true")}, "no disruption left"},
		"budget impossible":      {[]change{budget("a", 0, 1, 1)}, "can never allow"},
		"two budgets":            {[]change{budget("a", 1, 1, 2), budget("b", 1, 1, 2)}, "never be evicted"},
		"budget met, not ready":  {[]change{budget("a", 0, 1, 2), func(_ *rig, p *v1.Pod) { p.Status.Conditions = nil }}, ""},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			r.node(r.pool, "1")
			r.node(r.pool, "3")
			for _, change := range c.changes {
				change(r, r.Pods[0])
			}
			if removed := r.settle(); c.why == "" {
				assert.Equal(t, []string{"pool-0"}, removed, r.why())
			} else {
				assert.Empty(t, removed)
				assert.Contains(t, r.why(), "/web-0 ")
				assert.Contains(t, r.why(), c.why)
			}
		})
	}
}

func TestUtilization(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	for name, c := range map[string]struct {
		requests                  v1.ResourceList
		gpus, daemon, ignore, out bool
	}{
		"at the threshold":       {requests: Resources("2", "8Gi"), out: true},
		"CPU above":              {requests: Resources("2001m", "1Gi")},
		"memory above":           {requests: Resources("1", "8193Mi")},
		"GPUs alone count":       {requests: Resources("4", "16Gi", gpu, "1"), gpus: true, out: true},
		"GPUs above":             {requests: Resources("1", "1Gi", gpu, "2"), gpus: true},
		"a daemon counts":        {requests: Resources("1", "1Gi"), daemon: true},
		"a daemon is ignored":    {requests: Resources("1", "1Gi"), daemon: true, ignore: true, out: true},
		"and so is what it uses": {requests: Resources("1001m", "1Gi"), daemon: true, ignore: true},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			r.pool.Options = new(Settings().Defaults)
			r.pool.Options.IgnoreDaemonSets = c.ignore
			if c.gpus {
				r.pool.Offerings[0].Template = Machine(Resources("4", "16Gi", gpu, "2"))
			}
			node := r.node(r.pool)
			r.AddPods("web", 1, c.requests, On(node))
			if c.daemon {
				ownedBy("apps/v1", "DaemonSet")(r, r.AddPods("web", 1, Resources("2", "1Mi"), On(node))[0])
			}
			r.node(r.pool).Annotations = map[string]string{prefix + "scale-down-disabled": "true"}
			assert.Equal(t, c.out, len(r.settle()) == 1, r.why())
		})
	}
}

func TestTimers(t *testing.T) {
	for wait, status := range map[time.Duration]v1.ConditionStatus{10 * time.Minute: v1.ConditionTrue, 20 * time.Minute: v1.ConditionUnknown} {
		run(t, wait.String(), func(t *testing.T, r *rig) {
			r.node(r.pool).Status.Conditions[0].Status = status
			assert.Empty(t, r.after(0))
			assert.Empty(t, r.after(wait-time.Second))
			assert.Len(t, r.after(time.Second), 1)
			r.RemoveUnready = false
			assert.Equal(t, status == v1.ConditionTrue, len(r.after(0)) == 1)
		})
	}
	run(t, "one busy loop restarts it", func(t *testing.T, r *rig) {
		node := r.node(r.pool)
		r.after(0)
		r.AddPods("web", 1, Resources("3", "1Mi"), On(node))
		r.after(time.Minute)
		r.Pods = nil
		assert.Empty(t, r.after(10*time.Minute))
		assert.Len(t, r.after(10*time.Minute), 1)
	})
	run(t, "recheck", func(t *testing.T, r *rig) {
		r.node(r.pool, "1")
		r.after(0)
		r.node(r.pool, "3")
		r.after(5*time.Minute - time.Second)
		assert.Empty(t, r.unneeded())
		r.after(time.Second)
		assert.Equal(t, []string{"pool-0"}, r.unneeded())
	})
}

func TestCoolDowns(t *testing.T) {
	in := func(group string) map[string]time.Time { return map[string]time.Time{group: Now.Add(10 * time.Minute)} }
	for name, c := range map[string]struct {
		history ledger.Past
		local   bool
		pause   time.Duration
	}{
		"add":                {history: ledger.Past{Added: in("other")}, pause: 10 * time.Minute},
		"delete":             {history: ledger.Past{Deleted: in("other")}, pause: time.Minute},
		"failure, here":      {history: ledger.Past{Failed: in("pool")}, pause: 3 * time.Minute},
		"failure, elsewhere": {history: ledger.Past{Failed: in("other")}},
		"the node's own setback": {
			history: ledger.Past{Setbacks: map[string]ledger.Setback{"pool-0": {At: Now.Add(10 * time.Minute), Pause: time.Hour}}}, pause: time.Hour,
		},
		"local, here":      {history: ledger.Past{Added: in("pool")}, local: true, pause: 10 * time.Minute},
		"local, elsewhere": {history: ledger.Past{Added: in("other")}, local: true},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			r.node(r.pool)
			r.in.Standing.Past, r.CoolDown.Local, r.CoolDown.AfterDelete = c.history, c.local, time.Minute
			r.after(0)
			assert.Equal(t, c.pause > 0, len(r.after(10*time.Minute+max(0, c.pause-time.Second))) == 0)
			assert.Len(t, r.after(time.Second), 1, "the timer ran on")
		})
	}
}

func TestHowManyEmptyNodesGo(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*rig)
		want   int
	}{
		"all":           {func(*rig) {}, 4},
		"group minimum": {func(r *rig) { r.pool.Min = 3 }, 1},
		"in flight": {func(r *rig) {
			r.pool.Min, r.draining, r.in.Standing.Removals = 2, []string{"pool-0"}, 1
		}, 1},
		"unfilled":     {func(r *rig) { r.pool.Min, r.pool.Target = 3, 9 }, 1},
		"lower target": {func(r *rig) { r.pool.Min, r.pool.Target = 3, 3 }, 0},
		"declared minimum": {func(r *rig) {
			r.node(r.group("other"))
			r.File = &nodegroup.File{NodeGroups: []nodegroup.Declaration{{Name: "all", MinSize: 3, CloudGroups: []string{"pool", "other"}}}}
		}, 2},
		"cores":             {func(r *rig) { r.Solver.Limits.MilliCPU.Min = 8000 }, 2},
		"memory":            {func(r *rig) { r.Solver.Limits.Memory.Min = 33 << 30 }, 1},
		"parallelism":       {func(r *rig) { r.Parallelism, r.in.Standing.Removals = 3, 1 }, 2},
		"a pending pod":     {func(r *rig) { r.AddPods("web", 1, Resources("3", "1Mi")) }, 3},
		"zero or max":       {func(r *rig) { r.pool.Options, r.Parallelism = &cloud.Options{ZeroOrMax: true}, 1 }, 4},
		"zero or max, busy": {func(r *rig) { r.pool.Options = &cloud.Options{ZeroOrMax: true}; r.node(r.pool, "3") }, 0},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			for range 4 {
				r.node(r.pool)
			}
			c.change(r)
			assert.Len(t, r.settle(), c.want)
		})
	}
}

func TestOrder(t *testing.T) {
	run(t, "empty first, and one drain at a time", func(t *testing.T, r *rig) {
		r.node(r.pool, "200m")
		r.node(r.pool, "100m")
		r.node(r.pool)
		r.node(r.pool, "3")
		assert.Equal(t, []string{"pool-2", "pool-1"}, r.settle())
	})
	run(t, "the least preferred", func(t *testing.T, r *rig) {
		r.node(r.pool, "1")
		r.node(r.group("worse"), "1")
		r.File = &nodegroup.File{NodeGroups: []nodegroup.Declaration{{Name: "all", CloudGroups: []string{"pool", "worse"}}}}
		assert.Equal(t, []string{"worse-0"}, r.settle())
	})
	run(t, "zones stay level", func(t *testing.T, r *rig) {
		for _, zone := range []string{"a", "b", "c"} {
			group := r.group(zone, v1.LabelTopologyZone, zone)
			for range 3 {
				r.node(group)
			}
		}
		r.Solver.Limits.MilliCPU.Min = 24000
		assert.ElementsMatch(t, []string{"a-0", "b-0", "c-0"}, r.settle())
	})
}

func TestSimulationIsCumulative(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*rig)
		want   int
	}{
		"room is used up":        {func(*rig) {}, 2},
		"a budget is not":        {func(r *rig) { r.budget("a", 1, 3, 4) }, 2},
		"a drain needs its room": {func(r *rig) { r.draining = []string{"pool-3"} }, 1},
		"upcoming is no room":    {func(r *rig) { r.pool.Target += 5 }, 2},
		"nor is a cordoned node": {func(r *rig) {
			for _, node := range r.Nodes[1:] {
				node.Spec.Unschedulable = true
			}
		}, 1},
		"anti-affinity": {func(r *rig) {
			for _, pod := range r.Pods {
				Avoiding("web", v1.LabelHostname)(pod)
			}
		}, 0},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			for range 4 {
				r.node(r.pool, "2")
			}
			c.change(r)
			r.settle()
			assert.Len(t, r.unneeded(), c.want)
		})
	}
}

func TestAnEmptyNodeWaitsForThePodThatScaleUpMeansForIt(t *testing.T) {
	run(t, "until nothing is on its way", func(t *testing.T, r *rig) {
		a, b := r.group("a", v1.LabelTopologyZone, "a"), r.group("b", v1.LabelTopologyZone, "b")
		r.node(a, "3")
		r.node(b, "3")
		r.node(b, "3")
		empty := r.node(b)
		pod := r.AddPods("web", 1, Resources("3", "1Mi"), Spreading(v1.LabelTopologyZone))[0]
		r.in.Up.Placements = []scaleup.Placement{{Pod: pod, Node: empty.Name}, {Offering: &nodegroup.Offering{}}}
		assert.Empty(t, r.settle())
		assert.Equal(t, []string{empty.Name}, r.unneeded(), "its timer runs on")
		r.in.Up.Placements = nil
		assert.Equal(t, []string{empty.Name}, r.after(time.Second))
	})
}

func TestWhatTheProviderCannotRemoveStays(t *testing.T) {
	run(t, "a held group", func(t *testing.T, r *rig) {
		r.node(r.pool)
		r.pool.Hold.Shrink = "it is paused"
		assert.Empty(t, r.settle())
		assert.Empty(t, r.unneeded())
		assert.Equal(t, "its group may not shrink, since it is paused", r.last.Kept[0].Why)
	})
	run(t, "a pinned instance leaves the room above the minimum to another", func(t *testing.T, r *rig) {
		r.node(r.pool)
		free := r.node(r.pool)
		r.pool.Min, r.pool.Instances[0].Pinned = 1, "another Machine is marked"
		assert.Equal(t, []string{free.Name}, r.settle())
	})
	run(t, "a pinned instance keeps its timer", func(t *testing.T, r *rig) {
		node := r.node(r.pool)
		r.pool.Instances[0].Pinned = "another Machine is marked"
		assert.Empty(t, r.settle())
		assert.Equal(t, "another Machine is marked", r.last.Kept[0].Why)
		r.pool.Instances[0].Pinned = ""
		assert.Equal(t, []string{node.Name}, r.after(time.Second))
	})
}

func TestANodeThatOnlyWaitsSpendsNothing(t *testing.T) {
	run(t, "a budget is spent by the drain that starts", func(t *testing.T, r *rig) {
		for range 4 {
			r.node(r.pool, "500m")
		}
		r.Drains = 10
		r.budget("a", 1, 3, 4)
		assert.Equal(t, []string{"pool-0"}, r.settle())
		r.draining = []string{"pool-0"}
		assert.Empty(t, r.after(time.Second))
		assert.Equal(t, []string{"pool-1", "pool-2"}, r.unneeded(), "their timers run on")
	})
	for name, wait := range map[string]func(*rig){
		"a pod that must finish": func(r *rig) { annotated(prefix+"safe-to-evict", "on-completion")(r, r.Pods[0]) },
		"a failed removal":       func(r *rig) { r.in.Standing.Setbacks = map[string]ledger.Setback{"pool-0": {At: Now}} },
	} {
		run(t, name+" leaves the room above the minimum", func(t *testing.T, r *rig) {
			r.node(r.pool, "100m")
			r.node(r.pool, "1")
			r.pool.Min = 1
			wait(r)
			assert.Equal(t, []string{"pool-1"}, r.settle())
		})
	}
}

func TestRetriesOfRemovalsDoNotOverlap(t *testing.T) {
	run(t, "and other nodes go meanwhile", func(t *testing.T, r *rig) {
		for range 3 {
			r.node(r.pool)
		}
		r.in.Standing.Setbacks = map[string]ledger.Setback{"pool-0": {At: Now}, "pool-1": {At: Now}}
		r.draining = []string{"pool-0"}
		assert.Equal(t, []string{"pool-2"}, r.settle())
		r.draining = []string{"pool-2"}
		assert.Contains(t, r.after(time.Second), "pool-1")
	})
	run(t, "an evacuation is no such retry", func(t *testing.T, r *rig) {
		r.node(r.pool)
		r.node(r.pool)
		r.pool.Instances[0].Notice = &cloud.Notice{Kind: cloud.Reclaim, Deadline: Now.Add(time.Hour), Drain: true}
		r.in.Standing.Setbacks = map[string]ledger.Setback{"pool-0": {At: Now}, "pool-1": {At: Now}}
		r.draining = []string{"pool-0"}
		r.in.Standing.Draining = map[string]time.Time{"pool-0": Now}
		assert.Equal(t, []string{"pool-1"}, r.settle())
	})
}

func TestTheLongestWaitingGoesFirst(t *testing.T) {
	run(t, "though it is the fuller", func(t *testing.T, r *rig) {
		r.node(r.pool, "100m")
		r.node(r.pool, "200m")
		r.node(r.pool, "3")
		r.in.Memory.Unneeded = map[string]time.Time{"pool-0": Now.Add(-time.Hour), "pool-1": Now.Add(-2 * time.Hour)}
		assert.Equal(t, []string{"pool-1"}, r.after(0))
	})
}

func TestAnIncompleteGroupIsGivenBack(t *testing.T) {
	for name, c := range map[string]struct {
		safe string
		min  int
		want []string
	}{
		"at once, and whole":              {"true", 0, []string{"pool-0", "pool-1"}},
		"unless a pod holds it":           {"false", 0, nil},
		"or the minimum lets only one go": {"true", 1, nil},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			r.pool.Options = new(Settings().Defaults)
			r.pool.Options.ZeroOrMax = true
			r.node(r.pool, "3")
			r.node(r.pool, "3")
			annotated(prefix+"safe-to-evict", c.safe)(r, r.Pods[1])
			r.incomplete, r.pool.Min, r.in.Standing.Added = Now, c.min, map[string]time.Time{"pool": Now}
			assert.Equal(t, c.want, r.after(0))
		})
	}
}

func TestTimersAreTakenOver(t *testing.T) {
	run(t, "from the taints", func(t *testing.T, r *rig) {
		r.node(r.pool).Spec.Taints = []v1.Taint{{Key: "DeletionCandidateOfClusterAutoscaler", Value: "1767268500", Effect: v1.TaintEffectPreferNoSchedule}}
		_, fleet := r.Observe()
		assert.WithinDuration(t, Now.Add(-5*time.Minute), disrupt.Recall(fleet, 0, Now).Unneeded["pool-0"], 0)
		assert.Empty(t, disrupt.Recall(fleet, time.Minute, Now).Unneeded)
	})
}

func TestAHurriedPlan(t *testing.T) {
	crowd := func(r *rig) {
		r.Parallelism, r.Drains = 100, 100
		for range 60 {
			r.node(r.pool, "10m")
		}
		r.node(r.pool, "3")
	}
	run(t, "examines only a few nodes, and removes no other", func(t *testing.T, r *rig) {
		crowd(r)
		r.after(0)
		r.in.Hurry = func() bool { return true }
		assert.Len(t, r.after(10*time.Minute), 20)
		putOff := slices.DeleteFunc(slices.Clone(r.last.Kept), func(kept disrupt.Kept) bool { return kept.Why != disrupt.NotExamined })
		assert.Len(t, putOff, 40)
	})
	run(t, "lets the timers of the others run on", func(t *testing.T, r *rig) {
		crowd(r)
		r.after(0)
		r.in.Hurry = func() bool { return true }
		require.Empty(t, r.after(9*time.Minute))
		r.in.Hurry = nil
		assert.Len(t, r.after(time.Minute), 60)
	})
	run(t, "drops a timer that no plan has checked for a minute", func(t *testing.T, r *rig) {
		crowd(r)
		r.after(0)
		r.in.Hurry = func() bool { return true }
		r.after(time.Minute)
		require.Len(t, r.unneeded(), 60)
		r.after(time.Minute)
		assert.Len(t, r.unneeded(), 20)
	})
	for name, cpus := range map[string][]string{"empty": nil, "idle": {"5m"}} {
		run(t, "spends no turn on "+name+" nodes at a minimum", func(t *testing.T, r *rig) {
			crowd(r)
			fixed := r.group("fixed")
			for range 20 {
				r.node(fixed, cpus...)
			}
			fixed.Min = 20
			r.in.Hurry = func() bool { return true }
			r.after(0)
			assert.Len(t, r.unneeded(), 20)
		})
	}
	run(t, "spends no turn on nodes that a budget lets none of go", func(t *testing.T, r *rig) {
		crowd(r)
		closed := r.group("closed")
		for range 20 {
			r.node(closed, "5m")
		}
		r.File = &nodegroup.File{Disruption: nodegroup.Disruption{Budgets: []nodegroup.Budget{{Nodes: "0", NodeGroups: []string{"closed"}}}}}
		r.in.Hurry = func() bool { return true }
		assert.Len(t, r.settle(), 20)
	})
	run(t, "starts no timer for a node that it has not examined", func(t *testing.T, r *rig) {
		crowd(r)
		r.in.Hurry = func() bool { return true }
		r.after(0)
		assert.Len(t, r.unneeded(), 20)
	})
}

func TestANodeThatUpstreamHadEmptiedGoesBeforeAnOccupiedOne(t *testing.T) {
	run(t, "after a takeover in mid drain", func(t *testing.T, r *rig) {
		emptied, occupied := r.node(r.pool), r.node(r.pool, "100m")
		r.node(r.pool, "3")
		r.pool.Min = 2
		emptied.Spec.Taints = []v1.Taint{{Key: cluster.DeletionTaint, Effect: v1.TaintEffectNoSchedule}}
		r.in.Memory.Unneeded = map[string]time.Time{occupied.Name: Now.Add(-time.Hour)}
		require.Empty(t, r.after(0), "while it is being handed back")
		emptied.Spec.Taints = nil
		assert.Equal(t, []string{emptied.Name}, r.settle())
	})
}
