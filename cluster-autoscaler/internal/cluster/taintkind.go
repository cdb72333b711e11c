package cluster

import (
	"slices"
	"strings"
)

// The kinds of taint, beside the well-known keys. They label node_taints_count.
const (
	startupKind = "startup-taint"
	statusKind  = "status-taint"
	ignoredKind = "ignore-taint.cluster-autoscaler.kubernetes.io/"
	otherKind   = "other"
)

// TaintKinds lists all that Kind can return.
func TaintKinds() []string {
	return append([]string{startupKind, statusKind, ignoredKind, otherKind}, passingTaints...)
}

// Kind sorts a taint's key into one of a few kinds. A well-known key is its own.
func (r TaintRules) Kind(key string) string {
	switch {
	case slices.Contains(passingTaints, key):
		return key
	case strings.HasPrefix(key, ignoredKind):
		return ignoredKind
	case r.startup(key):
		return startupKind
	case slices.Contains(r.Status, key) || strings.HasPrefix(key, statusTaintPrefix):
		return statusKind
	default:
		return otherKind
	}
}
