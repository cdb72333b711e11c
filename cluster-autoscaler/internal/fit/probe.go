package fit

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
)

// Verdict is the filters' answer for one pod and one node.
type Verdict struct{ status *fwk.Status }

// Fits reports whether every filter passed.
func (v Verdict) Fits() bool { return v.status.IsSuccess() }

// Skewed reports a refusal by a topology spread constraint.
func (v Verdict) Skewed() bool { return v.says(podtopologyspread.ErrReasonConstraintsNotMatch) }

// Final reports a refusal that placing more pods cannot lift.
func (v Verdict) Final() bool {
	return !v.Fits() && !v.Skewed() && !v.says(interpodaffinity.ErrReasonAffinityRulesNotMatch)
}

func (v Verdict) says(reason string) bool { return !v.Fits() && slices.Contains(v.Reasons(), reason) }

// Reasons are the scheduler's own words for a refusal.
func (v Verdict) Reasons() []string {
	if v.Fits() {
		return nil
	}
	return v.status.Reasons()
}

// Probe checks one pod against many nodes. It runs PreFilter again only when
// the simulation has changed in a way that can alter PreFilter's result.
type Probe struct {
	simulation *Simulation
	framework  framework.Framework
	pod        *Pod
	assumed    []*Node

	state   fwk.CycleState
	allowed *fwk.PreFilterResult
	refusal *fwk.Status
	// local is set when no pod on another node bears on this one.
	local                 bool
	spreads               bool
	version, repelVersion int
}

// Probe prepares to check a pod, or any pod of its class.
func (s *Simulation) Probe(pod *Pod) *Probe {
	profile := s.filters.byScheduler[pod.Spec.SchedulerName]
	if profile == nil {
		profile = s.filters.first
	}
	p := &Probe{simulation: s, framework: profile, pod: pod}
	p.preFilter()
	return p
}

// Spreads reports whether the pod has a DoNotSchedule spread constraint.
func (p *Probe) Spreads() bool { return p.spreads }

// Patient reports whether a node that refuses the pod now may take it once
// other pods are placed.
func (p *Probe) Patient() bool { return p.spreads || len(p.pod.info.RequiredAffinityTerms) > 0 }

// Local reports whether the verdicts depend on the checked node alone, as long
// as no pod with required anti-affinity comes or goes.
func (p *Probe) Local() bool { return p.local }

// Repels reports whether the pod has required anti-affinity.
func (p *Pod) Repels() bool { return len(p.info.RequiredAntiAffinityTerms) > 0 }

// Assume counts the topology domains of these nodes as empty while they have no
// node in the simulation. The filters alone see only domains that have a node,
// so from zero they would let every pod into one zone.
func (p *Probe) Assume(nodes []*Node) {
	if !slices.Equal(p.assumed, nodes) {
		p.assumed, p.state = nodes, nil
	}
}

// Check runs the filters. The node need not be in the simulation, but then its
// own pods attract and repel nothing.
func (p *Probe) Check(node *Node) Verdict {
	s := p.simulation
	if p.state == nil || p.repelVersion != s.repelVersion || !p.local && p.version != s.version {
		p.preFilter()
	}
	if !p.refusal.IsSuccess() {
		return Verdict{p.refusal}
	}
	if !p.allowed.AllNodes() && !p.allowed.NodeNames.Has(node.Name()) {
		return Verdict{fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "pod is tied to other nodes by name")}
	}
	s.checking = node
	return Verdict{p.framework.RunFilterPlugins(s.ctx, p.state, p.pod.Pod, node.info)}
}

func (p *Probe) preFilter() {
	s := p.simulation
	s.filters.view.assumed = p.emptyDomains()
	p.state, p.version, p.repelVersion = framework.NewCycleState(), s.version, s.repelVersion
	p.allowed, p.refusal, _ = p.framework.RunPreFilterPlugins(s.ctx, p.state, p.pod.Pod)
	s.filters.view.assumed = nil

	_, err := p.state.Read("PreFilter" + names.PodTopologySpread)
	p.spreads = err == nil
	_, err = p.state.Read("PreFilter" + names.InterPodAffinity)
	p.local = err != nil && !p.spreads && !slices.ContainsFunc(p.pod.Spec.Volumes, usesClaim)
}

func usesClaim(volume v1.Volume) bool {
	return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
}

// emptyDomains picks the assumed nodes that bring a domain of their own. Every
// node brings its own hostname, but counting that would buy one node a pod.
func (p *Probe) emptyDomains() []fwk.NodeInfo {
	if len(p.assumed) == 0 {
		return nil
	}
	keys := []string{}
	for _, constraint := range p.pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == v1.DoNotSchedule && constraint.TopologyKey != v1.LabelHostname {
			keys = append(keys, constraint.TopologyKey)
		}
	}
	if len(p.pod.Spec.TopologySpreadConstraints) == 0 {
		// The constraints are the profile's defaults.
		keys = append(keys, v1.LabelTopologyZone)
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(p.pod.Pod)
	present := map[[2]string]bool{}
	var found []fwk.NodeInfo
	for _, node := range p.assumed {
		for _, key := range keys {
			domain := [2]string{key, node.info.Node().Labels[key]}
			if _, known := present[domain]; !known {
				present[domain] = slices.ContainsFunc(p.simulation.infos, func(info fwk.NodeInfo) bool {
					if info.Node().Labels[key] != domain[1] {
						return false
					}
					eligible, _ := affinity.Match(info.Node())
					return eligible
				})
			}
			if !present[domain] {
				bare := framework.NewNodeInfo()
				bare.SetNode(node.info.Node())
				found = append(found, bare)
				break
			}
		}
	}
	return found
}
