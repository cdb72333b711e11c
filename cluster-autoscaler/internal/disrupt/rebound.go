package disrupt

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/podrules"
	"ladder.local/cluster-autoscaler/internal/scaleup"
)

// reboundTime is how soon after a drain a launch is put down to it.
const reboundTime = 2 * time.Minute

// The real scheduler spreads the evicted pods that a plan has packed, and can
// strand one. Scale-up then brings a node back, and the same drain would follow
// for ever. So a workload that has rebounded is left where it is for a while.
type workload struct {
	// pods is how many it had at its last drain. With more, it has simply grown.
	pods int
	// drained is the node that its pods last left, and watched how long a launch
	// is put down to that.
	drained string
	watched time.Time
	// bystanders are the pods that were waiting for nodes on their way then, and the stand-ins. The scheduler may give an evicted pod their place.
	bystanders sets.Set[types.UID]
	pause
}

func ownerOf(pod *v1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return pod.UID
}

func (r *run) countPods(owner types.UID) int {
	if r.podCounts == nil {
		r.podCounts = map[types.UID]int{}
		count := func(pods []*v1.Pod) {
			for _, pod := range pods {
				if pod.DeletionTimestamp == nil {
					r.podCounts[ownerOf(pod)]++
				}
			}
		}
		count(r.in.Snapshot.Pending)
		for _, node := range r.in.Snapshot.Nodes {
			count(node.Pods)
		}
	}
	return r.podCounts[owner]
}

// followRebounds pauses the workloads that a drain has cost a launch.
func (r *run) followRebounds() {
	workloads, now := map[types.UID]workload{}, r.in.Now
	maps.Copy(workloads, r.in.Memory.workloads)
	for owner, w := range workloads {
		if _, draining := r.in.Standing.Draining[w.drained]; draining {
			w.watched = now.Add(reboundTime)
			workloads[owner] = w
		} else if now.After(w.watched) && now.Sub(w.until) > longestPause {
			delete(workloads, owner)
		}
	}
	counted := map[types.UID]bool{}
	for _, launch := range r.in.Up.Launches {
		for _, pod := range launch.Pods {
			owner := ownerOf(pod)
			if w := workloads[owner]; now.Before(w.watched) && !counted[owner] && r.countPods(owner) <= w.pods {
				workloads[owner] = workload{pause: r.longer(w.pause, r.Climb.FirstPause)}
			}
			counted[owner] = true
		}
	}
	for owner, w := range workloads {
		if now.Before(w.watched) && r.launchesAgainFor(w.bystanders) {
			workloads[owner] = workload{pause: r.longer(w.pause, r.Climb.FirstPause)}
		}
	}
	r.plan.Memory.workloads = workloads
}

// launchesAgainFor reports whether one of the pods gets a new node, though no launch has failed for it.
func (r *run) launchesAgainFor(pods sets.Set[types.UID]) bool {
	return pods.Len() > 0 && slices.ContainsFunc(r.in.Up.Launches, func(launch scaleup.Launch) bool {
		afterFailure := launch.StepDown != nil || launch.Offering.Backoff.OnTrial(r.in.Now)
		return !afterFailure && slices.ContainsFunc(launch.Pods, func(pod *v1.Pod) bool { return pods.Has(pod.UID) })
	})
}

// watchRebound notes the workloads that a drain is about to move.
func (r *run) watchRebound(removal *ledger.Removal) {
	if r.in.Rehearsal || len(removal.Moves) == 0 {
		return
	}
	bystanders := sets.New[types.UID]()
	for _, placed := range r.in.Up.Placements {
		if placed.Offering != nil && !placed.Offering.Backoff.OnTrial(r.in.Now) || placed.Offering == nil && cluster.IsStandIn(placed.Pod) {
			bystanders.Insert(placed.Pod.UID)
		}
	}
	for _, move := range removal.Moves {
		owner := ownerOf(move.Pod)
		if w := r.plan.Memory.workloads[owner]; w.drained != removal.Node.Name || !r.in.Now.Before(w.watched) {
			w.pods = r.countPods(owner)
			w.bystanders = bystanders
			w.drained = removal.Node.Name
			w.watched = r.in.Now.Add(reboundTime)
			r.plan.Memory.workloads[owner] = w
		}
	}
}

// unwatchRebound is for a drain that is called off.
func (r *run) unwatchRebound(removal *ledger.Removal) {
	for _, move := range removal.Moves {
		owner := ownerOf(move.Pod)
		if w := r.plan.Memory.workloads[owner]; w.drained == removal.Node.Name {
			before := r.in.Memory.workloads[owner]
			before.pause = w.pause
			r.plan.Memory.workloads[owner] = before
		}
	}
}

// rebounded names a pod whose workload is not to be moved for now.
func (r *run) rebounded(pods []*v1.Pod) string {
	for _, pod := range pods {
		if w := r.plan.Memory.workloads[ownerOf(pod)]; r.in.Now.Before(w.until) {
			return podrules.Describe(pod, w.describe("belongs to a workload that needed a new node right after its last drain"))
		}
	}
	return ""
}
