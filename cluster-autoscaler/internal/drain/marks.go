package drain

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/scaledown"
)

const (
	replacementAnnotation = "ladder.local/replacement"
	// pairTimeout is short because the loop waits for it.
	pairTimeout = 3 * time.Second
)

// replacementMark is the value of replacementAnnotation.
type replacementMark struct {
	Version int `json:"version"`
	scaledown.Replacement
}

// Recall reads what an earlier process had in mind from its marks on the nodes.
// Timers older than lifetime are dropped, unless that is zero.
func Recall(fleet *nodegroup.Fleet, lifetime time.Duration, now time.Time) scaledown.Memory {
	memory := scaledown.Memory{Unneeded: map[string]time.Time{}, Replacements: map[string]scaledown.Replacement{}}
	for _, node := range fleet.Nodes {
		if since, ok := candidateSince(node.Node.Node); ok && !since.After(now) && (lifetime == 0 || now.Sub(since) < lifetime) {
			memory.Unneeded[node.Name] = since
		}
		var mark replacementMark
		if json.Unmarshal([]byte(node.Annotations[replacementAnnotation]), &mark) == nil && mark.Version == 1 && mark.Nodes > 0 {
			memory.Replacements[node.Name] = mark.Replacement
		}
	}
	return memory
}

func candidateSince(node *v1.Node) (time.Time, bool) {
	for _, taint := range node.Spec.Taints {
		if seconds, err := strconv.ParseInt(taint.Value, 10, 64); taint.Key == cluster.CandidateTaint && err == nil {
			return time.Unix(seconds, 0), true
		}
	}
	return time.Time{}, false
}

// Pair records a replacement on the old node. It must succeed before the launch.
func (d *Drainer) Pair(ctx context.Context, begin *scaledown.Beginning) error {
	ctx, cancel := context.WithTimeout(ctx, pairTimeout)
	defer cancel()
	return d.edit(ctx, begin.Node.Node.Node, func(node *v1.Node) bool {
		annotate(node, replacementAnnotation, replacementMark{Version: 1, Replacement: begin.Replacement})
		return true
	})
}

// Mark brings the managed nodes' candidate taints and pairings in line with the
// memory, in the background. It lifts before it adds.
func (d *Drainer) Mark(ctx context.Context, fleet *nodegroup.Fleet, memory scaledown.Memory) {
	var lifts, adds []func(context.Context) error
	for _, node := range fleet.Nodes {
		if node.Offering == nil || node.Phase == nodegroup.Leaving || cluster.HasTaint(node.Node.Node, cluster.DeletionTaint) {
			continue
		}
		since, unneeded := memory.Unneeded[node.Name]
		_, paired := memory.Replacements[node.Name]
		w := wish{since: since, unneeded: unneeded && d.settings.MarkCount > 0}
		if !paired {
			w.stalePairing = node.Annotations[replacementAnnotation]
		}
		edit := func(ctx context.Context) error { return d.edit(ctx, node.Node.Node, w.apply) }
		switch {
		case w.met(node.Node.Node):
		case w.unneeded:
			adds = append(adds, edit)
		default:
			lifts = append(lifts, edit)
		}
	}
	edits := append(lifts, adds...) //nolint:gocritic // lifts is not used again.
	if count := d.settings.MarkCount; count > 0 {
		edits = edits[:min(len(edits), count)]
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.marking || len(edits) == 0 {
		return
	}
	d.marking = true
	d.work.Go(func() {
		deadline := d.clock.Now().Add(d.settings.MarkTime)
		for _, edit := range edits {
			if err := edit(ctx); err != nil && ctx.Err() == nil {
				klog.FromContext(ctx).V(2).Info("Cannot update a node's marks", "err", err)
			}
			if ctx.Err() != nil || d.clock.Now().After(deadline) {
				break
			}
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.marking = false
	})
}

// wish is how a node should be marked.
type wish struct {
	unneeded bool
	since    time.Time
	// stalePairing goes. A newer one, written meanwhile, stays.
	stalePairing string
}

func (w wish) taint() v1.Taint {
	return timedTaint(cluster.CandidateTaint, v1.TaintEffectPreferNoSchedule, w.since)
}

func (w wish) stale(node *v1.Node) bool {
	return w.stalePairing != "" && node.Annotations[replacementAnnotation] == w.stalePairing
}

func (w wish) met(node *v1.Node) bool {
	if w.unneeded {
		return !w.stale(node) && slices.Contains(node.Spec.Taints, w.taint())
	}
	return !w.stale(node) && !cluster.HasTaint(node, cluster.CandidateTaint)
}

func (w wish) apply(node *v1.Node) bool {
	if w.met(node) {
		return false
	}
	if w.stale(node) {
		delete(node.Annotations, replacementAnnotation)
	}
	if node.Spec.Taints = without(node.Spec.Taints, cluster.CandidateTaint); w.unneeded {
		node.Spec.Taints = append(node.Spec.Taints, w.taint())
	}
	return true
}
