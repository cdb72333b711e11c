package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/act"
	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/demand/live"
	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/disrupt/saving"
	"ladder.local/cluster-autoscaler/internal/expander"
	"ladder.local/cluster-autoscaler/internal/fence"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/loop"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/plan"
	"ladder.local/cluster-autoscaler/internal/prediction"
	"ladder.local/cluster-autoscaler/internal/report"
	"ladder.local/cluster-autoscaler/internal/scaleup"
	"ladder.local/cluster-autoscaler/test/testkit"
)

var (
	defaults = cloud.Options{ProvisionTime: provisionTime, UnneededTime: 15 * time.Second, UnreadyTime: time.Minute, Utilization: 0.5}
	backoff  = ledger.BackoffPolicy{Initial: 30 * time.Second, Max: time.Minute, Reset: 10 * time.Minute}
)

// process is one run of the autoscaler's core, from its start to its end.
type process struct {
	*run
	started, pausedUntil time.Time
	stop                 context.CancelCauseFunc
	// deposed is set once another process may have the Lease.
	deposed bool
	hasRead bool
	// late has the effects of its calls that are still to land.
	late []func()
	// holds has, by node name, the reason to stay that the journal gave last.
	holds map[string]string
}

func (r *run) start() {
	p := &process{run: r, started: r.now, holds: map[string]string{}}
	r.leader = p
	r.processes = append(r.processes, p)
	r.note("a process starts")
	ctx, stop := context.WithCancelCause(r.rig.ctx)
	p.stop = stop
	ctx = fence.With(ctx, func() bool { return !p.deposed || r.sabotage.unfenced })
	l := p.wire()
	answered := false
	l.Actor.Answered = func() { answered = true }
	p.Go(func() {
		for ctx.Err() == nil {
			answered = false
			r.count(loops)
			// A failed loop is tried again, as in the real process.
			_, _ = l.Once(ctx)
			// Loops come later than the real ones do, as in a large cluster. That also makes them fewer.
			pause := scanInterval
			if l.Interval() < scanInterval {
				pause = 4*time.Second + r.upTo(10*time.Second)
			}
			r.sleep(pause, func() bool { return answered || ctx.Err() != nil })
			r.sleep(r.upTo(2*time.Second), nil)
		}
		l.Stop(ctx)
		if !p.deposed {
			p.depose()
		}
	})
}

// depose has another process take over. Doubt is not promised across a restart, so late calls land first.
func (p *process) depose() {
	p.deposed = true
	for _, land := range p.late {
		land()
	}
	p.count(restarts)
	if slices.ContainsFunc(p.nodes, isShut) {
		p.count(restartsInMidMove)
	}
	p.after(time.Second+p.upTo(10*time.Second), p.start)
}

func (p *process) crash() {
	if !p.deposed {
		p.note("the process is killed")
		p.kill(p)
		p.depose()
	}
}

// interrupt kills, pauses or stops the process, if it still leads.
func (p *process) interrupt() {
	if !p.deposed {
		pick(p.dice, p.crash, p.freeze, func() { p.stop(nil) })()
	}
}

// mayCrash sometimes kills the process right after a write has taken effect.
func (p *process) mayCrash(effect time.Duration) {
	if p.faulty(8) {
		p.after(effect, p.crash)
	}
}

// freeze pauses the process until its successor is at work. It then runs on for a while before it notices.
func (p *process) freeze() {
	p.note("the process is paused")
	pause := 15*time.Second + p.upTo(15*time.Second)
	p.pausedUntil = p.now.Add(pause)
	p.after(pause+10*time.Second, func() { p.stop(act.ErrSuperseded) })
	p.depose()
}

