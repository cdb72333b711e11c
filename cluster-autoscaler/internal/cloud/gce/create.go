package gce

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"

	"google.golang.org/api/compute/v1"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

// prepare reads a group for a launch, and creates it first if it is only
// proposed. No instance has been asked for yet, so every error is a *cloud.Failure.
func (p *Provider) prepare(ctx context.Context, id string) (*group, error) {
	p.mu.Lock()
	b, doomed, owner := p.buildable[id], p.doomed[id], p.policy.owner
	delete(p.emptySince, id)
	p.mu.Unlock()
	if p.clock.Now().Before(doomed.until) {
		if doomed.fault != nil {
			return nil, doomed.fault
		}
		return nil, cloud.TryAgain(errors.New("a deletion of the group may still take effect"))
	}
	g, err := p.fresh(ctx, id)
	if notFound(err) && b != nil {
		g, err = p.build(ctx, b, owner)
	}
	_, isPool := parsePool(id)
	switch {
	case err != nil:
	case (b != nil || isPool) && !owner.owns(g.record):
		err = foreign("group", path.Base(id))
	case g.Hold.Grow != "":
		err = cloud.TryAgain(errors.New(g.Hold.Grow))
	default:
		err = p.unready(g)
	}
	if err == nil {
		return g, nil
	}
	failure, definite := errors.AsType[*cloud.Failure](launchError(err))
	if !definite || notFound(err) || statusOf(err) >= http.StatusInternalServerError || failure.Scope == cloud.ScopeThrottled {
		p.spare(id)
		return nil, cloud.TryAgain(err)
	}
	if failure.Scope == cloud.ScopeQuota {
		// A quota of groups or templates is no obstacle to the groups that exist.
		failure.Scope = cloud.ScopeGroup
	}
	return nil, failure
}

// build creates a group within the limit on their number, and reads it.
func (p *Provider) build(ctx context.Context, b *blueprint, owner owner) (*group, error) {
	if !p.stakeClaim(b.id) {
		return nil, cloud.TryAgain(errors.New("the groups that exist or may yet appear use up --max-autoprovisioned-node-group-count"))
	}
	var err error
	if r, isPool := parsePool(b.id); isPool {
		err = p.createPool(ctx, r, b)
	} else {
		err = p.createGroup(ctx, b, owner)
	}
	if err == nil || errors.Is(err, errUncertain) {
		p.expect(b.id)
	}
	p.endCreation(b.id)
	if err != nil {
		return nil, err
	}
	return p.fresh(ctx, b.id)
}

func foreign(kind, name string) error {
	return &cloud.Failure{Scope: cloud.ScopeGroup, Code: otherCode, Message: fmt.Sprintf("someone else's %s has the name %s", kind, name)}
}

// createGroup makes the template and then the empty group. Either may be there
// already, from an earlier try.
func (p *Provider) createGroup(ctx context.Context, b *blueprint, owner owner) error {
	defer p.leftovers.Forget(string(owner))
	link := fmt.Sprintf("%sprojects/%s/global/instanceTemplates/%s", linkPrefix, p.project, b.name)
	err := p.write(ctx, p.project, templates, "insert", func(ctx context.Context, requestID string) (*compute.Operation, error) {
		return p.api.InstanceTemplates.Insert(p.project, b.template).RequestId(requestID).Context(ctx).Do()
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
	err = p.write(ctx, p.project, managers, "insert", func(ctx context.Context, requestID string) (*compute.Operation, error) {
		operation, err := p.api.InstanceGroupManagers.Insert(p.project, b.Zone, &compute.InstanceGroupManager{
			Name: b.name, BaseInstanceName: b.name, Description: b.template.Description, InstanceTemplate: link,
			ListManagedInstancesResults: "PAGINATED", ForceSendFields: []string{"TargetSize"},
		}).RequestId(requestID).Context(ctx).Do()
		p.noteTry(b.id, err)
		return operation, err
	})
	switch {
	case err == nil:
		klog.FromContext(ctx).Info("Created a group", "group", b.name, "zone", b.Zone, "spot", b.Spot)
		p.settings.Created()
	case statusOf(err) != http.StatusConflict:
		if lasting(err) {
			// Every candidate is refused in turn, and their templates would fill the project's quota.
			// If this fails too, the template goes as a leftover.
			_ = p.deleteTemplate(ctx, ref{p.project, b.Zone, b.name}, owner)
		}
		return fmt.Errorf("creating group %s: %w", b.name, err)
	}
	return nil
}
