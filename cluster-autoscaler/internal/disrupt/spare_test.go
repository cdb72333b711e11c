package disrupt_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ladder.local/cluster-autoscaler/internal/cluster"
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
