package clusterapi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"ladder.local/cluster-autoscaler/internal/cloud/machines"
)

// Selection is the values of --node-group-auto-discovery. A group must match one, if there is any.
type Selection []filter

type filter struct {
	namespace, cluster string
	labels             labels.Set
}

// ParseSelection reads --node-group-auto-discovery.
func ParseSelection(values []string) (selection Selection, _ error) {
	for _, text := range values {
		mistake := func(what string) error {
			return fmt.Errorf("--node-group-auto-discovery=%s: %s, such as clusterapi:namespace=prod,clusterName=web,label=value", text, what)
		}
		provider, pairs, found := strings.Cut(strings.TrimSpace(text), ":")
		if !found || !strings.EqualFold(provider, "clusterapi") {
			return nil, mistake("start it with clusterapi and a colon")
		}
		f := filter{labels: labels.Set{}}
		for pair := range strings.SplitSeq(pairs, ",") {
			key, value, found := strings.Cut(pair, "=")
			switch key, value = strings.TrimSpace(key), strings.TrimSpace(value); {
			case key == "" && !found:
			case !found || len(validation.IsQualifiedName(key)) > 0 || strings.Contains(value, "="):
				return nil, mistake("give key=value pairs")
			case key == "namespace":
				f.namespace = value
			case strings.EqualFold(key, "clusterName"):
				f.cluster = value
			default:
				f.labels[key] = value
			}
		}
		selection = append(selection, f)
	}
	return selection, nil
}

func (s Selection) namespaces() []string {
	var all []string
	for _, f := range s {
		all = append(all, f.namespace)
	}
	if len(all) == 0 || slices.Contains(all, "") {
		return []string{""}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (d *dialect) selects(o *machines.Object) bool {
	cluster := cmp.Or(machines.Text(o, "spec", "clusterName"), o.GetLabels()[d.key("cluster-name")])
	return len(d.Selection) == 0 || slices.ContainsFunc(d.Selection, func(f filter) bool {
		return (f.namespace == "" || f.namespace == o.GetNamespace()) && (f.cluster == "" || f.cluster == cluster) &&
			labels.ValidatedSetSelector(f.labels).Matches(labels.Set(o.GetLabels()))
	})
}

func (d *dialect) Identify(o *machines.Object) (identity machines.Identity, managed bool) {
	identity.ID = o.GetKind() + "/" + o.GetNamespace() + "/" + o.GetName()
	minKey, maxKey := d.key("cluster-api-autoscaler-node-group-min-size"), d.key("cluster-api-autoscaler-node-group-max-size")
	most, bounded := machines.Annotation(o, maxKey)
	least, _ := machines.Annotation(o, minKey)
	if !bounded || !d.selects(o) {
		return identity, false
	}
	// A deployment copies its annotations to its sets.
	for _, owner := range o.GetOwnerReferences() {
		if owner.Kind == machines.DeploymentKind {
			return identity, false
		}
	}
	lower, errMin := strconv.Atoi(cmp.Or(least, "0"))
	upper, errMax := strconv.Atoi(most)
	if errMin != nil || errMax != nil || lower < 0 || upper < lower {
		identity.Err = fmt.Errorf("%s has a least size of %q and a greatest of %q; give whole numbers with 0 <= %s <= %s", machines.Describe(o), least, most, minKey, maxKey)
		return identity, true
	}
	identity.Min, identity.Max = lower, upper
	return identity, upper > 0
}
