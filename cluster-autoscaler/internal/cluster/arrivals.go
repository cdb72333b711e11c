package cluster

import (
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// A batch of newly pending pods closes after batchQuiet without another, and
// after batchLongest at the latest. So a rollout is one decision.
const (
	batchQuiet   = time.Second
	batchLongest = 10 * time.Second
)

type arrivals struct {
	mu             sync.Mutex
	open, released sets.Set[types.UID]
	first, last    time.Time
}

func newArrivals() *arrivals {
	return &arrivals{open: sets.New[types.UID](), released: sets.New[types.UID]()}
}

// pendingSince is the latest that a pod can have become pending, going by the
// API server's whole seconds.
func pendingSince(pod *v1.Pod) time.Time {
	since := pod.CreationTimestamp.Time
	if _, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); scheduled != nil && scheduled.LastTransitionTime.After(since) {
		since = scheduled.LastTransitionTime.Time
	}
	return since.Add(time.Second)
}

// add reports whether the pod is news. The quiet since it arrived counts, even
// if that was before the process started.
func (a *arrivals) add(pod types.UID, arrived, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open.Has(pod) || a.released.Has(pod) {
		return false
	}
	if a.open.Len() == 0 {
		a.first = now
	}
	if a.open.Len() == 0 || arrived.After(a.last) {
		a.last = arrived
	}
	a.open.Insert(pod)
	return true
}

func (a *arrivals) forget(pod types.UID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open.Delete(pod)
	a.released.Delete(pod)
}

func (a *arrivals) closes() (time.Time, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.deadline(), a.open.Len() > 0
}

func (a *arrivals) deadline() time.Time {
	if latest := a.first.Add(batchLongest); latest.Before(a.last.Add(batchQuiet)) {
		return latest
	}
	return a.last.Add(batchQuiet)
}

// hold closes a batch that is due, and returns the pods that must still wait.
// Those include pods that the cache has and the event handler has not yet seen.
func (a *arrivals) hold(pending []*v1.Pod, now time.Time) sets.Set[types.UID] {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !now.Before(a.deadline()) {
		a.released.Insert(a.open.UnsortedList()...)
		a.open.Clear()
	}
	held := sets.New[types.UID]()
	for _, pod := range pending {
		if !a.released.Has(pod.UID) {
			held.Insert(pod.UID)
		}
	}
	return held
}
