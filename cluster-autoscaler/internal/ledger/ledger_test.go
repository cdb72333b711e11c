package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/act"
	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/ledger"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/test/testkit"
)

const provisionTime = 15 * time.Minute

var (
	stockOut  = &cloud.Failure{Code: "stock-out"}
	throttled = &cloud.Failure{Code: "throttled", Scope: cloud.ScopeThrottled}
	errLost   = errors.New("the reply was lost")
)

// rig is a ledger and its actor on virtual time. It is also the cloud and the cache.
type rig struct {
	cloud.Provider
	testkit.World
	t        *testing.T
	settings ledger.Settings
	ledger   *ledger.Ledger
	actor    *act.Actor
	builder  *nodegroup.Builder
	fleet    *nodegroup.Fleet
	pool     *cloud.Group

	// onLaunch replaces raising the target, and onWithdraw follows lowering it.
	onLaunch   func(n int) error
	onWithdraw func()
	// inAPI has the nodes that the cache lacks.
	inAPI  []*v1.Node
	apiErr error
	// endErr stands in for every termination.
	endErr error
	// withdrawErr stands in for every withdrawal.
	withdrawErr error
	calls       []string
	serial      int
	// readTook is how long before each loop its read began.
	readTook          time.Duration
	launched, refused int
}

func run(t *testing.T, name string, settings ledger.Settings, test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{t: t, builder: nodegroup.NewBuilder(testkit.Settings())}
			r.pool = r.AddGroup("pool", machine("8"))
			settings.Backoff = ledger.BackoffPolicy{Initial: 5 * time.Minute, Max: 30 * time.Minute, Reset: 3 * time.Hour}
			api := &fake.Clientset{}
			api.AddReactor("list", "nodes", r.listNodes)
			api.AddReactor("list", "pods", r.listPods)
			api.AddReactor("get", "nodes", r.getNode)
			r.settings = settings
			r.ledger = ledger.New(settings, marks.Requests{}, rand.New(rand.NewPCG(1, 1)))
			r.actor = &act.Actor{
				Provider: r, Client: api, Cache: cache{&r.World}, Clock: clock.RealClock{}, Runner: act.Goroutines{Clock: clock.RealClock{}},
				Report: r.report, Answered: func() {},
			}
			test(t, r)
		})
	})
}

type cache struct{ world *testkit.World }

func (c cache) Nodes() []*v1.Node         { return c.world.Nodes }
func (c cache) Node(string) *v1.Node      { return nil }
func (c cache) Objects() *cluster.Objects { return &c.world.Objects }

// getNode answers with a node that has the deletion taint.
func (r *rig) getNode(action clienttesting.Action) (bool, runtime.Object, error) {
	node := r.fleet.Node(action.(clienttesting.GetAction).GetName()).DeepCopy()
	node.Spec.Taints = []v1.Taint{marks.DeletionTaint(time.Now())}
	return true, node, nil
}

// restart starts a new process, which has only what the last one recorded.
func (r *rig) restart() {
	r.actor.Results()
	stored := marks.ReadRequests(r.ledger.Requests(time.Now()).Text())
	r.builder = nodegroup.NewBuilder(testkit.Settings())
	r.ledger = ledger.New(r.settings, stored, rand.New(rand.NewPCG(1, 1)))
}

func (r *rig) work() {
	r.actor.Start(r.t.Context(), r.ledger.Work(time.Now()))
	synctest.Wait()
}

// unawaited counts the units that only the limits count.
func unawaited(o *nodegroup.Offering) int { return len(o.Units) - o.Upcoming() }

func unfilled(o *nodegroup.Offering) int {
	return o.CountUnits(func(u nodegroup.Unit) bool { return !u.HasInstance })
}

func (r *rig) listNodes(clienttesting.Action) (bool, runtime.Object, error) {
	list := &v1.NodeList{}
	for _, node := range slices.Concat(r.Nodes, r.inAPI) {
		list.Items = append(list.Items, *node)
	}
	return true, list, r.apiErr
}

