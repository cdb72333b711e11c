package cli

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/component-base/featuregate"
	logsapi "k8s.io/component-base/logs/api/v1"

	"ladder.local/cluster-autoscaler/internal/userfile"
)

// retiredGates are those of Kubernetes 1.36, and so of upstream, that 1.37 lacks.
var retiredGates = []string{
	"APIServerTracing", "AnonymousAuthConfigurableEndpoints", "AnyVolumeDataSource", "AuthorizeNodeWithSelectors",
	"AuthorizeWithSelectors", "BtreeWatchCache", "ConsistentListFromCache", "GangScheduling", "JobBackoffLimitPerIndex",
	"JobPodReplacementPolicy", "JobSuccessPolicy", "LogarithmicScaleDown", "OrderedNamespaceDeletion",
	"PodLifecycleSleepAction", "PodLifecycleSleepActionAllowZero", "PreventStaticPodAPIReferences",
	"RelaxedDNSSearchValidation", "ResilientWatchCacheInitialization", "RetryGenerateName", "SchedulerQueueingHints",
	"SidecarContainers", "StreamingCollectionEncodingToJSON", "StreamingCollectionEncodingToProtobuf",
	"StructuredAuthenticationConfiguration", "WorkloadAwarePreemption",
}

// setGates sets the wanted gates, and returns a notice for each that can no
// longer be set.
func setGates(gates featuregate.MutableVersionedFeatureGate, wanted map[string]bool) (notices []string, _ error) {
	if err := logsapi.AddFeatureGates(gates); err != nil {
		return nil, err
	}
	known, settable := gates.GetAll(), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		switch spec, ok := known[featuregate.Feature(name)]; {
		case !ok && slices.Contains(retiredGates, name):
			notices = append(notices, fmt.Sprintf("The feature gate %s has no effect: Kubernetes 1.37 has dropped it", name))
		case !ok:
			var names []string
			for gate := range known {
				names = append(names, string(gate))
			}
			slices.Sort(names)
			return nil, fmt.Errorf("there is no gate %q in Kubernetes 1.36 or 1.37%s", name, userfile.DidYouMean(name, names))
		case spec.LockToDefault && spec.Default != wanted[name]:
			notices = append(notices, fmt.Sprintf("The feature gate %s has no effect: it is always %t in Kubernetes 1.37", name, spec.Default))
		case !spec.LockToDefault:
			settable[name] = wanted[name]
		}
	}
	return notices, gates.SetFromMap(settable)
}
