package fit

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// kind runs the plugins for all pods with one kindKey.
type kind struct {
	simulation *Simulation
	profile    *profile
	pod        *Pod
	probes     int
	plain      bool
	// byName is set if copies of one node can get different verdicts.
	byName bool

	state   fwk.CycleState
	allowed *fwk.PreFilterResult
	refusal Verdict
	// usedClaims is which of the pod's claims were in use when PreFilter ran.
	usedClaims []bool

	// For a plain kind, a model's verdict is verdicts[known[index]-1].
	known    []uint8
	verdicts []Verdict
}

func (s *Simulation) kindOf(pod *Pod, profile *profile) *kind {
	k := s.kinds[pod.kindKey()]
	if k == nil {
		k = &kind{simulation: s, profile: profile, pod: pod, plain: pod.plain(), byName: selectsByName(pod.Pod)}
		k.preFilter()
		s.kinds[pod.kindKey()] = k
	}
	k.probes++
	return k
}

func selectsByName(pod *v1.Pod) bool {
	_, byName := pod.Spec.NodeSelector[v1.LabelHostname]
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			byName = byName || len(term.MatchFields) > 0 ||
				slices.ContainsFunc(term.MatchExpressions, func(r v1.NodeSelectorRequirement) bool { return r.Key == v1.LabelHostname })
		}
	}
	return byName
}

func (k *kind) preFilter() {
	k.state, k.usedClaims = framework.NewCycleState(), k.usedClaims[:0]
	for _, claim := range k.pod.claims {
		k.usedClaims = append(k.usedClaims, k.simulation.claimUsed(claim))
	}
	allowed, status, _ := k.profile.framework.RunPreFilterPlugins(k.simulation.ctx, k.state, k.pod.Pod)
	k.allowed, k.refusal = allowed, verdictOf(status)
}

// fixed reports whether the verdict on a node is the same whatever pods it has,
// and for all its copies.
func (k *kind) fixed(node *Node) bool { return k.plain && (!k.byName || !node.copied) }

// rulesOut reports a refusal that is fixed.
func (k *kind) rulesOut(node *Node) bool {
	if i := node.model.index; i < len(k.known) && k.known[i] > 0 && !k.byName {
		return !k.verdicts[k.known[i]-1].Fits()
	}
	return k.fixed(node) && !k.check(node).Fits()
}

func (k *kind) check(node *Node) Verdict {
	if !k.fixed(node) {
		for i, claim := range k.pod.claims {
			if k.usedClaims[i] != k.simulation.claimUsed(claim) {
				k.preFilter()
			}
		}
		return k.filter(node, node.withPods())
	}
	i := node.model.index
	if i < len(k.known) && k.known[i] > 0 {
		return k.verdicts[k.known[i]-1]
	}
	verdict := k.filter(node, node.model.bare)
	at := slices.IndexFunc(k.verdicts, func(other Verdict) bool { return slices.Equal(other.Reasons(), verdict.Reasons()) })
	if at < 0 && len(k.verdicts) < 255 {
		at, k.verdicts = len(k.verdicts), append(k.verdicts, verdict)
	}
	if i >= len(k.known) {
		k.known = append(k.known, make([]uint8, k.simulation.models-len(k.known))...)
	}
	k.known[i] = uint8(at + 1)
	return verdict
}

func (k *kind) filter(node *Node, info *framework.NodeInfo) Verdict {
	switch {
	case !k.refusal.Fits():
		return k.refusal
	case !k.allowed.AllNodes() && !k.allowed.NodeNames.Has(node.Name()):
		return tiedByName
	}
	k.simulation.checking = node
	return verdictOf(k.profile.framework.RunFilterPlugins(k.simulation.ctx, k.state, k.pod.Pod, info))
}