func (r *rig) listPods(action clienttesting.Action) (bool, runtime.Object, error) {
	node, _ := action.(clienttesting.ListAction).GetListRestrictions().Fields.RequiresExactMatch("spec.nodeName")
	list := &v1.PodList{}
	for _, pod := range r.Pods {
		if pod.Spec.NodeName == node {
			list.Items = append(list.Items, *pod)
		}
	}
	return true, list, nil
}

// busyNode is a ready node with a pod and no provider ID, which registers now.
func (r *rig) busyNode() *v1.Node {
	node := machine("8")
	node.Name, node.CreationTimestamp = "anonymous", metav1.Now()
	r.AddPods("db", 1, testkit.Resources("1", "1Gi"), testkit.On(node))
	return node
}

func machine(cpu string) *v1.Node { return testkit.Machine(testkit.Resources(cpu, "16Gi")) }

// after lets time pass, runs one loop, and returns the pool's offering in it.
func (r *rig) after(d time.Duration) *nodegroup.Offering {
	time.Sleep(d)
	synctest.Wait()
	results, _ := r.actor.Results()
	r.ledger.Absorb(results)
	r.work()
	r.fleet = r.builder.Build(r.State(), r.Snapshot(), nil, time.Now())
	r.fleet.ReadAt = time.Now().Add(-r.readTook)
	r.ledger.Reconcile(r.fleet, time.Now())
	r.work()
	return r.fleet.Offerings[slices.IndexFunc(r.fleet.Offerings, func(o *nodegroup.Offering) bool { return o.ID == "pool" })]
}

func (r *rig) order(n int) {
	r.ledger.Launch(ledger.Order{Offering: r.after(0), Nodes: n}, time.Now())
	r.work()
}

func (r *rig) answer(err error) { r.onLaunch = func(int) error { return err } }

// add raises the target by an instance that is being created.
func (r *rig) add(failure *cloud.Failure) string {
	r.serial++
	id := fmt.Sprint("i-", r.serial)
	r.pool.Target++
	r.pool.Instances = append(r.pool.Instances, cloud.Instance{ID: id, State: cloud.Creating, Failure: failure})
	return id
}

// register returns the ready node of an instance.
func (r *rig) register(id string) *v1.Node {
	node := cluster.Renamed(machine("8"), id)
	node.Spec.ProviderID, node.CreationTimestamp = id, metav1.Now()
	node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}}
	return node
}

func (r *rig) ReadSize(context.Context, string) (cloud.Size, error) { return r.pool.Size, r.pool.Err }

func (r *rig) Launch(_ context.Context, _, _ string, n int) error {
	r.calls = append(r.calls, fmt.Sprint("launch ", n))
	if r.onLaunch != nil {
		return r.onLaunch(n)
	}
	r.pool.Target += n
	return nil
}

func (r *rig) Withdraw(_ context.Context, _ string, n int) error {
	r.calls = append(r.calls, fmt.Sprint("withdraw ", n))
	if r.withdrawErr != nil {
		return r.withdrawErr
	}
	r.pool.Target -= n
	if r.onWithdraw != nil {
		r.onWithdraw()
	}
	return nil
}

func (r *rig) Terminate(_ context.Context, _ string, victims []cloud.Victim) error {
	if r.endErr != nil {
		return r.endErr
	}
	for _, victim := range victims {
		r.calls, r.pool.Target = append(r.calls, "terminate "+victim.ID), r.pool.Target-1
		r.pool.Instances = slices.DeleteFunc(slices.Clone(r.pool.Instances), func(i cloud.Instance) bool { return i.ID == victim.ID })
	}
	return nil
}

func (r *rig) Tidy(context.Context, string) error {
	r.calls = append(r.calls, "tidy")
	return nil
}

func (r *rig) report(event ledger.Event) {
	switch event.Kind {
	case ledger.Launched:
		r.launched++
	case ledger.LaunchRefused:
		r.refused++
	default:
	}
}

func paused(o *nodegroup.Offering) bool { return o.Backoff.Active(time.Now()) }

