package kubelet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/sandbox/emulator"
)

// Start registers a machine's node.
func (f *Fleet) Start(machine emulator.Machine) {
	// A preempted machine can come back under its name.
	f.mu.Lock()
	f.stopped.Delete(machine.Name)
	f.mu.Unlock()
	node := machine.Spec.Node(machine.Name)
	node.Spec.ProviderID = machine.ID
	now := metav1.NewTime(f.clock.Now())
	node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now}}
	if gpu, _ := cluster.GPUs(node.Status.Capacity); machine.Spec.GPUDelay > 0 {
		full := node.Status.DeepCopy()
		delete(node.Status.Capacity, gpu)
		delete(node.Status.Allocatable, gpu)
		f.after(machine.Spec.GPUDelay, "report GPUs", func(ctx context.Context) error {
			current, err := f.client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			current.Status.Capacity, current.Status.Allocatable = full.Capacity, full.Allocatable
			_, err = f.client.CoreV1().Nodes().UpdateStatus(ctx, current, metav1.UpdateOptions{})
			return err
		})
	}
	f.after(0, "register "+node.Name, func(ctx context.Context) error {
		if len(machine.Spec.AttachLimits) > 0 {
			if _, err := f.client.StorageV1().CSINodes().Create(ctx, csiNode(machine), metav1.CreateOptions{}); err != nil {
				return err
			}
		}
		if _, err := f.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil || !f.isStopped(node.Name) {
			return err
		}
		return f.client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{})
	})
}

func csiNode(machine emulator.Machine) *storagev1.CSINode {
	node := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: machine.Name}}
	for _, driver := range slices.Sorted(maps.Keys(machine.Spec.AttachLimits)) {
		node.Spec.Drivers = append(node.Spec.Drivers, storagev1.CSINodeDriver{
			Name: driver, NodeID: machine.Name,
			Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(machine.Spec.AttachLimits[driver]))},
		})
	}
	return node
}

// Stop deletes a machine's node and whatever still runs on it.
func (f *Fleet) Stop(machine emulator.Machine, blamed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopped.Insert(machine.Name)
	f.after(0, "deregister "+machine.Name, func(ctx context.Context) error {
		pods, err := f.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + machine.Name})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if blamed && needsEviction(&pod) {
				f.mu.Lock()
				f.killed = append(f.killed, fmt.Sprintf("pod %s/%s was killed with node %s, not evicted", pod.Namespace, pod.Name, machine.Name))
				f.mu.Unlock()
			}
			f.remove(&pod, 0)
		}
		return f.client.CoreV1().Nodes().Delete(ctx, machine.Name, metav1.DeleteOptions{})
	})
}

func needsEviction(pod *v1.Pod) bool {
	const defaultCutoff = -10
	return pod.DeletionTimestamp == nil && !cluster.ComesWithNode(pod) && cluster.PodRules{ExpendableBelow: defaultCutoff}.Counts(pod)
}
