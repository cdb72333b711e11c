package budgets_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/plan"
	"ladder.local/cluster-autoscaler/test/testkit"
	"ladder.local/cluster-autoscaler/test/testkit/budgets"
)

func TestAMachinesEndBelongsToItsLastRemoval(t *testing.T) {
	for name, test := range map[string]struct {
		lastRemoved string
		breaches    int
	}{
		"one removal that lasts":               {breaches: 1},
		"a second removal, under another name": {lastRemoved: "pool-2"},
	} {
		t.Run(name, func(t *testing.T) {
			w := &testkit.World{}
			pool := w.AddGroup("pool", testkit.Machine(testkit.Resources("4", "16Gi")))
			for range 3 {
				w.AddNode(pool)
			}
			_, fleet := w.Observe()
			fleet.Node("pool-2").Instance = fleet.Node("pool-0").Instance
			minute := func(n time.Duration) time.Time { return testkit.Now.Add(n * time.Minute) }
			var audit budgets.Audit
			remove := func(node string, at time.Time) {
				command := &ledger.Command{Reason: disrupt.ConsolidationReason, Draining: true, Remove: []*ledger.Removal{{Node: fleet.Node(node)}}}
				decision := &plan.Decision{Down: &disrupt.Plan{Commands: []*ledger.Command{command}}}
				decision.Now = at
				decision.Fleet = fleet
				audit.Planned(decision, at)
			}

			remove("pool-0", minute(0))
			remove("pool-1", minute(1))
			if test.lastRemoved != "" {
				remove(test.lastRemoved, minute(2))
			}
			audit.Ended("pool-0", minute(3))

			breaches, _ := audit.Verdict()
			assert.Len(t, breaches, test.breaches)
		})
	}
}
