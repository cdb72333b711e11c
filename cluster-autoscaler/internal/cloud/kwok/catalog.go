package kwok

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// templateLifetime is how soon an edit shows.
const templateLifetime = 10 * time.Second

// catalog is the groups at one moment. It never changes.
type catalog struct {
	groups map[string]*group
	// version lets a warning come again after the next edit.
	version string
}

// source is the would-be templates, as they are now.
type source struct {
	place, version string
	drafts         []draft
}

// recentCatalog reloads the templates when it is time to.
func (p *Provider) recentCatalog(ctx context.Context) catalog {
	p.mu.Lock()
	last, due := p.catalog, !p.clock.Now().Before(p.reloadAt)
	p.mu.Unlock()
	if !due {
		return last
	}
	return p.freshCatalog(ctx)
}

// freshCatalog falls back on the last good templates.
func (p *Provider) freshCatalog(ctx context.Context) catalog {
	c, err := p.load(ctx)
	if err != nil {
		p.warnings.Add("reload "+c.version, "Keeping the last good kwok templates: %v", err)
	}
	return c
}

// load returns the last good groups along with an error.
func (p *Provider) load(ctx context.Context) (catalog, error) {
	read := p.readManifests
	if p.config.ReadNodesFrom == fromCluster {
		read = p.readModels
	}
	s, err := read(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.reloadAt, p.catalog.version = p.clock.Now().Add(templateLifetime), s.version
	if err != nil {
		return p.catalog, err
	}
	groups, notes := p.config.arrange(s, p.catalog.groups)
	if len(groups) == 0 {
		problem := fmt.Sprintf("no Node has %s; add it, or change nodegroups in the settings", p.config.Grouping)
		return p.catalog, fmt.Errorf("%s: %s", s.place, strings.Join(append([]string{problem}, notes[:min(1, len(notes))]...), "; "))
	}
	for _, note := range notes {
		p.warnings.Add(s.version+note, "%s: %s", s.place, note)
	}
	p.catalog.groups = groups
	p.served.Insert(slices.Collect(maps.Keys(groups))...)
	return p.catalog, nil
}

func (p *Provider) readManifests(ctx context.Context) (source, error) {
	from := p.config.ConfigMap
	e, err := p.readEntry(ctx, cmp.Or(from.Name, defaultTemplatesName), templatesKey, from.Key)
	s := source{place: e.place, version: e.version}
	if err != nil {
		return s, err
	}
	if s.drafts, err = parseManifests(e.text); err != nil {
		return s, fmt.Errorf("%s: %w", e.place, err)
	}
	return s, nil
}

// readModels takes the cluster's Nodes for templates, except those that we made.
func (p *Provider) readModels(ctx context.Context) (source, error) {
	nodes, err := p.listNodes(ctx)
	s := source{place: "the cluster"}
	for _, node := range nodes {
		if ownerOf(node) != "" || p.config.Grouping.groupOf(node) == "" {
			continue
		}
		// What autoscalers were told or have noted about a real Node does not hold for a copy.
		maps.DeleteFunc(node.Annotations, func(key, _ string) bool {
			return strings.Contains(key, "cluster-autoscaler.kubernetes.io/") || hasAnyPrefix(key, ownPrefix+"drain", ownPrefix+"replacement")
		})
		s.drafts = append(s.drafts, draft{node: node, place: "Node " + node.Name})
	}
	return s, err
}

// arrange makes a group of the first template of each name. Where that is broken,
// the group's last good version stands.
func (c *config) arrange(s source, last map[string]*group) (groups map[string]*group, notes []string) {
	groups = map[string]*group{}
	var nameless []string
	for _, d := range s.drafts {
		name := c.Grouping.groupOf(d.node)
		if name == "" {
			nameless = append(nameless, d.node.Name)
			notes = append(notes, fmt.Sprintf("%s is skipped: %v", d.place, cmp.Or(d.mistakes.Err(), fmt.Errorf("it lacks %s", c.Grouping))))
			continue
		}
		if groups[name] != nil {
			continue
		}
		for _, note := range misspellings(d.node) {
			notes = append(notes, d.place+": "+note)
		}
		g := newGroup(name, d, !c.Nodes.SkipTaint)
		if g.err != nil && last[name] != nil && last[name].err == nil {
			notes = append(notes, fmt.Sprintf("group %s keeps its last good template: %v", name, g.err))
			g = last[name]
		} else if g.err != nil {
			g.err = fmt.Errorf("%s: %w", s.place, g.err)
		}
		groups[name] = g
	}
	// A template that is still there but has lost its group is a slip, not a
	// removal. One that has lost its name too could be any group's.
	for name, g := range last {
		if groups[name] == nil && (slices.Contains(nameless, g.source) || slices.Contains(nameless, "")) {
			groups[name] = g
		}
	}
	return groups, notes
}
