package gce

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// prepare reads a group for a launch, and creates it first if it is only
// proposed. No instance has been asked for yet, so every error is a *cloud.Failure.
func (p *Provider) prepare(ctx context.Context, id string) (*group, error) {
	r, _ := parseLink(id)
	p.mu.Lock()
	b, doomed, owner := p.buildable[r], p.clock.Now().Before(p.doomed[r]), p.policy.owner
	delete(p.emptySince, r)
	p.mu.Unlock()
	if doomed {
		return nil, cloud.TryAgain(errors.New("a deletion of the group may still take effect"))
	}
	g, err := p.fresh(ctx, id)
	if notFound(err) && b != nil {
		claimed, first := p.claim(r)
		if !claimed {
			return nil, cloud.TryAgain(errors.New("the groups that exist or may yet appear use up --max-autoprovisioned-node-group-count"))
		}
		if err = p.create(ctx, b, owner); err == nil || errors.Is(err, errUncertain) {
			p.renew(r)
		} else if first {
			p.release(r)
		}
		if err == nil {
			g, err = p.fresh(ctx, id)
		}
	}
	if err == nil && b != nil && !owner.owns(g.record) {
		err = foreign("group", r.name)
	}
	if err == nil {
		return g, nil
	}
	if failure, definite := errors.AsType[*cloud.Failure](launchError(err)); definite && !notFound(err) && statusOf(err) < http.StatusInternalServerError {
		if failure.Scope == cloud.ScopeQuota {
			// A quota of groups or templates is no obstacle to the groups that exist.
			failure.Scope = cloud.ScopeGroup
		}
		return nil, failure
	}
	return nil, cloud.TryAgain(err)
}

// claim counts a group against the limit before it is created. A plan goes by
// reads, which miss a creation that lands late or while listings fail. first is
// set unless an earlier try is in doubt.
func (p *Provider) claim(r ref) (claimed, first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sets.KeySet(p.unseen).Insert(p.seen...).Insert(r).Len() > p.policy.mostGroups {
		return false, false
	}
	first, p.unseen[r] = p.unseen[r].IsZero(), p.clock.Now()
	return true, first
}

// renew dates a claim from the end of the creation, which can take as long as a claim lasts.
func (p *Provider) renew(r ref) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unseen[r] = p.clock.Now()
}

func (p *Provider) release(r ref) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.unseen, r)
}

func foreign(kind, name string) error {
	return &cloud.Failure{Scope: cloud.ScopeGroup, Code: otherCode, Message: fmt.Sprintf("someone else's %s has the name %s", kind, name)}
}

// create makes the template and then the empty group. Either may be there
// already, from an earlier try.
func (p *Provider) create(ctx context.Context, b *blueprint, owner owner) error {
	defer p.leftovers.Forget(string(owner))
	link := fmt.Sprintf("%sprojects/%s/global/instanceTemplates/%s", linkPrefix, b.project, b.name)
	err := p.write(ctx, b.project, templates, "insert", func(ctx context.Context, requestID string) (*compute.Operation, error) {
		return p.api.InstanceTemplates.Insert(b.project, b.template).RequestId(requestID).Context(ctx).Do()
	})
	if statusOf(err) == http.StatusConflict {
		var existing *compute.InstanceTemplate
		if existing, err = p.template(ctx, link); err == nil && existing.Description != b.template.Description {
			err = foreign("instance template", b.name)
		}
	}
	if err != nil {
		return fmt.Errorf("creating instance template %s: %w", b.name, err)
	}
	err = p.write(ctx, b.project, managers, "insert", func(ctx context.Context, requestID string) (*compute.Operation, error) {
		return p.api.InstanceGroupManagers.Insert(b.project, b.zone, &compute.InstanceGroupManager{
			Name: b.name, BaseInstanceName: b.name, Description: b.template.Description, InstanceTemplate: link,
			ListManagedInstancesResults: "PAGINATED", ForceSendFields: []string{"TargetSize"},
		}).RequestId(requestID).Context(ctx).Do()
	})
	switch {
	case err == nil:
		klog.FromContext(ctx).Info("Created a group", "group", b.name, "zone", b.zone, "spot", b.Spot)
		p.settings.Created()
	case statusOf(err) != http.StatusConflict:
		if lasting(err) {
			// Every candidate is refused in turn, and their templates would fill the project's quota.
			// If this fails too, the template goes as a leftover.
			_ = p.deleteTemplate(ctx, b.ref, owner)
		}
		return fmt.Errorf("creating group %s: %w", b.name, err)
	}
	return nil
}
