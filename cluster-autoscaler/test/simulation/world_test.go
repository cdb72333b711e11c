package simulation

import (
	"fmt"
	"math/rand/v2"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/test/testkit"
)

// The timers are short, so that a seed needs few loops. The autoscaler's own constants are as they are.
const (
	stormTime     = 150 * time.Second
	provisionTime = time.Minute
	scanInterval  = 20 * time.Second
	// latestEffect is within the minute for which a call stays in doubt.
	latestEffect = 50 * time.Second
	// recycleTime is shorter than the provision time, so that no one machine is ever overdue.
	recycleTime = 40 * time.Second
)

// world is what a seed decides before anything happens.
type world struct {
	groups []*group
	apps   []*app
	limits limits.Cluster
	// declared joins all cloud groups into one node group with these bounds.
	declared          bool
	minSize, maxSize  int
	returnToPreferred bool
	expander          string
	toSpot            bool
	// consolidates is --consolidate. budgeted worlds have disruption budgets, which change during the storm.
	consolidates, budgeted, priced bool
	drains                         int
	batchWindow                    time.Duration
	cacheLag                       time.Duration
	// faultRate is the share of calls that go wrong during the storm.
	faultRate float64
	upkeep
}

// shortage is how a group that is out of stock says so.
type shortage int

const (
	refuses shortage = iota
	failsInstances
	staysSilent
)

// ailment is what is wrong with a group for good.
type ailment int

const (
	healthy ailment = iota
	outOfStock
	// recycling groups replace each machine, since none ever joins.
	recycling
	undeletable
	// unevictable groups have nodes whose pods' evictions are always refused.
	unevictable
)

type group struct {
	id       string
	min, max int
	cores    int
	spot     bool
	// markup is the share by which its cores cost more than the cheapest.
	markup    float64
	zeroOrMax bool
	whenOut   shortage
	ailment   ailment
	// picksVictims lets the target fall below the machines, and then ends one, as an Auto Scaling group does.
	picksVictims bool
	template     *v1.Node

	target   int
	machines []*machine
	// stock is negative for no limit. duds is how many of the next machines never join.
	stock, duds int
	serial      int
	// lastLook is when the group was last read afresh, and lastFill when it last made a machine.
	lastLook, lastFill time.Time
	// raced is set once a machine has appeared between the look before a withdrawal and its effect.
	raced bool
	// letDown is set once a place in its target has got a dud, or no machine and no word of that.
	letDown bool
	image   image
}

func (g *group) launches() bool { return g.ailment != outOfStock && g.ailment != recycling }

// app is a ReplicaSet.
type app struct {
	name     string
	milliCPU int
	replicas int
	// budgeted apps have a PodDisruptionBudget that allows one disruption. Pinned pods may not be evicted.
	budgeted, pinned bool
	serial           int
}

func pick[T any](dice *rand.Rand, options ...T) T { return options[dice.IntN(len(options))] }

func oneIn(dice *rand.Rand, n int) bool { return dice.IntN(n) == 0 }

func newWorld(dice *rand.Rand) *world {
	w := &world{
		limits: testkit.NoLimits(), expander: pick(dice, "least-waste", "least-nodes", "random", "prefer-spot,least-waste"),
		toSpot: oneIn(dice, 3), drains: 1 + dice.IntN(2), batchWindow: pick(dice, 0, 0, 10*time.Second),
		cacheLag: pick(dice, 0, time.Second, 8*time.Second), faultRate: pick(dice, 0.02, 0.1, 0.25),
		consolidates: oneIn(dice, 4), budgeted: oneIn(dice, 3), priced: true,
	}
	groups := 1 + dice.IntN(3)
	if w.consolidates {
		groups = max(groups, 2)
		w.priced = !oneIn(dice, 3)
		w.drains = 1 + dice.IntN(3)
	}
	nodes, cores := 0, 0
	for i := range groups {
		g := newGroup(dice, fmt.Sprint("g", i))
		if w.consolidates {
			w.makeWasteful(dice, g)
		}
		g.template = testkit.Machine(testkit.Resources(fmt.Sprint(g.cores), "16Gi"), v1.LabelInstanceTypeStable, fmt.Sprint("cores-", g.cores))
		w.groups = append(w.groups, g)
		nodes += g.target
		cores += g.target * g.cores
	}
	if first := w.groups[0]; len(w.groups) > 1 && !first.zeroOrMax {
		first.ailment = pick(dice, healthy, healthy, healthy, healthy, outOfStock, recycling, undeletable, unevictable)
	}
	for i := range 1 + dice.IntN(2) {
		w.apps = append(w.apps, &app{
			name: fmt.Sprint("app", i), milliCPU: pick(dice, 500, 900, 1500), replicas: dice.IntN(6), budgeted: oneIn(dice, 4), pinned: oneIn(dice, 10),
		})
	}
	if w.consolidates {
		// This leaves many nodes too busy for scale-down, and far from full.
		w.apps[0].replicas = nodes + dice.IntN(2)
		w.apps[0].milliCPU = pick(dice, 500, 1100, 1100, 1300)
	}
	if oneIn(dice, 2) {
		w.declared = true
		w.minSize = dice.IntN(1 + min(nodes, 2))
		w.maxSize = max(nodes, 2) + dice.IntN(3)
		w.returnToPreferred = oneIn(dice, 2)
	}
	switch dice.IntN(6) {
	case 0:
		w.limits.MaxNodes = max(nodes, 1) + dice.IntN(3)
	case 1:
		w.limits.MilliCPU.Max = int64(cores+2+2*dice.IntN(4)) * 1000
	case 2:
		w.limits.MilliCPU.Min = int64(dice.IntN(cores+1)) * 1000
	}
	if oneIn(dice, 3) {
		w.drawUpkeep(dice)
	}
	return w
}

func newGroup(dice *rand.Rand, id string) *group {
	g := &group{
		id: id, min: pick(dice, 0, 0, 1, 2), cores: pick(dice, 2, 2, 4), spot: oneIn(dice, 2),
		whenOut: pick(dice, refuses, failsInstances, staysSilent), picksVictims: oneIn(dice, 2), stock: -1,
	}
	g.max = g.min + 1 + dice.IntN(4)
	g.target = min(g.max, g.min+dice.IntN(2))
	if oneIn(dice, 10) {
		g.zeroOrMax = true
		g.min, g.max, g.target = 0, 2+dice.IntN(2), 0
	}
	return g
}

func (g *group) offering(priced bool) cloud.Offering {
	o := cloud.Offering{ID: g.id, Template: g.template, CapacityType: cloud.OnDemand}
	corePrice := 0.05
	if g.spot {
		o.CapacityType = cloud.Spot
		corePrice = 0.02
	}
	if priced {
		o.Price = cloud.Hourly(corePrice * (1 + g.markup) * float64(g.cores))
	}
	return o
}