func TestCallsInDoubt(t *testing.T) {
	run(t, "a launch keeps its group from being tidied", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.answer(errLost)
		r.order(1)
		r.pool.Untidy = true
		r.after(time.Second)
		r.after(50 * time.Second)
		assert.Equal(t, []string{"launch 1"}, r.calls)
		r.after(20 * time.Second)
		assert.Equal(t, []string{"launch 1", "tidy"}, r.calls)
	})
	for first, begin := range map[string]func(*rig){
		"withdraw 1": func(r *rig) {
			r.pool.Target, r.pool.Failure, r.withdrawErr = 1, stockOut, errLost
			r.after(0)
		},
		"launch 1": func(r *rig) {
			r.answer(errLost)
			r.order(1)
		},
	} {
		run(t, "a read that began within that minute ends no doubt about a "+first, ledger.Settings{}, func(t *testing.T, r *rig) {
			begin(r)
			r.after(time.Second)
			r.withdrawErr, r.pool.Untidy, r.readTook = nil, true, time.Minute
			assert.Equal(t, 1, r.after(90*time.Second).CloudGroup.Size.Most)
			assert.Equal(t, []string{first}, r.calls)
			r.readTook = 0
			r.after(time.Second)
			assert.Greater(t, len(r.calls), 1)
		})
		run(t, "no write follows a "+first+" for a minute", ledger.Settings{}, func(t *testing.T, r *rig) {
			begin(r)
			r.withdrawErr, r.onLaunch = nil, nil
			r.order(2)
			for range 5 {
				r.after(10 * time.Second)
			}
			assert.Equal(t, []string{first}, r.calls)
			r.after(10 * time.Second)
			if first == "launch 1" {
				assert.Equal(t, []string{first}, r.calls, "its offering has failed meanwhile")
				assert.Zero(t, r.after(0).Upcoming())
				return
			}
			assert.Equal(t, []string{first, "launch 2"}, r.calls)
		})
	}
	run(t, "a termination leaves no room above the minimum", ledger.Settings{}, func(t *testing.T, r *rig) {
		node := r.AddNode(r.pool)
		r.pool.Min, r.endErr = 1, errLost
		other := r.AddNode(r.pool)
		r.after(0)
		command := &ledger.Command{Draining: true, Remove: []*ledger.Removal{{Node: r.fleet.Node(node.Name)}}}
		r.ledger.Begin(command, r.fleet, time.Now())
		r.work()
		r.after(time.Second)
		// The other node's machine fails, and the drained node can no longer be spared.
		failed := other.Spec.ProviderID
		r.Nodes, r.pool.Instances[1].Failure, r.endErr = r.Nodes[:1], stockOut, nil
		assert.Equal(t, nodegroup.Size{Least: 1, Most: 2}, r.after(0).CloudGroup.Size)
		r.after(50 * time.Second)
		assert.Empty(t, r.calls)
		r.readTook = 30 * time.Second
		assert.Equal(t, 1, r.after(20*time.Second).CloudGroup.Size.Least, "that read may be from before the termination took effect")
		assert.Empty(t, r.calls)
		r.readTook = 0
		r.after(0)
		assert.Equal(t, []string{"terminate " + failed}, r.calls)
	})
	for state, answer := range map[string]error{"in doubt": errLost, "accepted": nil} {
		run(t, "a victim that is lost instead confirms no launch that is "+state, ledger.Settings{}, func(t *testing.T, r *rig) {
			r.AddNode(r.pool)
			r.endErr = errLost
			r.after(0)
			command := &ledger.Command{Draining: true, Remove: []*ledger.Removal{{Node: r.fleet.Nodes[0]}}}
			r.ledger.Begin(command, r.fleet, time.Now())
			r.work()
			r.after(time.Second)
			r.after(time.Second)
			r.answer(answer)
			r.order(2)
			r.after(time.Second)
			require.Equal(t, []string{"launch 2"}, r.calls)
			r.Nodes, r.pool.Instances = nil, nil
			assert.Equal(t, 3, r.after(time.Second).CloudGroup.Size.Most)
		})
	}
	run(t, "a launch may undo a fall of the target, so that frees no room", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.AddNode(r.pool)
		r.answer(errLost)
		r.order(2)
		r.after(time.Second)
		r.Nodes, r.pool.Instances, r.pool.Target = nil, nil, 0
		o := r.after(time.Second)
		assert.Equal(t, 3, o.CloudGroup.Size.Most)
		assert.Equal(t, 2, o.Upcoming())
		assert.Equal(t, 1, unawaited(o))
		assert.Zero(t, r.after(time.Minute).CloudGroup.Size.Most)
	})
	run(t, "so may a withdrawal", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.AddNode(r.pool)
		r.AddNode(r.pool)
		r.pool.Target, r.pool.Failure, r.withdrawErr = 3, stockOut, errLost
		r.after(0)
		r.after(time.Second)
		require.Equal(t, []string{"withdraw 1"}, r.calls)
		r.Nodes, r.pool.Instances, r.pool.Target = nil, nil, 1
		assert.Equal(t, 2, r.after(time.Second).CloudGroup.Size.Most)
		assert.Equal(t, 1, r.after(time.Minute).CloudGroup.Size.Most)
	})
	run(t, "a clean-up allows for its own termination", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.AddNode(r.pool)
		r.pool.Target++
		r.pool.Min, r.pool.Failure, r.endErr = 2, stockOut, errLost
		failed := r.add(stockOut)
		for range 5 {
			r.after(2 * time.Second)
		}
		assert.Empty(t, r.calls, "a withdrawal would take the room that the termination needs")
		r.endErr = nil
		r.after(time.Minute)
		r.after(time.Minute)
		assert.Equal(t, []string{"terminate " + failed}, r.calls)
	})
	run(t, "a victim in doubt keeps its room from a new one", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.add(nil)
		failed := r.add(stockOut)
		r.pool.Min, r.endErr = 1, errLost
		r.after(0)
		r.pool.Instances[0].Failure, r.endErr = stockOut, nil
		r.after(2 * time.Second)
		r.after(2 * time.Second)
		assert.Equal(t, []string{"terminate " + failed}, r.calls)
	})
}

