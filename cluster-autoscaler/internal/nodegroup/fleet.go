// Package nodegroup joins the cloud's groups, the cluster's nodes and the node
// groups file into the Fleet that the planners work on.
package nodegroup

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/identity"
)

// Fleet is every node and node group at one moment, each list in name order.
type Fleet struct {
	Groups      []*Group
	CloudGroups []*CloudGroup
	Offerings   []*Offering
	// Nodes includes those in no group.
	Nodes    []*Node
	GPULabel string
	// Identities says which Node is which instance.
	Identities *identity.Index
	// Joined has when each instance was first listed, or zero if that was from the start.
	Joined map[string]time.Time
	// MaxProvisioned bounds the nodes of the groups that are not the operator's.
	MaxProvisioned int
	// MaxFallbackRatio bounds what one of those may cost, as a multiple of what it stands in for.
	MaxFallbackRatio float64
	Disruption       Disruption
	// Quotas come from the cluster, so the builder leaves them to its caller.
	Quotas []Quota
	// ReadAt is when the read of the cloud began. The builder leaves that to its caller too, and zero stands for now.
	ReadAt time.Time
	// Warnings are doubts about the node groups file. Conflicts are mistakes in
	// it that only the cloud's state could show.
	Warnings, Conflicts []string

	summed sync.Once
	totals Totals
}

// Group is what the operator names and bounds.
type Group struct {
	Name     string
	Min, Max int
	// MaxMilliCPU is zero where cores are not bounded.
	MaxMilliCPU int64
	// Declared groups come from the node groups file.
	Declared bool
	// ReturnToPreferred has nodes replaced once a higher rung has stock.
	ReturnToPreferred bool
	// Consolidate is nil where --consolidate decides.
	Consolidate *bool
	Upkeep      Upkeep
	// MaxPoolShare caps one spot pool's share of the group's spot cores. Zero is no cap.
	MaxPoolShare float64
	// OnDemandBase is a minimum of on-demand nodes.
	OnDemandBase int
	CloudGroups  []*CloudGroup
	// Rungs are the offerings that may grow, most preferred first. Those of one
	// rung are level.
	Rungs [][]*Offering
}

// Size counts the group's instances, those on their way included.
func (g *Group) Size() int {
	size := 0
	for _, cloudGroup := range g.CloudGroups {
		if !cloudGroup.Unknown {
			size += cloudGroup.Size.Most
		}
	}
	return size
}

// Bill sums the prices of the group's nodes that still have a machine, and counts those without a price.
func (g *Group) Bill() (hourly cloud.Price, priced, unpriced int) {
	for _, cloudGroup := range g.CloudGroups {
		for _, node := range cloudGroup.Nodes {
			switch {
			case node.State == Gone:
			case node.Offering.Price.Known:
				hourly.Micros += node.Offering.Price.Micros
				priced++
			default:
				unpriced++
			}
		}
	}
	return hourly, priced, unpriced
}

// Origin is that of the cloud groups. Only the operator's share a node group.
func (g *Group) Origin() cloud.Origin {
	if g.Declared {
		return cloud.Supplied
	}
	return g.CloudGroups[0].Origin
}

// Existing leaves out the groups that are only proposed and not being created.
func (f *Fleet) Existing() []*Group {
	return slices.DeleteFunc(slices.Clone(f.Groups), func(g *Group) bool { return g.Origin() == cloud.Proposed && g.Size() == 0 })
}

// CloudGroup is a cloud group within its node group.
type CloudGroup struct {
	ID string
	// Name is the provider's short name for it, or else the ID.
	Name     string
	Min, Max int
	Origin   cloud.Origin
	Group    *Group
	Options  cloud.Options
	// Read is what the cloud last said, which is out of date while Err is set.
	Read cloud.Size
	Err  error
	// Size is the target, allowing for the calls that the cloud may not show yet.
	Size Size
	// Unknown is set when the group has never been read, so that it may have
	// any size up to Max.
	Unknown   bool
	Offerings []*Offering
	Nodes     []*Node
	// Unregistered are the instances without a node that are not being deleted.
	Unregistered []cloud.Instance
	// Overdue counts the unregistered instances past the provision time.
	Overdue int
	// Incomplete is when a zero-or-max group's launch failed halfway, or else zero. Its nodes are then given back.
	Incomplete time.Time
	// Unhealthy groups have too many nodes missing or unready, and cannot grow.
	Unhealthy bool
	// Rolling names who is replacing its machines now, if anyone is.
	Rolling       string
	launchesAhead bool
}

// Named reports whether the operator may mean the cloud group by that name.
func (m *CloudGroup) Named(name string) bool { return name == m.ID || name == m.Name }

