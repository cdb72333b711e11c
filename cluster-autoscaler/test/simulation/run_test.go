package simulation

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/fit"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/test/testkit"
	"ladder.local/cluster-autoscaler/test/testkit/budgets"
)

const (
	// restTime is how long no node may come or go for the cluster to be at rest. It outlasts the unneeded time and the cool-downs.
	restTime = 50 * time.Second
	// consolidatedRestTime adds the two searches that a move needs.
	consolidatedRestTime = restTime + 2*scanInterval
	// patience is how long after the storm that may take. It outlasts the deadline of a replacement.
	patience = 40 * time.Minute
	// stopTime is how long a rollout stays stopped after a new machine has failed to join.
	stopTime = 6 * time.Hour
)

// rig has what is too costly to make for each seed. It serves one seed at a time.
type rig struct {
	tb      testing.TB
	ctx     context.Context
	filters *fit.Filters
	tally   map[tallied]int
}

func newRig(tb testing.TB) *rig {
	profiles, err := fit.Profiles("")
	require.NoError(tb, err)
	filters, err := fit.NewFilters(tb.Context(), profiles)
	require.NoError(tb, err)
	return &rig{tb: tb, ctx: logr.NewContext(tb.Context(), logr.Discard()), filters: filters, tally: map[tallied]int{}}
}

// tallied is something that the seeds must bring about: one of these, or a kind of the ledger's events.
type tallied string

const (
	loops       tallied = "loops"
	restarts    tallied = "restarts"
	lateCalls   tallied = "late calls"
	withdrawals tallied = "withdrawals"

	consolidations         tallied = "consolidations with prices"
	unpricedConsolidations tallied = "consolidations without prices"
	shutNodes              tallied = "nodes shut"
	restartsInMidMove      tallied = "restarts while nodes were shut"
	tightBudgets           tallied = "commands that filled a budget"
)

// run is one seed.
type run struct {
	*schedule
	*world
	rig      *rig
	sabotage sabotage
	// journal is nil unless someone will read it.
	journal io.Writer
	began   time.Time
	stormy  bool

	nodes    []*v1.Node
	pods     []*v1.Pod
	versions []*version
	// joined is by node name. lastChange is when a node last came or went, a pod was evicted, or the storm ended.
	joined     map[string]time.Time
	lastChange time.Time
	// lastUnstuck is the last glance at which no node was shut, or one was being removed.
	lastUnstuck time.Time
	moveWasHit  bool
	// rolloutStopped is set once the replacement of old nodes has stopped at a group whose launch did bring no node.
	rolloutStopped bool
	// silent has, by name, the nodes whose kubelet does not answer.
	silent map[string]silence

	// configMap has the node groups file, and policy is a part of that. It is nil if there is none.
	configMap *v1.ConfigMap
	policy    budgets.Policy
	audit     budgets.Audit

	leader    *process
	processes []*process
	requests  marks.Requests
	broken    []violation
}

// simulate runs a storm and then a calm, and returns the rules that were broken.
func simulate(rig *rig, seed uint64, sabotage sabotage, journal io.Writer) []violation {
	dice := rand.New(rand.NewPCG(seed, 1))
	r := &run{
		schedule: &schedule{now: testkit.Now.Add(-time.Hour), dice: dice}, world: newWorld(dice),
		rig: rig, sabotage: sabotage, journal: journal, began: testkit.Now, joined: map[string]time.Time{}, silent: map[string]silence{},
	}
	if sabotage.misses(r.world) {
		return nil
	}
	r.describe()
	r.control()
	for _, g := range r.groups {
		for range g.target {
			r.join(g, g.newMachine())
		}
	}
	r.now = r.began
	r.stormy = true
	r.publish(budgets.Policy{})
	if r.budgeted {
		r.publish(budgets.Draw(dice, r.nodeGroups(), r.now))
		for range dice.IntN(4) {
			r.after(r.upTo(stormTime), r.editPolicy)
		}
	}
	r.start()
	for range 6 + dice.IntN(10) {
		r.after(r.upTo(stormTime), r.disturb)
	}
	for range r.mishaps {
		r.after(r.upTo(stormTime), r.mishap)
	}
	r.runUntil(r.began.Add(stormTime))
	r.calm()
	r.awaitRest()
	r.checkBudgets()
	for _, p := range r.processes {
		r.kill(p)
		p.stop(nil)
	}
	return r.broken
}

func (r *run) describe() {
	if r.journal == nil {
		return
	}
	settings := *r.world
	settings.groups, settings.apps = nil, nil
	r.note("world %+v", settings)
	for _, g := range r.groups {
		copied := *g
		copied.template = nil
		r.note("group %+v", copied)
	}
	for _, a := range r.apps {
		r.note("app %+v", *a)
	}
}

func (r *run) note(format string, args ...any) {
	if r.journal != nil {
		fmt.Fprintf(r.journal, "%10.3f %s\n", max(0, r.Since(r.began).Seconds()), fmt.Sprintf(format, args...))
	}
}

func (r *run) count(what tallied) { r.rig.tally[what]++ }

// faulty draws whether something goes wrong. The higher its rarity, the less often it does.
func (r *run) faulty(rarity float64) bool { return r.stormy && r.dice.Float64() < r.faultRate/rarity }

func (r *run) disturb() {
	g := pick(r.dice, r.groups...)
	switch draw := r.dice.IntN(12); {
	case draw < 5:
		a := pick(r.dice, r.apps...)
		a.replicas = r.dice.IntN(7)
		r.note("%s wants %d pods", a.name, a.replicas)
		r.control()
	case draw < 8:
		g.stock = pick(r.dice, 0, 0, 1, -1)
		r.note("%s has a stock of %d", g.id, g.stock)
		r.converge(g)
	case draw < 9:
		g.duds++
		r.note("%s will have a dud", g.id)
	case draw < 10 && len(g.machines) > 0:
		r.lose(g, pick(r.dice, g.machines...))
	default:
		r.leader.interrupt()
	}
}

// calm ends all faults but the ailments.
func (r *run) calm() {
	r.note("the storm is over")
	r.stormy, r.lastChange = false, r.now
	r.publish(r.policy.Relaxed())
	for _, g := range r.groups {
		g.stock, g.duds = -1, 0
		r.converge(g)
		r.mendImage(g)
	}
}

func (r *run) awaitRest() {
	limit := stormTime + patience
	for {
		r.runUntil(r.now.Add(10 * time.Second))
		r.checkShut()
		unmet := r.unmetAtRest()
		if len(r.broken) > 0 || len(unmet) == 0 {
			return
		}
		// All other rules have to hold in the usual time.
		if r.rolloutStopped && !slices.ContainsFunc(unmet, func(v violation) bool { return v.rule != renewNodes }) {
			limit = stormTime + patience + stopTime
		}
		if r.Since(r.began) > limit {
			r.broken = unmet
			return
		}
	}
}
