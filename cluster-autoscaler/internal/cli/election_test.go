package cli

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	typed "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

var usualElection = electionSettings{enabled: true, name: "cluster-autoscaler", lease: 15 * time.Second, renew: 10 * time.Second, retry: 2 * time.Second}

// cuttable is a client whose requests about Leases hang once it is cut off.
type cuttable struct {
	kubernetes.Interface
	cut atomic.Bool
}

type cuttableGroup struct {
	typed.CoordinationV1Interface
	cut *atomic.Bool
}

type cuttableLeases struct {
	typed.LeaseInterface
	cut *atomic.Bool
}

func (c *cuttable) CoordinationV1() typed.CoordinationV1Interface {
	return cuttableGroup{c.Interface.CoordinationV1(), &c.cut}
}

func (g cuttableGroup) Leases(namespace string) typed.LeaseInterface {
	return cuttableLeases{g.CoordinationV1Interface.Leases(namespace), g.cut}
}

func (l cuttableLeases) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	if l.cut.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return l.LeaseInterface.Get(ctx, name, options)
}

func (l cuttableLeases) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	if l.cut.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return l.LeaseInterface.Update(ctx, lease, options)
}

func TestALeaderThatIsCutOffStopsBeforeItsLeaseExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &cuttable{Interface: fake.NewClientset()}
		var acted time.Duration
		err := usualElection.lead(t.Context(), client, metav1.NamespaceSystem, func(ctx context.Context) error {
			began := time.Now()
			time.Sleep(time.Second)
			client.cut.Store(true)
			<-ctx.Done()
			acted = time.Since(began)
			return nil
		})
		require.ErrorIs(t, err, errLeaseLost)
		assert.Less(t, acted, usualElection.lease)
	})
}

func TestALeaderAnnouncesItselfAndFreesTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewClientset()
		require.NoError(t, usualElection.lead(t.Context(), client, metav1.NamespaceSystem, func(context.Context) error {
			time.Sleep(time.Minute)
			return nil
		}))
		lease, err := client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(t.Context(), usualElection.name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Empty(t, *lease.Spec.HolderIdentity)
		events, err := client.CoreV1().Events(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.Len(t, events.Items, 2)
		for i, news := range []string{"became leader", "stopped leading"} {
			event := events.Items[i]
			assert.Regexp(t, `^Lease LeaderElection: \S+ `+news+`$`, event.InvolvedObject.Kind+" "+event.Reason+": "+event.Message)
		}
	})
}
