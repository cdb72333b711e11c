package soak

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
)

// startupTime is --max-node-startup-time and --max-node-provision-time in shortTimers.
const startupTime = 90 * time.Second

// believable is the best that could be expected of a group's next node: what its
// template promises, with any improvement that a person made to one of its nodes.
// In a world without oddities that is the node which the emulator would make.
func (r *run) believable(spec emulator.Spec, name string) *v1.Node {
	if spec.Predicted != nil {
		spec.Capacity = spec.Predicted
	}
	node := spec.Declared(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.handLabelled[groupOf(spec)] {
		node.Labels[handLabel] = "yes"
	}
	if r.handUntainted[groupOf(spec)] {
		removeTaint(declaredTaint)(node)
	}
	return node
}

// onceStarted is the best that could be expected of a young node: that its devices and
// labels still come, and that the taints which its group does not declare are lifted.
func (r *run) onceStarted(node *v1.Node, now time.Time) *v1.Node {
	history := r.hardware.history()
	i := slices.IndexFunc(history, func(l life) bool { return l.Runs(node) })
	// The longest wait is that for a label, which begins only when the node becomes ready.
	if i < 0 || now.Sub(cluster.ReadyChanged(node)) > startupTime {
		return node
	}
	promised, started := r.believable(history[i].Spec, node.Name), node.DeepCopy()
	maps.Copy(started.Labels, promised.Labels)
	for _, device := range []v1.ResourceName{widget, gpuResource} {
		if amount, has := promised.Status.Allocatable[device]; has {
			started.Status.Allocatable[device] = amount
		}
	}
	for _, key := range []string{hiddenTaint, startupTaint, handTaint, declaredTaint} {
		if !slices.ContainsFunc(promised.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == key }) {
			removeTaint(key)(started)
		}
	}
	return started
}

// recreatedMachine finds the preempted machine that a Node has outlived. Compute Engine brings
// it back under its name, so the marks of its last life say nothing about the next.
func (r *run) recreatedMachine(node *v1.Node) (_ emulator.Spec, found bool) {
	for _, l := range r.hardware.history() {
		if r.gce != nil && l.lost && l.Runs(node) && !l.ended.Before(node.CreationTimestamp.Time) {
			return l.Spec, true
		}
	}
	return emulator.Spec{}, false
}

// misled reports whether a pod waits that would fit a group's next node, going by a
// template that lies or a node that a person has changed.
func (r *run) misled() bool {
	defer r.borrowOracle()()
	nodes := r.nodes()
	for _, g := range r.emulator.View().Groups {
		r.mu.Lock()
		byHand := r.handLabelled[groupOf(g.Spec)] || r.handUntainted[groupOf(g.Spec)]
		r.mu.Unlock()
		if !byHand && !lies(g.Spec) && !r.mended.Has(g.Group) {
			continue
		}
		r.loadTruth(nodes)
		r.addNewNode(r.believable(g.Spec, "believed"))
		if slices.ContainsFunc(r.waitingPods(), func(pod *v1.Pod) bool { return r.oracle.Refusal(r.ctx, pod, "believed") == "" }) {
			return true
		}
	}
	return false
}
