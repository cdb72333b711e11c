package chart

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func TestTheNetworkPolicyLetsInOnlyWhoIsNamed(t *testing.T) {
	assert.NotContains(t, render(t, "ca", "aws.yaml"), "NetworkPolicy/cluster-autoscaler")

	r := render(t, "ca", "aws.yaml", "networkPolicy: {enabled: true}")
	closed := object[networkingv1.NetworkPolicy](t, r, "NetworkPolicy/").Spec
	require.NotEmpty(t, closed.PodSelector.MatchLabels)
	assert.Subset(t, r.pod(t).Labels, closed.PodSelector.MatchLabels)
	assert.Equal(t, []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, closed.PolicyTypes)
	assert.Empty(t, closed.Ingress)

	open := object[networkingv1.NetworkPolicy](t, render(t, "ca", expanderServer, `networkPolicy:
  enabled: true
  metricsFrom: [{podSelector: {matchLabels: {app: prometheus}}}]
  expanderFrom: [{podSelector: {matchLabels: {app: autoscaler}}}]
  egress: [{ports: [{port: 443}]}]`), "NetworkPolicy/").Spec
	ports := map[string]int32{}
	for _, rule := range open.Ingress {
		ports[rule.From[0].PodSelector.MatchLabels["app"]] = rule.Ports[0].Port.IntVal
	}
	assert.Equal(t, map[string]int32{"prometheus": 8085, "autoscaler": 7000}, ports)
	assert.Contains(t, open.PolicyTypes, networkingv1.PolicyTypeEgress)
	assert.Len(t, open.Egress, 1)
}

func TestTheNetworkPolicyMayNotCutOffWhatTheChartSetsUp(t *testing.T) {
	_, err := template(t, "ca", discovery, "{networkPolicy: {enabled: true}, serviceMonitor: {enabled: true}}")
	require.ErrorContains(t, err, "networkPolicy.metricsFrom")
	_, err = template(t, "ca", expanderServer, "networkPolicy: {enabled: true}")
	assert.ErrorContains(t, err, "networkPolicy.expanderFrom")
}

func TestThePortsFollowTheAddresses(t *testing.T) {
	const policy = "networkPolicy: {enabled: true, metricsFrom: [{podSelector: {}}], expanderFrom: [{podSelector: {}}]}"
	for values, want := range map[[2]string][]int32{
		{discovery, "{}"}: {8085},
		{discovery, "extraArgs: {address: ':9090'}"}:                                 {9090},
		{discovery, "customArgs: ['--address=$(IP):9090']"}:                          {9090},
		{discovery, "extraArgs: {address: $(ADDRESS)}"}:                              {8085},
		{expanderServer, "extraArgs: {address: '[::]:9090', grpc-address: ':7001'}"}: {9090, 7001},
	} {
		r := render(t, "ca", values[0], values[1], policy)
		container := r.container(t)
		assert.Equal(t, want[0], container.LivenessProbe.HTTPGet.Port.IntVal, values)
		assert.Equal(t, want[0], container.ReadinessProbe.HTTPGet.Port.IntVal, values)
		service, rules := object[v1.Service](t, r, "Service/").Spec, object[networkingv1.NetworkPolicy](t, r, "NetworkPolicy/").Spec.Ingress
		for i, port := range want {
			assert.Equal(t, port, container.Ports[i].ContainerPort, values)
			assert.Equal(t, port, service.Ports[i].TargetPort.IntVal, values)
			assert.Equal(t, port, rules[i].Ports[0].Port.IntVal, values)
		}
	}
}

func TestAnAddressThatNobodyCouldReachStopsTheInstall(t *testing.T) {
	for _, address := range []string{"8085", ":0", ":65536", ":http", "127.0.0.1:8085", "localhost:8085", "[::1]:8085"} {
		_, err := template(t, "ca", discovery, customArgs(t, "--address="+address))
		require.ErrorContains(t, err, "Give a port and no loopback host", address)
		_, err = template(t, "ca", expanderServer, customArgs(t, "--grpc-address="+address))
		require.ErrorContains(t, err, "Give a port and no loopback host", address)
	}
}
