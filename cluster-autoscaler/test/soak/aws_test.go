package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/test/sandbox/awsemulator"
	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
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
	w.addAWSMishaps()
	return w
}

// addAWSMishaps has a stream of its own, so the rest of a seed does not depend on it. They all end within the storm.
func (w *world) addAWSMishaps() {
	r := stream{rand.New(rand.NewPCG(w.seed, 18))}
	for i := range w.aws.Groups {
		g := &w.aws.Groups[i]
		if r.chance(0.2) {
			g.DiesAfter = r.seconds(2, 20)
			g.DiesFor = r.seconds(30, 200)
			g.DiesOnlyInFleet = r.chance(0.3)
			g.Relaunch = pick(r.Rand, time.Millisecond, 10*time.Second)
		}
		if len(g.Types) > 1 {
			g.FullFirstSubnet = r.chance(0.2)
			continue
		}
		if r.chance(0.5) {
			// A group that rebalances ends busy nodes after a scale-down, whatever the autoscaler does.
			g.Suspended = []string{"AZRebalance"}
			g.Zones = append(g.Zones, "c")
			g.ZoneRetry = r.seconds(1, 5)
			w.aws.Stock[emulator.Pool(g.Spot, g.Types[0])+"/c"] = r.IntN(3)
		}
	}
	if r.chance(0.3) {
		w.aws.Failing = []string{"DescribeInstances"}
		w.aws.FailingFrom = r.seconds(0, 120)
		w.aws.FailingFor = r.seconds(20, 150)
		w.aws.FailingZone = pick(r.Rand, "", "a", "b")
	}
}

// loseTrackOfFleet ends a long outage of the search, once only a search can find some instance. Together they
// are a documented race: after a minute the group goes on without that instance, and may launch it again.
func (r *run) loseTrackOfFleet() {
	if account, onAWS := r.emulator.(*awsemulator.Cloud); onAWS && r.aws.FailingFor > 45*time.Second {
		account.EndOutage()
	}
}

// hasCrossedLaunch reports whether a group began a launch just as its capacity was lowered. The
// autoscaler must then raise it again, and a kill before that is a documented race.
func (r *run) hasCrossedLaunch(group string) bool {
	account, onAWS := r.emulator.(*awsemulator.Cloud)
	return onAWS && account.IsLaunching(group)
}

// isLeftToChance reports whether a row is the larger type of a group whose fleets have kept losing their instances.
// Such a group picks its own types for an hour, so only its smallest is sure.
func (r *run) isLeftToChance(row emulator.GroupView) bool {
	return r.aws != nil && time.Since(r.calmSince) < time.Hour && slices.ContainsFunc(r.aws.Groups, func(g awsemulator.Group) bool {
		return g.Name == row.Group && g.DiesAfter > 0 && row.Spec.MachineType != g.Types[len(g.Types)-1]
	})
}

// countAWSMishaps goes by the emulator's journal.
func (r *run) countAWSMishaps() {
	signs := map[string]happening{
		"died while pending": pendingDeaths, "another zone will be tried": zoneRetries, "met the outage": outageCalls, " in zone ": zoneLaunches,
	}
	for _, line := range r.emulator.View().Journal {
		for sign, what := range signs {
			if r.aws != nil && strings.Contains(line, sign) {
				r.tally.add(what, 1)
			}
		}
	}
}

func (r *run) throughAWS(call awsemulator.Call, server func() *http.Response) (*http.Response, error) {
	resizes := call.Action == "SetDesiredCapacity"
	writes := resizes || slices.Contains([]string{"CreateFleet", "LaunchInstances", "AttachInstances", "TerminateInstances", "TerminateInstanceInAutoScalingGroup"}, call.Action)
	desired, _ := strconv.Atoi(call.Form.Get("DesiredCapacity"))
	withdraws := resizes && desired < usageOf(r.emulator.View()).targets[call.Form.Get("AutoScalingGroupName")]
	reply, err := r.throughHTTP(httpCall{
		refusable: call, ctx: call.Context, action: call.Action, about: call.Form.Get("AutoScalingGroupName"), request: call.Form.Encode(),
		writes: writes, withdraws: withdraws, victims: slices.Concat(call.Form["InstanceId"], call.Form["InstanceId.1"]),
	}, func() *http.Response {
		if !resizes {
			return server()
		}
		before := usageOf(r.emulator.View()).nodes
		reply := server()
		if usageOf(r.emulator.View()).nodes < before {
			r.tally.add(withdrawals, 1)
		}
		return reply
	})
	if call.Action == "CreateFleet" && (err != nil || call.Context.Err() != nil) {
		r.loseTrackOfFleet()
	}
	return reply, err
}
