package aws

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
)

const firstID = "i-00000000000000001"

func withQueue(g asg) account {
	a := only(g)
	a.Queue = "notices"
	return a
}

// listener is a process that reads the queue.
type listener struct {
	heard atomic.Int32
	stop  context.CancelFunc
}

func (r *rig) listen(queue string) *listener {
	r.adjust = func(s *Settings) { s.Queue = queue }
	r.restart([]string{"0:1000:g"})
	ctx, stop := context.WithCancel(r.t.Context())
	l := &listener{stop: stop}
	go r.Listen(ctx, func() { l.heard.Add(1) })
	r.group()
	synctest.Wait()
	return l
}

// firstNotice is that of the oldest instance, once everything has come to rest.
func (r *rig) firstNotice() *cloud.Notice {
	synctest.Wait()
	return r.group().Instances[0].Notice
}

func (r *rig) reclaim(notice time.Duration) {
	_, found := r.cloud.Reclaim("g", notice)
	require.True(r.t, found)
}

func (r *rig) change(change emulator.Change) {
	change.Name = "g"
	require.NoError(r.t, r.cloud.Apply(change))
}

func eventOf(kind, detail string) string {
	return fmt.Sprintf(`{"detail-type":%q,"time":%q,"detail":{%s}}`, kind, time.Now().Format(time.RFC3339), detail)
}

func warningFor(id string) string {
	return eventOf("EC2 Spot Instance Interruption Warning", `"instance-id":"`+id+`"`)
}

func TestTheListingGivesNotice(t *testing.T) {
	play(t, "a reclaimed instance keeps its place for a successor", only(asg{Size: 2, Spot: true}), func(t *testing.T, r *rig) {
		r.reclaim(0)
		assert.Equal(t, &cloud.Notice{Kind: cloud.Reclaim}, r.firstNotice())
		assert.Equal(t, 1, r.group().Unfilled())
	})
	play(t, "an on-demand one is no reclaim", only(asg{Size: 2}), func(t *testing.T, r *rig) {
		r.reclaim(0)
		assert.Equal(t, &cloud.Notice{Kind: cloud.Termination}, r.firstNotice())
	})
	play(t, "our own termination is none", only(asg{Size: 2, Spot: true}), func(t *testing.T, r *rig) {
		require.NoError(t, r.terminate(r.group().Instances[0].ID))
		assert.Equal(t, cloud.Deleting, r.group().Instances[0].State)
		assert.Nil(t, r.firstNotice())
	})
	for suspended, want := range map[string]*cloud.Notice{"AZRebalance": {Kind: cloud.Termination}, "ReplaceUnhealthy": nil} {
		play(t, "unhealthy without "+suspended, only(asg{Size: 1, Suspended: []string{suspended}}), func(t *testing.T, r *rig) {
			r.rewrite("DescribeAutoScalingGroups", ">Healthy<", ">Unhealthy<")
			assert.Equal(t, want, r.firstNotice())
		})
	}
}

func TestCapacityRebalancing(t *testing.T) {
	rebalancing := only(asg{Size: 2, Spot: true, CapacityRebalance: true, TerminateHook: eksHook})
	play(t, "the successor is listed", rebalancing, func(t *testing.T, r *rig) {
		r.reclaim(2 * time.Minute)
		time.Sleep(time.Second)
		assert.Equal(t, []int{2, 3}, []int{r.group().Target, r.group().Listed()})
		time.Sleep(10 * time.Second)
		assert.Equal(t, &cloud.Notice{Kind: cloud.Reclaim}, r.firstNotice())
		assert.Equal(t, []int{2, 2}, []int{r.group().Target, r.group().Listed()})
	})
	play(t, "ending the old instance costs no other", only(asg{Size: 2, Spot: true, CapacityRebalance: true}), func(t *testing.T, r *rig) {
		old := r.group().Instances[0].ID
		r.reclaim(2 * time.Minute)
		time.Sleep(3 * time.Second)
		require.NoError(t, r.terminate(old))
		assert.Equal(t, []string{old}, r.lost())
	})
	for cause, want := range map[string]bool{"an EC2 instance rebalance recommendation.": true, "an EC2 Spot Instance interruption notice.": false} {
		play(t, "a hook after "+cause, withQueue(asg{Size: 2, Spot: true, TerminateHook: "drain"}), func(t *testing.T, r *rig) {
			r.listen("notices")
			r.rewrite("DescribeScalingActivities", "<Cause>[^<]*", "<Cause>an instance was taken out of service in response to "+cause)
			r.change(emulator.Change{Image: "v2", RollOut: 10 * time.Minute})
			time.Sleep(10*time.Minute + 30*time.Second)
			notice := r.firstNotice()
			assert.Equal(t, cloud.Reclaim, notice.Kind)
			assert.Equal(t, want, time.Until(notice.Deadline) > warningTime, "no hook holds up an interruption")

			r.cloud.Post(warningFor(firstID))
			assert.Equal(t, warningTime, time.Until(r.firstNotice().Deadline))
		})
	}
}

