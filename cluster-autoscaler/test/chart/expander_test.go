package chart

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	v1 "k8s.io/api/core/v1"
)

const expanderServer = "expanderServer: {enabled: true, tlsSecret: expander-tls}"

func TestTheExpanderServerComesAloneAndWithoutRights(t *testing.T) {
	r := render(t, "ladder-expander", expanderServer, "cloudProvider: azure")

	assert.ElementsMatch(t, []string{"Deployment/ladder-expander", "Service/ladder-expander", "PodDisruptionBudget/ladder-expander"}, slices.Collect(maps.Keys(r)))
	pod := r.pod(t).Spec
	assert.Equal(t, new(false), pod.AutomountServiceAccountToken)
	assert.Equal(t, "expander-tls", pod.Volumes[0].Secret.SecretName)
	assert.Equal(t, []string{"./cluster-autoscaler", "serve-expander"}, pod.Containers[0].Command[:2])
	assert.Equal(t, pod.Containers[0].Ports[1].ContainerPort, object[v1.Service](t, r, "Service/").Spec.Ports[1].TargetPort.IntVal)
}

func TestTheExpanderServerRefusesValuesThatCannotBeMeant(t *testing.T) {
	for values, want := range map[string]string{
		`expanderServer: {tlsSecret: ""}`: "a certificate for test-ladder-expander.kube-system.svc",
		discovery:                         "autoDiscovery is for an autoscaler",
		"dryRun: true":                    "dryRun is for an autoscaler",
		"image: {tag: v1.36.1}":           "expanderServer needs Ladder",
		"expanderserver: {enabled: true}": "Write expanderServer",
	} {
		_, err := template(t, "test", expanderServer, values)
		assert.ErrorContains(t, err, want, values)
	}
}
