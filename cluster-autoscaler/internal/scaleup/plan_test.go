package scaleup_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/limits"
	"ladder.local/cluster-autoscaler/internal/nodegroup"
	"ladder.local/cluster-autoscaler/internal/scaleup"
	. "ladder.local/cluster-autoscaler/test/testkit" //nolint:revive // The builders read as a language.
)

func zonal(w *World, prefix string, resources v1.ResourceList) (groups []*cloud.Group) {
	for _, zone := range zones {
		groups = append(groups, w.AddGroup(prefix+zone, Machine(resources, v1.LabelTopologyZone, zone)))
	}
	return groups
}

func TestPlan(t *testing.T) {
	four, one := Resources("4", "16Gi"), Resources("1", "1Gi")
	asks := func(cpu string) v1.ResourceRequirements {
		return v1.ResourceRequirements{Requests: Resources(cpu, "0")}
	}
	for _, tc := range []struct {
		name      string
		expanders string
		build     func(w *World, s *scaleup.Settings)
		want      counts
		why       string
	}{
		{name: "an init container counts at its peak", want: counts{"pool": 2}, build: func(w *World, _ *scaleup.Settings) {
			w.AddGroup("pool", Machine(four))
			w.AddPods("web", 2, one, func(p *v1.Pod) { p.Spec.InitContainers = []v1.Container{{Resources: asks("3")}} })
		}},
		{name: "a group is not held to its twin's maximum", expanders: "most-pods", want: counts{"b": 3}, build: func(w *World, _ *scaleup.Settings) {
			w.AddGroup("a", Machine(four)).Max = 1
			w.AddGroup("b", Machine(four)).Max = 3
			w.AddGroup("c", Machine(Resources("5", "16Gi"))).Max = 2
			w.AddPods("web", 3, Resources("3", "1Gi"))
		}},
		{name: "a sidecar and overhead add up", want: counts{"pool": 2}, build: func(w *World, _ *scaleup.Settings) {
			w.AddGroup("pool", Machine(four))
			w.AddPods("web", 2, one, func(p *v1.Pod) {
				p.Spec.InitContainers = []v1.Container{{Resources: asks("1"), RestartPolicy: new(v1.ContainerRestartPolicyAlways)}}
				p.Spec.Overhead = Resources("100m", "0")
			})
		}},
		{name: "a host port takes a node", want: counts{"pool": 3}, build: func(w *World, _ *scaleup.Settings) {
			w.AddGroup("pool", Machine(four))
			w.AddPods("web", 3, one, func(p *v1.Pod) { p.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 80}} })
		}},
		{name: "a pod follows the pending pod that it must be near", want: counts{"pool-b": 2}, build: func(w *World, _ *scaleup.Settings) {
			zonal(w, "pool-", four)
			w.AddPods("web", 1, Resources("4", "1Gi"), Joining("db", v1.LabelTopologyZone))
			w.AddPods("db", 1, one, Selecting(v1.LabelTopologyZone, "b"))
		}},
		{name: "small pods that spread get every zone", want: counts{"pool-a": 1, "pool-b": 1, "pool-c": 1}, build: func(w *World, _ *scaleup.Settings) {
			zonal(w, "pool-", four)
			w.AddPods("web", 3, one, Spreading(v1.LabelTopologyZone))
		}},
		{name: "spreading over hosts buys no node a pod", want: counts{"pool": 2}, build: func(w *World, _ *scaleup.Settings) {
			w.AddGroup("pool", Machine(four))
			w.AddPods("web", 8, one, Spreading(v1.LabelHostname))
		}},
		{name: "least-nodes sees past maxSkew", expanders: "least-nodes", want: counts{"large-a": 1, "large-b": 1, "large-c": 1}, build: func(w *World, _ *scaleup.Settings) {
			zonal(w, "small-", four)
			zonal(w, "large-", Resources("16", "64Gi"))
			w.AddPods("web", 48, one, Spreading(v1.LabelTopologyZone))
		}},
		{name: "a zone too small for its share stays closed", want: counts{"pool-a": 6, "pool-b": 6}, build: func(w *World, _ *scaleup.Settings) {
			zonal(w, "pool-", four)[2].Max = 1
			w.AddPods("web", 12, Resources("3", "1Gi"), Spreading(v1.LabelTopologyZone))
		}},
		{name: "a node limit is shared among the zones", want: counts{"pool-a": 2, "pool-b": 2, "pool-c": 2}, why: "max total nodes in cluster reached", build: func(w *World, s *scaleup.Settings) {
			zonal(w, "pool-", four)
			w.AddPods("web", 12, Resources("3", "1Gi"), Spreading(v1.LabelTopologyZone))
			s.Limits.MaxNodes = 6
		}},
		{name: "the GPU limit goes by type", want: counts{"l4": 2}, why: `1 exceeded quota: "cluster-wide", resources: gpu`, build: func(w *World, s *scaleup.Settings) {
			w.AddGroup("l4", Machine(Resources("4", "16Gi", "nvidia.com/gpu", "2"), GPULabel, "l4"))
			w.AddPods("train", 6, Resources("1", "1Gi", "nvidia.com/gpu", "1"))
			s.Limits.GPUs = map[string]limits.Range{"l4": {Max: 5}, "a100": {}}
		}},
		{name: "the cap of a plan only puts pods off", want: counts{"pool": 2}, build: func(w *World, s *scaleup.Settings) {
			w.AddGroup("pool", Machine(four))
			w.AddPods("web", 20, one)
			s.MaxPerPlan = 2
		}},
		{name: "a zero-or-max group jumps to its maximum", want: counts{"pool": 5}, build: func(w *World, _ *scaleup.Settings) {
			group := w.AddGroup("pool", Machine(four))
			group.Max, group.Options = 5, &cloud.Options{ZeroOrMax: true}
			w.AddPods("web", 1, one)
		}},
		{name: "or does not grow at all", want: counts{}, why: "1 atomic scale-up exceeds cluster node count limit", build: func(w *World, s *scaleup.Settings) {
			group := w.AddGroup("pool", Machine(four))
			group.Max, group.Options, s.Limits.MaxNodes = 5, &cloud.Options{ZeroOrMax: true}, 4
			w.AddPods("web", 1, one)
		}},
		{name: "young, expendable, gated and nominated pods ask for nothing", want: counts{}, build: func(w *World, s *scaleup.Settings) {
			w.AddGroup("pool", Machine(four))
			s.PodDelay = time.Minute
			w.AddPods("young", 1, one, func(p *v1.Pod) { p.CreationTimestamp = metav1.NewTime(Now.Add(-time.Second)) })
			w.AddPods("patient", 1, one, func(p *v1.Pod) {
				p.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/pod-scale-up-delay": "2h"}
			})
			w.AddPods("expendable", 1, one, func(p *v1.Pod) { p.Spec.Priority = new(int32(-11)) })
			w.AddPods("gated", 1, one, func(p *v1.Pod) { p.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "quota"}} })
			w.AddPods("nominated", 1, one, func(p *v1.Pod) { p.Status.NominatedNodeName = "elsewhere" })
		}},
		{name: "a starting node is credited with the room that it has left", want: counts{"pool": 1}, build: func(w *World, _ *scaleup.Settings) {
			node := w.AddNode(w.AddGroup("pool", Machine(four)))
			node.CreationTimestamp, node.Status.Conditions = metav1.NewTime(Now), nil
			w.AddPods("early", 2, one, On(node))
			w.AddPods("web", 6, one)
		}},
		{name: "a missing claim is the cause", want: counts{}, why: `1 persistentvolumeclaim "data" not found`, build: func(w *World, _ *scaleup.Settings) {
			w.AddGroup("pool", Machine(four))
			w.AddPods("db", 1, one, func(p *v1.Pod) {
				p.Spec.Volumes = []v1.Volume{{VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
			})
		}},
		{name: "a full group that is too small is too small", want: counts{}, why: "1 Insufficient cpu", build: func(w *World, _ *scaleup.Settings) {
			w.AddGroup("pool", Machine(four)).Max = 0
			w.AddPods("web", 1, Resources("5", "1Gi"))
		}},
		{name: "a held group does not grow", want: counts{}, why: "1 not ready for scale-up (it is paused)", build: func(w *World, _ *scaleup.Settings) {
			w.AddGroup("pool", Machine(four)).Hold.Grow = "it is paused"
			w.AddPods("web", 1, one)
		}},
		{name: "no groups", want: counts{}, why: "the provider has no node groups", build: func(w *World, _ *scaleup.Settings) { w.AddPods("web", 1, one) }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w, settings := &World{}, scaleup.Settings{Limits: NoLimits()}
			tc.build(w, &settings)
			plan := planOf(t, cmp.Or(tc.expanders, "least-waste"), settings, inputOf(w, nil))
			assert.Equal(t, tc.want, launched(plan))
			why := ""
			for _, unserved := range plan.Unserved {
				why += unserved.String()
			}
			assert.Equal(t, tc.why, why)
		})
	}
}

