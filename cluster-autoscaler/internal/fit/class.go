package fit

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClassKey is equal for pods that the filters cannot tell apart. It leaves out
// what is known to differ between replicas without bearing on scheduling, so a
// field that a later Kubernetes adds splits classes and never merges them.
func ClassKey(pod *v1.Pod) string {
	essence := v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels},
		Spec:       pod.Spec,
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		// A profile's default spread constraints select by the owner.
		essence.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	spec := &essence.Spec
	spec.NodeName, spec.Hostname = "", ""
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(volume v1.Volume) bool {
		return volume.Projected != nil || volume.ConfigMap != nil || volume.Secret != nil
	})
	if slices.ContainsFunc(spec.Volumes, func(volume v1.Volume) bool { return volume.Ephemeral != nil }) {
		// The claim is named after the pod.
		essence.Name = pod.Name
	}
	spec.Containers, spec.InitContainers = essentials(spec.Containers), essentials(spec.InitContainers)
	encoded, err := essence.Marshal()
	if err != nil {
		return string(pod.UID)
	}
	return string(encoded)
}

func essentials(containers []v1.Container) []v1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		c := &containers[i]
		c.Image, c.Command, c.Args, c.Env, c.EnvFrom = "", nil, nil, nil, nil
		c.VolumeMounts = slices.Clone(c.VolumeMounts)
		for j := range c.VolumeMounts {
			c.VolumeMounts[j].Name = ""
		}
	}
	return containers
}
