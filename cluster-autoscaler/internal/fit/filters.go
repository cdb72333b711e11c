// Package fit decides whether a pod fits a node, by running kube-scheduler's
// own filter plugins over a simulated cluster.
package fit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"ladder.local/cluster-autoscaler/internal/cluster"
)

// The framework needs its metrics to exist. They stay unregistered.
var initMetrics = sync.OnceFunc(metrics.InitMetrics)

// Filters are the scheduler's filter plugins. They serve one Simulation at a
// time, on one goroutine.
type Filters struct {
	byScheduler map[string]framework.Framework
	// first judges the pods of schedulers that have no profile.
	first framework.Framework
	// stores is never started. The plugins read their listers from it, and
	// Simulate fills those from a snapshot, so that fit depends on nothing else.
	stores informers.SharedInformerFactory
	view   *view
	// parsed saves parsing a pod again while its object stays the same.
	parsed map[*v1.Pod]*Pod
}

// NewFilters builds the filters of each profile.
func NewFilters(ctx context.Context, profiles []config.KubeSchedulerProfile) (*Filters, error) {
	initMetrics()
	f := &Filters{
		byScheduler: map[string]framework.Framework{},
		stores:      informers.NewSharedInformerFactory(nil, 0),
		view:        &view{},
	}
	// The framework's one goroutine flushes metrics that we don't keep.
	ctx, stop := context.WithCancel(quiet(ctx))
	stop()
	for i, profile := range profiles {
		built, err := frameworkruntime.NewFramework(ctx, plugins.NewInTreeRegistry(), &profile,
			frameworkruntime.WithInformerFactory(f.stores),
			frameworkruntime.WithSnapshotSharedLister(f.view),
			frameworkruntime.WithSharedCSIManager(f.view),
			frameworkruntime.WithParallelism(runtime.GOMAXPROCS(0)))
		if err != nil {
			return nil, fmt.Errorf("profile %s: %w; only kube-scheduler's built-in plugins can be simulated", profile.SchedulerName, err)
		}
		f.byScheduler[profile.SchedulerName] = built
		if i == 0 {
			f.first = built
		}
	}
	return f, nil
}

// quiet keeps the plugins from logging, which at -v=4 costs more than filtering.
func quiet(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }

// Simulate starts a simulation of a snapshot, and ends the previous one.
func (f *Filters) Simulate(ctx context.Context, snapshot *cluster.Snapshot) (*Simulation, error) {
	if err := f.load(&snapshot.Objects); err != nil {
		return nil, fmt.Errorf("loading the snapshot: %w", err)
	}
	s := &Simulation{ctx: quiet(ctx), filters: f, byName: make(map[string]*Node, len(snapshot.Nodes)), earlier: f.parsed}
	f.parsed, f.view.simulation = make(map[*v1.Pod]*Pod, len(f.parsed)), s
	for _, node := range snapshot.Nodes {
		s.Add(s.NewNode(node))
	}
	s.undo = nil
	return s, nil
}

func (f *Filters) load(o *cluster.Objects) error {
	core, apps, storage := f.stores.Core().V1(), f.stores.Apps().V1(), f.stores.Storage().V1()
	return errors.Join(
		fill(core.Namespaces().Informer(), o.Namespaces),
		fill(core.Services().Informer(), o.Services),
		fill(core.ReplicationControllers().Informer(), o.ReplicationControllers),
		fill(core.PersistentVolumeClaims().Informer(), o.Claims),
		fill(core.PersistentVolumes().Informer(), o.Volumes),
		fill(apps.ReplicaSets().Informer(), o.ReplicaSets),
		fill(apps.StatefulSets().Informer(), o.StatefulSets),
		fill(storage.StorageClasses().Informer(), o.StorageClasses),
		fill(storage.CSINodes().Informer(), o.CSINodes),
		fill(storage.CSIDrivers().Informer(), o.CSIDrivers),
		fill(storage.CSIStorageCapacities().Informer(), o.StorageCapacities),
		fill(storage.VolumeAttachments().Informer(), o.Attachments),
	)
}

func fill[T metav1.Object](informer cache.SharedIndexInformer, objects []T) error {
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = object
	}
	return informer.GetIndexer().Replace(items, "")
}