func TestTheQueueGivesNotice(t *testing.T) {
	two := withQueue(asg{Size: 2, Spot: true})
	for _, queue := range []string{"notices", "https://127.0.0.1/000000000000/notices"} {
		play(t, "once, and again after a restart", two, func(t *testing.T, r *rig) {
			first := r.listen(queue)
			want := cloud.Notice{Kind: cloud.Reclaim, Deadline: time.Now().Add(2 * time.Minute).UTC(), Drain: true}
			r.reclaim(2 * time.Minute)
			r.cloud.Post(warningFor(firstID))
			assert.Equal(t, want.Deadline, r.firstNotice().Deadline.UTC())
			time.Sleep(30 * time.Second)
			assert.EqualValues(t, 1, first.heard.Load())

			first.stop()
			second := r.listen(queue)
			time.Sleep(hiddenTime)
			got := *r.firstNotice()
			got.Deadline = got.Deadline.UTC()
			assert.Equal(t, want, got)
			assert.EqualValues(t, 1, second.heard.Load())

			for range 10 {
				time.Sleep(idleLifetime)
				r.group()
			}
			assert.Zero(t, r.cloud.Queued())
		})
	}
	play(t, "another cluster's message is left for a while", two, func(t *testing.T, r *rig) {
		l := r.listen("notices")
		r.cloud.Post(warningFor("i-0123456789abcdef0"))
		time.Sleep(foreignLifetime - time.Second)
		assert.Equal(t, 1, r.cloud.Queued())
		time.Sleep(2 * hiddenTime)
		assert.Zero(t, r.cloud.Queued())
		assert.Zero(t, l.heard.Load())
	})
	play(t, "bad messages stop nothing", two, func(t *testing.T, r *rig) {
		r.listen("notices")
		for _, body := range []string{"", "null", "[]", "{", `{"detail":7}`, `{"time":"soon"}`, warningFor(""), strings.Repeat("[", 1<<20), `{"time":"` + strings.Repeat("9", 1<<20) + `"}`} {
			r.cloud.Post(body)
		}
		r.cloud.Post(eventOf("EC2 Instance Rebalance Recommendation", `"instance-id":"`+firstID+`"`))
		synctest.Wait()
		state := r.state()
		require.Len(t, state.Warnings, 1)
		assert.Contains(t, state.Warnings[0], "was dropped")
		assert.Nil(t, r.firstNotice())
		assert.Zero(t, r.cloud.Queued())
		r.cloud.Post(warningFor(firstID))
		assert.NotNil(t, r.firstNotice())
	})
	play(t, "an instance that has outlived its notice has none", two, func(t *testing.T, r *rig) {
		r.cloud.Post(warningFor(firstID))
		time.Sleep(time.Hour)
		r.listen("notices")
		time.Sleep(hiddenTime)
		assert.Nil(t, r.firstNotice())
		for _, step := range []struct {
			state   string
			noticed bool
		}{{"stopping", true}, {"running", false}} {
			r.cloud.Post(eventOf("EC2 Instance State-change Notification", `"instance-id":"`+firstID+`","state":"`+step.state+`"`))
			time.Sleep(2 * hiddenTime)
			assert.Equal(t, step.noticed, r.firstNotice() != nil, step.state)
		}
	})
	play(t, "a queue that is not there is told once, and tried again", two, func(t *testing.T, r *rig) {
		r.settings.Queue = "https://127.0.0.1/000000000000/gone"
		go r.Listen(t.Context(), func() {})
		time.Sleep(5 * time.Minute)
		assert.InDelta(t, 14, r.cloud.Calls()["ReceiveMessage"], 2)
		warnings := r.state().Warnings
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "queue does not exist")
	})
}

