package ledger_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/test/testkit"
)

// recycle replaces the group's only machine, as a controller does with one that never joins.
func (r *rig) recycle() {
	r.pool.Size = cloud.Size{}
	r.add(nil)
}

func TestARequestHasOneDeadline(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){
		"its machine is replaced": (*rig).recycle,
		"its place is empty for a moment": func(r *rig) {
			r.pool.Instances = nil
			r.after(0)
			r.recycle()
		},
		"its successor is launched first": func(r *rig) {
			r.add(nil)
			r.pool.Target--
			r.after(0)
			r.pool.Instances = r.pool.Instances[1:]
		},
		"the process restarts": (*rig).restart,
		"both": func(r *rig) {
			r.restart()
			r.recycle()
		},
	} {
		run(t, name, ledger.Settings{}, func(t *testing.T, r *rig) {
			r.onLaunch = func(int) error { r.add(nil); return nil }
			r.order(1)
			r.after(0)
			for range 2 {
				require.Equal(t, 1, r.after(7*time.Minute).Upcoming())
				meanwhile(r)
				r.after(time.Second)
			}
			require.False(t, paused(r.after(0)))
			assert.True(t, paused(r.after(time.Minute)))
			assert.Zero(t, r.after(time.Second).Upcoming())
			assert.Zero(t, r.pool.Target)
		})
	}
	run(t, "a machine that registered and never started passes it on", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.after(0)
		node := r.AddNode(r.pool)
		node.CreationTimestamp.Time, node.Status.Conditions = time.Now(), nil
		r.after(time.Second)
		require.Equal(t, nodegroup.Starting, r.fleet.Nodes[0].Phase)
		r.after(10 * time.Minute)
		r.Nodes = nil
		r.recycle()
		r.after(time.Second)
		assert.True(t, paused(r.after(5*time.Minute)))
	})
	run(t, "the cloud's own date stands in for a record", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.add(nil)
		r.pool.Instances[0].Created = time.Now().Add(-14 * time.Minute)
		require.False(t, paused(r.after(0)))
		assert.True(t, paused(r.after(time.Minute)))
	})
	run(t, "a restart gives no machine another's date", ledger.Settings{}, func(t *testing.T, r *rig) {
		dud := r.add(nil)
		r.after(0)
		r.after(14 * time.Minute)
		r.add(nil)
		r.after(0)
		r.restart()
		slices.Reverse(r.pool.Instances)
		r.after(0)
		r.after(time.Minute)
		assert.Equal(t, []string{"terminate " + dud}, r.calls)
	})
	run(t, "a place that failed long ago does not condemn a new machine", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.pool.Min = 1
		r.add(nil)
		r.after(0)
		require.Zero(t, r.after(time.Hour).Upcoming())
		r.recycle()
		assert.Equal(t, 1, r.after(time.Second).Upcoming())
	})
	run(t, "a request that was met does not date the next", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.order(1)
		r.after(14 * time.Minute)
		r.order(1)
		r.after(time.Second)
		r.restart()
		r.pool.Target--
		r.AddNode(r.pool)
		r.after(0)
		assert.False(t, paused(r.after(10*time.Minute)))
	})
}

func TestOnlyALaunchThatBringsANodePausesRemovals(t *testing.T) {
	pauses := func(r *rig) bool {
		r.after(time.Second)
		return !r.ledger.Standing(r.fleet).Added["pool"].IsZero()
	}
	for name, answer := range map[string]error{"refused": stockOut, "throttled": throttled} {
		run(t, name, ledger.Settings{}, func(t *testing.T, r *rig) {
			r.answer(answer)
			r.order(1)
			assert.False(t, pauses(r))
		})
	}
	run(t, "accepted, failed, and tried again", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.order(1)
		assert.True(t, pauses(r), "a first launch is expected to work")
		r.pool.Failure = stockOut
		assert.False(t, pauses(r))
		r.pool.Failure = nil
		r.after(6 * time.Minute)
		r.order(1)
		assert.False(t, pauses(r), "a retry is not")
		r.pool.Target--
		r.AddNode(r.pool)
		assert.True(t, pauses(r))
	})
}

func TestAZeroOrMaxGroupThatCameInPart(t *testing.T) {
	whole := func(r *rig) {
		r.pool.Max, r.pool.Options = 3, new(testkit.Settings().Defaults)
		r.pool.Options.ZeroOrMax = true
	}
	run(t, "is given back", ledger.Settings{}, func(t *testing.T, r *rig) {
		whole(r)
		r.onLaunch = func(int) error {
			r.AddNode(r.pool).CreationTimestamp.Time = time.Now()
			r.add(nil)
			r.add(stockOut)
			return nil
		}
		r.order(3)
		r.after(time.Second)
		assert.Equal(t, []string{"launch 3", "terminate i-1", "terminate i-2"}, r.calls)
		r.restart()
		assert.NotZero(t, r.after(0).CloudGroup.Incomplete)
	})
	run(t, "stays if it was at work before", ledger.Settings{}, func(t *testing.T, r *rig) {
		whole(r)
		r.AddNode(r.pool).CreationTimestamp.Time = time.Now().Add(-time.Hour)
		r.onLaunch = func(int) error { r.add(nil); r.add(stockOut); return nil }
		r.order(2)
		r.after(time.Second)
		assert.Equal(t, []string{"launch 2", "terminate i-2"}, r.calls)
		assert.Zero(t, r.after(0).CloudGroup.Incomplete)
	})
}

func TestAReplacementOwnsOnlyTheNodesThatItAskedFor(t *testing.T) {
	const mark = `{"version":1,"offering":"pool","nodes":2,"began":"2000-01-01T00:00:00Z"}`
	run(t, "after a restart", ledger.Settings{Shrinks: true}, func(t *testing.T, r *rig) {
		old := r.AddNode(r.AddGroup("old", machine("16")))
		old.Annotations = map[string]string{"ladder.local/replacement": mark}
		r.AddNode(r.pool).CreationTimestamp.Time = time.Now().Add(-time.Hour)
		r.AddNode(r.pool).CreationTimestamp.Time = time.Now()
		r.add(nil)
		r.add(nil)
		r.after(time.Second)
		r.Nodes = append(r.Nodes, r.register("i-1"), r.register("i-2"))
		r.after(time.Second)

		var owned []string
		for _, node := range r.fleet.Nodes {
			if node.Command != "" {
				owned = append(owned, node.Name)
			}
		}
		assert.Equal(t, []string{"i-1", "pool-1"}, owned)
	})
}

func TestATimeoutPausesTheOfferingThatWasOrdered(t *testing.T) {
	run(t, "although the cloud has replaced its machine with one of another", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.pool.Offerings = append(r.pool.Offerings, cloud.Offering{ID: "sibling", Template: machine("16")})
		r.onLaunch = func(int) error { r.add(nil); return nil }
		r.order(1)
		r.pool.Instances[0].Offering = "pool"
		r.after(0)
		r.recycle()
		r.pool.Instances[0].Offering = "sibling"
		require.False(t, paused(r.after(time.Minute)))

		assert.True(t, paused(r.after(15*time.Minute)))
		assert.True(t, paused(r.fleet.Offering("sibling")))
	})
}
