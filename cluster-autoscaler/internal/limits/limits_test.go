package limits_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	. "ladder.local/cluster-autoscaler/test/testkit" //nolint:revive // The builders read as a language.
)

func TestNodesOfUnknownSizeHoldGrowthUnderResourceLimits(t *testing.T) {
	for name, test := range map[string]struct {
		upcoming int
		limit    func(*limits.Cluster, *nodegroup.Group)
		want     bool
	}{
		"no limit":       {1, func(*limits.Cluster, *nodegroup.Group) {}, false},
		"nothing coming": {0, func(l *limits.Cluster, _ *nodegroup.Group) { l.MilliCPU.Max = 64000 }, false},
		"cores":          {1, func(l *limits.Cluster, _ *nodegroup.Group) { l.MilliCPU.Max = 64000 }, true},
		"memory":         {1, func(l *limits.Cluster, _ *nodegroup.Group) { l.Memory.Max = 64 << 30 }, true},
		"GPUs":           {1, func(l *limits.Cluster, _ *nodegroup.Group) { l.GPUs = map[string]limits.Range{"": {Max: 8}} }, true},
		"maxCPU":         {1, func(_ *limits.Cluster, g *nodegroup.Group) { g.MaxMilliCPU = 64000 }, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := &World{}
			pool := w.AddGroup("pool", nil)
			pool.Target = test.upcoming
			pool.Offerings = append(pool.Offerings, cloud.Offering{ID: "sized", Template: Machine(Resources("1", "1Gi", "nvidia.com/gpu", "1"))})
			_, fleet := w.Observe()
			total := limits.Cluster{MilliCPU: limits.Range{Max: limits.DefaultMaxCores * 1000}, Memory: limits.Range{Max: limits.DefaultMaxGiB << 30}}
			test.limit(&total, fleet.Groups[0])

			assert.Equal(t, test.want, limits.New(fleet, total).Cost(fleet.Offering("sized")).Unsized())
		})
	}
}

// The cloud may still retry a failed machine, and one failed call at a start hides its size.
func TestFailedMachinesOfUnknownSizeHoldGrowthWhileTheirTemplateMayCome(t *testing.T) {
	w := &World{}
	w.AddGroup("pool", nil).Target = 1
	w.AddGroup("other", Machine(Resources("1", "1Gi")))
	total := NoLimits()
	total.MilliCPU.Max = 64000
	builder := nodegroup.NewBuilder(Settings())
	holdsAfter := func(elapsed time.Duration) bool {
		fleet := builder.Build(w.State(), w.Snapshot(), nil, Now.Add(elapsed))
		fleet.Offering("pool").Units = []nodegroup.Unit{{State: nodegroup.Failed, HasInstance: true}}
		return limits.New(fleet, total).Cost(fleet.Offering("other")).Unsized()
	}
	patience := Settings().Defaults.ProvisionTime

	assert.True(t, holdsAfter(0))
	assert.True(t, holdsAfter(patience-time.Second))
	assert.False(t, holdsAfter(patience), "a template that never comes must not stop all growth")
}

func TestANodeThatHasYetToCountItsGPUsHoldsGrowthUnderTheirLimit(t *testing.T) {
	withGPUs := func(kind string) *v1.Node {
		return Machine(Resources("4", "16Gi", "nvidia.com/gpu", "2"), GPULabel, kind)
	}
	for name, test := range map[string]struct {
		template *v1.Node
		age      time.Duration
		want     bool
	}{
		"without a template":  {want: true},
		"its template counts": {template: withGPUs("a")},
		"they never come":     {age: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			w := &World{}
			pool := w.AddGroup("pool", Machine(Resources("4", "16Gi"), GPULabel, "a"))
			w.AddNode(pool).CreationTimestamp.Time = Now.Add(-test.age)
			pool.Offerings[0].Template = test.template
			w.AddGroup("same type", withGPUs("a"))
			w.AddGroup("other type", withGPUs("b"))
			_, fleet := w.Observe()
			total := NoLimits()
			total.GPUs = map[string]limits.Range{"a": {Max: 8}, "b": {Max: 8}}

			table := limits.New(fleet, total)
			assert.Equal(t, test.want, table.Cost(fleet.Offering("pool")).Unsized())
			assert.Equal(t, test.want, table.Cost(fleet.Offering("same type")).Unsized())
			assert.False(t, table.Cost(fleet.Offering("other type")).Unsized())
		})
	}
}

