package limits_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	. "ladder.local/cluster-autoscaler/test/testkit" //nolint:revive // The builders read as a language.
)

func TestAQuotaCountsWhatIsOnItsWay(t *testing.T) {
	w := &World{}
	w.AddNode(w.AddGroup("team", Machine(Resources("4", "16Gi"), "team", "a")))
	w.AddGroup("other", Machine(Resources("4", "16Gi")))
	w.AddGroup("unknown", nil)
	_, fleet := w.Observe()
	fleet.Quotas = []nodegroup.Quota{{Name: "a", Selector: labels.SelectorFromSet(labels.Set{"team": "a"}), Max: v1.ResourceList{v1.ResourceCPU: resource.MustParse("12")}}}
	// Any other maximum of CPU or memory would be held up by a node of unknown size too.
	flagDefaults := limits.Cluster{MilliCPU: limits.Range{Max: limits.DefaultMaxCores * 1000}, Memory: limits.Range{Max: limits.DefaultMaxGiB << 30}}
	cost := func(offering string) *limits.Cost {
		return limits.New(fleet, flagDefaults).Cost(fleet.Offering(offering))
	}
	booting := []nodegroup.Unit{{State: nodegroup.Booting, HasInstance: true, Awaited: true}}
	assert.Nil(t, cost("team").Overflow(2))

	fleet.Offering("team").Units = booting
	assert.Nil(t, cost("team").Overflow(1))
	assert.NotNil(t, cost("team").Overflow(2))
	assert.Nil(t, cost("other").Overflow(9))
	assert.False(t, cost("team").Unsized())

	fleet.Offering("unknown").Units = booting
	assert.True(t, cost("team").Unsized(), "that node may turn out to be under the quota")
	assert.False(t, cost("other").Unsized())

	fleet.Offering("unknown").Units = []nodegroup.Unit{{State: nodegroup.Failed, HasInstance: true}}
	assert.True(t, cost("team").Unsized(), "a failed machine may still join, and its template may yet be read")
	fleet.Offering("unknown").AwaitsTemplate = false
	assert.False(t, cost("team").Unsized(), "a template that never comes must not stop all growth")
}

func TestAQuotaIsRoundedDown(t *testing.T) {
	w := &World{}
	w.AddGroup("pool", Machine(Resources("4", "16Gi")))
	_, fleet := w.Observe()
	fleet.Quotas = []nodegroup.Quota{{Name: "all", Selector: labels.Everything(), Max: v1.ResourceList{limits.NodesResource: resource.MustParse("2.5")}}}
	cost := limits.New(fleet, NoLimits()).Cost(fleet.Offering("pool"))
	assert.Nil(t, cost.Overflow(2))
	assert.NotNil(t, cost.Overflow(3))
}

func TestANodeThatHasYetToCountItsGPUsHoldsGrowthUnderTheirQuota(t *testing.T) {
	withGPUs := func(team string) *v1.Node {
		return Machine(Resources("4", "16Gi", "nvidia.com/gpu", "2"), GPULabel, "t4", "team", team)
	}
	for name, test := range map[string]struct {
		template *v1.Node
		age      time.Duration
		capped   v1.ResourceName
		want     bool
	}{
		"without a template":  {capped: "nvidia.com/gpu", want: true},
		"its template counts": {capped: "nvidia.com/gpu", template: withGPUs("a")},
		"they never come":     {capped: "nvidia.com/gpu", age: time.Hour},
		"a quota of cores":    {capped: v1.ResourceCPU},
	} {
		t.Run(name, func(t *testing.T) {
			w := &World{}
			pool := w.AddGroup("pool", Machine(Resources("4", "16Gi"), GPULabel, "t4", "team", "a"))
			w.AddNode(pool).CreationTimestamp.Time = Now.Add(-test.age)
			pool.Offerings[0].Template = test.template
			w.AddGroup("same team", withGPUs("a"))
			w.AddGroup("other team", withGPUs("b"))
			w.AddGroup("no GPUs", Machine(Resources("4", "16Gi"), "team", "a"))
			_, fleet := w.Observe()
			for _, team := range []string{"a", "b"} {
				selector := labels.SelectorFromSet(labels.Set{"team": team})
				fleet.Quotas = append(fleet.Quotas, nodegroup.Quota{Name: team, Selector: selector, Max: v1.ResourceList{test.capped: resource.MustParse("8")}})
			}

			table := limits.New(fleet, NoLimits())
			assert.Equal(t, test.want, table.Cost(fleet.Offering("pool")).Unsized())
			assert.Equal(t, test.want, table.Cost(fleet.Offering("same team")).Unsized())
			assert.False(t, table.Cost(fleet.Offering("other team")).Unsized())
			assert.False(t, table.Cost(fleet.Offering("no GPUs")).Unsized())
		})
	}
}