func TestPodsOfAnOpenBatchWait(t *testing.T) {
	w := &World{}
	w.AddGroup("pool", Machine(Resources("4", "16Gi")))
	pods := w.AddPods("web", 3, Resources("4", "1Gi"))
	in := inputOf(w, nil)
	in.Snapshot.Arriving = sets.New(pods[0].UID, pods[1].UID)
	assert.Equal(t, counts{"pool": 1}, launched(planOf(t, "least-waste", unlimited(), in)))
}

func TestAStartingNodeThatIsBeingRemovedServesNoPod(t *testing.T) {
	w := &World{}
	node := w.AddNode(w.AddGroup("pool", Machine(Resources("4", "16Gi"))))
	node.CreationTimestamp, node.Status.Conditions = metav1.NewTime(Now), nil
	w.AddPods("web", 1, Resources("4", "1Gi"))
	in := inputOf(w, nil)
	in.Fleet.Node(node.Name).Reach(nodegroup.Terminating)
	in.Snapshot = in.Snapshot.Draining(map[string]time.Time{node.Name: Now})
	assert.Equal(t, counts{"pool": 1}, launched(planOf(t, "least-waste", unlimited(), in)))
}

func TestAStartingNodeKeepsTheStaticPodsThatItsTemplateLacks(t *testing.T) {
	for cpu, want := range map[string]counts{"3": {}, "4": {"other": 1}} {
		w := &World{}
		pool := w.AddGroup("pool", Machine(Resources("4", "16Gi")))
		pool.Max = 1
		node := w.AddNode(pool)
		node.CreationTimestamp, node.Status.Conditions = metav1.NewTime(Now), nil
		w.AddGroup("other", Machine(Resources("4", "16Gi")))
		w.AddPods("static", 1, Resources("600m", "1Gi"), func(pod *v1.Pod) {
			pod.Annotations = map[string]string{v1.MirrorPodAnnotationKey: "hash"}
			pod.Spec.NodeName, pod.OwnerReferences, pod.Status = node.Name, nil, v1.PodStatus{}
		})
		w.AddPods("web", 1, Resources(cpu, "1Gi"))
		assert.Equal(t, want, launched(planOf(t, "least-waste", unlimited(), inputOf(w, nil))), "a pod of %s cores", cpu)
	}
}
