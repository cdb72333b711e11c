package fit

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

// Simulation is a cluster that can be changed, and changed back.
type Simulation struct {
	ctx     context.Context // A simulation lives for one plan.
	filters *Filters
	earlier map[*v1.Pod]*Pod

	infos  []fwk.NodeInfo
	byName map[string]*Node
	undo   []func()
	// checking is the node under test, which may not have been added.
	checking *Node

	// version counts all changes, and repelVersion those that involve one of
	// the repellers: the pods with required anti-affinity.
	version, repelVersion, repellers int
}

// Pod is a pod as the filters see it.
type Pod struct {
	*v1.Pod
	info *framework.PodInfo
}

// Requests is what the scheduler charges for the pod, with its init
// containers, sidecars and overhead.
func (p *Pod) Requests() fwk.Resource { return p.info.CalculateResource().Resource }

// Node is a node as the filters see it.
type Node struct {
	info *framework.NodeInfo
	csi  *storagev1.CSINode
}

// Name is the node's name.
func (n *Node) Name() string { return n.info.Node().Name }

// Allocatable is the room on the node when it is empty.
func (n *Node) Allocatable() fwk.Resource { return n.info.Allocatable }

// Requested is what the pods on the node take.
func (n *Node) Requested() fwk.Resource { return n.info.Requested }

// Copy returns a node like n, with the same pods, under another name.
func (n *Node) Copy(name string) *Node {
	info := n.info.SnapshotConcrete()
	info.SetNode(cluster.Renamed(n.info.Node(), name))
	return &Node{info: info, csi: n.csi}
}

// Pod parses a pod.
func (s *Simulation) Pod(pod *v1.Pod) *Pod {
	if parsed := s.filters.parsed[pod]; parsed != nil {
		return parsed
	}
	parsed := s.earlier[pod]
	if parsed == nil {
		// A pod with a broken affinity term still takes up room, and PreFilter
		// reports the term if the pod is ever probed.
		info, _ := framework.NewPodInfo(pod)
		parsed = &Pod{Pod: pod, info: info}
	}
	s.filters.parsed[pod] = parsed
	return parsed
}

// NewNode builds a node with its pods, and does not add it.
func (s *Simulation) NewNode(node *cluster.Node) *Node {
	info := framework.NewNodeInfo()
	info.SetNode(node.Node)
	for _, pod := range node.Pods {
		info.AddPodInfo(s.Pod(pod).info)
	}
	return &Node{info: info, csi: node.CSI}
}

// NewTemplate builds an imagined node. Like the real one, it runs only those
// of its DaemonSet pods that it has room for.
func (s *Simulation) NewTemplate(template *cluster.Node) *Node {
	node := s.NewNode(&cluster.Node{Node: template.Node, CSI: template.CSI})
	for _, pod := range template.Pods {
		if len(noderesources.Fits(pod, node.info, nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true})) == 0 {
			node.info.AddPodInfo(s.Pod(pod).info)
		}
	}
	return node
}

// Node finds a node that is in the simulation.
func (s *Simulation) Node(name string) *Node { return s.byName[name] }

// Add puts a node into the simulation.
func (s *Simulation) Add(node *Node) {
	at := len(s.infos)
	s.insert(at, node)
	s.undo = append(s.undo, func() { s.delete(at, node) })
}

// Remove takes a node and its pods out of the simulation.
func (s *Simulation) Remove(node *Node) {
	at := slices.Index(s.infos, fwk.NodeInfo(node.info))
	s.delete(at, node)
	s.undo = append(s.undo, func() { s.insert(at, node) })
}

func (s *Simulation) insert(at int, node *Node) {
	s.infos, s.byName[node.Name()] = slices.Insert(s.infos, at, fwk.NodeInfo(node.info)), node
	s.changed(len(node.info.PodsWithRequiredAntiAffinity))
}

func (s *Simulation) delete(at int, node *Node) {
	s.infos = slices.Delete(s.infos, at, at+1)
	delete(s.byName, node.Name())
	s.changed(-len(node.info.PodsWithRequiredAntiAffinity))
}

// Place puts a pod on a node in the simulation, whether or not it fits.
func (s *Simulation) Place(pod *Pod, node *Node) {
	repeller := min(1, len(pod.info.RequiredAntiAffinityTerms))
	node.info.AddPodInfo(pod.info)
	s.changed(repeller)
	s.undo = append(s.undo, func() {
		// It fails only for a pod that is absent or has no UID.
		_ = node.info.RemovePod(logr.Discard(), pod.Pod)
		s.changed(-repeller)
	})
}

// Evict takes a pod off a node in the simulation.
func (s *Simulation) Evict(pod *Pod, node *Node) {
	if node.info.RemovePod(logr.Discard(), pod.Pod) != nil {
		return
	}
	repeller := min(1, len(pod.info.RequiredAntiAffinityTerms))
	s.changed(-repeller)
	s.undo = append(s.undo, func() {
		node.info.AddPodInfo(pod.info)
		s.changed(repeller)
	})
}

func (s *Simulation) changed(repellers int) {
	s.version++
	if repellers != 0 {
		s.repellers += repellers
		s.repelVersion++
	}
}

// Mark is a state that a simulation can return to.
type Mark int

// Mark remembers the current state.
func (s *Simulation) Mark() Mark { return Mark(len(s.undo)) }

// Revert undoes every change since the mark.
func (s *Simulation) Revert(mark Mark) {
	for _, undo := range slices.Backward(s.undo[mark:]) {
		undo()
	}
	s.undo = s.undo[:mark]
}
