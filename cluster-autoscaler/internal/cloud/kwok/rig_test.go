package kwok

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

const (
	namespace    = "autoscaling"
	byLabel      = "readNodesFrom: configmap\nnodegroups: {fromNodeLabelKey: pool}\n"
	realNodesToo = "readNodesFrom: cluster\nnodegroups: {fromNodeLabelKey: pool}\n"
)

// pool is the template of a group, with these annotations.
func pool(name, annotations string) string {
	return fmt.Sprintf("---\nkind: Node\nmetadata:\n  name: %[1]s-model\n  labels: {pool: %[1]s}\n  annotations: {%[2]s}\nstatus:\n  capacity: {cpu: 4, memory: 16Gi}\n", name, annotations)
}

func realNode(name string) *v1.Node {
	return &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": "a", v1.LabelHostname: name}},
		Spec:       v1.NodeSpec{ProviderID: "kind://docker/kind/" + name},
		Status:     v1.NodeStatus{Capacity: v1.ResourceList{v1.ResourceCPU: resource.MustParse("8"), v1.ResourceMemory: resource.MustParse("32Gi")}},
	}
}

// rig is a cluster in memory, on virtual time.
type rig struct {
	*testing.T
	client *fake.Clientset
	edits  int
}

func inCluster(t *testing.T, config, templates string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r, serial := &rig{T: t, client: fake.NewSimpleClientset()}, 0
		r.client.PrependReactor("create", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
			node := action.(clienttesting.CreateAction).GetObject().(*v1.Node)
			serial++
			node.UID, node.CreationTimestamp = types.UID(strconv.Itoa(serial)), metav1.Now()
			return false, nil, nil
		})
		r.put(&v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: defaultConfigName}, Data: map[string]string{configKey: config}})
		r.edit(templates)
		test(r)
	})
}

func (r *rig) put(configMap *v1.ConfigMap) {
	r.edits++
	configMap.ResourceVersion = strconv.Itoa(r.edits)
	configMaps := r.client.CoreV1().ConfigMaps(namespace)
	if _, err := configMaps.Update(r.Context(), configMap, metav1.UpdateOptions{}); err != nil {
		_, err = configMaps.Create(r.Context(), configMap, metav1.CreateOptions{})
		require.NoError(r, err)
	}
}

func (r *rig) edit(templates string) {
	r.put(&v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: defaultTemplatesName}, Data: map[string]string{templatesKey: templates}})
}

func (r *rig) add(nodes ...*v1.Node) {
	for _, node := range nodes {
		_, err := r.client.CoreV1().Nodes().Create(r.Context(), node, metav1.CreateOptions{})
		require.NoError(r, err)
	}
}

func (r *rig) tryOpen() (*Provider, error) {
	return New(r.Context(), r.client, Settings{Namespace: namespace}, clock.RealClock{})
}

func (r *rig) open() *Provider {
	p, err := r.tryOpen()
	require.NoError(r, err)
	return p
}

// nodes makes no request that the client would record.
func (r *rig) nodes() (nodes []*v1.Node) {
	list, err := r.client.Tracker().List(v1.SchemeGroupVersion.WithResource("nodes"), v1.SchemeGroupVersion.WithKind("Node"), "")
	require.NoError(r, err)
	for _, node := range list.(*v1.NodeList).Items {
		nodes = append(nodes, &node)
	}
	return nodes
}

func (r *rig) names() (names []string) {
	for _, node := range r.nodes() {
		names = append(names, node.Name)
	}
	return names
}

func (r *rig) read(p *Provider) cloud.State {
	state, err := p.Read(r.Context(), r.nodes())
	require.NoError(r, err)
	return state
}

func (r *rig) group(p *Provider, name string) cloud.Group {
	groups := r.read(p).Groups
	i := slices.IndexFunc(groups, func(g cloud.Group) bool { return g.ID == name })
	require.GreaterOrEqual(r, i, 0, "there is no group %s", name)
	return groups[i]
}

func (r *rig) launch(p *Provider, group string, n int) {
	require.NoError(r, p.Launch(r.Context(), group, group, n))
}
