package soak

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

// refusable calls know what a refusal looks like in their cloud.
type refusable interface {
	Broken() *http.Response
	Throttled() *http.Response
}

// httpCall is a request to a cloud that is reached through its own SDK.
type httpCall struct {
	refusable
	ctx                    context.Context
	action, about, request string
	// withdraws is set for a write that lowers a target and names no instance.
	writes, withdraws bool
	// victims are the instances that the call would end.
	victims []string
}

func (r *run) throughHTTP(call httpCall, server func() *http.Response) (*http.Response, error) {
	sent, machinesThen := time.Now(), 0
	if call.withdraws {
		machinesThen = r.machinesIn(call.about)
	}
	serve := func() (reply *http.Response) {
		if !call.writes {
			return server()
		}
		if call.withdraws && time.Since(sent) > time.Millisecond && r.mayHaveFilled(call.about, sent, machinesThen) {
			return call.Broken()
		}
		r.hardware.land(call.victims, sent, func() {
			r.checkAround(func() { reply = server() }) //nolint:bodyclose // It is in memory.
		})
		r.say(call.action, "request", call.request, "status", strconv.Itoa(reply.StatusCode))
		if reply.StatusCode == http.StatusOK {
			r.noteDeletion(call.victims, sent)
		}
		if !call.withdraws || !r.hasCrossedLaunch(call.about) {
			r.wrote()
		}
		return reply
	}
	if call.writes {
		r.checkLease(call.action)
		// The checks see the cloud as it was before the plan.
		time.Sleep(time.Millisecond)
	}
	if r.refusesToEnd(call.victims) {
		return call.Broken(), nil
	}
	if !r.storming.Load() || r.faultRate == 0 {
		return serve(), nil
	}
	dice, rate := r.dice(call.action, call.about), r.faultRate
	if !call.writes {
		rate /= 4
	}
	time.Sleep(time.Duration(dice.Int64N(int64(100 * time.Millisecond))))
	fault, faulty := r.drawFault(dice, rate, call.writes)
	if !faulty {
		return serve(), nil
	}
	r.say("fault", "in", call.action, "about", call.about, "kind", fault)
	switch {
	case fault == broken:
		return call.Broken(), nil
	case fault == throttled:
		return call.Throttled(), nil
	case fault == lostReply:
		return nil, errors.Join(errors.New("read: connection reset by peer"), serve().Body.Close())
	case fault == late && call.writes:
		coresThen := r.cloudsOwnCores()
		r.landLate(call.ctx, dice, func() {
			outgrown := r.aws != nil && len(call.victims) == 0 && !call.withdraws && r.cloudsOwnCores() > coresThen
			if !r.meetsRace(call.victims) && !outgrown {
				r.tally.add(lateCalls, 1)
				_ = serve().Body.Close()
			}
		})
	}
	<-call.ctx.Done()
	return nil, call.ctx.Err()
}
