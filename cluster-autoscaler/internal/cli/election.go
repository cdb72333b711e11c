package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"ladder.local/cluster-autoscaler/internal/drain"
)

var errLeaseLost = fmt.Errorf("lost the Lease: %w", drain.ErrSuperseded)

type electionSettings struct {
	enabled             bool
	name                string
	lease, renew, retry time.Duration
}

// lead runs act while this process holds the Lease. The Lease is given up only
// after act has returned, so that a successor never overlaps with it.
func (s electionSettings) lead(ctx context.Context, client kubernetes.Interface, namespace string, act func(context.Context) error) error {
	if !s.enabled {
		return act(ctx)
	}
	host, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("naming the Lease holder: %w", err)
	}
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.name},
			Client:    client.CoordinationV1(),
			// Two pods with host networking can share a hostname.
			LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
		},
		LeaseDuration: s.lease, RenewDeadline: s.renew, RetryPeriod: s.retry,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading },
			OnStoppedLeading: func() {},
		},
		ReleaseOnCancel: true,
	})
	if err != nil {
		return fmt.Errorf("setting up leader election: %w", err)
	}
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() { defer close(resigned); elector.Run(electing) }()
	defer func() { resign(); <-resigned }()

	select {
	case <-ctx.Done():
		return nil
	case leading := <-elected:
		acting, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		defer context.AfterFunc(leading, func() { stop(errLeaseLost) })()
		if err := act(acting); err != nil || leading.Err() == nil {
			return err
		}
		return errLeaseLost
	}
}