func TestBackoff(t *testing.T) {
	run(t, "doubles to its maximum, and is forgotten", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.answer(stockOut)
		for _, step := range []struct{ wait, pause time.Duration }{
			{0, 5}, {1, 5}, {5, 10}, {10, 20}, {20, 30}, {179, 30}, {181, 5},
		} {
			time.Sleep(step.wait * time.Minute)
			r.order(1)
			assert.Equal(t, step.pause*time.Minute, time.Until(r.after(0).Backoff.Until), "after %d minutes", step.wait)
		}
	})
	run(t, "outlasts a success", ledger.Settings{}, func(t *testing.T, r *rig) {
		for _, answer := range []func(int) error{func(int) error { return stockOut }, nil, func(int) error { return stockOut }} {
			r.onLaunch = answer
			time.Sleep(6 * time.Minute)
			r.order(1)
			r.after(0)
		}
		assert.Equal(t, 10*time.Minute, time.Until(r.after(0).Backoff.Until))
	})
}

func TestFailureScopes(t *testing.T) {
	for name, tc := range map[string]struct {
		scope cloud.Scope
		want  []string
	}{
		"offering":  {cloud.ScopeOffering, []string{"pool"}},
		"quota":     {cloud.ScopeQuota, []string{"pool", "equal", "larger"}},
		"subnet":    {cloud.ScopeSubnet, []string{"pool", "smaller"}},
		"group":     {cloud.ScopeGroup, []string{"pool", "sibling"}},
		"throttled": {cloud.ScopeThrottled, nil},
	} {
		run(t, name, ledger.Settings{}, func(t *testing.T, r *rig) {
			r.pool.Offerings[0].Quota, r.pool.Offerings[0].Subnet = "q", "s"
			r.pool.Offerings = append(r.pool.Offerings, cloud.Offering{ID: "sibling", Template: machine("16"), Quota: "other"})
			for id, cpu := range map[string]string{"smaller": "4", "equal": "8", "larger": "16"} {
				r.AddGroup(id, nil).Offerings[0] = cloud.Offering{ID: id, Template: machine(cpu), Quota: "q", Subnet: map[string]string{"smaller": "s"}[id]}
			}
			r.answer(&cloud.Failure{Scope: tc.scope})
			r.order(1)
			r.after(0)
			var got []string
			for _, o := range r.fleet.Offerings {
				if paused(o) {
					got = append(got, o.ID)
				}
			}
			assert.ElementsMatch(t, tc.want, got)
		})
	}
}

