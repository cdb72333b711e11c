package cluster

import v1 "k8s.io/api/core/v1"

// gpuResources are in the order in which they are looked for.
var gpuResources = []v1.ResourceName{"nvidia.com/gpu", "habana.ai/gaudi", "gpu.intel.com/xe", "amd.com/gpu", "microsoft.com/directx"}

// GPUs returns the GPU resource in a list and its amount, or "" and zero.
func GPUs(resources v1.ResourceList) (v1.ResourceName, int64) {
	for _, name := range gpuResources {
		if amount := resources[name]; amount.Sign() > 0 {
			return name, amount.Value()
		}
	}
	return "", 0
}