func (p *process) wire() *loop.Loop {
	chain, err := expander.NewChain(p.expander, expander.Remote{})
	require.NoError(p.rig.tb, err)
	fleet := testkit.Settings()
	fleet.Defaults = defaults
	limits := p.sabotage.limits(p.limits)
	up := &scaleup.Planner{Filters: p.rig.filters, Chain: chain, Settings: scaleup.Settings{Limits: limits}}
	down := &disrupt.Planner{Solver: up, Settings: disrupt.Settings{
		Recheck: 20 * time.Second, Parallelism: 10, Drains: p.drains,
		CoolDown: disrupt.CoolDown{AfterAdd: 20 * time.Second, AfterFailure: 20 * time.Second},
		Climb:    disrupt.Climb{ToSpot: p.toSpot, PerGroup: 1, MinAge: 10 * time.Second, FirstPause: p.firstPause()},
		Upkeep:   p.sabotage.upkeep(p.flags),
		Consolidation: disrupt.Consolidation{
			Enabled: p.consolidates, Terms: saving.Terms{MinSaving: 0.05, Payback: 4 * time.Hour}, EvictionCost: 20 * time.Minute,
		},
	}}
	if p.sabotage.neverShrinks {
		down = nil
	}
	dice := rand.New(rand.NewPCG(p.dice.Uint64(), 0))
	settings := ledger.Settings{
		Limits: limits, Backoff: backoff, FallbackTimeout: 20 * time.Second, BatchWindow: p.batchWindow, FirstSetback: 20 * time.Second, Shrinks: true,
	}
	groups := &loop.GroupsFile{}
	groups.Follow(p.run)
	return &loop.Loop{
		Settings: loop.Settings{ScanInterval: scanInterval}, Clock: p.schedule, Dice: dice, Provider: provider{process: p}, Watcher: cache{p},
		Builder: nodegroup.NewBuilder(fleet), Groups: groups, Reporter: reporter{p},
		Predictions: &prediction.Checker{Filters: p.rig.filters, FirstPause: backoff.Initial, FirstDoubt: backoff.Max},
		Demand:      &live.Watcher{},
		Planner:     &plan.Planner{Up: up, Down: down, Tolerance: fleet.Tolerance, FromZero: true},
		Ledger:      ledger.New(settings, marks.ReadRequests(p.requests.Text()), dice),
		Decided:     p.checkDecision,
		Actor: &act.Actor{
			Settings: act.Settings{
				Cordon: true, TaintDelay: 2 * time.Second, Bands: []act.Band{{Grace: 10 * time.Second}}, EvictionTime: 10 * time.Second,
				MarkCount: 10, MarkTime: 3 * time.Second,
			},
			Provider: provider{process: p}, Client: api{p: p}, Cache: cache{p}, Clock: p.schedule, Runner: p, Report: p.report,
		},
	}
}

func (p *process) report(event ledger.Event) {
	p.count(tallied(event.Kind))
	subject := event.Instance
	if event.Command != nil {
		subject = event.Command.ID + " " + string(event.Command.Reason)
	}
	p.note("%s %s %s %v", event.Kind, subject, event.Message, event.Err)
}

// noteHolds tells the journal why nodes stay, when that changes.
func (p *process) noteHolds(down *disrupt.Plan) {
	for _, kept := range down.Kept {
		if p.journal != nil && p.holds[kept.Node.Name] != kept.Why {
			p.holds[kept.Node.Name] = kept.Why
			p.note("node %s stays: %s", kept.Node.Name, kept.Why)
		}
	}
}

// reporter keeps only what the status ConfigMap hands to the next process.
type reporter struct{ *process }

func (r reporter) Publish(state report.State) {
	if !r.deposed {
		r.requests = state.Requests
	}
}

func (reporter) Active(report.Activity, time.Time)           {}
func (reporter) Took(report.Phase, time.Duration)            {}
func (reporter) LoopFailed(report.ErrorType)                 {}
func (reporter) Note(string, string)                         {}
func (reporter) Warn(string, string)                         {}
func (reporter) WarnConfigMap(*v1.ConfigMap, string, string) {}
func (reporter) Missed(prediction.Miss)                      {}
