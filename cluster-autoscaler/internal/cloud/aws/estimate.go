package aws

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	mib, gib        = int64(1) << 20, int64(1) << 30
	defaultDiskGiB  = 20
	defaultMaxPods  = 110
	ebsTopologyZone = "topology.ebs.csi.aws.com/zone"
)

// template estimates a node as the EKS images set it up. It errs on the small
// side, since a node that turns out too small is paid for and serves nothing.
func (p *Provider) template(g *group, m machine, zone string, declared v1.ResourceList) *v1.Node {
	pods, cpus := m.maxPods(g.managed != nil || g.tags["eks:nodegroup-name"] != ""), int64(m.cpus())
	// The kernel keeps up to 7.5% of the memory, and a file system 2% of its disk.
	memory, disk := m.memoryMiB()*925/1000*mib, int64(m.diskGiB())*gib*98/100
	amounts := func(milliCPU, memory, disk int64) v1.ResourceList {
		list := v1.ResourceList{
			v1.ResourceCPU:              *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
			v1.ResourceMemory:           *resource.NewQuantity(max(0, memory), resource.BinarySI),
			v1.ResourceEphemeralStorage: *resource.NewQuantity(max(0, disk), resource.BinarySI),
			v1.ResourcePods:             *resource.NewQuantity(pods, resource.DecimalSI),
		}
		maps.Copy(list, m.gpus())
		maps.Copy(list, declared)
		return list
	}
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{
			v1.LabelOSStable: m.os(), v1.LabelArchStable: m.architecture(), v1.LabelInstanceTypeStable: m.name,
			v1.LabelTopologyRegion: p.region, v1.LabelTopologyZone: zone, ebsTopologyZone: zone,
		}},
		Status: v1.NodeStatus{
			Capacity: amounts(cpus*1000, memory, disk),
			// The kubelet's reservations, and its eviction margins of 100 MiB and 10%.
			Allocatable: amounts(cpus*1000-reservedMilliCPU(cpus), memory-(255+11*pods+100)*mib, disk*9/10-gib),
		},
	}
	p.describeFromTags(g, node)
	return node
}

// reservedMilliCPU is 6% of the first core, 1% of the second, 0.5% of the next
// two and 0.25% of the rest.
func reservedMilliCPU(cpus int64) int64 {
	return 60 + 10*min(max(cpus-1, 0), 1) + 5*min(max(cpus-2, 0), 2) + max(cpus-4, 0)*5/2
}

func (m machine) cpus() int { return int(aws.ToInt32(m.info.VCpuInfo.DefaultVCpus)) }

func (m machine) memoryMiB() int64 { return aws.ToInt64(m.info.MemoryInfo.SizeInMiB) }

// maxPods is what the VPC CNI has addresses for on the default network card.
func (m machine) maxPods(managed bool) int64 {
	network := cmp.Or(m.info.NetworkInfo, &ec2types.NetworkInfo{})
	interfaces := aws.ToInt32(network.MaximumNetworkInterfaces)
	for _, card := range network.NetworkCards {
		if aws.ToInt32(card.NetworkCardIndex) == aws.ToInt32(network.DefaultNetworkCardIndex) {
			interfaces = aws.ToInt32(card.MaximumNetworkInterfaces)
		}
	}
	pods := int64(interfaces*(aws.ToInt32(network.Ipv4AddressesPerInterface)-1) + 2)
	switch {
	case interfaces == 0:
		return defaultMaxPods
	case managed && m.cpus() < 30:
		return min(pods, defaultMaxPods)
	case managed:
		return min(pods, 250)
	default:
		return pods
	}
}

// diskGiB is the size of the disk that the kubelet keeps its data on.
func (m machine) diskGiB() int32 {
	devices := []string{aws.ToString(m.image.RootDeviceName)}
	switch {
	case strings.Contains(aws.ToString(m.image.Name), "bottlerocket"):
		devices = []string{"/dev/xvdb"}
	case devices[0] == "":
		devices = []string{"/dev/xvda", "/dev/sda1"}
	}
	for _, device := range devices {
		if size := m.spec.disks[device]; size > 0 {
			return size
		}
	}
	for _, mapping := range m.image.BlockDeviceMappings {
		if aws.ToString(mapping.DeviceName) == devices[0] && mapping.Ebs != nil {
			return cmp.Or(aws.ToInt32(mapping.Ebs.VolumeSize), defaultDiskGiB)
		}
	}
	return defaultDiskGiB
}

func (m machine) gpus() v1.ResourceList {
	list := v1.ResourceList{}
	if m.info.GpuInfo == nil {
		return list
	}
	names := map[string]v1.ResourceName{"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "habana": "habana.ai/gaudi"}
	for _, gpu := range m.info.GpuInfo.Gpus {
		if name, known := names[strings.ToLower(aws.ToString(gpu.Manufacturer))]; known {
			// A fraction of a GPU is listed with a count of zero, and is offered as one.
			list[name] = *resource.NewQuantity(int64(max(1, aws.ToInt32(gpu.Count))), resource.DecimalSI)
		}
	}
	return list
}

func (m machine) architecture() string {
	if m.info.ProcessorInfo != nil && slices.Contains(m.info.ProcessorInfo.SupportedArchitectures, ec2types.ArchitectureTypeArm64) {
		return "arm64"
	}
	return "amd64"
}

func (m machine) os() string {
	if strings.EqualFold(string(m.image.Platform), "windows") {
		return "windows"
	}
	return "linux"
}
