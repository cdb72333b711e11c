package disrupt_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/test/testkit"
)

func TestADrainMustLeaveTheSpareRoomThatTheSchedulerDoesNotSee(t *testing.T) {
	for name, test := range map[string]struct {
		standIn string
		want    []string
	}{
		"the pod would land in it, and split it": {standIn: "3"},
		"it fits beside the pod":                 {standIn: "2500m", want: []string{"pool-0"}},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			r.node(r.pool, "1")
			r.node(r.pool, "2100m")
			// To the scheduler this is the emptiest node.
			r.node(r.pool, "500m", test.standIn)
			r.Nodes[2].Annotations = map[string]string{prefix + "scale-down-disabled": "true"}
			standIn := r.Pods[len(r.Pods)-1]
			standIn.UID = cluster.StandInUID(standIn.UID, 0)

			assert.Equal(t, test.want, r.settle(), r.why())
		})
	}
}

func TestANodeThatHasToGoIsReplacedAtTheCostOfSpareRoom(t *testing.T) {
	run(t, "no new node could take the stand-in", func(t *testing.T, r *rig) {
		r.node(r.pool, "2")
		r.pool.Instances[0].Notice = &cloud.Notice{Kind: cloud.Maintenance}
		large := r.AddGroup("large", testkit.Machine(testkit.Resources("16", "64Gi")))
		r.node(large, "15")
		r.Pods[1].UID = cluster.StandInUID(r.Pods[1].UID, 0)

		r.begin(r.pool)
		r.arrive(r.pool, 1)
		assert.Equal(t, []string{"pool-0"}, r.after(time.Minute), r.why())
	})
}
