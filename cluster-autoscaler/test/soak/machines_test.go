package soak

import (
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/cloud/machines"
	"ladder.local/cluster-autoscaler/internal/sandbox/emulator"
	"ladder.local/cluster-autoscaler/internal/sandbox/machineemulator"
)

func newGardenerWorld(seed uint64) *world {
	w := newWorld(seed)
	w.serveBy(machineemulator.Gardener{})
	return w
}

func newClusterAPIWorld(seed uint64) *world {
	w := newWorld(seed)
	w.serveBy(machineemulator.ClusterAPI{Old: w.chance(0.5)})
	for i := range w.groups {
		w.groups[i].Kind = pick(w.random, machines.DeploymentKind, machines.DeploymentKind, machines.SetKind, "MachinePool")
	}
	return w
}

func (w *world) serveBy(flavor machineemulator.Flavor) {
	w.flavor, w.broken = flavor, ""
	w.avoidLastPod()
}

func (r *run) startController() emulator.Emulated {
	client, err := r.stage.Define(r.ctx, r.flavor.Kinds())
	require.NoError(r.t, err)
	controller, err := machineemulator.New(r.ctx, r.flavor, r.groups, client, r.kubelets, clock.RealClock{})
	require.NoError(r.t, err)
	go controller.Run(r.ctx)
	return controller
}

func aboutMachines(action clienttesting.Action) bool {
	return strings.HasPrefix(action.GetResource().Resource, "machine")
}

// serveMachines holds each write against the limits.
func (r *run) serveMachines(action clienttesting.Action, server func() (runtime.Object, error)) (result runtime.Object, err error) {
	if action.GetVerb() != "update" {
		return server()
	}
	before := r.emulator.View()
	r.checkAround(func() {
		if result, err = server(); err == nil {
			r.emulator.(*machineemulator.Cloud).Heard(result.(*machines.Object))
		}
	})
	r.say("update", "object", result, "err", err)
	for i, g := range r.emulator.View().Groups {
		if was := before.Groups[i]; g.Target < was.Target && was.Target > was.Machines {
			r.tally.add(withdrawals, 1)
		}
	}
	return result, err
}