func TestThrottling(t *testing.T) {
	run(t, "two throttles far apart are no failure", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.answer(throttled)
		for range 2 {
			r.order(2)
			o := r.after(0)
			assert.False(t, paused(o))
			assert.Equal(t, 2, o.Upcoming(), "the pods must not step down")
			assert.Zero(t, r.after(time.Hour).Upcoming())
		}
	})
	run(t, "throttling for the whole provision time is one", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.answer(throttled)
		for range provisionTime / (50 * time.Second) {
			r.order(1)
			require.False(t, paused(r.after(0)))
			time.Sleep(50 * time.Second)
		}
		r.order(1)
		assert.True(t, paused(r.after(0)))
	})
}

func TestUnknownOutcomes(t *testing.T) {
	run(t, "a lost reply is credited once, before and after it shows", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.answer(errLost)
		r.order(3)
		for _, target := range []int{0, 1, 3} {
			r.pool.Target = target
			o := r.after(time.Second)
			assert.Equal(t, []int{3, 3}, []int{o.Upcoming(), o.CloudGroup.Size.Most})
		}
		assert.False(t, paused(r.after(5*time.Minute)))
		assert.Equal(t, []int{1, 0}, []int{r.launched, r.refused})
	})
	run(t, "one that never shows is a failure", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.answer(errLost)
		r.order(3)
		r.after(0)
		o := r.after(2 * time.Minute)
		assert.Zero(t, o.Upcoming())
		assert.True(t, paused(o))
	})
	run(t, "an unreadable group holds pods for the provision time only", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.answer(errLost)
		r.order(3)
		r.pool.Err = errors.New("unreadable")
		r.after(0)
		assert.Equal(t, 3, r.after(provisionTime-time.Second).Upcoming())
		o := r.after(time.Second)
		assert.Equal(t, []int{0, 3, 3}, []int{o.Upcoming(), unawaited(o), o.CloudGroup.Size.Most}, "the limits still count it")
	})
	run(t, "an order shows and is cleaned up before its call returns", ledger.Settings{}, func(t *testing.T, r *rig) {
		reply := make(chan error)
		r.onLaunch = func(int) error { r.add(stockOut); return <-reply }
		r.order(1)
		assert.Equal(t, 1, r.after(time.Second).CloudGroup.Size.Most)
		r.pool.Size = cloud.Size{}
		assert.Zero(t, r.after(time.Second).Upcoming())
		reply <- nil
		assert.Zero(t, r.after(time.Second).Upcoming())
		r.after(2 * time.Minute)
		assert.Equal(t, []int{1, 0}, []int{r.launched, r.refused})
	})
}

