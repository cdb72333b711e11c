package nodegroup_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/test/testkit"
)

func arrives(r *rig) {
	r.node = r.AddNode(r.group)
	r.node.CreationTimestamp = metav1.NewTime(r.now)
}

func passes(period time.Duration) change {
	return func(r *rig) { r.now = r.now.Add(period) }
}

func TestASilentNodeIsNotStarting(t *testing.T) {
	silent := func(reason string) change {
		return func(r *rig) {
			r.node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionUnknown, Reason: reason, LastTransitionTime: metav1.NewTime(r.now)}}
		}
	}
	lost, neverHeard := silent("NodeStatusUnknown"), silent("NodeStatusNeverUpdated")
	instanceLeaves := func(r *rig) { r.group.Instances[0].ID += "-other" }
	instanceReturns := func(r *rig) { r.group.Instances[0].ID = r.node.Spec.ProviderID }
	moment := passes(5 * time.Second)
	for name, c := range map[string]struct {
		changes []change
		want    nodegroup.Phase
	}{
		"silent before its first listing":  {[]change{gone, seen, arrives, moment, lost, moment}, nodegroup.Unready},
		"silent while it was unlisted":     {[]change{gone, seen, arrives, instanceLeaves, seen, moment, lost, seen, moment, instanceReturns}, nodegroup.Unready},
		"registered in a warm pool":        {[]change{gone, seen, arrives, instanceLeaves, seen, moment, lost, seen, passes(time.Hour), instanceReturns}, nodegroup.Starting},
		"young, and back on a new machine": {[]change{gone, seen, arrives, seen, instanceLeaves, lost, seen, moment, instanceReturns}, nodegroup.Starting},
		"silent when first seen":           {[]change{gone, seen, arrives, lost}, nodegroup.Unready},
		"silent before it was ready":       {[]change{gone, seen, arrives, notReady, seen, passes(time.Minute), lost}, nodegroup.Unready},
		"made before its kubelet runs":     {[]change{gone, seen, arrives, neverHeard}, nodegroup.Starting},
		"silent from an earlier life":      {[]change{lost, instanceLeaves, seen, passes(time.Hour), instanceReturns}, nodegroup.Starting},
	} {
		assert.Equal(t, c.want, newRig().after(c.changes...).Nodes[0].Phase, name)
	}
}

// If a retry's node were judged at once, a taint that is only slow to go could never be seen to go.
func TestARetryGetsAsLongAsTheFirstNodeToLoseATaint(t *testing.T) {
	r, settings := newRig(), testkit.Settings()
	settings.FirstDoubt, settings.MemoryLifetime = time.Hour, time.Hour
	r.builder = nodegroup.NewBuilder(settings)
	for _, attempt := range []string{"the first node", "the retry"} {
		r.after(gone)
		assert.Equal(t, nodegroup.Starting, r.after(arrives, tainted("example.com/agent")).Nodes[0].Phase, attempt)
		assert.Equal(t, nodegroup.Ready, r.after(passes(settings.StartupTime / 2)).Nodes[0].Phase, attempt)
	}
}
