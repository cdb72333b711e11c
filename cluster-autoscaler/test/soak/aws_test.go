package soak

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/sandbox/awsemulator"
)

// newAWSWorld turns a seed's groups into Auto Scaling groups. Most of the larger
// ones get a second type and the tag that has us launch it by fleet.
func newAWSWorld(seed uint64) *world {
	w := newWorld(seed)
	w.aws, w.broken = &awsemulator.Account{Stock: map[string]int{}}, ""
	w.flags = append(w.flags, "--node-group-auto-discovery=asg:tag=ours")
	types := map[int64][]string{2: {"m6i.large"}, 4: {"m6i.xlarge", "m6i.large"}, 8: {"m6i.2xlarge", "m6i.xlarge"}}
	for _, spec := range w.groups {
		cpus := spec.Capacity[v1.ResourceCPU]
		g := awsemulator.Group{
			Name: spec.Name, Min: spec.Min, Max: spec.Max, Size: spec.Size, Zones: []string{spec.Zone}, Spot: spec.Spot, Boot: spec.Boot,
			Types: types[cpus.Value()], Tags: map[string]string{"ours": "yes"},
		}
		if len(g.Types) > 1 && w.chance(0.7) {
			g.Tags["k8s.io/cluster-autoscaler/machine-type-fallback"] = "ordered"
		} else {
			g.Types = g.Types[:1]
		}
		if spec.Stock != nil {
			w.aws.Stock[fmt.Sprint(map[bool]string{true: "spot", false: "on-demand"}[g.Spot], "/", g.Types[0], "/", spec.Zone)] = *spec.Stock
		}
		w.aws.Groups = append(w.aws.Groups, g)
	}
	for _, d := range w.deployments {
		if selector := d.Spec.Template.Spec.NodeSelector; selector != nil {
			selector[v1.LabelTopologyZone] = "us-east-1a"
		}
	}
	return w
}

func (r *run) throughAWS(call awsemulator.Call, server func() *http.Response) (*http.Response, error) {
	resizes := call.Action == "SetDesiredCapacity"
	writes := resizes || slices.Contains([]string{"CreateFleet", "AttachInstances", "TerminateInstances", "TerminateInstanceInAutoScalingGroup"}, call.Action)
	serve := func() (reply *http.Response) {
		if !writes {
			return server()
		}
		before := usageOf(r.emulator.View()).nodes
		r.checkAround(func() { reply = server() }) //nolint:bodyclose // It is in memory.
		if resizes && usageOf(r.emulator.View()).nodes < before {
			r.tally.add(withdrawals, 1)
		}
		r.say(call.Action, "request", call.Form.Encode(), "status", strconv.Itoa(reply.StatusCode))
		r.wrote()
		return reply
	}
	if writes {
		// The checks see the cloud as it was before the plan.
		time.Sleep(time.Millisecond)
	}
	if !r.storming.Load() || r.faultRate == 0 {
		return serve(), nil
	}
	dice, rate := r.dice(call.Action, call.Form.Get("AutoScalingGroupName")), r.faultRate
	if !writes {
		rate /= 4
	}
	// Setting the desired capacity races with the group, so it gets no delay.
	if !resizes {
		time.Sleep(time.Duration(dice.Int64N(int64(100 * time.Millisecond))))
	}
	if dice.Float64() >= rate {
		return serve(), nil
	}
	r.tally.add(faults, 1)
	switch fault := dice.IntN(5); {
	case fault == 0:
		return call.Broken(), nil
	case fault == 1:
		return call.Throttled(), nil
	case fault == 2:
		return nil, errors.Join(errors.New("read: connection reset by peer"), serve().Body.Close())
	case fault == 3 && writes && !resizes:
		// The call takes effect only after the caller has given up.
		context.AfterFunc(call.Context, func() {
			if time.Sleep(time.Second); r.ctx.Err() == nil {
				_ = serve().Body.Close()
			}
		})
	}
	<-call.Context.Done()
	return nil, call.Context.Err()
}
