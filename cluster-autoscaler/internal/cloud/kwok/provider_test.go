package kwok

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

func TestACopyHasNothingOfTheRealNodesOwn(t *testing.T) {
	inCluster(t, realNodesToo, "", func(r *rig) {
		model := realNode("worker")
		model.Annotations = map[string]string{
			"team": "web", maxAnnotation: "9", "ladder.local/drain": "{}", "csi.volume.kubernetes.io/nodeid": "{}",
			"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true",
		}
		lasting := v1.Taint{Key: "batch", Effect: v1.TaintEffectNoSchedule}
		model.Spec.PodCIDR, model.Spec.Unschedulable = "10.244.1.0/24", true
		model.Spec.Taints = []v1.Taint{lasting, fakeTaint, {Key: "ToBeDeletedByClusterAutoscaler"}, {Key: v1.TaintNodeUnschedulable}}
		model.Status.Addresses = []v1.NodeAddress{{Type: v1.NodeHostName, Address: "worker"}}
		model.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}}
		model.Status.NodeInfo = v1.NodeSystemInfo{MachineID: "1", Architecture: "arm64", KubeletVersion: "v1.37.2"}
		r.add(model)
		p := r.open()
		assert.Empty(r, r.read(p).Warnings)
		r.launch(p, "a", 2)

		require.Len(r, r.nodes(), 3)
		for _, node := range r.nodes() {
			if node.Name == "worker" {
				continue
			}
			assert.Regexp(r, `^a-[a-z0-9]{5}$`, node.Name)
			assert.Equal(r, map[string]string{"pool": "a", v1.LabelHostname: node.Name}, node.Labels)
			assert.Equal(r, map[string]string{
				"team": "web", "kwok.x-k8s.io/node": "fake", "cluster-autoscaler.kwok.nodegroup/name": "a",
				"metrics.k8s.io/resource-metrics-path": "/metrics/nodes/" + node.Name + "/metrics/resource",
			}, node.Annotations)
			assert.Equal(r, v1.NodeSpec{ProviderID: "kwok:" + node.Name, Taints: []v1.Taint{lasting, fakeTaint}}, node.Spec)
			assert.Equal(r, "8", node.Status.Allocatable.Cpu().String())
			node.Status.Capacity, node.Status.Allocatable = nil, nil
			assert.Equal(r, v1.NodeStatus{NodeInfo: v1.NodeSystemInfo{Architecture: "arm64", KubeletVersion: "fake"}}, node.Status)
		}
	})
}

func TestAnyGroupNameGivesAValidNodeName(t *testing.T) {
	for _, name := range []string{"m5.large", "Standard_D2s", "a..b", "a.-b", "a-.b", "-", "größe", strings.Repeat("a.", 40)} {
		node := newGroupNamed(name).newNode()
		assert.Empty(t, validation.IsDNS1123Subdomain(node.Name), name)
		assert.Empty(t, validation.IsValidLabelValue(node.Name), name)
		assert.Equal(t, name, ownerOf(node))
	}
	assert.Equal(t, "m5.large--a", stem("m5.large--a"), "a valid name stays")
}

func newGroupNamed(name string) *group {
	return newGroup(name, draft{node: realNode("model")}, false)
}

func TestOnlyOurOwnNodesAreEverDeleted(t *testing.T) {
	inCluster(t, realNodesToo, "", func(r *rig) {
		named, handMade, unfaked := realNode("named"), realNode("hand-made"), realNode("unfaked")
		named.Annotations = map[string]string{nameAnnotation: "a"}
		handMade.Annotations, handMade.Spec.ProviderID = map[string]string{nameAnnotation: "a", fakeAnnotation: fakeValue}, ""
		unfaked.Annotations, unfaked.Spec.ProviderID = map[string]string{nameAnnotation: "a"}, "kwok:unfaked"
		r.add(realNode("worker"), named, handMade, unfaked, newGroupNamed("of-another-autoscaler").newNode())
		others := r.names()
		var victims []cloud.Victim
		for _, node := range r.nodes() {
			victims = append(victims, cloud.Victim{ID: node.Spec.ProviderID, Node: node}, cloud.Victim{ID: "kwok:" + node.Name, Node: node})
		}
		p := r.open()
		r.launch(p, "a", 2)
		assert.Equal(r, 2, r.group(p, "a").Target)

		require.NoError(r, p.Terminate(r.Context(), "a", victims))
		require.Error(r, p.Withdraw(r.Context(), "a", 1))
		assert.Len(r, r.nodes(), len(others)+2)

		require.NoError(r, p.Close(r.Context()))
		assert.ElementsMatch(r, others, r.names())
		for _, action := range r.client.Actions() {
			if deletion, ok := action.(clienttesting.DeleteAction); ok {
				assert.NotEmpty(r, *deletion.GetDeleteOptions().Preconditions.UID)
			}
		}
	})
}

