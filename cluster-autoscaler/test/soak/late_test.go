package soak

import (
	"context"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
)

const (
	// latest is just within the minute for which a call without a reply is awaited.
	latest = 58 * time.Second
	// awsRetry is how long an Auto Scaling group can take to find that stock has returned.
	awsRetry = 11 * time.Second
)

// addLateCalls makes many writes late. Over gRPC it also leaves gaps in the targets, so that some are withdrawals.
func (w *world) addLateCalls() {
	w.lateRate = 0.3
	for i := range w.groups {
		if w.overGRPC() && w.extra.chance(0.5) {
			w.groups[i].WhenOut = emulator.Unlisted
			w.groups[i].Stock = new(w.extra.IntN(2))
		}
	}
}

// landLate has a call take effect only after its caller has given up. No process knows
// of an earlier one's calls, so the call lands before the next process starts.
func (r *run) landLate(ctx context.Context, dice *rand.Rand, land func()) {
	delay := time.Second + time.Duration(dice.Int64N(int64(latest-time.Second)))
	r.mu.Lock()
	processEnded := r.processEnded
	r.mu.Unlock()
	context.AfterFunc(ctx, func() {
		select {
		case <-time.After(delay):
		case <-processEnded:
			time.Sleep(time.Second)
		case <-r.ctx.Done():
			return
		}
		land()
	})
}

// mayHaveFilled reports whether a withdrawal would now run into its documented race: a machine
// or stock has come since it was sent, so the cloud may have filled the gap. Such a request is lost instead.
func (r *run) mayHaveFilled(group string, sent time.Time, machinesThen int) bool {
	if r.machinesIn(group) > machinesThen {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.aws == nil {
		return !r.restocked[group].Before(sent)
	}
	// Groups on AWS share their stock.
	for _, at := range r.restocked {
		if at.After(sent.Add(-awsRetry)) {
			return true
		}
	}
	return false
}

// cloudsOwnCores counts the cores that no call has asked for. They rise when a mixed group replaces
// a machine with a larger one, and a launch that lands after that runs into a documented race.
func (r *run) cloudsOwnCores() int {
	return usageOf(r.emulator.View()).cores - int(r.calledCores.Load())
}

// meetsRace reports whether a late termination would now run into one of its documented
// races: that of the last pod on an anonymous Node, or on AWS that of the interrupted victim.
func (r *run) meetsRace(victims []string) bool {
	if r.aws != nil && slices.ContainsFunc(victims, r.wasRecycled) {
		return true
	}
	return slices.ContainsFunc(r.hardware.history(), func(l life) bool {
		victim := slices.ContainsFunc(victims, func(id string) bool { return path.Base(id) == l.Name })
		return victim && (r.aws != nil && l.lost || anonymous(l.Spec) && r.isBusy(l.NodeName()))
	})
}

// wasRecycled reports whether the cloud has ended an instance that never came up. The hardware has no record of those.
func (r *run) wasRecycled(id string) bool {
	return slices.ContainsFunc(r.emulator.View().Journal, func(line string) bool {
		return strings.HasSuffix(line, id+" was recycled") || strings.HasSuffix(line, id+" died while pending")
	})
}

func (r *run) machinesIn(group string) (machines int) {
	for _, row := range r.emulator.View().Groups {
		if row.Group == group {
			machines += row.Machines
		}
	}
	return machines
}
