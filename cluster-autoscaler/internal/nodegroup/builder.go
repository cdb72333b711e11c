package nodegroup

import (
	"cmp"
	"slices"
	"time"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/devices"
	"ladder.local/cluster-autoscaler/internal/identity"
)

// Settings are the flags that shape the fleet.
type Settings struct {
	// Defaults apply to the cloud groups that have no options of their own.
	Defaults    cloud.Options
	Taints      cluster.TaintRules
	Tolerance   Tolerance
	StartupTime time.Duration
	// MemoryLifetime is how long what a node taught outlives it.
	MemoryLifetime time.Duration
	// FirstDoubt is how long the faults of one new node are expected of the next.
	FirstDoubt time.Duration
	// IgnoreCordon clears spec.unschedulable on templates.
	IgnoreCordon bool
	// SpotLabels mark spot nodes, beside the well-known ones.
	SpotLabels []Label
}

func (s Settings) startupTime(options cloud.Options) time.Duration {
	return cmp.Or(options.StartupTime, s.StartupTime)
}

// Builder makes one Fleet a loop, and remembers what must outlast a loop.
type Builder struct {
	settings Settings
	lastRead map[string]cloud.Group
	memories map[string]*memory
	// joined has when each instance was first listed, or zero if from the start.
	joined     map[string]time.Time
	identities *identity.Index
	// lives are in the order of their nodes' names, and nil before the first loop.
	lives   []*life
	daemons daemonCache
	census  *devices.Census
	// reclaims has the times of each spot pool's latest interruptions, oldest first.
	reclaims map[SpotPool][]time.Time
}

// NewBuilder returns a builder that knows nothing yet.
func NewBuilder(settings Settings) *Builder {
	return &Builder{settings: settings, census: devices.NewCensus()}
}

// Build joins the cloud and the cluster. The ledger then adds
// the work in flight and the backoffs. file may be nil.
func (b *Builder) Build(state cloud.State, snapshot *cluster.Snapshot, file *File, now time.Time) *Fleet {
	fleet := &Fleet{GPULabel: state.GPULabel}
	var groups []cloud.Group
	lastRead, memories := map[string]cloud.Group{}, map[string]*memory{}
	for _, group := range slices.SortedFunc(slices.Values(state.Groups), func(a, b cloud.Group) int { return cmp.Compare(a.ID, b.ID) }) {
		group, known := b.orLastRead(group)
		if known {
			lastRead[group.ID] = group
		}
		cloudGroup := b.newCloudGroup(group, known)
		for i, offering := range cloudGroup.Offerings {
			memories[offering.ID] = cmp.Or(b.memories[offering.ID], &memory{firstSeen: now, lessons: newLessons()})
			memories[offering.ID].define(group.Offerings[i].Template, now)
		}
		groups = append(groups, group)
		fleet.CloudGroups = append(fleet.CloudGroups, cloudGroup)
		fleet.Offerings = append(fleet.Offerings, cloudGroup.Offerings...)
	}
	fleet.join(groups, snapshot.Nodes, b.identities)
	b.identities = fleet.Identities
	b.noteJoins(fleet, now)
	b.followLives(fleet, now)
	b.lastRead, b.memories = lastRead, memories

	b.classify(fleet, now)
	templates := newTemplater(b.settings, snapshot, fleet.Nodes, b.daemons.of(snapshot.DaemonSets), now)
	templates.file = file
	for _, offering := range fleet.Offerings {
		templates.admit(offering, memories[offering.ID])
		offering.Template, offering.Hope = templates.build(offering, memories[offering.ID])
	}
	templates.learnFromPools(fleet.Offerings, memories)
	for _, offering := range fleet.Offerings {
		m := memories[offering.ID]
		templates.learnFromSiblings(offering, memories)
		m.template, m.hope, offering.Redefined = offering.Template, offering.Hope, m.redefined
		offering.AwaitsTemplate = offering.Template == nil && now.Sub(m.firstSeen) < offering.CloudGroup.Options.ProvisionTime
	}
	for _, offering := range fleet.Offerings {
		offering.divide()
	}
	for _, offering := range fleet.Offerings {
		offering.describe(b.settings.SpotLabels)
	}
	for _, node := range fleet.Nodes {
		node.notePhase(now)
	}
	b.census.Load(snapshot.DeviceClasses)
	fleet.countServed(b.census)
	b.noteDooms(fleet, now)
	fleet.labelCapacity(snapshot.Pending, b.settings.SpotLabels)
	levelMemory(fleet.Offerings)
	for _, cloudGroup := range fleet.CloudGroups {
		cloudGroup.Unhealthy = b.settings.Tolerance.Exceeded(Count(cloudGroup.Nodes))
	}
	fleet.Arrange(file)
	return fleet
}