func TestALifecycleHookIsCompletedOnlyAfterTheDrain(t *testing.T) {
	for hook, completed := range map[string]int{"drain": 1, eksHook: 0} {
		play(t, hook, withQueue(asg{Size: 2, TerminateHook: hook}), func(t *testing.T, r *rig) {
			r.listen("notices")
			r.change(emulator.Change{Image: "v2", RollOut: 2 * time.Minute})
			time.Sleep(2*time.Minute + 30*time.Second)
			notice := r.firstNotice()
			assert.Equal(t, &cloud.Notice{Kind: cloud.Termination, Deadline: notice.Deadline, Drain: true}, notice)
			assert.Equal(t, 4*time.Minute+30*time.Second, time.Until(notice.Deadline))
			size, err := r.ReadSize(t.Context(), "g")
			require.NoError(t, err)
			assert.Equal(t, r.firstNotice(), size.Instances[0].Notice)
			assert.Zero(t, r.cloud.Calls()["CompleteLifecycleAction"])

			require.NoError(t, r.terminate(r.group().Instances[0].ID))
			assert.Len(t, r.lost(), completed)
			assert.Equal(t, completed, r.cloud.Calls()["CompleteLifecycleAction"])
			assert.Equal(t, 2, r.group().Target)
		})
	}
	play(t, "a scale-down does not wait for the hook", withQueue(asg{Size: 2, TerminateHook: "drain"}), func(t *testing.T, r *rig) {
		r.listen("notices")
		require.NoError(t, r.terminate(r.group().Instances[0].ID))
		assert.Len(t, r.lost(), 1)
	})
}

// addShortHook gives the group a second hook, which times out after a minute with some result.
func (r *rig) addShortHook(result string) {
	r.rewrite("DescribeLifecycleHooks", "</LifecycleHooks>", "<member><LifecycleHookName>logs</LifecycleHookName><LifecycleTransition>"+terminateTransition+
		"</LifecycleTransition><HeartbeatTimeout>60</HeartbeatTimeout><DefaultResult>"+result+"</DefaultResult></member>$0")
}

func TestEachHookHasItsOwnNotice(t *testing.T) {
	play(t, "the first timeout counts, and both messages stay", withQueue(asg{Size: 2, TerminateHook: "drain"}), func(t *testing.T, r *rig) {
		r.addShortHook("CONTINUE")
		r.listen("notices")
		for _, hook := range []string{"logs", "drain"} {
			r.cloud.Post(eventOf("EC2 Instance-terminate Lifecycle Action", fmt.Sprintf(
				`"AutoScalingGroupName":"g","LifecycleHookName":%q,"EC2InstanceId":%q,"LifecycleTransition":%q`, hook, firstID, terminateTransition)))
			time.Sleep(10 * time.Second)
		}
		assert.Equal(t, 40*time.Second, time.Until(r.firstNotice().Deadline))
		assert.Equal(t, 2, r.cloud.Queued())
	})
}

