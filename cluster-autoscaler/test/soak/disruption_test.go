package soak

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/plan"
	"ladder.local/cluster-autoscaler/test/testkit/budgets"
)

const groupsFile = "node-groups-config"

// disruption is what a seed decides about consolidation and the disruption budgets.
type disruption struct {
	stream
	// budgeted worlds have budgets, which change during the storm.
	consolidates, budgeted bool
	policy                 budgets.Policy
}

// addDisruption has a stream of its own. It must come before the oddities, which depend on it.
func (w *world) addDisruption() {
	r := stream{rand.New(rand.NewPCG(w.seed, 3))}
	w.disruption = disruption{stream: r, consolidates: r.chance(0.35), budgeted: r.chance(0.3)}
	if w.disruption.budgeted {
		w.files[groupsFile] = cmp.Or(w.files[groupsFile], "version: v1")
	}
	if !w.disruption.consolidates {
		return
	}
	w.flags = append(w.flags, "--consolidate")
	unpriced := r.chance(0.3) && !slices.Contains(w.flags, "--expander=price")
	for i := range w.groups {
		w.groups[i].Price *= pick(r.Rand, 1, 1, 1.3, 2)
		if unpriced {
			w.groups[i].Price = 0
		}
	}
}

// budgetable names the node groups that a budget may be about. The other providers name their groups in their own ways.
func (w *world) budgetable() (names []string) {
	if w.joinedMax > 0 {
		names = append(names, "joined")
	}
	for _, g := range w.groups {
		if w.overGRPC() && (w.joinedMax == 0 || !joined(g.Name)) {
			names = append(names, g.Name)
		}
	}
	return names
}

// publish replaces the node groups file at once, as the kubelet does.
func (r *run) publish(policy budgets.Policy) {
	r.say("disruption", "policy", policy.YAML())
	r.disruption.policy = policy
	r.audit.Set(policy, time.Now())
	path := r.paths[groupsFile]
	require.NoError(r.t, os.WriteFile(path+".new", []byte(r.files[groupsFile]+"\n"+policy.YAML()), 0o600))
	require.NoError(r.t, os.Rename(path+".new", path))
}

func (r *run) drawPolicy() { r.publish(budgets.Draw(r.disruption.Rand, r.budgetable(), time.Now())) }

// editPolicy sometimes flips the pause switch, or draws other budgets.
func (r *run) editPolicy() {
	switch d := r.disruption; {
	case !d.budgeted || d.chance(0.85):
	case d.chance(0.5):
		r.publish(budgets.Policy{Paused: !d.policy.Paused, Budgets: d.policy.Budgets})
	default:
		r.drawPolicy()
	}
}

// auditPlan notes the commands that begin.
func (r *run) auditPlan(d *plan.Decision) {
	r.audit.Planned(d, time.Now())
	for _, command := range d.Down.Replacements() {
		if command.Reason != disrupt.ConsolidationReason {
			continue
		}
		r.tally.add(consolidations, 1)
		if len(command.Remove) > 1 {
			r.tally.add(mergers, 1)
		}
		// Few of the storm's own crashes hit a move.
		if dice := r.dice(command.ID); r.storming.Load() && r.script == nil && dice.IntN(3) == 0 {
			r.crashIn.Store(int32(1 + dice.IntN(12)))
		}
	}
}

// auditRequest notes a request that sets or lifts a deletion taint or evicts a pod.
func (r *run) auditRequest(action clienttesting.Action) {
	// An update has the methods of a creation.
	write, writes := action.(clienttesting.CreateAction)
	if !writes {
		return
	}
	switch object := write.GetObject().(type) {
	case *v1.Node:
		r.auditTaint(object)
	case *policyv1.Eviction:
		for _, pod := range r.kubelets.Pods() {
			if pod.Name == object.Name {
				r.say("eviction", "pod", pod.Name, "node", pod.Spec.NodeName)
				r.audit.Wrote(pod.Spec.NodeName, time.Now())
			}
		}
	}
}

func (r *run) auditTaint(update *v1.Node) {
	current, err := r.stage.Client().CoreV1().Nodes().Get(r.ctx, update.Name, metav1.GetOptions{})
	if err != nil {
		return
	}
	switch had, has := cluster.HasTaint(current, cluster.DeletionTaint), cluster.HasTaint(update, cluster.DeletionTaint); {
	case has && !had:
		r.say("deletion taint set", "node", update.Name)
		r.audit.Wrote(update.Name, time.Now())
	case had && !has:
		r.say("deletion taint lifted", "node", update.Name)
		r.audit.Lifted(update.Name, time.Now())
	}
}

// checkBudgets holds rule 10 against the whole run.
func (r *run) checkBudgets() {
	for _, l := range r.hardware.history() {
		if sent, doomed := r.hardware.doomedAt(l.Name); doomed && !l.lost {
			r.audit.Ended(l.NodeName(), sent)
		}
	}
	breaches, tight := r.audit.Verdict()
	r.tally.add(tightBudgets, tight)
	for _, breach := range breaches {
		r.violate(10, "%s", breach)
	}
}

// checkShut holds rule 4 against a cluster in which no pod or machine has changed for a while.
func (r *run) checkShut() {
	shut := &v1.Taint{Key: cluster.CandidateTaint, Effect: v1.TaintEffectNoSchedule}
	for _, node := range r.nodes() {
		if slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.MatchTaint(shut) }) {
			r.violate(4, "node %s stays shut", node.Name)
		}
	}
}
