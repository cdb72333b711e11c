package aws

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// offeringOf is the ID of the offering that an instance belongs to.
func (g *group) offeringOf(machineType, zone string) string {
	if !g.steered {
		return g.name
	}
	return g.name + "/" + machineType + "/" + zone
}

// offeringsOf gives a steered group an offering for each type and zone, and any
// other group one.
func (p *Provider) offeringsOf(g *group, subnets map[string]string) []cloud.Offering {
	base := cloud.Offering{ID: g.name, Subnet: aws.ToString(g.asg.VPCZoneIdentifier)}
	if len(g.machines) == 0 || len(g.asg.AvailabilityZones) == 0 {
		return []cloud.Offering{base}
	}
	// A blend must not be preferred as spot.
	base.CapacityType = cmp.Or(g.market, cloud.OnDemand)
	base.Declared = p.declaredResources(g)
	base.Advice = cloud.Advice{
		Resource: fmt.Sprintf("on group %s, the tag %s", g.name, resourceTags),
		Label:    fmt.Sprintf("on group %s, the tag %s", g.name, labelTags),
	}
	offering := func(m machine, zone string) cloud.Offering {
		o := base
		o.ID, o.MachineType, o.Zone = g.offeringOf(m.name, zone), m.name, zone
		o.Template, o.Quota = p.template(g, m, zone, base.Declared), string(o.CapacityType)+"/"+quotaClass(m.name)
		return o
	}
	if g.steered {
		var offerings []cloud.Offering
		for _, m := range g.machines {
			for _, zone := range g.asg.AvailabilityZones {
				o := offering(m, zone)
				o.Subnet = subnets[zone]
				offerings = append(offerings, o)
			}
		}
		return offerings
	}

	only := offering(g.machines[0], g.asg.AvailabilityZones[0])
	if len(g.machines) == 1 {
		return []cloud.Offering{only}
	}
	var names []string
	for _, m := range g.machines {
		variant := offering(m, only.Zone)
		names, only.Variants = append(names, m.name), append(only.Variants, variant.Template)
		if variant.Quota != only.Quota {
			only.Quota = g.name
		}
	}
	slices.Sort(names)
	const namesShown = 4
	if len(names) > namesShown {
		names = append(names[:namesShown-1], fmt.Sprintf("%d more", len(names)-namesShown+1))
	}
	only.MachineType, only.Template = strings.Join(names, "+"), cloud.Least(only.Variants)
	only.Advice.Variant = fmt.Sprintf("tag group %s with %s=ordered to have its type chosen", g.name, fallbackTag)
	return []cloud.Offering{only}
}