func TestWithdrawing(t *testing.T) {
	run(t, "waits until no launch is in progress", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.pool.Target = 2
		r.after(0)
		r.add(nil)
		r.after(provisionTime)
		for range 5 {
			assert.Equal(t, 3, r.after(2*time.Second).Upcoming(), "a fallback now could be doubled")
		}
		assert.Empty(t, r.calls)
		r.pool.Instances[0].State = cloud.Running
		r.after(2 * time.Second)
		r.after(2 * time.Second)
		assert.Equal(t, []string{"withdraw 2"}, r.calls)
	})
	run(t, "restores the target for an instance that appeared", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.pool.Target = 2
		r.onWithdraw = func() { r.pool.Instances = []cloud.Instance{{ID: "late", State: cloud.Creating}} }
		r.after(0)
		r.after(provisionTime)
		assert.Equal(t, 1, r.after(2*time.Second).Upcoming())
		assert.Equal(t, []string{"withdraw 2", "launch 1"}, r.calls)
	})
	run(t, "goes by the target, not by the call's success", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.pool.Target, r.pool.Failure = 1, stockOut
		r.onWithdraw = func() { r.pool.Target = 1 }
		for range 20 {
			r.after(0)
		}
		assert.Len(t, r.calls, 1, "it was tried again without a pause")
		for range 5 {
			r.after(2 * time.Second)
		}
		assert.Len(t, r.calls, 3)
		assert.Equal(t, 1, unawaited(r.after(0)))
	})
	run(t, "stops at the minimum", ledger.Settings{ForceFailed: true, ForceOverdue: true}, func(t *testing.T, r *rig) {
		r.pool.Min, r.pool.Target = 1, 3
		r.after(0)
		r.after(provisionTime)
		o := r.after(2 * time.Second)
		assert.Equal(t, []string{"withdraw 2"}, r.calls)
		assert.Equal(t, []int{0, 1}, []int{o.Upcoming(), unawaited(o)})
	})
	run(t, "is not held up by an overdue instance that must stay", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.pool.Strays = []string{r.AddNode(r.pool).Name}
		r.pool.Size = cloud.Size{Target: 2}
		r.add(nil)
		r.after(0)
		r.after(provisionTime)
		assert.Zero(t, r.after(2*time.Second).Upcoming())
		assert.Equal(t, []string{"withdraw 2"}, r.calls)
	})
	run(t, "is not taken for an order placed while it ends", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.AddNode(r.pool)
		r.AddNode(r.pool)
		r.pool.Target += 2
		withdrawn, accepted := make(chan struct{}), make(chan error)
		r.onWithdraw, r.onLaunch = func() { <-withdrawn }, func(int) error { return <-accepted }
		r.after(0)
		r.after(provisionTime)
		r.order(2)
		close(withdrawn)
		assert.Equal(t, 2, r.after(time.Second).Upcoming(), "the pods would be launched for again")
		close(accepted)
	})
	run(t, "keeps the age of the target that is left", ledger.Settings{FallbackTimeout: time.Minute}, func(t *testing.T, r *rig) {
		r.pool.Target = 1
		r.after(0)
		r.pool.Target = 2
		r.after(time.Minute)
		reply := make(chan struct{})
		r.onWithdraw = func() { <-reply }
		r.after(provisionTime - time.Minute)
		r.after(time.Second)
		close(reply)
		assert.Equal(t, 1, r.after(time.Second).CountUnits(func(u nodegroup.Unit) bool { return u.Silent }))
	})
}

func TestANodeOlderThanADudDoesNotKeepIt(t *testing.T) {
	for name, tc := range map[string]struct {
		nodeFirst bool
		want      []string
	}{
		"registered before the launch": {true, []string{"launch 1", "terminate i-1"}},
		"registered after it":          {false, []string{"launch 1"}},
	} {
		run(t, name, ledger.Settings{}, func(t *testing.T, r *rig) {
			r.onLaunch = func(int) error { r.add(nil); return nil }
			if tc.nodeFirst {
				r.Nodes = append(r.Nodes, r.busyNode())
			}
			r.after(5 * time.Second)
			r.order(1)
			r.after(time.Second)
			if !tc.nodeFirst {
				r.Nodes = append(r.Nodes, r.busyNode())
			}
			r.after(provisionTime)
			assert.Equal(t, tc.want, r.calls)
		})
	}
}

func TestOverdueInstances(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(r *rig, id string)
		want   []string
	}{
		"one that never registered goes": {func(*rig, string) {}, []string{"terminate i-1"}},
		"one that the cache has missed stays": {func(r *rig, id string) {
			r.inAPI = []*v1.Node{{Spec: v1.NodeSpec{ProviderID: id}, ObjectMeta: metav1.ObjectMeta{Name: "late"}}}
		}, nil},
		"one that may be a busy node stays":                           {func(r *rig, _ string) { r.Nodes = append(r.Nodes, r.busyNode()) }, nil},
		"one that may be a busy node that the cache has missed stays": {func(r *rig, _ string) { r.inAPI = append(r.inAPI, r.busyNode()) }, nil},
		"one that cannot be checked stays":                            {func(r *rig, _ string) { r.apiErr = errLost }, nil},
		"one that may be a live node under another ID stays": {func(r *rig, _ string) {
			size := r.pool.Size
			r.pool.Strays = []string{r.AddNode(r.pool).Name}
			r.pool.Size = size
		}, nil},
	} {
		run(t, name, ledger.Settings{ForceOverdue: true}, func(t *testing.T, r *rig) {
			tc.change(r, r.add(nil))
			r.after(0)
			assert.Equal(t, 1, r.after(provisionTime-time.Second).Upcoming())
			require.Empty(t, r.calls)
			for range 10 {
				r.after(time.Second)
			}
			assert.Equal(t, tc.want, r.calls)
			assert.Zero(t, r.after(0).Upcoming())
		})
	}
}

