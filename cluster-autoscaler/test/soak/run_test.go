package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	"k8s.io/utils/clock"

	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/sandbox/awsemulator"
	"ladder.local/cluster-autoscaler/internal/sandbox/emulator"
	"ladder.local/cluster-autoscaler/internal/sandbox/gceemulator"
	"ladder.local/cluster-autoscaler/internal/sandbox/kubelet"
	"ladder.local/cluster-autoscaler/internal/sandbox/virtual"
	"ladder.local/cluster-autoscaler/internal/testkit"
)

const (
	stormLength = 5 * time.Minute
	// The cluster has converged when it has not changed for quietTime, which is
	// longer than any of the timers.
	quietTime, convergeLimit = 4 * time.Minute, 90 * time.Minute
)

// run is one world being simulated.
type run struct {
	*world
	t        *testing.T
	ctx      context.Context
	stage    *virtual.Cluster
	emulator emulator.Emulated
	kubelets *kubelet.Fleet
	oracle   *testkit.Oracle
	args     []string
	storming atomic.Bool
	// crashIn counts down the autoscaler's writes until it is killed.
	crashIn atomic.Int32
	crashed chan struct{}
	// promises wait for their groups to be created.
	promises []promise

	mu sync.Mutex
	// violations has the rules that were broken.
	violations []string
	// cordoned has the nodes that a person cordoned. A name can outlive its node.
	cordoned sets.Set[types.UID]
	// unread has the groups that the running process has never been able to read.
	unread sets.Set[string]
	// plannedBlind has the groups whose last launch was planned while one was unread.
	plannedBlind map[string]bool
	// unregistered has the machines that were to be deleted before they had a node.
	unregistered []string
	// interrupted has when machines of the first two groups were taken away.
	interrupted []time.Time
	// resized has the targets from before the last write to a machine controller.
	resized map[string]pastTarget
}

func (r *run) violate(rule int, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text := fmt.Sprintf("rule %d: ", rule) + fmt.Sprintf(format, args...); len(r.violations) < 3 && !slices.Contains(r.violations, text) {
		klog.FromContext(r.ctx).Info("BROKEN " + text)
		r.violations = append(r.violations, text)
	}
}

// simulate returns the rules that were broken.
func simulate(t *testing.T, w *world, log io.Writer) (violations []string) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		if log != io.Discard {
			ctx = klog.NewContext(ctx, textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log), textlogger.Verbosity(2))))
		}
		r := &run{world: w, t: t, ctx: ctx, cordoned: sets.New[types.UID](), crashed: make(chan struct{}, 1), resized: map[string]pastTarget{}}
		r.setUp()
		r.storm()
		r.converge()
		r.stage.Stop()
		cancel()
		// The bubble fails the test if a goroutine is still there after this.
		time.Sleep(time.Minute)
		violations = r.violations
	})
	return violations
}

func (r *run) setUp() {
	var err error
	r.stage, err = virtual.New(r.ctx, clock.RealClock{})
	require.NoError(r.t, err)
	r.oracle, err = testkit.NewOracle(r.ctx)
	require.NoError(r.t, err)
	r.kubelets, err = kubelet.Start(r.ctx, r.stage.Client(), clock.RealClock{})
	require.NoError(r.t, err)
	switch {
	case r.aws != nil:
		r.emulator, r.stage.AWS = awsemulator.New(*r.aws, r.kubelets, clock.RealClock{}), r.throughAWS
	case r.gce != nil:
		r.emulator, r.stage.GCE = gceemulator.New(*r.gce, r.kubelets, clock.RealClock{}), r.throughGCE
	case r.flavor != nil:
		r.emulator = r.startController()
	default:
		r.emulator = emulator.New(r.groups, r.kubelets, clock.RealClock{})
	}
	r.stage.API, r.stage.Cloud, r.stage.Decided = virtual.Link{Intercept: r.throughAPI, Lag: r.lag}, r.throughCloud, r.checkDecision

	r.args = slices.Clone(r.flags)
	for name, text := range r.files {
		path := filepath.Join(r.t.TempDir(), name)
		require.NoError(r.t, os.WriteFile(path, []byte(text), 0o600))
		r.args = append(r.args, "--"+name+"="+path)
	}
	for _, object := range r.others {
		require.NoError(r.t, r.stage.Apply(r.ctx, object.DeepCopyObject()))
	}
	for i, d := range r.deployments {
		r.scale(i, int(*d.Spec.Replicas))
	}
	r.say("world", "flags", r.args, "files", r.files, "faultRate", r.faultRate, "groups", r.groups)
	time.Sleep(time.Second)
	r.start()
}

func (r *run) say(what string, details ...any) {
	klog.FromContext(r.ctx).Info("STORM "+what, details...)
}

