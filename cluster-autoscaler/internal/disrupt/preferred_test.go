package disrupt_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/scaleup"
	. "ladder.local/cluster-autoscaler/test/testkit" //nolint:revive // The builders read as a language.
)

// shortage leaves a full on-demand node, pool-0, and spot machines of half its size.
func (r *rig) shortage() (spot *cloud.Group) {
	r.Climb.ToSpot = true
	r.node(r.pool, "2", "2")
	spot = r.AddGroup("spot", Machine(Resources("2", "8Gi")))
	spot.Offerings[0].CapacityType = cloud.Spot
	r.pool.Offerings[0].Price, spot.Offerings[0].Price = cloud.Hourly(0.2), cloud.Hourly(0.05)
	return spot
}

// begin records and orders the replacement that the next plan asks for.
func (r *rig) begin(spot *cloud.Group) {
	require.Empty(r.t, r.after(0))
	require.Len(r.t, r.last.Replacements(), 1)
	r.noticed(ledger.ReplacementStarted)
	command := r.last.Replacements()[0]
	r.in.Standing.Replacements = append(r.in.Standing.Replacements, command)
	spot.Target += command.Add[0].Nodes
}

// arrive gives each new node to the oldest replacement that lacks one, if any does.
func (r *rig) arrive(spot *cloud.Group, n int) {
	for range n {
		node := r.node(spot)
		node.CreationTimestamp = metav1.NewTime(r.in.Now)
		spot.Target--
		if i := slices.IndexFunc(r.in.Standing.Replacements, func(c *ledger.Command) bool { return r.lacking(c) > 0 }); i >= 0 {
			r.owners[node.Name] = r.in.Standing.Replacements[i].ID
		}
	}
}

func (r *rig) noticed(want ...ledger.EventKind) {
	r.t.Helper()
	var got []ledger.EventKind
	for _, event := range r.last.Events {
		got = append(got, event.Kind)
	}
	assert.Equal(r.t, want, got)
}

