// Package offline plans without a cluster, from manifests and a description of
// the node groups.
package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourceapi "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ladder.local/cluster-autoscaler/internal/capture"
	"ladder.local/cluster-autoscaler/internal/cluster"
	"ladder.local/cluster-autoscaler/internal/demand/api"
	"ladder.local/cluster-autoscaler/internal/untrusted"
	"ladder.local/cluster-autoscaler/internal/userfile"
)

const (
	deepestList = 8
	// longestName is Kubernetes' own limit. Names are repeated in every pod that is made up.
	longestName = 253
)

// Input is all that the files hold.
type Input struct {
	// Namespace is that of the objects that name none.
	Namespace string

	cluster.Objects
	nodes           []*v1.Node
	pods            []*v1.Pod
	deployments     []*appsv1.Deployment
	priorityClasses []*schedulingv1.PriorityClass
	runtimeClasses  []*nodev1.RuntimeClass
	limitRanges     []*v1.LimitRange
	configMaps      []*v1.ConfigMap
	cronJobs        []*batchv1.CronJob
	podAutoscalers  []*podAutoscaler
	quotas          []*api.Quota
	claimTemplates  []*resourceapi.ResourceClaimTemplate
	groups          []cloudGroup
	// gpuLabel is empty unless a groups file names it.
	gpuLabel string

	// captured is nil unless the state of a running autoscaler has been read.
	captured       *capture.State
	capturedGroups []capture.CloudGroup
	// These count what is made up, for its limits.
	coming, newVolumeClaims int

	// positions has each object's index in its list, so that a later one replaces it.
	positions map[string]int
	// replaced has the keys of the objects for which that has happened.
	replaced map[string]bool
	// liveTemplates has, by key, the pod templates of the workloads that were replaced.
	liveTemplates map[string]*v1.PodSpec
	// withoutNamespace has the keys of the objects that were given Namespace.
	withoutNamespace map[string]bool

	notes, unread map[string]bool
	progress      func(stage string)
	allowance     untrusted.Allowance
}

// NewInput returns an empty input. progress is told what is being read or planned.
func NewInput(progress func(stage string)) *Input {
	return &Input{
		Namespace: metav1.NamespaceDefault, positions: map[string]int{}, replaced: map[string]bool{}, liveTemplates: map[string]*v1.PodSpec{},
		withoutNamespace: map[string]bool{}, notes: map[string]bool{}, unread: map[string]bool{}, progress: progress,
	}
}

// ReadFiles reads files and folders, and standard input for "-". After them the node groups must be known.
func (in *Input) ReadFiles(ctx context.Context, paths []string, stdin io.Reader) error {
	paths, err := expand(paths)
	if err != nil {
		return err
	}
	var size int64
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	if size > MaxInput {
		return errTooLarge
	}
	for _, path := range paths {
		if err := in.readFile(ctx, path, stdin); err != nil {
			return err
		}
	}
	if len(in.groups) == 0 && in.captured == nil {
		return errors.New("no file describes node groups; give --server, or add one such as {version: v1, cloudGroups: [{name: pool, max: 10, capacity: {cpu: 4, memory: 16Gi}}]}")
	}
	return nil
}

