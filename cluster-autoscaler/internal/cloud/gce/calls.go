package gce

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"time"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// readTimeout bounds one request with all its retries.
	readTimeout      = 10 * time.Second
	operationTimeout = time.Minute
	attempts         = 4
	firstRetry       = 250 * time.Millisecond
	// hungPause keeps one thing that never answers from slowing every loop.
	hungPause = 30 * time.Second
)

// The resources, as the metric names them.
const (
	managers  = "instance_group_managers"
	templates = "instance_templates"
)

// errUncertain marks a write that may have taken effect, or may still.
var errUncertain = errors.New("the outcome is unknown")

// call makes a request that is safe to repeat. The client has no retries of its own.
func call[T any](ctx context.Context, p *Provider, resource, verb string, do func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		p.settings.Observe(resource, verb)
		result, err := do(ctx)
		if err == nil || attempt == attempts || refused(err) && !throttled(err) {
			return result, err
		}
		select {
		case <-p.clock.After(wait.Jitter(firstRetry<<(attempt-1), 1)):
		case <-ctx.Done():
			return result, err
		}
	}
}

// everything reads all pages. A short page is not the last one.
func everything[Page, Item any](ctx context.Context, p *Provider, resource, verb string,
	fetch func(ctx context.Context, token string) (Page, error), open func(Page) (items []Item, next string),
) ([]Item, error) {
	var all []Item
	for token := ""; ; {
		page, err := call(ctx, p, resource, verb, func(ctx context.Context) (Page, error) { return fetch(ctx, token) })
		if err != nil {
			return nil, err
		}
		var items []Item
		items, token = open(page)
		if all = append(all, items...); token == "" {
			return all, nil
		}
	}
}

// write makes a change and waits for its operation. All attempts share a request
// ID, so it happens at most once. Unless the error is errUncertain, it is definite.
func (p *Provider) write(ctx context.Context, project, resource, verb string, do func(ctx context.Context, requestID string) (*compute.Operation, error)) error {
	id, mayHaveLanded := string(uuid.NewUUID()), false
	operation, err := call(ctx, p, resource, verb, func(ctx context.Context) (*compute.Operation, error) {
		operation, err := do(ctx, id)
		mayHaveLanded = mayHaveLanded || !refused(err)
		return operation, err
	})
	if err == nil {
		operation, err = p.await(ctx, project, operation)
	}
	switch {
	case err != nil && mayHaveLanded:
		// A later attempt's refusal must not pass for the outcome.
		return fmt.Errorf("%w: %s", errUncertain, err.Error())
	case err != nil:
		return err
	case operation.Error != nil && len(operation.Error.Errors) > 0:
		first := operation.Error.Errors[0]
		return &googleapi.Error{Code: int(operation.HttpErrorStatusCode), Message: first.Message, Errors: []googleapi.ErrorItem{{Reason: first.Code, Message: first.Message}}}
	default:
		return nil
	}
}

func (p *Provider) await(ctx context.Context, project string, operation *compute.Operation) (*compute.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	for operation.Status != "DONE" {
		var (
			next *compute.Operation
			err  error
		)
		if operation.Zone == "" {
			p.settings.Observe("global_operations", "wait")
			next, err = p.api.GlobalOperations.Wait(project, operation.Name).Context(ctx).Do()
		} else {
			p.settings.Observe("zone_operations", "wait")
			next, err = p.api.ZoneOperations.Wait(project, path.Base(operation.Zone), operation.Name).Context(ctx).Do()
		}
		if err == nil && next.Status == "DONE" {
			return next, nil
		}
		if refused(err) && !throttled(err) {
			return nil, fmt.Errorf("waiting for operation %s: %w", operation.Name, err)
		}
		select {
		case <-p.clock.After(firstRetry):
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for operation %s: %w", operation.Name, errors.Join(err, ctx.Err()))
		}
	}
	return operation, nil
}

type timeout struct {
	until time.Time
	err   error
}

// unlessHung reads something, unless that has just timed out.
func (p *Provider) unlessHung(name string, read func() error) error {
	p.mu.Lock()
	last := p.hung[name]
	p.mu.Unlock()
	if p.clock.Now().Before(last.until) {
		return last.err
	}
	err := read()
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.hung, name); errors.Is(err, context.DeadlineExceeded) {
		p.hung[name] = timeout{p.clock.Now().Add(hungPause), err}
	}
	return err
}

func statusOf(err error) int {
	if reply, answered := errors.AsType[*googleapi.Error](err); answered {
		return reply.Code
	}
	return 0
}

func notFound(err error) bool { return statusOf(err) == http.StatusNotFound }

// refused is the API's word that it did nothing.
func refused(err error) bool {
	status := statusOf(err)
	return status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusRequestTimeout
}