// Offering finds a cloud group's offering by ID, or else returns its first.
func (m *CloudGroup) Offering(id string) *Offering {
	for _, offering := range m.Offerings {
		if offering.ID == id {
			return offering
		}
	}
	return m.Offerings[0]
}

// Offering is one way to get a node.
type Offering struct {
	ID                string
	CloudGroup        *CloudGroup
	MachineType, Zone string
	CapacityType      cloud.CapacityType
	Price             cloud.Price
	Quota, Subnet     string
	// From here to serves, the fields are the provider's.
	pool     string
	Blended  bool
	Draws    map[cloud.Resource]cloud.Draw
	Base     string
	Variants []*v1.Node
	Declared v1.ResourceList
	drivers  []storagev1.CSINodeDriver
	slices   cluster.Slices
	served   served
	Advice   cloud.Advice
	serves   func(*v1.Pod) bool
	// Parts are the offering in each of its zones, if it spans several. Each has it as its Whole, which has the nodes.
	Parts    []*Offering
	Whole    *Offering
	ZoneRule cloud.ZoneRule
	// SeenZones are those of its nodes, if they are in several although the provider has not said so.
	SeenZones []string
	// Rank is the index of the offering's rung. An offering that may not grow
	// ranks below every rung.
	Rank int
	// Template is a new node with its DaemonSet pods, or nil if none is known.
	Template *cluster.Node
	// AwaitsTemplate is set while the lack of a template may only be a read that has failed since the start.
	AwaitsTemplate bool
	// Hope is the template without what may be out of date or one node's own state. For a
	// group with no node, that is the provider's template. It is nil if nothing would change.
	Hope *cluster.Node
	// Redefined is when the provider's template last changed.
	Redefined time.Time
	// Letdown is nil unless one of its nodes could not take the pods that it was for.
	Letdown *Letdown
	// Measured is set when the template comes from a node, not from the provider.
	Measured bool
	// MilliCPU and Memory are the template's capacity. NominalMemory is the same
	// for all offerings of a machine type, measured or predicted.
	MilliCPU, Memory, NominalMemory int64

	Nodes []*Node
	// Units are the capacity that has been asked for and has no node yet.
	Units []Unit
	// Backoff describes the last failure, if there was one.
	Backoff Backoff
	// Reclaiming is set while the cloud is taking machines of its spot pool back, and Shaky if it often has lately.
	Reclaiming, Shaky bool
}

// Letdown keeps an offering from being bought again for pods that its last node refused.
type Letdown struct {
	// Node is that node, with only the pods that came with it.
	Node *cluster.Node
	// Promises are what it was expected to be.
	Promises []*cluster.Node
	// Difference says how it differed from the template.
	Difference string
	// Pods that it refuses get no node from Since to Until. Those that were waiting at
	// Since get none on the strength of the Hope before HopeAt.
	Since, Until, HopeAt time.Time
}

// Backoff keeps an offering from being tried again too soon.
type Backoff struct {
	Since, Until time.Time
	Cause        *cloud.Failure
	// Repeated is set if what failed was a retry, and Recovered once a node has
	// come after the pause.
	Repeated, Recovered bool
	// Unfilled is set if the provider never listed an instance for what failed.
	Unfilled bool
}

// OnTrial reports whether what is launched, or on its way, is a retry that has yet to work.
func (b Backoff) OnTrial(now time.Time) bool {
	return b.Cause != nil && !b.Recovered && (b.Repeated || !b.Active(now))
}

// Active reports whether the pause still lasts.
func (b Backoff) Active(now time.Time) bool { return now.Before(b.Until) }

// Group is the node group that the offering belongs to.
func (o *Offering) Group() *Group { return o.CloudGroup.Group }

// Serves reports whether a node may be launched for the pod's sake.
func (o *Offering) Serves(pod *v1.Pod) bool { return o.serves == nil || o.serves(pod) }

// Spot reports whether the offering is spot capacity.
func (o *Offering) Spot() bool { return o.CapacityType == cloud.Spot }

// OnDemand reports whether the offering is sure to be no spot capacity.
func (o *Offering) OnDemand() bool { return !o.Spot() && !o.Blended }

// Size counts the offering's nodes, present and upcoming.
func (o *Offering) Size() int {
	size := o.Upcoming()
	for _, node := range o.Nodes {
		if node.Phase != Leaving {
			size++
		}
	}
	return size
}

// String names the offering for people: "batch-a (spot m6i.large in zone-a)".
func (o *Offering) String() string {
	kind := strings.TrimSpace(string(o.CapacityType) + " " + o.MachineType)
	if o.Zone != "" {
		kind += " in " + o.Zone
	}
	return cmp.Or(o.CloudGroup.Name, o.CloudGroup.ID) + " (" + kind + ")"
}
