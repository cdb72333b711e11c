package kwok

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/userfile"
)

const (
	upstreamPrefix, ownPrefix = "cluster-autoscaler.kwok.nodegroup/", "ladder.local/"

	nameAnnotation = upstreamPrefix + "name"
	minAnnotation  = upstreamPrefix + "min-count"
	maxAnnotation  = upstreamPrefix + "max-count"
	// desiredAnnotation creates no Node upstream either.
	desiredAnnotation = upstreamPrefix + "desired-count"
	stockAnnotation   = ownPrefix + "stock"
	priceAnnotation   = ownPrefix + "price"

	defaultMax = 200
	mostNodes  = math.MaxInt32
)

// group is one template and what its annotations say. It never changes.
type group struct {
	name string
	// source is the name of the Node that it was read from.
	source   string
	template *v1.Node
	cloud.Bounds
	// stock is the most Nodes that it can have at once.
	stock int
	price cloud.Price
	// err is set if nothing but name and source can be used.
	err error
}

func newGroup(name string, d draft, tainted bool) *group {
	found := slices.Clone(d.mistakes)
	count := func(key string, otherwise int) int {
		text, given := annotation(d.node, key)
		if !given {
			return otherwise
		}
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n != math.Trunc(n) || n < 0 || n > mostNodes {
			found.Add(key, "%q is not a whole number from 0 to %d", text, mostNodes)
			return otherwise
		}
		return int(n)
	}
	g := &group{
		name: name, source: d.node.Name, template: newTemplate(name, d.node, tainted),
		Bounds: cloud.Bounds{Min: count(minAnnotation, 0), Max: count(maxAnnotation, defaultMax)},
		stock:  count(stockAnnotation, mostNodes),
	}
	if g.Max < g.Min {
		found.Add(maxAnnotation, "it is %d; make it at least the min-count of %d", g.Max, g.Min)
	}
	if text, given := annotation(d.node, priceAnnotation); given {
		amount, err := strconv.ParseFloat(text, 64)
		if g.price = cloud.Hourly(amount); err != nil || !g.price.Known {
			found.Add(priceAnnotation, "%q is not an hourly price such as 0.85", text)
		}
	}
	checkTemplate(g.template, &found)
	if err := found.Err(); err != nil {
		return &group{name: name, source: g.source, err: fmt.Errorf("%s: %w", d.place, err)}
	}
	return g
}

func checkTemplate(template *v1.Node, found *userfile.Mistakes) {
	for _, name := range []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory} {
		if _, given := template.Status.Capacity[name]; !given {
			found.Add("status.capacity."+string(name), "missing; say how much a Node has")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(template.Labels)) {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(template.Labels[key])...); len(problems) > 0 {
			found.Add("metadata.labels."+key, "%s", problems[0])
		}
	}
}

// annotation finds a key in any letter case. A blank value counts as none.
func annotation(node *v1.Node, key string) (value string, given bool) {
	for _, written := range slices.Sorted(maps.Keys(node.Annotations)) {
		if strings.EqualFold(written, key) {
			value = strings.TrimSpace(node.Annotations[written])
		}
	}
	return value, value != ""
}

// misspellings describes the annotations that nearly name one of a group's.
func misspellings(node *v1.Node) (notes []string) {
	known := []string{nameAnnotation, minAnnotation, maxAnnotation, desiredAnnotation, stockAnnotation, priceAnnotation}
	for _, key := range slices.Sorted(maps.Keys(node.Annotations)) {
		if lower := strings.ToLower(key); aboutGroup(key) && !slices.Contains(known, lower) {
			notes = append(notes, "the annotation "+key+" has no effect"+userfile.DidYouMean(key, known))
		}
	}
	return notes
}

func aboutGroup(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, upstreamPrefix) || strings.HasPrefix(key, ownPrefix)
}
