package fit

import (
	"maps"
	"runtime"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

// parsedPods saves parsing a pod again while its object stays the same. It
// forgets those that two simulations in a row, one for each planner, have not asked for.
type parsedPods struct{ generations [3]map[*v1.Pod]*Pod }

// find returns nil for a pod that is not known.
func (c *parsedPods) find(pod *v1.Pod) *Pod {
	for age, generation := range c.generations {
		if parsed := generation[pod]; parsed != nil {
			if age > 0 {
				c.keep(parsed)
			}
			return parsed
		}
	}
	return nil
}

func (c *parsedPods) keep(parsed *Pod) { c.generations[0][parsed.Pod] = parsed }

func (c *parsedPods) age() {
	c.generations = [3]map[*v1.Pod]*Pod{make(map[*v1.Pod]*Pod, len(c.generations[0])), c.generations[0], c.generations[1]}
}

// parsedNode is a node with its pods, as a snapshot had it.
type parsedNode struct {
	*Node
	source *cluster.Node
}

func (p parsedNode) is(node *cluster.Node) bool {
	return p.source == node || p.source != nil && p.source.Node == node.Node && p.source.CSI == node.CSI && slices.Equal(p.source.Slices, node.Slices) &&
		slices.Equal(p.source.Pods, node.Pods) && slices.Equal(p.source.Expendable, node.Expendable)
}

// parseNodes keeps the nodes that have not changed, and parses the others on all cores.
func (f *Filters) parseNodes(nodes []*cluster.Node) {
	parsed := make([]parsedNode, len(nodes))
	var stale []int
	for i, node := range nodes {
		if i < len(f.nodes) && f.nodes[i].source == node {
			parsed[i] = f.nodes[i]
		} else if parsed[i] = f.byName[node.Name]; !parsed[i].is(node) {
			stale = append(stale, i)
		}
	}
	onAllCores(stale, func(i int) { parsed[i] = parsedNode{f.parseNode(nodes[i], parsed[i].Node), nodes[i]} })
	f.nodes = parsed
	for _, i := range stale {
		f.byName[parsed[i].name] = parsed[i]
	}
	if len(f.byName) > len(parsed) {
		// Some nodes have gone.
		clear(f.byName)
		for _, node := range parsed {
			f.byName[node.name] = node
		}
	}
}

// onAllCores does some work for each item. The items must share nothing that the work changes.
func onAllCores[T any](items []T, work func(T)) {
	// A smaller batch is not worth a goroutine.
	const leastBatch = 64
	if len(items) <= leastBatch {
		for _, item := range items {
			work(item)
		}
		return
	}
	var batches sync.WaitGroup
	for batch := range slices.Chunk(items, max(leastBatch, len(items)/runtime.GOMAXPROCS(0)+1)) {
		batches.Go(func() {
			for _, item := range batch {
				work(item)
			}
		})
	}
	batches.Wait()
}

func (f *Filters) parseNode(source *cluster.Node, earlier *Node) *Node {
	node := newNode(source)
	node.pods = make([]*Pod, 0, len(source.Pods)+len(source.Expendable))
	var known []*Pod
	if earlier != nil {
		known = earlier.pods
	}
	add := func(pods []*v1.Pod, parse func(*v1.Pod, *Filters) *Pod) {
		for _, pod := range pods {
			if i := slices.IndexFunc(known, func(p *Pod) bool { return p.Pod == pod }); i >= 0 {
				node.add(known[i])
			} else {
				node.add(parse(pod, f))
			}
		}
	}
	add(source.Pods, newPod)
	node.model.residents = slices.Clone(node.pods)
	add(source.Expendable, newExpendablePod)
	for _, pod := range node.pods {
		if pod.AsksForDevices() {
			node.model.claimants = append(node.model.claimants, pod)
		}
		if cluster.IsStandIn(pod.Pod) {
			node.model.standIns = append(node.model.standIns, pod)
		}
		if pod.volumes > 0 {
			node.model.mounters = append(node.model.mounters, pod)
		}
		node.model.keysRead.addRules(pod.Pod)
	}
	if !slices.ContainsFunc(source.Pods, func(pod *v1.Pod) bool { return pod.DeletionTimestamp != nil }) {
		node.model.settled = new(node.used)
		node.model.settled.Others = maps.Clone(node.used.Others)
	}
	return node
}
