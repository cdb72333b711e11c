package cluster

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// gpuResources are in the order in which they are looked for.
var gpuResources = []v1.ResourceName{"nvidia.com/gpu", "habana.ai/gaudi", "gpu.intel.com/xe", "amd.com/gpu", "microsoft.com/directx"}

// IsGPU reports whether a resource counts whole GPUs.
func IsGPU(name v1.ResourceName) bool { return slices.Contains(gpuResources, name) }

// GPUs returns the GPU resource in a list and its amount, or "" and zero.
func GPUs(resources v1.ResourceList) (v1.ResourceName, int64) {
	for _, name := range gpuResources {
		if amount := resources[name]; amount.Sign() > 0 {
			return name, amount.Value()
		}
	}
	return "", 0
}

// acceleratorPrefixes cover slices of GPUs, and the accelerators that are no GPUs.
var acceleratorPrefixes = []string{"nvidia.com/", "gpu.intel.com/", "aws.amazon.com/neuron", "google.com/tpu"}

// HasAccelerators reports whether a list has a GPU or the like.
func HasAccelerators(resources v1.ResourceList) bool {
	for name, amount := range resources {
		begins := func(prefix string) bool { return strings.HasPrefix(string(name), prefix) }
		if amount.Sign() > 0 && (IsGPU(name) || slices.ContainsFunc(acceleratorPrefixes, begins)) {
			return true
		}
	}
	return false
}