func TestWhenAReplacementBegins(t *testing.T) {
	declare := func(order ...string) func(*rig, *cloud.Group) {
		return func(r *rig, _ *cloud.Group) {
			r.File = &nodegroup.File{NodeGroups: []nodegroup.Declaration{{Name: "all", CloudGroups: []string{"pool", "spot"}, CapacityTypes: order, ReturnToPreferred: true}}}
			r.Climb.ToSpot = order != nil
		}
	}
	for name, c := range map[string]struct {
		change func(*rig, *cloud.Group)
		begins bool
	}{
		"to spot":       {func(*rig, *cloud.Group) {}, true},
		"to preferred":  {declare(), true},
		"never down":    {declare("on-demand", "spot"), false},
		"off":           {func(r *rig, _ *cloud.Group) { r.Climb.ToSpot = false }, false},
		"the same cost": {func(_ *rig, spot *cloud.Group) { spot.Offerings[0].Price = cloud.Hourly(0.1) }, true},
		"dearer":        {func(_ *rig, spot *cloud.Group) { spot.Offerings[0].Price = cloud.Hourly(0.11) }, false},
		"needless accelerators": {func(_ *rig, spot *cloud.Group) {
			spot.Offerings[0].Template = Machine(Resources("2", "8Gi", "nvidia.com/gpu", "1"))
		}, false},
		"too young": {func(r *rig, _ *cloud.Group) { r.Nodes[0].CreationTimestamp = metav1.NewTime(Now.Add(-time.Minute)) }, false},
		"blocked":   {func(r *rig, _ *cloud.Group) { r.budget("a", 0, 2, 2) }, false},
		"disabled": {func(r *rig, _ *cloud.Group) {
			r.Nodes[0].Annotations = map[string]string{prefix + "scale-down-disabled": "true"}
		}, false},
		"at the minimum":    {func(r *rig, _ *cloud.Group) { r.pool.Min = 1 }, false},
		"pods need the old": {func(r *rig, _ *cloud.Group) { Selecting(v1.LabelHostname, "pool-0")(r.Pods[0]) }, false},
		"a pod follows a smaller one": {func(r *rig, _ *cloud.Group) {
			r.Pods = nil
			r.pod(r.Nodes[0], "cache", "500m")
			r.pod(r.Nodes[0], "web", "1500m", Joining("cache", v1.LabelHostname))
			r.pod(r.Nodes[0], "other", "1")
		}, true},
		"cooling down":   {func(r *rig, _ *cloud.Group) { r.in.Standing.Added = map[string]time.Time{"pool": Now} }, false},
		"drains are off": {func(r *rig, _ *cloud.Group) { r.Drains = 0 }, false},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			c.change(r, r.shortage())
			assert.Empty(t, r.after(0))
			if assert.Equal(t, c.begins, len(r.last.Replacements()) > 0) && c.begins {
				assert.Equal(t, 2, r.last.Replacements()[0].Add[0].Nodes)
			}
		})
	}
	run(t, "no headroom", func(t *testing.T, r *rig) {
		r.shortage().Max = 1
		r.after(0)
		assert.Empty(t, r.last.Replacements())
		r.noticed(ledger.ReplacementBlocked)
	})
	run(t, "within a cloud group at its minimum", func(t *testing.T, r *rig) {
		r.pool.Offerings = append(r.pool.Offerings, r.shortage().Offerings[0])
		r.Groups, r.pool.Min = r.Groups[:1], 1
		r.after(0)
		assert.Len(t, r.last.Replacements(), 1)
	})
	run(t, "a node is not tried again until something changes", func(t *testing.T, r *rig) {
		spot := r.shortage()
		spot.Max = 1
		r.after(0)
		r.noticed(ledger.ReplacementBlocked)
		again := func(wait time.Duration) *disrupt.Plan {
			r.in.Now = r.in.Now.Add(wait)
			r.in.Fleet = nodegroup.NewBuilder(Settings()).Build(r.State(), r.in.Snapshot, nil, r.in.Now)
			plan, err := r.Plan(t.Context(), r.in)
			require.NoError(t, err)
			r.in.Memory = plan.Memory
			return plan
		}
		assert.Empty(t, again(time.Minute).Events)
		assert.Len(t, again(r.Recheck).Events, 1)
		spot.Max = 2
		assert.Len(t, again(time.Second).Replacements(), 1)
	})
	run(t, "room on existing nodes", func(t *testing.T, r *rig) {
		spot := r.shortage()
		r.node(spot)
		r.node(spot)
		spot.Min = 2
		assert.Equal(t, []string{"pool-0"}, r.after(0))
		assert.Empty(t, r.last.Replacements())
	})
}

