package offline

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// checkAmounts refuses a negative request or limit, as an API server would. In a plan it would make room for other pods.
func checkAmounts(object metav1.Object) error {
	spec := podSpecOf(object)
	if spec == nil {
		return nil
	}
	lists := []v1.ResourceList{spec.Overhead}
	if spec.Resources != nil {
		lists = append(lists, spec.Resources.Requests, spec.Resources.Limits)
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		lists = append(lists, container.Resources.Requests, container.Resources.Limits)
	}
	for _, list := range lists {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			if amount := list[name]; amount.Sign() < 0 {
				return fmt.Errorf("asks for %s of %.*q; give 0 or more", &amount, longestName, name)
			}
		}
	}
	return nil
}

// podSpecOf returns nil for an object that describes no pod.
func podSpecOf(object metav1.Object) *v1.PodSpec {
	switch object := object.(type) {
	case *v1.Pod:
		return &object.Spec
	case *v1.ReplicationController:
		if object.Spec.Template != nil {
			return &object.Spec.Template.Spec
		}
	case *appsv1.Deployment:
		return &object.Spec.Template.Spec
	case *appsv1.ReplicaSet:
		return &object.Spec.Template.Spec
	case *appsv1.StatefulSet:
		return &object.Spec.Template.Spec
	case *appsv1.DaemonSet:
		return &object.Spec.Template.Spec
	case *batchv1.Job:
		return &object.Spec.Template.Spec
	case *batchv1.CronJob:
		return &object.Spec.JobTemplate.Spec.Template.Spec
	}
	return nil
}
