package fit

import (
	"maps"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/devices"
)

// Node is a node as the filters see it. What first fit asks for comes first, so that a look at a node reads little memory.
type Node struct {
	// free is the most room that any pod can get. Like used, it leaves out the expendable pods.
	free struct {
		milliCPU, memory int64
		slots            int
	}
	// modelIndex repeats the model's.
	modelIndex int32
	copied     bool
	// domains are by axis, in the simulation of that epoch.
	epoch   int
	domains []domain
	// expendable repeats those of the pods that are.
	expendable []*Pod
	// volumes sums those of its pods, and repellers counts its pods with required anti-affinity.
	volumes, repellers int
	pods               []*Pod
	used               Resources
	// padding is that of the pods that are not expendable.
	padding padding

	model *model
	// ports are those that its pods hold.
	ports []hostPort
	// crowded is nil unless the plugins have had to count its volumes.
	crowded *crowdedVerdict
	// name is set, or is made from prefix and serial when someone asks.
	name, prefix string
	serial       int
	// renamed is the model's bare node under a copy's name. It is built only for the pods that select by name.
	renamed *framework.NodeInfo
	// devices of a real node are valid once Simulation.allocations has been called.
	devices devices.Node
}

// model is what a node shares with its copies.
type model struct {
	allocatable Resources
	object      *v1.Node
	csi         *storagev1.CSINode
	// residents are the pods that the snapshot has on a real node, but for the expendable.
	residents []*Pod
	// standIns are those of them that exist only in plans.
	standIns []*Pod
	// settled is what they request, if none of them is being deleted.
	settled *Resources
	// claimants are those of its pods in the snapshot that ask for devices.
	claimants []*Pod
	// mounters are those that have a volume that a filter looks at.
	mounters []*Pod
	// keysRead has the label keys that the rules of those pods read.
	keysRead keyList
	// attachLimit is the lowest of its CSI drivers.
	attachLimit int
	// bare has no pods.
	bare *framework.NodeInfo
	// index numbers the models of one simulation.
	index int
	// untainted is what the node had before Simulation.Taint.
	untainted *model
}

func newNode(node *cluster.Node) *Node {
	bare := framework.NewNodeInfo()
	bare.SetNode(node.Node)
	n := &Node{name: node.Name, model: &model{
		allocatable: resourcesOf(bare.Allocatable), object: node.Node, csi: node.CSI, bare: bare, attachLimit: attachLimitOf(node.CSI),
	}}
	n.free.milliCPU, n.free.memory, n.free.slots = bare.Allocatable.MilliCPU, bare.Allocatable.Memory, bare.Allocatable.AllowedPodNumber
	return n
}

// number gives the node's model its index.
func (n *Node) number(index int) {
	n.model.index = index
	n.modelIndex = int32(index)
}

// Name is the node's name.
func (n *Node) Name() string {
	if n.name == "" {
		n.name = n.prefix + strconv.Itoa(n.serial)
	}
	return n.name
}

// Allocatable is the room on the node when it is empty.
func (n *Node) Allocatable() Resources { return n.model.allocatable }

// Requested is what the pods on the node take, but for the expendable.
func (n *Node) Requested() Resources { return n.used }

// LoadWith is the mean share of CPU and memory that all the node's pods and one
// more would take. By default, kube-scheduler prefers the node where it is lowest.
func (n *Node) LoadWith(pod *Pod) float64 {
	milliCPU, memory := n.taken()
	has := &n.model.allocatable
	return (float64(milliCPU+pod.needs.MilliCPU)/float64(max(1, has.MilliCPU)) + float64(memory+pod.needs.Memory)/float64(max(1, has.Memory))) / 2
}

// taken is what all the node's pods request, the expendable included.
func (n *Node) taken() (milliCPU, memory int64) {
	milliCPU, memory = n.used.MilliCPU, n.used.Memory
	for _, pod := range n.expendable {
		milliCPU += pod.needs.MilliCPU
		memory += pod.needs.Memory
	}
	return milliCPU, memory
}

// Free is the room that is left, counting that of the expendable pods.
func (n *Node) Free() (free Resources) {
	free.Add(n.model.allocatable, 1)
	free.Add(n.used, -1)
	return free
}

// Fullness is the requested share of its CPU or of its memory, whichever is higher.
func (n *Node) Fullness() float64 {
	has := &n.model.allocatable
	return max(float64(n.used.MilliCPU)/float64(max(1, has.MilliCPU)), float64(n.used.Memory)/float64(max(1, has.Memory)))
}

// Slots is how many more pods the node may run.
func (n *Node) Slots() int { return n.free.slots }

// Pods are those on the node, in no order. The list must not be changed.
func (n *Node) Pods() []*Pod { return n.pods }