func TestFakeNodesDoNotBecomeTemplatesAfterARestart(t *testing.T) {
	inCluster(t, realNodesToo, "", func(r *rig) {
		// The copies sort before it, and have no maximum.
		model := realNode("worker")
		model.Annotations = map[string]string{maxAnnotation: "3"}
		r.add(model)
		r.launch(r.open(), "a", 2)
		g := r.group(r.open(), "a")
		assert.Equal(r, []int{3, 2}, []int{g.Max, g.Target})
	})
}

func TestCloseDeletesTheNodesOfEveryGroupServed(t *testing.T) {
	inCluster(t, byLabel, pool("a", minAnnotation+": 1")+pool("b", ""), func(r *rig) {
		r.launch(r.open(), "a", 2)
		p := r.open()
		r.launch(p, "b", 1)
		r.edit(pool("a", ""))
		time.Sleep(templateLifetime)
		require.Len(r, r.read(p).Groups, 1)
		require.NoError(r, p.Close(r.Context()))
		assert.Empty(r, r.nodes())
	})
}

func TestStock(t *testing.T) {
	inCluster(t, byLabel, pool("a", stockAnnotation+": 3, "+maxAnnotation+": 6"), func(r *rig) {
		p := r.open()
		r.launch(p, "a", 1)
		for _, launched := range []int{2, 0} {
			assert.Equal(r, &cloud.Failure{
				Code: "OUT_OF_STOCK", Message: "group a is out of stock: ladder.local/stock is 3", OutOfResource: true, Launched: launched,
			}, p.Launch(r.Context(), "a", "a", 3))
			assert.Len(r, r.nodes(), 3)
		}
		r.edit(pool("a", maxAnnotation+": 6"))
		r.launch(p, "a", 2)
		require.ErrorContains(r, p.Launch(r.Context(), "a", "a", 2), "no room for 2 more")
		require.NoError(r, p.Launch(r.Context(), "a", "", 1))
		assert.Len(r, r.nodes(), 5)
	})
}

func TestALaggingCacheShowsNoOlderSize(t *testing.T) {
	inCluster(t, byLabel, pool("a", ""), func(r *rig) {
		p := r.open()
		sizeBy := func(cache []*v1.Node) cloud.Size {
			state, err := p.Read(r.Context(), cache)
			require.NoError(r, err)
			return state.Groups[0].Size
		}
		assert.Zero(r, sizeBy(nil).Target)
		r.launch(p, "a", 2)
		assert.Equal(r, []int{2, 2}, []int{sizeBy(nil).Target, sizeBy(nil).Target})

		both := r.nodes()
		require.NoError(r, p.Terminate(r.Context(), "a", []cloud.Victim{{ID: both[0].Spec.ProviderID}}))
		for _, cache := range [][]*v1.Node{both, nil, both[:1], both} {
			assert.Equal(r, []cloud.Instance{{ID: both[1].Spec.ProviderID}}, sizeBy(cache).Instances)
		}

		r.client.ClearActions()
		assert.Equal(r, 1, sizeBy(r.nodes()).Target)
		assert.Empty(r, r.client.Actions(), "a cache that has caught up needs no request")

		both[1].DeletionTimestamp = new(metav1.Now())
		_, err := r.client.CoreV1().Nodes().Update(r.Context(), both[1], metav1.UpdateOptions{})
		require.NoError(r, err)
		assert.Equal(r, cloud.Size{Progress: cloud.Idle, Instances: []cloud.Instance{{ID: both[1].Spec.ProviderID, State: cloud.Deleting}}}, sizeBy(r.nodes()))
	})
}