func TestAReplacementsCourse(t *testing.T) {
	run(t, "drains once all are ready, one at a time", func(t *testing.T, r *rig) {
		spot := r.shortage()
		r.node(r.pool, "2", "2")
		r.begin(spot)
		r.arrive(spot, 1)
		assert.Empty(t, r.settle())
		assert.Empty(t, r.unneeded())
		assert.Empty(t, r.last.Replacements())
		r.arrive(spot, 1)
		assert.Equal(t, []string{"pool-0"}, r.after(0))
		On(r.Nodes[2])(r.Pods[0])
		On(r.Nodes[3])(r.Pods[1])
		r.Nodes = r.Nodes[1:]
		r.after(time.Second)
		r.noticed(ledger.ReplacementFinished, ledger.ReplacementStarted)
	})
	run(t, "a partial launch evicts nothing", func(t *testing.T, r *rig) {
		spot := r.shortage()
		r.begin(spot)
		r.arrive(spot, 1)
		spot.Target = 1
		assert.Empty(t, r.after(time.Minute))
		r.noticed(ledger.ReplacementAbandoned)
		assert.Empty(t, r.last.Replacements())
	})
	run(t, "nodes that stay empty pause the offering", func(t *testing.T, r *rig) {
		spot := r.shortage()
		r.begin(spot)
		r.arrive(spot, 2)
		r.after(0)
		r.Nodes, r.Pods = r.Nodes[1:], nil
		r.after(0)
		r.after(time.Minute)
		r.noticed(ledger.ReplacementAbandoned)
		r.Nodes = nil
		r.node(r.pool, "2", "2")
		r.after(29 * time.Minute)
		assert.Empty(t, r.last.Replacements())
		r.after(time.Minute)
		assert.NotEmpty(t, r.last.Replacements())
	})
	run(t, "a node whose new nodes others have taken is left alone for a doubling pause", func(t *testing.T, r *rig) {
		spot := r.shortage()
		spot.Max = 9
		for _, pause := range []time.Duration{r.Recheck, 2 * r.Recheck} {
			r.begin(spot)
			r.arrive(spot, 2)
			for _, node := range r.Nodes[len(r.Nodes)-2:] {
				r.pod(node, "other", "1500m")
			}
			r.after(0)
			r.noticed(ledger.ReplacementAbandoned)
			clear(r.owners)
			r.after(pause - time.Second)
			assert.Empty(t, r.last.Replacements())
			r.in.Now = r.in.Now.Add(time.Second)
		}
		r.begin(spot)
	})
	run(t, "another launch's node is neither held nor blamed", func(t *testing.T, r *rig) {
		spot := r.shortage()
		r.begin(spot)
		spot.Target++
		r.arrive(spot, 3)
		assert.Equal(t, []string{"pool-0"}, r.after(0))
		On(r.Nodes[1])(r.Pods[0])
		On(r.Nodes[2])(r.Pods[1])
		r.Nodes = r.Nodes[1:]
		r.after(time.Minute)
		r.noticed(ledger.ReplacementFinished)
	})
	run(t, "two that share an offering", func(t *testing.T, r *rig) {
		spot := r.shortage()
		r.node(r.group("second"), "2", "2")
		r.begin(spot)
		r.begin(spot)
		r.arrive(spot, 2)
		assert.Len(t, r.after(time.Minute), 1)
		assert.Empty(t, r.last.Events)
		assert.Len(t, r.in.Standing.Replacements, 2)
	})
	run(t, "a blocked node is no destination", func(t *testing.T, r *rig) {
		spot := r.shortage()
		r.begin(spot)
		r.arrive(spot, 2)
		r.Pods = r.Pods[:1]
		annotated(prefix+"safe-to-evict", "false")(r, r.Pods[0])
		r.node(r.pool, "1")
		assert.Empty(t, r.settle())
		assert.Len(t, r.in.Standing.Replacements, 1)
	})
}

func TestAReplacementWaitsForTheRetryOfAnOfferingThatHasRefusedItsPods(t *testing.T) {
	ordered := func(_ *rig, spot *cloud.Group) { spot.Target++ }
	planned := func(r *rig, _ *cloud.Group) {
		r.in.Up.Launches = []scaleup.Launch{{Offering: &nodegroup.Offering{ID: "spot"}, Nodes: 1}}
		r.CoolDown.AfterAdd = 0
	}
	starting := func(r *rig, spot *cloud.Group) {
		node := r.node(spot)
		node.CreationTimestamp = metav1.NewTime(Now)
		node.Status.Conditions = nil
	}
	for name, c := range map[string]struct {
		retry  func(*rig, *cloud.Group)
		effect v1.TaintEffect
		begins bool
	}{
		"it is the retry itself":    {func(*rig, *cloud.Group) {}, v1.TaintEffectNoSchedule, true},
		"a retry is planned":        {planned, v1.TaintEffectNoSchedule, false},
		"a retry is ordered":        {ordered, v1.TaintEffectNoSchedule, false},
		"a retry is starting":       {starting, v1.TaintEffectNoSchedule, false},
		"its pods were not refused": {ordered, v1.TaintEffectPreferNoSchedule, true},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			spot := r.shortage()
			r.Pods = r.Pods[:1]
			last := &cluster.Node{Node: Machine(Resources("2", "8Gi"))}
			last.Spec.Taints = []v1.Taint{{Key: "disk", Effect: c.effect}}
			r.letdowns = map[string]*nodegroup.Letdown{"spot": {Node: last, Until: Now}}
			c.retry(r, spot)
			r.after(0)
			assert.Equal(t, c.begins, len(r.last.Replacements()) > 0)
		})
	}
}