func TestAHookHoldsBeforeItsMessageComes(t *testing.T) {
	const timeout = 5 * time.Minute
	// retire returns when the group has begun to end its first instance, whose hook's message never comes.
	retire := func(r *rig) {
		r.listen("notices").stop()
		r.change(emulator.Change{Image: "v2", RollOut: 10 * time.Minute})
		time.Sleep(10*time.Minute + time.Second)
	}
	hurried := &cloud.Notice{Kind: cloud.Termination, Drain: true}
	hooked := withQueue(asg{Size: 2, TerminateHook: "drain"})

	play(t, "the message has a short time to come", hooked, func(t *testing.T, r *rig) {
		retire(r)
		assert.Equal(t, timeout, time.Until(r.firstNotice().Deadline))
		time.Sleep(messageLag - time.Second)
		assert.NotZero(t, r.firstNotice().Deadline)
		time.Sleep(time.Second)
		assert.Equal(t, hurried, r.firstNotice(), "the hook is another program's, which may let go at any time")
	})
	play(t, "a load balancer drains first", hooked, func(t *testing.T, r *rig) {
		r.rewrite("DescribeAutoScalingGroups", "Terminating:Wait", "Terminating")
		retire(r)
		r.group()
		time.Sleep(2 * time.Minute)
		assert.Equal(t, timeout, time.Until(r.firstNotice().Deadline))
	})
	play(t, "the message's time counts from the hook's start", hooked, func(t *testing.T, r *rig) {
		r.rewrite("DescribeAutoScalingGroups", "Terminating:Wait", "Terminating")
		retire(r)
		r.group()
		// By now the successor runs, so nothing else keeps the listing fresh.
		time.Sleep(3 * time.Minute)
		r.group()
		r.on("DescribeAutoScalingGroups", nil)
		r.group()
		time.Sleep(messageLag)
		assert.Equal(t, hurried, r.firstNotice())
	})
	play(t, "another program's short hook hurries nothing", hooked, func(t *testing.T, r *rig) {
		r.addShortHook("CONTINUE")
		retire(r)
		assert.Equal(t, timeout, time.Until(r.firstNotice().Deadline))
	})
	play(t, "a hook that abandons ends the others too", hooked, func(t *testing.T, r *rig) {
		r.addShortHook("ABANDON")
		retire(r)
		assert.Equal(t, time.Minute, time.Until(r.firstNotice().Deadline))
	})
	play(t, "the hook has let go", hooked, func(t *testing.T, r *rig) {
		r.rewrite("DescribeAutoScalingGroups", "Terminating:Wait", "Terminating")
		retire(r)
		r.group()
		r.rewrite("DescribeAutoScalingGroups", "Terminating:Wait", "Terminating:Proceed")
		time.Sleep(time.Minute)
		assert.Equal(t, hurried, r.firstNotice())
	})
	for name, g := range map[string]asg{"EKS's hook": {TerminateHook: eksHook}, "a launch hook": {TerminateHook: eksHook, LaunchHook: "warm"}} {
		g.Size = 2
		play(t, name+" does not count", withQueue(g), func(t *testing.T, r *rig) {
			retire(r)
			assert.Equal(t, hurried, r.firstNotice())
		})
	}
}

func TestScheduledMaintenance(t *testing.T) {
	const ahead = 48 * time.Hour
	play(t, "polled", only(asg{Size: 2}), func(t *testing.T, r *rig) {
		r.change(emulator.Change{Maintenance: ahead})
		r.group()
		notice := r.firstNotice()
		assert.Equal(t, cloud.Maintenance, notice.Kind)
		assert.Equal(t, ahead, time.Until(notice.Deadline))

		r.rewrite("DescribeInstanceStatus", "<description>", "<description>[Canceled] ")
		time.Sleep(maintenancePeriod)
		r.group()
		assert.Nil(t, r.firstNotice())
		assert.Equal(t, 2, r.cloud.Calls()["DescribeInstanceStatus"])
	})
	denied := withQueue(asg{Size: 2})
	denied.Denied = []string{"DescribeInstanceStatus"}
	play(t, "from the queue, until it is closed", denied, func(t *testing.T, r *rig) {
		r.listen("notices")
		r.change(emulator.Change{Maintenance: ahead})
		assert.Equal(t, ahead, time.Until(r.firstNotice().Deadline))
		time.Sleep(time.Minute)
		r.cloud.Post(eventOf("AWS Health Event", `"eventArn":"arn:aws:health:::event/`+firstID+`","service":"EC2","eventTypeCategory":"scheduledChange",`+
			`"statusCode":"closed","startTime":"Mon, 03 Jan 2000 00:00:00 GMT","affectedEntities":[{"entityValue":"`+firstID+`"}]`))
		time.Sleep(time.Minute)
		assert.Nil(t, r.firstNotice())
		assert.Zero(t, r.cloud.Queued())
	})
}

func TestCheckQueue(t *testing.T) {
	for queue, want := range map[string]string{
		"my-cluster_1": "", "https://sqs.us-east-1.amazonaws.com/111122223333/notices": "",
		"notices.fifo": "FIFO", "arn:aws:sqs:us-east-1:111122223333:notices": "give its name", "https://sqs.us-east-1.amazonaws.com": "give its name",
	} {
		if want == "" {
			assert.NoError(t, CheckQueue(queue))
		} else {
			assert.ErrorContains(t, CheckQueue(queue), want)
		}
	}
}

func FuzzReadMessage(f *testing.F) {
	f.Add(warningFor(firstID))
	f.Add(`{"LifecycleTransition":"autoscaling:EC2_INSTANCE_TERMINATING","EC2InstanceId":"i-1","LifecycleHookName":"drain"}`)
	f.Fuzz(func(t *testing.T, body string) {
		if n, err := readMessage(body, time.Unix(0, 0)); err != nil {
			assert.Empty(t, n.instances)
		}
	})
}