func TestCreatesThatFail(t *testing.T) {
	nodes, lost := v1.Resource("nodes"), errors.New("connection reset")
	forbidden := apierrors.NewForbidden(nodes, "a", errors.New("no"))
	for name, c := range map[string]struct {
		// errs answer the requests after the first. With lands, the first of them takes effect.
		errs    []error
		lands   bool
		nodes   int
		failure *cloud.Failure
		unknown bool
	}{
		"reply lost":     {errs: []error{lost}, lands: true, nodes: 3},
		"server error":   {errs: []error{apierrors.NewInternalError(lost)}, nodes: 3},
		"name taken":     {errs: []error{apierrors.NewAlreadyExists(nodes, "a")}, nodes: 3},
		"never answered": {errs: []error{lost, lost, lost}, nodes: 1, unknown: true},
		"lost, refused":  {errs: []error{lost, forbidden}, lands: true, nodes: 2, unknown: true},
		"forbidden":      {errs: []error{forbidden}, nodes: 1, failure: &cloud.Failure{Scope: cloud.ScopeGroup, Launched: 1}},
		"throttled":      {errs: []error{apierrors.NewTooManyRequests("slow down", 1)}, nodes: 1, failure: &cloud.Failure{Scope: cloud.ScopeThrottled, Launched: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, byLabel, pool("a", ""), func(r *rig) {
				requests := 0
				r.client.PrependReactor("create", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
					if requests++; requests == 1 || requests > 1+len(c.errs) {
						return false, nil, nil
					}
					if c.lands && requests == 2 {
						require.NoError(r, r.client.Tracker().Add(action.(clienttesting.CreateAction).GetObject()))
					}
					return true, nil, c.errs[requests-2]
				})
				err := r.open().Launch(r.Context(), "a", "a", 3)
				assert.Len(r, r.nodes(), c.nodes)
				failure, definite := errors.AsType[*cloud.Failure](err)
				if definite {
					failure.Code, failure.Message = "", ""
				}
				assert.Equal(r, c.failure, failure)
				assert.Equal(r, c.unknown, err != nil && !definite)
			})
		})
	}
}

func TestNodesThatStayUnreadyPointToTheController(t *testing.T) {
	inCluster(t, byLabel, pool("a", ""), func(r *rig) {
		p := r.open()
		r.launch(p, "a", 2)
		assert.Empty(r, r.read(p).Warnings)
		time.Sleep(2 * controllerWait)
		warnings := r.read(p).Warnings
		require.Len(r, warnings, 1)
		assert.Contains(r, warnings[0], "check that the kwok controller runs")
	})
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) { return t(request) }

// overHTTP gives a provider the real client, with its default rate limit, and no network.
func overHTTP(r *rig, p *Provider, serve transport) {
	client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://127.0.0.1:1", Transport: serve})
	require.NoError(r, err)
	p.api = client.CoreV1()
}

func TestManyNodesAtTheDefaultRate(t *testing.T) {
	const groups, each = 5, 200
	var templates string
	for i := range groups {
		templates += pool(fmt.Sprint("g", i), "")
	}
	inCluster(t, byLabel, templates, func(r *rig) {
		p, created := r.open(), make(chan struct{}, groups*each)
		overHTTP(r, p, func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodPost {
				created <- struct{}{}
			}
			// An empty ConfigMap leaves the last good templates in force.
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
		})
		began := time.Now()
		var launches sync.WaitGroup
		for i := range groups {
			launches.Go(func() { assert.NoError(r, p.Launch(r.Context(), fmt.Sprint("g", i), fmt.Sprint("g", i), each)) })
		}
		launches.Wait()
		assert.Len(r, created, groups*each)
		assert.Greater(r, time.Since(began), 3*time.Minute)
	})
}

func TestEveryCallHasADeadline(t *testing.T) {
	inCluster(t, byLabel, pool("a", ""), func(r *rig) {
		p := r.open()
		overHTTP(r, p, func(request *http.Request) (*http.Response, error) {
			<-request.Context().Done()
			return nil, request.Context().Err()
		})
		ctx, began := r.Context(), time.Now()
		_, err := p.Read(ctx, nil)
		require.ErrorIs(r, err, context.DeadlineExceeded)
		require.ErrorContains(r, p.Launch(ctx, "a", "a", 1), "deadline exceeded")
		require.ErrorIs(r, p.Terminate(ctx, "a", nil), context.DeadlineExceeded)
		require.ErrorIs(r, p.Close(ctx), context.DeadlineExceeded)
		require.ErrorIs(r, p.create(ctx, newGroupNamed("a")), context.DeadlineExceeded)
		require.ErrorIs(r, p.delete(ctx, slices.Repeat([]member{{name: "a"}}, 100)), context.DeadlineExceeded)
		assert.Less(r, time.Since(began), 5*time.Minute)
	})
}
