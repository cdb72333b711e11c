package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

const fallbackTag = "k8s.io/cluster-autoscaler/machine-type-fallback"

// errUndefined is for a fault in a group's definition, which asking again will not cure.
var errUndefined = errors.New("it is unknown what the group launches")

// definition is what a group would launch.
type definition struct {
	// machines is empty where IAM keeps us from knowing.
	machines []machine
	// market is empty for a blend of spot and on-demand.
	market cloud.CapacityType
	// managed is nil unless EKS manages the group.
	managed *ekstypes.Nodegroup
	// steered is set when we pick each instance's type.
	steered bool
}

// machine is one instance type of a group.
type machine struct {
	name          string
	weight        int
	template      templateRef
	imageOverride *string
	spec          launchSpec
	image         ec2types.Image
	info          ec2types.InstanceTypeInfo
}

// everSteered also holds for a group whose tag was set to something else. It may
// still have loose instances.
func (g *group) everSteered() bool {
	_, tagged := g.tags[fallbackTag]
	return tagged
}

func (g *group) weights() (lightest, heaviest int) {
	var weights []int
	for _, m := range g.machines {
		weights = append(weights, m.weight)
	}
	for _, instance := range g.asg.Instances {
		if len(g.machines) == 0 || instance.WeightedCapacity != nil {
			weights = append(weights, weightOf(instance.WeightedCapacity))
		}
	}
	if len(weights) == 0 {
		return 1, 1
	}
	return slices.Min(weights), slices.Max(weights)
}

func (p *Provider) define(ctx context.Context, g *group) (err error) {
	if g.machines, err = p.machinesOf(ctx, g); errors.Is(err, errUndefined) || strings.HasPrefix(codeOf(err), "InvalidLaunchTemplate") {
		// Its nodes must still be able to go.
		p.warnings.Add("definition "+g.name, "Group %s is planned on its live nodes only: %v", g.name, err)
	} else if unlessDenied(err) != nil {
		return err
	}
	if g.managed, err = p.nodegroupOf(ctx, g); unlessDenied(err) != nil {
		// The tags and the live nodes still describe the group.
		p.warnings.Add("nodegroup "+g.name, "Group %s is planned without its EKS labels and taints for now: %v", g.name, err)
	}
	g.market, g.Options = g.marketOf(), p.optionsOf(g)
	subnets, err := p.steer(ctx, g)
	if err != nil {
		return err
	}
	g.Offerings = p.offeringsOf(g, subnets)
	return nil
}

func (g *group) marketOf() cloud.CapacityType {
	policy := g.asg.MixedInstancesPolicy
	if policy == nil {
		if len(g.machines) > 0 && g.machines[0].spec.spot {
			return cloud.Spot
		}
		return cloud.OnDemand
	}
	share := cmp.Or(policy.InstancesDistribution, &scalingtypes.InstancesDistribution{})
	switch above := *cmp.Or(share.OnDemandPercentageAboveBaseCapacity, new(int32(100))); {
	case above == 100:
		return cloud.OnDemand
	case above == 0 && aws.ToInt32(share.OnDemandBaseCapacity) == 0:
		return cloud.Spot
	default:
		return ""
	}
}

func (p *Provider) machinesOf(ctx context.Context, g *group) ([]machine, error) {
	base, overrides := templateRef{g.asg.LaunchTemplate}, []scalingtypes.LaunchTemplateOverrides{{}}
	if policy := g.asg.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		if base = (templateRef{policy.LaunchTemplate.LaunchTemplateSpecification}); len(policy.LaunchTemplate.Overrides) > 0 {
			overrides = policy.LaunchTemplate.Overrides
		}
	}
	var machines []machine
	for _, override := range overrides {
		m := machine{weight: weightOf(override.WeightedCapacity), template: base, imageOverride: override.ImageId}
		if override.LaunchTemplateSpecification != nil {
			m.template = templateRef{override.LaunchTemplateSpecification}
		}
		var err error
		if m.spec, err = p.launchSpecOf(ctx, m.template, aws.ToString(g.asg.LaunchConfigurationName)); err != nil {
			return nil, err
		}
		// Without the image, the disk is a guess. That is no reason to stop.
		m.image, _ = p.imageOf(ctx, cmp.Or(aws.ToString(override.ImageId), m.spec.image))
		names, err := p.typesOf(ctx, override, m)
		if err != nil {
			return nil, err
		}
		for _, m.name = range names {
			machines = append(machines, m)
		}
	}
	return p.withInfo(ctx, g, machines)
}