func TestAMachineThatTheCloudPicksCountsAsTheLargest(t *testing.T) {
	machine := func(cores string) *v1.Node { return Machine(Resources(cores, "1Gi")) }
	booting := nodegroup.Unit{State: nodegroup.Booting, HasInstance: true}
	for name, test := range map[string]struct {
		unit     nodegroup.Unit
		variants []*v1.Node
		err      error
		full     bool
	}{
		"an instance of a group that cannot be read": {unit: booting, err: assert.AnError, full: true},
		"an instance of a known type":                {unit: booting},
		"unfilled target":                            {unit: nodegroup.Unit{State: nodegroup.Unfilled}, full: true},
		"a blend":                                    {unit: booting, variants: []*v1.Node{machine("4"), machine("8")}, full: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := &World{}
			pool := w.AddGroup("small", machine("4"))
			pool.Offerings = append(pool.Offerings, cloud.Offering{ID: "large", Template: machine("8")})
			_, fleet := w.Observe()
			small := fleet.Offering("small")
			small.Units, small.Variants = []nodegroup.Unit{test.unit}, test.variants
			small.CloudGroup.Err = test.err
			total := NoLimits()
			total.MilliCPU.Max = 10000

			assert.Equal(t, test.full, limits.New(fleet, total).Cost(small).Overflow(1) != nil)
		})
	}
}

func TestMaximaGoByTheTopOfTheRangeAndMinimaByItsBottom(t *testing.T) {
	w := &World{}
	pool := w.AddGroup("pool", Machine(Resources("4", "16Gi")))
	pool.Min, pool.Max = 2, 4
	for range 3 {
		w.AddNode(pool)
	}
	_, fleet := w.Observe()
	table := limits.New(fleet, NoLimits())
	require.Nil(t, table.Cost(fleet.Offerings[0]).Overflow(1))
	require.Nil(t, table.Undercut(fleet.Nodes[0]))

	fleet.CloudGroups[0].Size = nodegroup.Size{Least: 2, Most: 4}
	table = limits.New(fleet, NoLimits())
	assert.NotNil(t, table.Cost(fleet.Offerings[0]).Overflow(1))
	assert.EqualError(t, table.Undercut(fleet.Nodes[0]), "group pool is at its minimum of 2")
}

func TestAReplacementsNodesCountTowardsEveryMinimum(t *testing.T) {
	w := &World{}
	pool := w.AddGroup("pool", Machine(Resources("4", "16Gi")))
	pool.Offerings = append(pool.Offerings, cloud.Offering{ID: "small", Template: Machine(Resources("2", "8Gi"))})
	pool.Min = 1
	w.AddNode(pool)
	_, fleet := w.Observe()
	total := NoLimits()
	total.MilliCPU.Min = 4000
	table, old, small := limits.New(fleet, total), fleet.Nodes[0], fleet.Offering("small")

	require.ErrorContains(t, table.Undercut(old), "group pool")
	require.ErrorContains(t, table.UndercutAfter(old, small, 1), "--cores-total")
	assert.Nil(t, table.UndercutAfter(old, small, 2))
}

func TestACordonedNodeOfAWholeGroupTakesNothingFromTheWorkingOnes(t *testing.T) {
	w := &World{}
	pool := w.AddGroup("pool", Machine(Resources("4", "16Gi")))
	w.AddNode(pool).Spec.Unschedulable = true
	w.AddNode(pool)
	_, fleet := w.Observe()
	assert.Nil(t, limits.New(fleet, NoLimits()).UndercutTogether(fleet.Nodes))

	fleet.CloudGroups[0].Min = 1
	assert.NotNil(t, limits.New(fleet, NoLimits()).UndercutTogether(fleet.Nodes))
}