func TestTheMinimum(t *testing.T) {
	for name, tc := range map[string]struct {
		settings ledger.Settings
		want     []string
	}{
		"holds":                   {ledger.Settings{}, []string{"terminate i-1"}},
		"yields for failed ones":  {ledger.Settings{ForceFailed: true}, []string{"terminate i-1", "terminate i-2"}},
		"yields for overdue ones": {ledger.Settings{ForceOverdue: true}, []string{"terminate i-1", "terminate i-3"}},
	} {
		run(t, name, tc.settings, func(t *testing.T, r *rig) {
			r.pool.Min = 2
			r.add(stockOut)
			r.add(stockOut)
			r.add(nil)
			r.after(0)
			r.after(provisionTime)
			assert.Zero(t, r.after(time.Minute).Upcoming())
			assert.Equal(t, tc.want, r.calls)
		})
	}
	run(t, "what it keeps does not hurry later fallbacks", ledger.Settings{}, func(t *testing.T, r *rig) {
		r.pool.Min = 1
		r.add(stockOut)
		for range 5 {
			r.add(stockOut)
			assert.Positive(t, r.after(time.Minute).Upcoming(), "the fallback must wait for the clean-up")
			assert.Zero(t, r.after(time.Second).Upcoming())
		}
	})
}

func TestAWithdrawalFreesNoRoomWhileItCanBeUndone(t *testing.T) {
	run(t, "slow check", ledger.Settings{}, func(t *testing.T, r *rig) {
		checked := make(chan struct{})
		r.onWithdraw = func() { <-checked }
		r.pool.Target, r.pool.Failure = 2, stockOut
		r.after(0)
		during := r.after(time.Second)
		require.Zero(t, r.pool.Target)
		assert.Equal(t, []int{2, 2, 2}, []int{during.CloudGroup.Size.Most, during.Upcoming(), unfilled(during)})
		close(checked)
		done := r.after(time.Second)
		assert.Equal(t, []int{0, 0, 0}, []int{done.CloudGroup.Size.Most, done.Upcoming(), unfilled(done)})
	})
}

func TestWhatTheProviderCannotTakeBackHoldsNoPod(t *testing.T) {
	for name, block := range map[string]func(*rig){
		"a held group":      func(r *rig) { r.pool.Hold.Shrink = "it is paused" },
		"a pinned instance": func(r *rig) { r.pool.Instances[0].Pinned = "another Machine is marked" },
	} {
		run(t, name, ledger.Settings{}, func(t *testing.T, r *rig) {
			r.add(stockOut)
			block(r)
			o := r.after(0)
			assert.Equal(t, []int{0, 1}, []int{o.Upcoming(), unawaited(o)})
			assert.Empty(t, r.calls)
		})
	}
}

func TestARetryIsOnTrialUntilItBringsANode(t *testing.T) {
	run(t, "through two failures", ledger.Settings{}, func(t *testing.T, r *rig) {
		onTrial := func(after time.Duration) bool { return r.after(after).Backoff.OnTrial(time.Now()) }
		r.add(stockOut)
		first := r.after(0)
		assert.Equal(t, []nodegroup.Unit{{State: nodegroup.Failed, HasInstance: true, Awaited: true}}, first.Units)
		assert.False(t, onTrial(time.Second), "a first failure is no retry")
		assert.True(t, onTrial(5*time.Minute))

		r.add(stockOut)
		assert.True(t, onTrial(0), "the rest of a failing retry is in doubt")
		assert.True(t, onTrial(11*time.Minute))
		r.AddNode(r.pool).CreationTimestamp.Time = time.Now()
		assert.False(t, onTrial(time.Second))

		r.add(stockOut)
		assert.False(t, onTrial(0), "it had recovered")
	})
}