func (in *Input) readFile(ctx context.Context, path string, stdin io.Reader) error {
	if path == "-" {
		return in.Read(ctx, path, stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return in.Read(ctx, path, file)
}

// Read reads one source, which messages know by its name.
func (in *Input) Read(ctx context.Context, name string, source io.Reader) error {
	in.progress("Reading " + name)
	empty := true
	err := stream(source, &in.allowance, func(object *yaml.Node, listKind string) error {
		empty = false
		in.progress(fmt.Sprintf("Read %d MiB, now of %s", in.allowance.Size>>20, name))
		return cmp.Or(ctx.Err(), in.take(object, listKind, 0))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if empty {
		in.note("%s holds nothing.", name)
	}
	return nil
}

func (in *Input) note(format string, args ...any) { in.notes[fmt.Sprintf(format, args...)] = true }

// Notes say what was left out or assumed.
func (in *Input) Notes() []string { return slices.Sorted(maps.Keys(in.notes)) }

// take reads an object that is inside depth Lists.
func (in *Input) take(object *yaml.Node, listKind string, depth int) error {
	ownKind, items := userfile.Field(object, "kind").Value, userfile.Field(object, "items")
	switch kind := cmp.Or(ownKind, strings.TrimSuffix(listKind, "List")); {
	case userfile.IsNull(object):
		return nil
	case object.Kind == yaml.ScalarNode:
		return errors.New("this is no Kubernetes object; give manifests, or the output of kubectl get -o yaml or -o json")
	case object.Kind == yaml.SequenceNode:
		return in.takeItems(object, "List", depth)
	case len(kind) > longestName:
		return errLongName(kind)
	case items.Kind == yaml.SequenceNode:
		return in.takeItems(items, ownKind, depth)
	case strings.HasSuffix(kind, "List"):
		return nil
	case kind != "":
		return in.takeObject(object, userfile.Field(object, "apiVersion").Value, kind)
	case userfile.Field(object, "cloudGroups").IsZero():
		return errors.New("it has neither a kind nor cloudGroups; a node groups file goes to --node-groups-config")
	default:
		return in.takeGroups(object)
	}
}

func (in *Input) takeItems(items *yaml.Node, listKind string, depth int) error {
	if depth == deepestList {
		return fmt.Errorf("it has more than the limit of %d Lists inside one another; put the objects in one", deepestList)
	}
	for _, item := range items.Content {
		if err := in.take(userfile.Resolve(item), listKind, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func errLongName(name string) error {
	return fmt.Errorf("%.40q... is longer than the limit of %d characters; shorten it", name, longestName)
}

func checkNames(object metav1.Object) error {
	names := []string{object.GetName(), object.GetGenerateName(), object.GetNamespace(), string(object.GetUID())}
	for _, owner := range object.GetOwnerReferences() {
		names = append(names, owner.Name, string(owner.UID))
	}
	for _, name := range names {
		if len(name) > longestName {
			return errLongName(name)
		}
	}
	return nil
}

func (in *Input) takeObject(object *yaml.Node, apiVersion, kind string) error {
	const clusterWide = ""
	namespaced := in.Namespace
	group, _, grouped := strings.Cut(strings.ToLower(apiVersion), "/")
	if group == capture.Group {
		return in.takeCaptured(object, apiVersion, kind)
	}
	// An operator's own kind may have the name of a built-in one.
	builtIn := !grouped || !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
	if builtIn {
		switch strings.ToLower(kind) {
		case "node":
			return add(in, object, kind, clusterWide, &in.nodes)
		case "pod":
			return add(in, object, kind, namespaced, &in.pods)
		case "deployment":
			return add(in, object, kind, namespaced, &in.deployments)
		case "replicaset":
			return add(in, object, kind, namespaced, &in.ReplicaSets)
		case "replicationcontroller":
			return add(in, object, kind, namespaced, &in.ReplicationControllers)
		case "statefulset":
			return add(in, object, kind, namespaced, &in.StatefulSets)
		case "daemonset":
			return add(in, object, kind, namespaced, &in.DaemonSets)
		case "job":
			return add(in, object, kind, namespaced, &in.Jobs)
		case "cronjob":
			return add(in, object, kind, namespaced, &in.cronJobs)
		case "horizontalpodautoscaler":
			return add(in, object, kind, namespaced, &in.podAutoscalers)
		case "poddisruptionbudget":
			return add(in, object, kind, namespaced, &in.Budgets)
		case "podgroup":
			// Other schedulers have a kind of this name too.
			if group == schedulingv1.GroupName {
				return add(in, object, kind, namespaced, &in.PodGroups)
			}
		case "service":
			return add(in, object, kind, namespaced, &in.Services)
		case "configmap":
			return add(in, object, kind, namespaced, &in.configMaps)
		case "persistentvolumeclaim":
			return add(in, object, kind, namespaced, &in.Claims)
		case "csistoragecapacity":
			return add(in, object, kind, namespaced, &in.StorageCapacities)
		case "resourceclaim":
			return add(in, object, kind, namespaced, &in.DeviceClaims)
		case "resourceclaimtemplate":
			return add(in, object, kind, namespaced, &in.claimTemplates)
		case "resourceslice":
			return add(in, object, kind, clusterWide, &in.DeviceSlices)
		case "devicetaintrule":
			return add(in, object, kind, clusterWide, &in.DeviceTaintRules)
		case "deviceclass":
			return add(in, object, kind, clusterWide, &in.DeviceClasses)
		case "namespace":
			return add(in, object, kind, clusterWide, &in.Namespaces)
		case "priorityclass":
			return add(in, object, kind, clusterWide, &in.priorityClasses)
		case "runtimeclass":
			return add(in, object, kind, clusterWide, &in.runtimeClasses)
		case "limitrange":
			return add(in, object, kind, namespaced, &in.limitRanges)
		case "persistentvolume":
			return add(in, object, kind, clusterWide, &in.Volumes)
		case "storageclass":
			return add(in, object, kind, clusterWide, &in.StorageClasses)
		case "csinode":
			return add(in, object, kind, clusterWide, &in.CSINodes)
		case "csidriver":
			return add(in, object, kind, clusterWide, &in.CSIDrivers)
		case "volumeattachment":
			return add(in, object, kind, clusterWide, &in.Attachments)
		}
	}
	if group == api.Group && strings.EqualFold(kind, api.QuotaKind) {
		return add(in, object, kind, clusterWide, &in.quotas)
	}
	in.leaveOut(object, kind, builtIn)
	return nil
}

func add[T any, P interface {
	*T
	metav1.Object
}](in *Input, node *yaml.Node, kind, namespace string, list *[]P) error {
	if err := in.allowance.CheckEntries(node); err != nil {
		return fmt.Errorf("a %s has %w", kind, err)
	}
	object := P(new(T))
	found := userfile.DecodeObject(node, object)
	if err := checkNames(object); err != nil {
		return fmt.Errorf("in a %s, %w", kind, err)
	}
	if object.GetName() == "" && object.GetGenerateName() != "" {
		object.SetName(fmt.Sprint(object.GetGenerateName(), len(*list)))
	}
	switch {
	case len(found.Wrong) > 0:
		return fmt.Errorf("%s %s: %w", kind, object.GetName(), found.Wrong)
	case object.GetName() == "":
		return fmt.Errorf("a %s has no metadata.name", kind)
	}
	if err := checkAmounts(object); err != nil {
		return fmt.Errorf("%s %s %w", kind, object.GetName(), err)
	}
	if len(found.Unknown) > 0 {
		in.note("A %s has the unknown field %s, which is left out.", kind, found.Unknown[0].Path)
	}
	if len(found.Repeated) > 0 {
		in.note("A %s has %s twice, and the last is used.", kind, found.Repeated[0].Path)
	}
	if namespace != "" {
		namespace = cmp.Or(object.GetNamespace(), namespace)
	}
	key := strings.ToLower(kind) + "/" + namespace + "/" + object.GetName()
	if object.GetNamespace() == "" && namespace != "" {
		in.withoutNamespace[key] = true
	}
	object.SetNamespace(namespace)
	object.SetManagedFields(nil)
	if i, again := in.positions[key]; again {
		in.applyOver((*list)[i], object, key)
		(*list)[i] = object
		return nil
	}
	// A manifest made from a dump may share its UID with the original.
	if _, taken := in.positions[string(object.GetUID())]; taken || object.GetUID() == "" {
		object.SetUID(types.UID(key))
	} else {
		in.positions[string(object.GetUID())] = 0
	}
	in.positions[key] = len(*list)
	*list = append(*list, object)
	return nil
}
