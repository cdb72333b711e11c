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
	appsv1 "k8s.io/api/apps/v1"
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
	"ladder.local/cluster-autoscaler/internal/demand/api"
	"ladder.local/cluster-autoscaler/internal/disrupt"
	"ladder.local/cluster-autoscaler/internal/marks"
	"ladder.local/cluster-autoscaler/test/sandbox/awsemulator"
	"ladder.local/cluster-autoscaler/test/sandbox/emulator"
	"ladder.local/cluster-autoscaler/test/sandbox/gceemulator"
	"ladder.local/cluster-autoscaler/test/sandbox/kubelet"
	"ladder.local/cluster-autoscaler/test/sandbox/virtual"
	"ladder.local/cluster-autoscaler/test/testkit"
	"ladder.local/cluster-autoscaler/test/testkit/budgets"
)

const (
	stormLength = 5 * time.Minute
	// The cluster has converged when it has not changed for quietTime, which is
	// longer than any of the timers.
	quietTime, convergeLimit = 4 * time.Minute, 90 * time.Minute
	// longWatch is enough to tell pauses that grow from pauses that do not.
	longWatch = time.Hour
	// glance is how often the cluster is looked at after the storm.
	glance = 10 * time.Second
)

// run is one world being simulated.
type run struct {
	*world
	t        *testing.T
	ctx      context.Context
	stage    *virtual.Cluster
	emulator emulator.Emulated
	kubelets *kubelet.Fleet
	hardware *hardware
	oracle   *testkit.Oracle
	// oracleInUse is a lock, since the loop's checks and the run's own share the oracle. A mutex would stop virtual time.
	oracleInUse chan struct{}
	audit       budgets.Audit
	args        []string
	// paths has where each of the world's files is.
	paths    map[string]string
	storming atomic.Bool
	cured    atomic.Bool
	// calledCores is what the autoscaler's calls have added to the cloud's cores.
	calledCores atomic.Int64
	// crashIn counts down the autoscaler's writes until it is killed.
	crashIn atomic.Int32
	crashed chan struct{}
	// promises wait for their groups to be created.
	promises []promise
	// calmSince is when the last fault ended.
	calmSince  time.Time
	headcounts []headcount
	// madeNodes counts the Nodes that no kubelet registered, to name them.
	madeNodes int
	// mended has the groups whose nodes no longer come with a hidden taint.
	mended sets.Set[string]

	mu sync.Mutex
	// violations has the rules that were broken.
	violations   []string
	failedChecks sets.Set[string]
	// cordoned has the nodes that a person cordoned. A name can outlive its node.
	cordoned sets.Set[types.UID]
	// unread has the groups that the running process has never been able to read.
	unread sets.Set[string]
	// plannedBlind has the groups whose last launch was planned while one was unread.
	plannedBlind map[string]bool
	// unrelated has the Nodes that are in no group.
	unrelated []string
	// handLabelled and handUntainted have the groups of which a person made a node look better.
	handLabelled, handUntainted map[string]bool
	// resized has the targets from before the last write to a machine controller.
	resized map[string]pastTarget
	outages outages
	// images has the current image of each group that has got a new one.
	images map[string]string
	// restocked has when each group's stock was last set.
	restocked map[string]time.Time
	// held has the pods that the last plan keeps room for, by node.
	held map[string][]*v1.Pod
	// kept has why the last plan keeps each node.
	kept []disrupt.Kept
	// processEnded is closed, and replaced, when the running process has ended.
	processEnded chan struct{}
}