func (b *Builder) classify(fleet *Fleet, now time.Time) {
	for _, offering := range fleet.Offerings {
		m := b.memories[offering.ID]
		expected := expectationOf(m.modelFor(offering))
		for _, node := range offering.Nodes {
			if m.current(node) {
				node.classify(expected, b.settings, now)
			} else {
				node.classify(expectation{}, b.settings, now)
			}
		}
	}
	for _, node := range fleet.Nodes {
		if node.Offering == nil {
			node.classify(expectation{}, b.settings, now)
		}
	}
}

// noteJoins finds the old nodes whose instances have come back, as from a warm pool.
func (b *Builder) noteJoins(fleet *Fleet, now time.Time) {
	joined := make(map[string]time.Time, len(b.joined))
	for _, cloudGroup := range fleet.CloudGroups {
		_, readBefore := b.lastRead[cloudGroup.ID]
		for _, instance := range cloudGroup.Read.Instances {
			at, known := b.joined[instance.ID]
			if !known && readBefore {
				at = now
			}
			if instance.State != cloud.Deleting {
				joined[instance.ID] = at
			}
		}
		for _, node := range cloudGroup.Nodes {
			if node.Instance != nil {
				node.joined = joined[node.Instance.ID]
			}
		}
	}
	b.joined, fleet.Joined = joined, joined
}

// orLastRead stands in the last good reading for a group that cannot be read,
// so that its nodes and launches keep counting.
func (b *Builder) orLastRead(group cloud.Group) (_ cloud.Group, known bool) {
	if group.Err == nil {
		return group, true
	}
	if last, ok := b.lastRead[group.ID]; ok {
		last.Err = group.Err
		return last, true
	}
	if len(group.Offerings) == 0 {
		group.Offerings = []cloud.Offering{{ID: group.ID}}
	}
	return group, false
}

func (b *Builder) newCloudGroup(group cloud.Group, known bool) *CloudGroup {
	cloudGroup := &CloudGroup{
		ID: group.ID, Name: cmp.Or(group.Name, group.ID), Min: group.Min, Max: group.Max, Origin: group.Origin,
		Options: *cmp.Or(group.Options, &b.settings.Defaults),
		Read:    group.Size, Size: Size{Least: group.Target, Most: max(group.Target, group.Listed())},
		Err: group.Err, Unknown: !known, Rolling: group.Rolling, launchesAhead: group.LaunchesAhead,
	}
	if !known {
		cloudGroup.Size = Size{Most: group.Max}
	}
	for _, o := range group.Offerings {
		cloudGroup.Offerings = append(cloudGroup.Offerings, &Offering{
			ID: o.ID, CloudGroup: cloudGroup, MachineType: o.MachineType, Zone: o.Zone,
			CapacityType: o.CapacityType, Price: o.Price, Quota: o.Quota, Subnet: o.Subnet, Draws: o.Draws, Base: o.Base,
			Variants: o.Variants, Declared: o.Declared, drivers: o.Drivers, pool: o.Pool, Advice: o.Advice, serves: o.Serves, ZoneRule: o.ZoneRule,
			Blended: o.Blended, slices: cluster.SortSlices(o.Slices),
		})
	}
	for i, o := range group.Offerings {
		if o.Within != "" {
			part, whole := cloudGroup.Offerings[i], cloudGroup.Offering(o.Within)
			part.Whole = whole
			whole.Parts = append(whole.Parts, part)
		}
	}
	return cloudGroup
}
