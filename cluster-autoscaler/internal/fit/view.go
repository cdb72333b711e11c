package fit

import (
	"fmt"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	fwk "k8s.io/kube-scheduler/framework"
)

// view shows the current simulation to the plugins.
type view struct {
	// The methods left to this nil interface are about pod groups, which only
	// plugins that we leave out ask for.
	fwk.SharedLister
	simulation *Simulation
	// assumed nodes are listed during one PreFilter only.
	assumed []fwk.NodeInfo
}

func (v *view) NodeInfos() fwk.NodeInfoLister       { return v }
func (v *view) StorageInfos() fwk.StorageInfoLister { return v }
func (v *view) CSINodes() fwk.CSINodeLister         { return csiView{v} }

func (v *view) List() ([]fwk.NodeInfo, error) { return append(v.simulation.infos, v.assumed...), nil }

func (v *view) Get(name string) (fwk.NodeInfo, error) {
	if node := v.simulation.byName[name]; node != nil {
		return node.info, nil
	}
	return nil, fmt.Errorf("node %q is not in the simulation", name)
}

func (v *view) HavePodsWithAffinityList() ([]fwk.NodeInfo, error) {
	return v.having(fwk.NodeInfo.GetPodsWithAffinity), nil
}

func (v *view) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	if v.simulation.repellers == 0 {
		return nil, nil
	}
	return v.having(fwk.NodeInfo.GetPodsWithRequiredAntiAffinity), nil
}

func (v *view) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return v.having(fwk.NodeInfo.GetPodsWithRequiredNonHostScopedAntiAffinity), nil
}

func (v *view) having(pods func(fwk.NodeInfo) []fwk.PodInfo) []fwk.NodeInfo {
	var found []fwk.NodeInfo
	for _, info := range v.simulation.infos {
		if len(pods(info)) > 0 {
			found = append(found, info)
		}
	}
	return found
}

func (v *view) IsPVCUsedByPods(key string) bool {
	for _, info := range v.simulation.infos {
		if info.GetPVCRefCounts()[key] > 0 {
			return true
		}
	}
	return false
}

// csiView adds the CSINodes of imagined nodes to the real ones.
type csiView struct{ *view }

func (v csiView) Get(name string) (*storagev1.CSINode, error) {
	node := v.simulation.checking
	if node == nil || node.Name() != name {
		node = v.simulation.byName[name]
	}
	if node == nil || node.csi == nil {
		return nil, apierrors.NewNotFound(storagev1.Resource("csinodes"), name)
	}
	return node.csi, nil
}

func (v csiView) List() ([]*storagev1.CSINode, error) {
	var found []*storagev1.CSINode
	for _, node := range v.simulation.byName {
		if node.csi != nil {
			found = append(found, node.csi)
		}
	}
	return found, nil
}