// Expendable are those of its pods that can be preempted. The list must not be changed.
func (n *Node) Expendable() []*Pod { return n.expendable }

// Residents are the pods that the snapshot has on the node, but for the
// expendable, whatever has happened since.
func (n *Node) Residents() []*Pod { return n.model.residents }

// StandIns are the residents that exist only in plans.
func (n *Node) StandIns() []*Pod { return n.model.standIns }

// Settled sums the requests of the residents. It is nil if one is being deleted.
func (n *Node) Settled() *Resources { return n.model.settled }

// Copy returns a node like n, with the same pods, named by a prefix and a number.
func (n *Node) Copy(prefix string, serial int) *Node {
	copied := &Node{free: n.free, model: n.model, modelIndex: n.modelIndex, used: n.used, padding: n.padding, pods: slices.Clone(n.pods), prefix: prefix, serial: serial, copied: true}
	copied.used.Others = maps.Clone(n.used.Others)
	copied.expendable = slices.Clone(n.expendable)
	copied.ports = slices.Clone(n.ports)
	copied.volumes, copied.repellers = n.volumes, n.repellers
	copied.devices = n.devices
	return copied
}

// named is the node under its own name, without its pods.
func (n *Node) named() *framework.NodeInfo {
	if !n.copied {
		return n.model.bare
	}
	if n.renamed == nil {
		n.renamed = framework.NewNodeInfo()
		n.renamed.SetNode(cluster.Renamed(n.model.object, n.Name()))
	}
	return n.renamed
}

// withVolumes adds the node's pods that have volumes to a bare node. The plugins that are run ask about no others.
func (n *Node) withVolumes(bare *framework.NodeInfo) *framework.NodeInfo {
	info := *bare
	info.Pods = nil
	for _, pod := range n.pods {
		if pod.volumes > 0 {
			info.Pods = append(info.Pods, &framework.PodInfo{Pod: pod.Pod})
		}
	}
	return &info
}

func (n *Node) add(pod *Pod) {
	n.pods = append(n.pods, pod)
	if pod.expendable {
		n.expendable = append(n.expendable, pod)
	} else {
		n.charge(pod, 1)
	}
	if len(pod.ports) > 0 {
		n.ports = append(n.ports, pod.ports...)
	}
	n.countVolumes(pod, 1)
	n.repellers += min(1, len(pod.repels))
}

func (n *Node) remove(pod *Pod) bool {
	// The pod is most often the last to have come.
	for i, other := range slices.Backward(n.pods) {
		if other != pod {
			continue
		}
		n.pods = slices.Delete(n.pods, i, i+1)
		if pod.expendable {
			n.expendable = slices.DeleteFunc(n.expendable, func(p *Pod) bool { return p == pod })
		} else {
			n.charge(pod, -1)
		}
		n.release(pod.ports)
		n.countVolumes(pod, -1)
		n.repellers -= min(1, len(pod.repels))
		return true
	}
	return false
}

func (n *Node) countVolumes(pod *Pod, sign int) {
	if pod.volumes > 0 {
		n.volumes += sign * int(pod.volumes)
		n.crowded = nil
	}
}

func (n *Node) charge(pod *Pod, sign int64) {
	n.free.milliCPU -= sign * pod.needs.MilliCPU
	n.free.memory -= sign * pod.needs.Memory
	n.free.slots -= int(sign)
	n.used.Add(pod.needs, sign)
	n.padding.milliCPU += sign * pod.padding.milliCPU
	n.padding.memory += sign * pod.padding.memory
}

// shortage has a bit for each way in which a node is too full.
type shortage uint8

const (
	noSlot shortage = 1 << iota
	noCPU
	noMemory
	noStorage
	noOther
)

// lacks is the arithmetic of the NodeResourcesFit plugin.
func (n *Node) lacks(needs *Resources) (short shortage) {
	if n.free.slots <= 0 {
		short |= noSlot
	}
	if needs.MilliCPU > max(0, n.free.milliCPU) {
		short |= noCPU
	}
	if needs.Memory > max(0, n.free.memory) {
		short |= noMemory
	}
	if needs.Storage > 0 && needs.Storage > n.model.allocatable.Storage-n.used.Storage {
		short |= noStorage
	}
	if len(needs.Others) > 0 && len(n.lackingOthers(needs)) > 0 {
		short |= noOther
	}
	return short
}

func (n *Node) lackingOthers(needs *Resources) (names []v1.ResourceName) {
	for name, amount := range needs.Others {
		if amount > max(0, n.model.allocatable.Others[name]-n.used.Others[name]) {
			names = append(names, name)
		}
	}
	return names
}
