package kwok

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"ladder.local/cluster-autoscaler/internal/userfile"
)

const (
	defaultConfigName, configKey       = "kwok-provider-config", "config"
	defaultTemplatesName, templatesKey = "kwok-provider-templates", "templates"
)

// origin is where the templates come from.
type origin string

const fromConfigMap, fromCluster origin = "configmap", "cluster"

// config is upstream's settings document.
type config struct {
	APIVersion    string   `yaml:"apiVersion"`
	ReadNodesFrom origin   `yaml:"readNodesFrom"`
	Grouping      grouping `yaml:"nodegroups"`
	ConfigMap     struct {
		Name string `yaml:"name"`
		Key  string `yaml:"key"`
	} `yaml:"configmap"`
	Nodes struct {
		SkipTaint bool `yaml:"skipTaint"`
		GPU       struct {
			Label string `yaml:"gpuLabelKey"`
			// Types has no effect: the core learns the types from the templates.
			Types map[string]struct{} `yaml:"availableGPUTypes"`
		} `yaml:"gpuConfig"`
	} `yaml:"nodes"`
	Kwok struct{} `yaml:"kwok"`
}

// grouping says which label or annotation puts a template in a group.
type grouping struct {
	Label      string `yaml:"fromNodeLabelKey"`
	Annotation string `yaml:"fromNodeAnnotationKey"`
}

// Validate implements userfile.Validator.
func (c *config) Validate(found *userfile.Mistakes) {
	c.ReadNodesFrom = origin(strings.ToLower(string(c.ReadNodesFrom)))
	if c.ReadNodesFrom != fromConfigMap && c.ReadNodesFrom != fromCluster {
		found.Add("readNodesFrom", "it is %q; write %s or %s", c.ReadNodesFrom, fromConfigMap, fromCluster)
	}
	if (c.Grouping.Label == "") == (c.Grouping.Annotation == "") {
		found.Add("nodegroups", "give exactly one of fromNodeLabelKey and fromNodeAnnotationKey")
	}
}

func (p *Provider) readConfig(ctx context.Context, name string) (c config, err error) {
	e, err := p.readEntry(ctx, name, configKey)
	if err != nil {
		return c, err
	}
	if err = userfile.Decode(e.text, &c); err == nil {
		return c, nil
	}
	// Upstream ignores unknown fields, so they alone must not stop the start.
	mistakes, listed := errors.AsType[userfile.Mistakes](err)
	if !listed || slices.ContainsFunc(mistakes, func(m userfile.Mistake) bool { return !strings.HasPrefix(m.Problem, "unknown field") }) {
		return c, fmt.Errorf("%s: %w", e.place, err)
	}
	p.warnings.Add(e.place, "%s: ignoring %v", e.place, err)
	return c, nil
}

// groupOf is empty for a Node that is no template.
func (g grouping) groupOf(node *v1.Node) string {
	value := node.Labels[g.Label]
	if g.Label == "" {
		value = node.Annotations[g.Annotation]
	}
	if name, _ := annotation(node, nameAnnotation); name != "" && value != "" {
		return name
	}
	return value
}

func (g grouping) String() string {
	if g.Label == "" {
		return "the annotation " + g.Annotation
	}
	return "the label " + g.Label
}
