package gce

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path"
	"time"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"

	"ladder.local/cluster-autoscaler/internal/fence"
	"ladder.local/cluster-autoscaler/internal/retry"
)

const (
	// readTimeout bounds one request with all its retries.
	readTimeout = 10 * time.Second
	// pageTimeout is the same for one page of a listing, which can have a thousand entries.
	pageTimeout      = 30 * time.Second
	operationTimeout = time.Minute
	// hungPause keeps one thing that never answers from slowing every loop.
	hungPause = 30 * time.Second
)

// The resources, as the metric names them.
const (
	managers  = "instance_group_managers"
	templates = "instance_templates"
	nodePools = "node_pools"
)

var (
	requestTries = wait.Backoff{Steps: 4, Duration: 250 * time.Millisecond, Factor: 2, Jitter: 1}
	// Only operationTimeout ends the wait for an operation.
	operationTries = wait.Backoff{Steps: math.MaxInt, Duration: 250 * time.Millisecond}

	// errUncertain marks a write that may have taken effect, or may still.
	errUncertain  = errors.New("the outcome is unknown")
	errUnfinished = errors.New("it has not finished in time")
)

// call makes a request that is safe to repeat. The client has no retries of its own.
func call[T any](ctx context.Context, p *Provider, resource, verb string, do func(context.Context) (T, error)) (T, error) {
	return callWithin(ctx, p, readTimeout, resource, verb, do)
}

func callWithin[T any](ctx context.Context, p *Provider, limit time.Duration, resource, verb string, do func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var result T
	err := retry.While(ctx, requestTries, passing, func() (err error) {
		p.settings.Observe(resource, verb)
		result, err = do(ctx)
		return err
	})
	return result, err
}

// passing reports whether another try may fare better.
func passing(err error) bool {
	return throttled(err) || mayLand(err)
}

// mayLand reports whether a request was sent and not refused.
func mayLand(err error) bool { return !refused(err) && !errors.Is(err, fence.ErrFenced) }

// everything reads all pages. A short page is not the last one.
func everything[Page, Item any](ctx context.Context, p *Provider, resource, verb string,
	fetch func(ctx context.Context, token string) (Page, error), open func(Page) (items []Item, next string),
) ([]Item, error) {
	var all []Item
	for token := ""; ; {
		page, err := callWithin(ctx, p, pageTimeout, resource, verb, func(ctx context.Context) (Page, error) { return fetch(ctx, token) })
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

// send makes a request that changes something. Unless its error is errUncertain, nothing has happened.
func send[Operation any](ctx context.Context, p *Provider, resource, verb string, do func(context.Context) (Operation, error)) (Operation, error) {
	mayHaveLanded := false
	operation, err := call(ctx, p, resource, verb, func(ctx context.Context) (Operation, error) {
		operation, err := do(ctx)
		if mayLand(err) {
			mayHaveLanded = true
		}
		return operation, err
	})
	if err != nil && mayHaveLanded {
		return operation, uncertain(err)
	}
	return operation, err
}

// uncertain keeps only the words of an error, since a later attempt's refusal must not pass for the outcome.
func uncertain(err error) error { return fmt.Errorf("%w: %s", errUncertain, err.Error()) }

// write makes a change and waits for its operation. All attempts share a request
// ID, so it happens at most once. Unless the error is errUncertain, it is definite.
func (p *Provider) write(ctx context.Context, project, resource, verb string, do func(ctx context.Context, requestID string) (*compute.Operation, error)) error {
	id := string(uuid.NewUUID())
	operation, err := send(ctx, p, resource, verb, func(ctx context.Context) (*compute.Operation, error) { return do(ctx, id) })
	if err != nil {
		return err
	}
	operation, err = p.await(ctx, project, operation)
	switch {
	case err != nil:
		return uncertain(err)
	case operation.Error != nil && len(operation.Error.Errors) > 0:
		first := operation.Error.Errors[0]
		return &googleapi.Error{Code: int(operation.HttpErrorStatusCode), Message: first.Message, Errors: []googleapi.ErrorItem{{Reason: first.Code, Message: first.Message}}}
	default:
		return nil
	}
}

func (p *Provider) await(ctx context.Context, project string, operation *compute.Operation) (*compute.Operation, error) {
	if operation.Status == "DONE" {
		return operation, nil
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	var latest *compute.Operation
	err := retry.While(ctx, operationTries, passing, func() (err error) {
		if operation.Zone == "" {
			p.settings.Observe("global_operations", "wait")
			latest, err = p.api.GlobalOperations.Wait(project, operation.Name).Context(ctx).Do()
		} else {
			p.settings.Observe("zone_operations", "wait")
			latest, err = p.api.ZoneOperations.Wait(project, path.Base(operation.Zone), operation.Name).Context(ctx).Do()
		}
		if err == nil && latest.Status != "DONE" {
			return errUnfinished
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for operation %s: %w", operation.Name, err)
	}
	return latest, nil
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
