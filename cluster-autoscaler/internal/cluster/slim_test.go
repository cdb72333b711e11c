package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"
	"pgregory.net/rapid"
)

func some[T any](t *rapid.T, from ...T) []T {
	return rapid.SliceOfN(rapid.SampledFrom(from), 0, 2).Draw(t, "some")
}

func bulkyPod(t *rapid.T) *v1.Pod {
	word := func() string { return rapid.SampledFrom([]string{"a", "b"}).Draw(t, "word") }
	cores := func() v1.ResourceList {
		return v1.ResourceList{v1.ResourceCPU: *resource.NewQuantity(rapid.Int64Range(1, 2).Draw(t, "cores"), resource.DecimalSI)}
	}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Labels: map[string]string{"app": word()}, Annotations: map[string]string{"note": word(), v1.LastAppliedConfigAnnotation: "{}"},
			OwnerReferences: some(t, metav1.OwnerReference{Kind: "DaemonSet", Controller: new(true)}),
		},
		Spec: v1.PodSpec{
			NodeName: word(), Hostname: word(),
			Affinity: rapid.SampledFrom([]*v1.Affinity{nil, {NodeAffinity: &v1.NodeAffinity{}}}).Draw(t, "affinity"),
			Containers: []v1.Container{{
				Name: "main", Env: []v1.EnvVar{{Name: word()}}, Resources: v1.ResourceRequirements{Requests: cores()},
				Ports:              some(t, v1.ContainerPort{ContainerPort: 80}, v1.ContainerPort{HostPort: 80}),
				VolumeMounts:       some(t, v1.VolumeMount{Name: "plain"}, v1.VolumeMount{BindMountOptions: []string{"noexec"}}),
				RestartPolicyRules: some(t, v1.ContainerRestartRule{Action: v1.ContainerRestartRuleActionRestartAllContainers}),
			}},
			Volumes: some(t, v1.Volume{VolumeSource: v1.VolumeSource{Secret: &v1.SecretVolumeSource{}}}, v1.Volume{VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}}),
		},
		Status: v1.PodStatus{
			Conditions:        some(t, v1.PodCondition{Type: v1.PodInitialized}, v1.PodCondition{Type: v1.PodResizePending, Reason: v1.PodReasonInfeasible}),
			ContainerStatuses: some(t, v1.ContainerStatus{Name: "main", ContainerID: word(), AllocatedResources: cores(), Resources: &v1.ResourceRequirements{Requests: cores()}}),
		},
	}
}

func TestSlimPodsAskForTheSame(t *testing.T) {
	// One for all pods, so that they share what they can.
	s := &slimmer{}
	rapid.Check(t, func(t *rapid.T) {
		whole := bulkyPod(t)
		before := whole.DeepCopy()
		item, err := s.transform(whole)
		require.NoError(t, err)
		slim := item.(*v1.Pod)
		require.True(t, equality.Semantic.DeepEqual(before, whole), "the original stays as it is")
		require.True(t, equality.Semantic.DeepEqual(slimPod(whole), slim), "sharing changes nothing")
		again, _ := s.transform(slim)
		require.Same(t, slim, again)

		require.Empty(t, slim.Spec.Containers[0].Env)
		resized := resourcehelper.PodResourcesOptions{UseStatusResources: true}
		require.True(t, equality.Semantic.DeepEqual(resourcehelper.PodRequests(whole, resized), resourcehelper.PodRequests(slim, resized)))
		require.Equal(t, schedulerutil.GetHostPorts(whole), schedulerutil.GetHostPorts(slim))
		for _, feature := range features.AllFeatures {
			needs := func(pod *v1.Pod) bool {
				return feature.InferForScheduling(&nodedeclaredfeatures.PodInfo{Spec: &pod.Spec})
			}
			require.Equal(t, needs(whole), needs(slim), feature.Name())
		}

		item, _ = (&slimmer{detail: Whole}).transform(whole)
		require.True(t, equality.Semantic.DeepEqual(before, item))
	})
}
