package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"time"

	"google.golang.org/api/container/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"ladder.local/cluster-autoscaler/internal/cloud"
	"ladder.local/cluster-autoscaler/internal/retry"
)

const (
	// busyPatience is how long pods wait for another operation on the cluster. Then the pools that exist get their chance.
	busyPatience = 3 * time.Minute
	// No pool is proposed for busyPause after that, or for refusedPause after a refusal that would meet any pool.
	// busyPause is long enough to end the ledger's run of throttled launches, which would at last be blamed on the machine type.
	busyPause, refusedPause = 2 * time.Minute, 5 * time.Minute
)

var (
	poolPolls = wait.Backoff{Steps: math.MaxInt, Duration: 2 * time.Second}
	// GKE has had several wordings for operations that exclude each other.
	busyWords = regexp.MustCompile(`CLUSTER_ALREADY_HAS_OPERATION|incompatible operation|try again once it`)
	// fullWords are about the cluster, whatever the pool.
	fullWords = regexp.MustCompile(`(?i)size limit reached|available private IP space|pod range|(number of|maximum) node pool`)
)

// poolError is why a creation that GKE had accepted has failed.
type poolError struct{ canonicalCode, message string }

func (e *poolError) Error() string { return e.message }

// canonicalCodes names the numbers that an operation's error has. A pool's conditions have the names.
var canonicalCodes = map[int64]string{7: "PERMISSION_DENIED", 8: "RESOURCE_EXHAUSTED", 16: "UNAUTHENTICATED"}

// clusterWideCode is the code to report for a refusal that would meet any pool, and "" for others.
func clusterWideCode(err error) string {
	canonical := ""
	if failed, accepted := errors.AsType[*poolError](err); accepted {
		canonical = failed.canonicalCode
	}
	forbidden := statusOf(err) == http.StatusForbidden
	switch {
	case canonical == "RESOURCE_EXHAUSTED", forbidden && strings.Contains(fold(err.Error()), "quota"):
		return "QUOTA_EXCEEDED"
	case canonical == "PERMISSION_DENIED", canonical == "UNAUTHENTICATED", forbidden:
		return "PERMISSIONS_ERROR"
	case fullWords.MatchString(err.Error()):
		return otherCode
	default:
		return ""
	}
}

func busy(err error) bool {
	return err != nil && (throttled(err) || busyWords.MatchString(err.Error()))
}

// standstill is a time in which GKE creates no pool for us.
type standstill struct {
	why   string
	until time.Time
	// busySince and busyAt span a run of refusals for other operations.
	busySince, busyAt time.Time
}

// createPool asks for an empty pool, and waits a while for it. GKE takes no request
// ID, but the name follows from the content, so a repeat creates nothing new.
func (p *Provider) createPool(ctx context.Context, r poolRef, b *blueprint) error {
	defer p.poolsChanged()
	operation, err := send(ctx, p, nodePools, "create", func(ctx context.Context) (*container.Operation, error) {
		operation, err := p.gke.Projects.Locations.Clusters.NodePools.Create(r.parent(), &container.CreateNodePoolRequest{NodePool: b.pool}).Context(ctx).Do()
		p.noteTry(b.id, err)
		return operation, err
	})
	switch {
	case statusOf(err) == http.StatusConflict && !busy(err):
		return nil
	case refused(err):
		return p.poolRefused(r, err)
	case err != nil:
		return fmt.Errorf("creating node pool %s: %w", r.name, err)
	}
	klog.FromContext(ctx).Info("Creating a node pool", "pool", r.name, "type", b.MachineType, "zone", b.Zone, "spot", b.Spot)
	p.settings.Created()
	operation, err = p.awaitPool(ctx, r, operation)
	if err != nil {
		return fmt.Errorf("creating node pool %s: %w", r.name, uncertain(err))
	}
	if failed := operation.Error; failed != nil {
		// GKE keeps such a pool, with the status ERROR.
		p.expect(b.id)
		return p.poolRefused(r, &poolError{canonicalCodes[failed.Code], failed.Message})
	}
	return nil
}

func (p *Provider) awaitPool(ctx context.Context, r poolRef, operation *container.Operation) (*container.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	name := fmt.Sprintf("projects/%s/locations/%s/operations/%s", r.project, r.location, operation.Name)
	err := retry.While(ctx, poolPolls, passing, func() (err error) {
		p.settings.Observe("cluster_operations", "get")
		operation, err = p.gke.Projects.Locations.Operations.Get(name).Context(ctx).Do()
		if err == nil && operation.Status != "DONE" {
			return errUnfinished
		}
		return err
	})
	return operation, err
}

// poolRefused makes a failure of GKE's no. If every other type would get the same answer, it stops the proposals for a while.
func (p *Provider) poolRefused(r poolRef, err error) error {
	now := p.clock.Now()
	why := fmt.Sprintf("GKE creates no node pool %s: %v", r.name, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	still := &p.standstill
	if busy(err) {
		if now.Sub(still.busyAt) > 2*busyPause {
			still.busySince = now
		}
		still.busyAt = now
		if now.Sub(still.busySince) > busyPatience {
			still.why = "another operation on the cluster keeps GKE from creating node pools"
			still.until = now.Add(busyPause)
		}
		return cloud.TryAgain(errors.New(why))
	}
	code := clusterWideCode(err)
	if code != "" {
		still.why = "GKE has refused a new node pool: " + err.Error()
		still.until = now.Add(refusedPause)
	}
	return &cloud.Failure{Scope: cloud.ScopeGroup, Code: cmp.Or(code, otherCode), Message: why}
}

// unready says why a pool of ours cannot take a launch, if it cannot.
func (p *Provider) unready(g *group) error {
	switch {
	case g.pool == nil:
		return nil
	case g.pool.changing():
		return cloud.TryAgain(fmt.Errorf("node pool %s is %s", g.pool.name, strings.ToLower(g.pool.Status)))
	case !g.broken():
		return nil
	}
	failed := &poolError{message: "it is unusable"}
	for _, condition := range g.pool.Conditions {
		failed.canonicalCode = cmp.Or(failed.canonicalCode, condition.CanonicalCode)
		failed.message += "; " + condition.Message
	}
	return p.poolRefused(g.pool.poolRef, failed)
}

// broken reports a pool of ours that will never give a node. One with VMs has worked, and a failed upgrade also leaves the status ERROR.
func (g *group) broken() bool {
	return g.pool != nil && !g.pool.changing() && (g.pool.Status == poolBroken && len(g.Instances) == 0 || g.mig == nil)
}

// deletePool does not wait, since that takes minutes, and the pool's status shows it.
func (p *Provider) deletePool(ctx context.Context, g *group) error {
	r := g.pool.poolRef
	defer p.poolsChanged()
	_, err := send(ctx, p, nodePools, "delete", func(ctx context.Context) (*container.Operation, error) {
		return p.gke.Projects.Locations.Clusters.NodePools.Delete(r.path()).Context(ctx).Do()
	})
	if err == nil || errors.Is(err, errUncertain) {
		p.doom(r.id(), p.unready(g))
	}
	switch {
	case err == nil:
		klog.FromContext(ctx).Info("Deleting an empty node pool", "pool", r.name)
		p.settings.Deleted()
		return nil
	case notFound(err):
		return nil
	default:
		return fmt.Errorf("deleting node pool %s: %w", r.name, err)
	}
}
