package gce

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/compute/v1"
)

// copied returns what a copy of a base with that metadata tells its nodes.
func copied(t *testing.T, m machine, items map[string]string) (nodeConfig, *compute.InstanceProperties) {
	properties := &compute.InstanceProperties{
		Metadata: &compute.Metadata{},
		Disks:    []*compute.AttachedDisk{{Boot: true, InitializeParams: &compute.AttachedDiskInitializeParams{}}},
	}
	for key, value := range items {
		properties.Metadata.Items = append(properties.Metadata.Items, &compute.MetadataItems{Key: key, Value: &value})
	}
	s := shapesOf(m, "us-central1-a")[0]
	refit(properties, m, s)
	require.NoError(t, reconfigure(properties, m, s))
	c, err := readNodeConfig(properties)
	require.NoError(t, err)
	return c, properties
}

var disklessC3 = machine{name: "c3-standard-4", cpus: 4, memoryMiB: 16384}

func TestACopyMountsItsDisksAsKubernetesScriptsExpect(t *testing.T) {
	c, _ := copied(t, c3, map[string]string{kubeEnvItem: "KUBELET_ARGS: --v=2\nNODE_LOCAL_SSDS_EPHEMERAL: ''\nNODE_LOCAL_SSDS_EXT: 1,nvme,block"})
	assert.Equal(t, "true", c.env.get("NODE_LOCAL_SSDS_EPHEMERAL"))
	assert.Empty(t, c.env.get("NODE_LOCAL_SSDS_EXT"))

	c, _ = copied(t, disklessC3, map[string]string{kubeEnvItem: "KUBELET_ARGS: --v=2\nNODE_LOCAL_SSDS_EPHEMERAL: 'true'"})
	assert.Empty(t, c.env.get("NODE_LOCAL_SSDS_EPHEMERAL"))
}

func TestACopyKeepsEachListOfLabelsAndTaintsApart(t *testing.T) {
	const restricted, startup = "node-restriction.kubernetes.io/tier=a", "node.cilium.io/agent-not-ready=true:NoExecute"
	c, _ := copied(t, c3, map[string]string{
		kubeEnvItem: "KUBELET_ARGS: --node-labels=team=a --register-with-taints=only=a:NoSchedule," + startup + "\nAUTOSCALER_ENV_VARS: node_taints=only=a:NoSchedule",
		labelsItem:  "team=a," + restricted,
	})
	assert.NotContains(t, c.arg("--node-labels"), restricted)
	assert.Contains(t, c.items[labelsItem], restricted)
	assert.Contains(t, c.vars["node_labels"], restricted)
	for _, list := range []string{c.arg("--node-labels"), c.items[labelsItem], c.vars["node_labels"]} {
		assert.Subset(t, strings.Split(list, ","), []string{"team=a", familyLabel + "=c3"})
	}
	assert.Equal(t, "only=a:NoSchedule,"+startup, c.arg("--register-with-taints"))
	assert.Equal(t, "only=a:NoSchedule", c.vars["node_taints"])
}

func TestACopyOfASparseBaseCanStartItsKubelet(t *testing.T) {
	c, properties := copied(t, disklessC3, map[string]string{kubeEnvItem: "KUBELET_ARGS: --v=2", kubeletItem: `{"kind": "KubeletConfiguration", "systemReserved": {"cpu": "1"}}`})
	assert.NotEqual(t, "{", c.items[kubeletItem][:1])
	assert.Equal(t, "KubeletConfiguration", c.kubelet.get("kind"))
	assert.Equal(t, map[string]string{"cpu": "1"}, c.systemReserved())
	assert.EqualValues(t, 100, properties.Disks[0].InitializeParams.DiskSizeGb)
}
