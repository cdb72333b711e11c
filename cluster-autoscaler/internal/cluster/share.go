package cluster

import (
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// sharedParts lets replicas point at one copy of what they have in common. The
// parts are apart because a pod often differs from its siblings in just one.
type sharedParts struct {
	mu                  sync.Mutex
	labels, annotations recent[map[string]string]
	owners              recent[[]metav1.OwnerReference]
	specs               recent[*v1.PodSpec]
	statuses            recent[*v1.PodStatus]
}

func (p *sharedParts) share(pod *v1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(pod.Labels) > 0 {
		pod.Labels = p.labels.share(&metav1.ObjectMeta{Labels: pod.Labels}, pod.Labels)
	}
	if len(pod.Annotations) > 0 {
		pod.Annotations = p.annotations.share(&metav1.ObjectMeta{Annotations: pod.Annotations}, pod.Annotations)
	}
	if len(pod.OwnerReferences) > 0 {
		pod.OwnerReferences = p.owners.share(&metav1.ObjectMeta{OwnerReferences: pod.OwnerReferences}, pod.OwnerReferences)
	}

	// A DaemonSet's pods each have an affinity for their own node.
	own, common := pod.Spec, pod.Spec
	common.NodeName, common.Hostname = "", ""
	daemon := IsDaemon(pod)
	if daemon {
		common.Affinity = nil
	}
	pod.Spec = *p.specs.share(&common, &common)
	pod.Spec.NodeName, pod.Spec.Hostname = own.NodeName, own.Hostname
	if daemon {
		pod.Spec.Affinity = own.Affinity
	}

	if status := &pod.Status; len(status.ContainerStatuses) > 0 {
		held := &v1.PodStatus{
			ContainerStatuses: status.ContainerStatuses, InitContainerStatuses: status.InitContainerStatuses,
			Resources: status.Resources, AllocatedResources: status.AllocatedResources,
		}
		held = p.statuses.share(held, held)
		status.ContainerStatuses, status.InitContainerStatuses = held.ContainerStatuses, held.InitContainerStatuses
		status.Resources, status.AllocatedResources = held.Resources, held.AllocatedResources
	}
}

// generationSize bounds what is kept for pods that may have gone. Replicas are
// listed and created side by side, so they seldom miss each other.
const generationSize = 1024

// recent has the values last seen, by their encoding.
type recent[T any] struct {
	young, old map[string]T
	buffer     []byte
}

type message interface {
	Size() int
	MarshalToSizedBuffer([]byte) (int, error)
}

// share returns an earlier value with the same encoding, or else this one.
func (r *recent[T]) share(encoding message, value T) T {
	size := encoding.Size()
	if size > len(r.buffer) {
		r.buffer = make([]byte, size)
	}
	key := r.buffer[:size]
	if _, err := encoding.MarshalToSizedBuffer(key); err != nil {
		return value
	}
	if earlier, found := r.young[string(key)]; found {
		return earlier
	}
	if earlier, found := r.old[string(key)]; found {
		value = earlier
	}
	if r.young == nil || len(r.young) >= generationSize {
		r.young, r.old = map[string]T{}, r.young
	}
	r.young[string(key)] = value
	return value
}