// start tries again as a kubelet would, since a provider that cannot reach its API does not start.
func (r *run) start() {
	for {
		err := r.stage.Start(r.ctx, r.emulator, r.args)
		if _, isFault := errors.AsType[*apierrors.StatusError](err); !isFault {
			require.NoError(r.t, err)
			return
		}
		time.Sleep(time.Second)
	}
}

func (r *run) scale(i, replicas int) {
	d := r.deployments[i].DeepCopy()
	d.Spec.Replicas = new(int32(replicas))
	r.say("scale", "app", d.Name, "replicas", replicas, "cpu", d.Spec.Template.Spec.Containers[0].Resources.Requests.Cpu())
	require.NoError(r.t, r.stage.Apply(r.ctx, d))
}

func (r *run) change(name string, change emulator.Changeable) {
	require.NoError(r.t, r.emulator.Apply(emulator.Change{Name: name, Changeable: change}))
}

// restart ends the process and starts another after a pod's start-up time.
func (r *run) restart(end func()) {
	r.say("restart")
	r.tally.add(restarts, 1)
	r.crashIn.Store(0)
	end()
	if slices.ContainsFunc(r.emulator.View().Groups, func(g emulator.GroupView) bool { return g.Loose > 0 }) {
		r.tally.add(orphanings, 1)
	}
	time.Sleep(5 * time.Second)
	r.start()
}

// pass lets time pass, and restarts the autoscaler if it crashes meanwhile.
func (r *run) pass(period time.Duration) {
	select {
	case <-time.After(period):
	case <-r.crashed:
		r.restart(r.stage.Kill)
	}
}

func (r *run) storm() {
	r.storming.Store(true)
	for _, step := range r.script {
		step(r)
		r.pass(time.Minute)
	}
	for began := time.Now(); r.script == nil && time.Since(began) < stormLength; {
		r.pass(time.Duration(r.random.Int64N(int64(20 * time.Second))))
		r.disturb()
	}
	r.crashIn.Store(0)
	r.storming.Store(false)
	r.pass(time.Second)
	for _, name := range r.disturbable() {
		r.change(name, emulator.Changeable{Stock: new(1000), Duds: new(0), Throttle: new(0)})
	}
}

func (r *run) disturb() {
	group, n := pick(r.random, r.disturbable()...), r.random.IntN(3)
	switch r.random.IntN(14) {
	case 0, 1, 2, 3:
		r.scale(r.random.IntN(len(r.deployments)), pick(r.random, 0, 1, 3, 6, 10))
	case 4, 5:
		r.say("shortage", "group", group, "stock", n)
		r.change(group, emulator.Changeable{Stock: &n})
	case 6:
		r.say("stock returns", "group", group)
		r.change(group, emulator.Changeable{Stock: new(1000)})
	case 7:
		r.say("duds", "group", group, "n", n)
		r.change(group, emulator.Changeable{Duds: &n})
	case 8:
		r.change(group, emulator.Changeable{Throttle: &n})
	case 9:
		r.say("interruption", "group", group)
		if joined(group) {
			r.mu.Lock()
			r.interrupted = append(r.interrupted, time.Now())
			r.mu.Unlock()
		}
		require.NoError(r.t, r.emulator.Interrupt(group))
	case 10:
		r.restart(pick(r.random, r.stage.Kill, r.stage.Stop))
	case 11, 12:
		r.crashIn.Store(int32(1 + r.random.IntN(6)))
	default:
		r.cordon()
	}
}

func (r *run) nodes() []v1.Node {
	list, err := r.stage.Client().CoreV1().Nodes().List(r.ctx, metav1.ListOptions{})
	require.NoError(r.t, err)
	return list.Items
}

// cordon is a person at work. A node that is being removed is not theirs to take.
func (r *run) cordon() {
	draw := r.random.Int()
	_ = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		nodes := r.nodes()
		if len(nodes) == 0 || cluster.HasTaint(&nodes[draw%len(nodes)], cluster.DeletionTaint) {
			return nil
		}
		node := &nodes[draw%len(nodes)]
		node.Spec.Unschedulable = true
		_, err := r.stage.Client().CoreV1().Nodes().Update(r.ctx, node, metav1.UpdateOptions{})
		if err == nil {
			r.say("cordon", "node", node.Name)
			r.cordoned.Insert(node.UID)
		}
		return err
	})
}

// converge waits for the machines and the pods to stop changing.
func (r *run) converge() {
	state, since := "", time.Now()
	for began := time.Now(); time.Since(since) < quietTime; time.Sleep(10 * time.Second) {
		if time.Since(began) > convergeLimit {
			r.violate(6, "the cluster still changes %s after the last fault", convergeLimit)
			return
		}
		var pods []string
		for _, pod := range r.kubelets.Pods() {
			pods = append(pods, pod.Name+"@"+pod.Spec.NodeName)
		}
		slices.Sort(pods)
		if now := fmt.Sprint(pods, len(r.emulator.View().Journal)); now != state {
			state, since = now, time.Now()
		}
	}
	r.checkEnd()
}