func (r *run) violate(rule int, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The first breach that a check finds is enough to go on.
	if check := fmt.Sprint(rule, format); !r.failedChecks.Has(check) {
		r.failedChecks.Insert(check)
		text := fmt.Sprintf("rule %d: ", rule) + fmt.Sprintf(format, args...)
		klog.FromContext(r.ctx).Info("BROKEN "+text, "pods", r.whereabouts())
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
		r := &run{
			world: w, t: t, ctx: ctx, cordoned: sets.New[types.UID](), crashed: make(chan struct{}, 1), resized: map[string]pastTarget{},
			restocked: map[string]time.Time{}, images: map[string]string{}, processEnded: make(chan struct{}),
			failedChecks: sets.New[string](), mended: sets.New[string](), handLabelled: map[string]bool{}, handUntainted: map[string]bool{},
		}
		r.setUp()
		r.storm()
		r.endure()
		r.calm()
		r.checkBudgets()
		r.countAWSMishaps()
		r.countUpkeep()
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
	r.oracleInUse = make(chan struct{}, 1)
	r.oracle, err = testkit.NewOracle(r.ctx)
	require.NoError(r.t, err)
	r.kubelets, err = kubelet.Start(r.ctx, r.stage.Client(), clock.RealClock{})
	require.NoError(r.t, err)
	r.hardware = &hardware{kubelets: r.kubelets, tally: r.tally, removed: r.checkMinima, doomed: map[string]time.Time{}, landing: map[string]time.Time{}}
	switch {
	case r.aws != nil:
		r.emulator, r.stage.AWS = awsemulator.New(*r.aws, r.hardware, clock.RealClock{}), r.throughAWS
	case r.gce != nil:
		r.emulator, r.stage.GCE = gceemulator.New(*r.gce, r.hardware, clock.RealClock{}), r.throughGCE
	case r.flavor != nil:
		r.emulator = r.startController()
	default:
		r.emulator = emulator.New(r.groups, r.hardware, clock.RealClock{})
	}
	r.stage.API, r.stage.Cloud, r.stage.Decided = virtual.Link{Intercept: r.throughAPI, Lag: r.lag}, r.throughCloud, r.checkDecision
	r.stage.Exited = r.exited
	r.stage.Forbidden = r.forbidden

	r.args = slices.Clone(r.flags)
	r.paths = map[string]string{}
	for name, text := range r.files {
		path := filepath.Join(r.t.TempDir(), name)
		require.NoError(r.t, os.WriteFile(path, []byte(text), 0o600))
		r.args = append(r.args, "--"+name+"="+path)
		r.paths[name] = path
	}
	if r.disruption.budgeted {
		r.drawPolicy()
	}
	for _, object := range r.others {
		require.NoError(r.t, r.stage.Apply(r.ctx, object.DeepCopyObject()))
	}
	for _, d := range slices.Concat(r.deployments, r.odd.workloads) {
		r.apply(d, int(*d.Spec.Replicas))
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

func (r *run) scale(i, replicas int) { r.apply(r.deployments[i], replicas) }

func (r *run) apply(d *appsv1.Deployment, replicas int) {
	d = d.DeepCopy()
	d.Spec.Replicas = new(int32(replicas))
	r.say("scale", "app", d.Name, "replicas", replicas, "cpu", d.Spec.Template.Spec.Containers[0].Resources.Requests.Cpu())
	require.NoError(r.t, r.stage.Apply(r.ctx, d))
}

func (r *run) change(name string, change emulator.Changeable) {
	if change.Stock != nil {
		r.mu.Lock()
		r.restocked[name] = time.Now()
		r.mu.Unlock()
	}
	require.NoError(r.t, r.emulator.Apply(emulator.Change{Name: name, Changeable: change}))
}

// restart ends the process and starts another after a pod's start-up time.
func (r *run) restart(end func()) {
	r.say("restart")
	r.tally.add(restarts, 1)
	r.crashIn.Store(0)
	end()
	r.mu.Lock()
	r.outages.met = false
	close(r.processEnded)
	r.processEnded = make(chan struct{})
	r.mu.Unlock()
	if slices.ContainsFunc(r.emulator.View().Groups, func(g emulator.GroupView) bool { return g.Loose > 0 }) {
		r.tally.add(orphanings, 1)
		r.loseTrackOfFleet()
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
		r.meddle()
		r.strike()
		r.rollOut()
		r.cutLease()
		r.editPolicy()
		r.ask()
	}
	r.tally.add(expendablePods, r.boundExpendablePods())
	r.crashIn.Store(0)
	r.storming.Store(false)
	if r.disruption.budgeted {
		r.publish(r.disruption.policy.Relaxed())
	}
	r.pass(time.Second)
	if project, onGCE := r.emulator.(*gceemulator.Cloud); onGCE {
		project.LiftQuotas()
	}
	for _, name := range r.disturbable() {
		r.change(name, emulator.Changeable{Stock: new(1000), Duds: new(0), Throttle: new(0)})
	}
}

func (r *run) boundExpendablePods() (n int) {
	for _, pod := range r.kubelets.Pods() {
		if expendable(pod) && pod.Spec.NodeName != "" {
			n++
		}
	}
	return n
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

// calm lets the cluster come to rest after the storm, and judges it.
func (r *run) calm() {
	r.calmSince = time.Now()
	defer r.checkHarm()
	defer r.checkLaunches()
	if !r.converge() || r.asks != nil && !r.outlastBookings() {
		return
	}
	r.checkRest()
	if !r.misled() {
		return
	}
	// This rest may be only a pause between two launches that help no pod.
	r.tally.add(longWatches, 1)
	for began := time.Now(); time.Since(began) < longWatch; r.pass(glance) {
		r.noteUse()
	}
	// By now a retry has had time to find that a group was mended. None is made
	// while several of its nodes still have the taint, since together they are believed.
	for group := range r.mended {
		tainted := slices.DeleteFunc(r.hardware.running(), func(l life) bool { return groupOf(l.Spec) != group || len(l.Spec.HiddenTaints) == 0 })
		if len(tainted) < 2 {
			r.mended.Delete(group)
		}
	}
	if r.converge() {
		r.checkRest()
	}
}

// converge reports whether the machines and the pods stop changing.
func (r *run) converge() bool {
	state, changed, replaced := "", time.Now(), time.Now()
	for began := time.Now(); time.Since(began) <= convergeLimit; r.pass(glance) {
		r.noteUse()
		if now := r.fingerprint(); now != state {
			state, changed = now, time.Now()
		}
		if r.replacing() {
			replaced = time.Now()
		}
		if time.Since(changed) < quietTime {
			continue
		}
		r.checkShut()
		if time.Since(replaced) >= quietTime {
			return true
		}
	}
	journal := r.emulator.View().Journal
	r.violate(6, "the cluster still changes %s after the last fault; a replacement is open: %t; the cloud last did %q",
		convergeLimit, r.replacing(), journal[max(0, len(journal)-4):])
	return false
}

// replacing reports whether a replacement is open. It holds its new nodes, however idle,
// while it waits for a disruption budget. One that waits for the broken group has none.
func (r *run) replacing() bool {
	return slices.ContainsFunc(r.nodes(), func(node v1.Node) bool {
		replacement, found := marks.ReadReplacement(&node)
		return found && !slices.ContainsFunc(replacement.Add, func(add marks.Addition) bool { return add.Offering == r.broken })
	})
}

// whereabouts names each pod with its node.
func (r *run) whereabouts() (pods []string) {
	for _, pod := range r.kubelets.Pods() {
		pods = append(pods, pod.Name+"@"+pod.Spec.NodeName)
	}
	slices.Sort(pods)
	return pods
}

// fingerprint changes whenever a pod, a node or the cloud does.
func (r *run) fingerprint() string {
	// The end of a booking is a change too, since the timers of its nodes start only then.
	booked := 0
	if r.asks != nil {
		booked = len(slices.DeleteFunc(r.listRequests(), func(request *api.Request) bool { return !isBooked(request) }))
	}
	// A node registers long after its launch, and a drain begins some seconds before its first eviction.
	draining := map[string]bool{}
	for _, node := range r.nodes() {
		draining[node.Name] = cluster.HasTaint(&node, cluster.DeletionTaint)
	}
	view := r.emulator.View()
	return fmt.Sprint(r.whereabouts(), len(view.Journal), usageOf(view).targets, booked, draining)
}
