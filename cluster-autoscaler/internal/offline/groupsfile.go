package offline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/kubernetes/pkg/util/taints"
	"k8s.io/utils/ptr"

	"ladder.local/cluster-autoscaler/internal/userfile"
)

// groupsFile describes the cloud groups, since a plan has no provider to ask.
type groupsFile struct {
	Version     string       `yaml:"version"`
	GPULabel    string       `yaml:"gpuLabel"`
	CloudGroups []cloudGroup `yaml:"cloudGroups"`
}

type cloudGroup struct {
	Name string `yaml:"name"`
	Min  int    `yaml:"min"`
	Max  int    `yaml:"max"`
	// Size is the number of nodes that the group is filled up to with made-up ones.
	Size int `yaml:"size"`
	// Stock is how many more nodes can be had. Nil is no limit.
	Stock     *int `yaml:"stock"`
	ZeroOrMax bool `yaml:"zeroOrMax"`

	MachineType string            `yaml:"machineType"`
	Zone        string            `yaml:"zone"`
	Spot        bool              `yaml:"spot"`
	Price       float64           `yaml:"price"`
	Capacity    v1.ResourceList   `yaml:"capacity"`
	Allocatable v1.ResourceList   `yaml:"allocatable"`
	Labels      map[string]string `yaml:"labels"`
	// AttachLimits has, by CSI driver, how many of its volumes a node takes.
	AttachLimits map[string]*int32 `yaml:"attachLimits"`
	// Taints are written as key=value:Effect.
	Taints []string `yaml:"taints"`
}

// Validate implements userfile.Validator.
func (f *groupsFile) Validate(found *userfile.Mistakes) {
	if !strings.EqualFold(f.Version, "v1") {
		found.Add("version", "must be v1")
	}
	if f.GPULabel != "" && len(validation.IsQualifiedName(f.GPULabel)) > 0 {
		found.Add("gpuLabel", "%q is not the key of a label, such as %s", f.GPULabel, knownGPULabels[0])
	}
	for i, group := range f.CloudGroups {
		group.validate(fmt.Sprintf("cloudGroups[%d]", i), found)
	}
}

func (g *cloudGroup) validate(path string, found *userfile.Mistakes) {
	if len(validation.IsDNS1123Label(g.Name)) > 0 {
		found.Add(path+".name", "%q cannot start a node name; use lower-case letters, digits and dashes", g.Name)
	}
	if g.Min < 0 || g.Size < 0 || g.Max < max(1, g.Min) {
		found.Add(path+".max", "must be at least 1 and at least min, and no size may be negative")
	}
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
		if g.Capacity[name] == (resource.Quantity{}) && g.typical() == nil {
			found.Add(path+".capacity."+string(name), "missing; say how much a node has, or give a machineType whose size is known, such as m6i.large or n2-standard-4")
		}
	}
	for _, driver := range g.drivers() {
		if len(validation.IsDNS1123Subdomain(strings.ToLower(driver.Name))) > 0 {
			found.Add(path+".attachLimits", "%q is not the name of a CSI driver, such as ebs.csi.aws.com", driver.Name)
		} else if ptr.Deref(driver.Allocatable.Count, -1) < 0 {
			found.Add(path+".attachLimits."+driver.Name, "give the number of volumes that a node takes, such as 25")
		}
	}
	if _, _, err := taints.ParseTaints(g.Taints); err != nil {
		found.Add(path+".taints", "%v; write key=value:NoSchedule", err)
	}
}

func (g *cloudGroup) drivers() (drivers []storagev1.CSINodeDriver) {
	for _, name := range slices.Sorted(maps.Keys(g.AttachLimits)) {
		drivers = append(drivers, storagev1.CSINodeDriver{Name: name, Allocatable: &storagev1.VolumeNodeResources{Count: g.AttachLimits[name]}})
	}
	return drivers
}

// node is one of the group's nodes, as it would register.
func (g *cloudGroup) node(name string) *v1.Node {
	labels := map[string]string{v1.LabelHostname: name, v1.LabelOSStable: "linux", v1.LabelArchStable: "amd64"}
	typical := g.typical()
	if typical != nil {
		labels[v1.LabelArchStable] = typical.Labels[v1.LabelArchStable]
	}
	if g.MachineType != "" {
		labels[v1.LabelInstanceTypeStable] = g.MachineType
	}
	if g.Zone != "" {
		labels[v1.LabelTopologyZone] = g.Zone
	}
	if g.Spot {
		labels["karpenter.sh/capacity-type"] = "spot"
	}
	maps.Copy(labels, g.Labels)

	capacity, allocatable := g.room(typical)
	// Validate has refused the taints that do not parse.
	parsedTaints, _, _ := taints.ParseTaints(g.Taints)
	return &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       v1.NodeSpec{Taints: parsedTaints},
		Status:     v1.NodeStatus{Capacity: capacity, Allocatable: allocatable},
	}
}

func (in *Input) takeGroups(object *yaml.Node) error {
	if err := in.allowance.CheckEntries(object); err != nil {
		return err
	}
	var file groupsFile
	repeated, err := userfile.DecodeConfig(object, &file)
	if err != nil {
		return err
	}
	listed, more := repeated.Listed()
	for _, field := range listed {
		in.note("The groups file has %s twice, and the last is used.", field.Path)
	}
	if more > 0 {
		in.note("The groups file repeats %d more keys, and the last of each is used.", more)
	}
	if file.GPULabel != "" && in.gpuLabel != "" && file.GPULabel != in.gpuLabel {
		return fmt.Errorf("gpuLabel is %q, and was %q earlier; keep one", file.GPULabel, in.gpuLabel)
	}
	in.gpuLabel = cmp.Or(file.GPULabel, in.gpuLabel)
	for _, group := range file.CloudGroups {
		if err := in.claimGroupName(group.Name); err != nil {
			return err
		}
		in.groups = append(in.groups, group)
		in.noteArmTaint(&group)
		if group.Price < 0 {
			in.note("Group %s has a negative price, and so counts as having none. Give the price of one node for an hour.", group.Name)
		}
	}
	return nil
}

func (in *Input) claimGroupName(name string) error {
	if in.has("cloudgroup", "", name) {
		return fmt.Errorf("cloud group %q is described twice; keep one", name)
	}
	in.positions["cloudgroup//"+name] = 0
	return nil
}