func (p *Provider) typesOf(ctx context.Context, override scalingtypes.LaunchTemplateOverrides, m machine) ([]string, error) {
	switch {
	case override.InstanceType != nil:
		return []string{*override.InstanceType}, nil
	case override.InstanceRequirements != nil:
		return matching(ctx, p, override.InstanceRequirements, m.image)
	case m.spec.requirements != nil:
		return matching(ctx, p, m.spec.requirements, m.image)
	case m.spec.machineType != "":
		return []string{m.spec.machineType}, nil
	default:
		return nil, fmt.Errorf("%w: neither it nor its launch template names an instance type", errUndefined)
	}
}

// withInfo drops the types that the region lacks, which cannot arrive anyway.
func (p *Provider) withInfo(ctx context.Context, g *group, machines []machine) ([]machine, error) {
	var names []string
	for _, m := range machines {
		names = append(names, m.name)
	}
	infos, err := p.typeInfo(ctx, names)
	if err != nil {
		return nil, err
	}
	var known []machine
	for _, m := range machines {
		var exists bool
		if m.info, exists = infos[m.name]; !exists || slices.ContainsFunc(known, func(other machine) bool { return other.name == m.name }) {
			continue
		}
		switch aws.ToString(g.asg.DesiredCapacityType) {
		case "vcpu":
			m.weight = m.cpus()
		case "memory-mib":
			m.weight = int(m.memoryMiB())
		}
		known = append(known, m)
	}
	if len(known) == 0 {
		return nil, fmt.Errorf("%w: this region has none of its instance types: %s", errUndefined, strings.Join(names, ", "))
	}
	return known, nil
}

func (g *group) reserved() bool {
	spec := g.asg.CapacityReservationSpecification
	return spec != nil && strings.HasPrefix(string(spec.CapacityReservationPreference), "capacity-reservations-")
}

// steer decides whether we pick the group's types, and returns a subnet for each zone.
func (p *Provider) steer(ctx context.Context, g *group) (map[string]string, error) {
	mode := strings.ToLower(strings.TrimSpace(g.tags[fallbackTag]))
	if !g.everSteered() || mode == "off" || p.isDenied(createFleet) || p.isDenied(attach) || p.isDenied(describeInstances) || len(g.machines) == 0 {
		return nil, nil
	}
	policy, obstacle := g.asg.MixedInstancesPolicy, ""
	switch _, heaviest := g.weights(); {
	case mode != "ordered":
		obstacle = "the value must be ordered or off"
	case policy == nil || policy.LaunchTemplate == nil || len(policy.LaunchTemplate.Overrides) == 0:
		obstacle = "it has no MixedInstancesPolicy with overrides"
	case slices.ContainsFunc(policy.LaunchTemplate.Overrides, func(o scalingtypes.LaunchTemplateOverrides) bool { return o.InstanceType == nil }):
		obstacle = "it has instance requirements in place of a list of types"
	case heaviest > 1:
		obstacle = "it is weighted"
	case g.market == "":
		obstacle = "it blends spot and on-demand"
	case g.reserved():
		obstacle = "it launches into capacity reservations, which a fleet would pass over"
	}
	if obstacle != "" {
		p.warnings.Add("steer "+g.name+obstacle, "The tag %s has no effect on group %s: %s", fallbackTag, g.name, obstacle)
		return nil, nil
	}
	subnets, err := p.subnetsByZone(ctx, g)
	g.steered = err == nil
	return subnets, unlessDenied(err)
}
