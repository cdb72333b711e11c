package soak

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	pb "ladder.local/cluster-autoscaler/internal/cloud/externalgrpc/providerpb"
	"ladder.local/cluster-autoscaler/internal/demand/api"
	"ladder.local/cluster-autoscaler/test/sandbox/virtual"
)

const (
	increase = "NodeGroupIncreaseSize"
	decrease = "NodeGroupDecreaseTargetSize"
	remove   = "NodeGroupDeleteNodes"
)

// fault is a way in which a call to the cloud goes wrong.
type fault string

const (
	broken    fault = "broken"
	throttled fault = "throttled"
	lostReply fault = "lost reply"
	late      fault = "late"
	hung      fault = "hung"
)

func (r *run) drawFault(dice *rand.Rand, rate float64, writes bool) (kind fault, faulty bool) {
	switch {
	case dice.Float64() < rate:
		kind = pick(dice, broken, throttled, lostReply, late, hung)
	case writes && dice.Float64() < r.lateRate:
		kind = late
	default:
		return "", false
	}
	r.tally.add(faults, 1)
	return kind, true
}

// dice depend on the seed, the time and the call, not on the order in which
// goroutines happen to ask, so that a seed repeats itself.
func (r *run) dice(about ...any) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprint(hash, time.Now().UnixNano(), about)
	return rand.New(rand.NewPCG(r.seed, hash.Sum64()))
}

// wrote kills the autoscaler right after a write took effect, when that is due.
func (r *run) wrote() {
	if r.crashIn.Load() <= 0 || r.crashIn.Add(-1) > 0 {
		return
	}
	r.stage.Cut()
	r.crash()
}

// crash has the process restarted as soon as time passes.
func (r *run) crash() {
	select {
	case r.crashed <- struct{}{}:
	default:
	}
}

func (r *run) throughCloud(ctx context.Context, request any, info *grpc.UnaryServerInfo, server grpc.UnaryHandler) (any, error) {
	method, group := path.Base(info.FullMethod), ""
	if about, ok := request.(interface{ GetGroup() string }); ok {
		group = about.GetGroup()
	}
	writes := slices.Contains([]string{increase, decrease, remove}, method)
	sent, machinesThen := time.Now(), 0
	if method == decrease {
		machinesThen = r.machinesIn(group)
	}
	if writes {
		r.checkLease(method)
	}
	if deletion, ok := request.(*pb.Deletion); ok && r.refusesToEnd(victimsOf(deletion)) {
		return nil, status.Error(codes.PermissionDenied, "the group is protected")
	}
	serve := func(ctx context.Context) (reply any, err error) {
		if !writes {
			return r.serveCloud(ctx, request, info, server)
		}
		if method == decrease && time.Since(sent) > 0 && r.mayHaveFilled(group, sent, machinesThen) {
			return nil, status.Error(codes.Unavailable, "the request was lost")
		}
		deletion, _ := request.(*pb.Deletion)
		r.hardware.land(victimsOf(deletion), sent, func() {
			r.checkAround(func() { reply, err = r.serveCloud(ctx, request, info, server) })
		})
		r.say(method, "request", request, "err", err)
		if err == nil {
			r.noteDeletion(victimsOf(deletion), sent)
		}
		if method == decrease {
			r.tally.add(withdrawals, 1)
		}
		r.wrote()
		return reply, err
	}
	if method == increase {
		// The checks see the cloud as it was before the plan.
		time.Sleep(time.Millisecond)
	}
	if !r.storming.Load() || r.faultRate == 0 {
		return serve(ctx)
	}
	dice, rate := r.dice(method, group), r.faultRate
	if !writes {
		// A read of the cloud is many calls.
		rate /= 8
	}
	time.Sleep(time.Duration(dice.Int64N(int64(100 * time.Millisecond))))
	fault, faulty := r.drawFault(dice, rate, writes)
	if !faulty {
		return serve(ctx)
	}
	r.say("fault", "in", method, "about", group, "kind", fault)
	switch {
	case fault == broken:
		if deletion, ok := request.(*pb.Deletion); ok && len(deletion.GetNodes()) > 1 {
			// Half a batch goes.
			deletion.Nodes = deletion.GetNodes()[:1]
			_, _ = serve(ctx)
		}
		return nil, status.Error(codes.Unknown, "the cloud is having a bad day")
	case fault == throttled:
		return nil, status.Error(codes.Unknown, "rate exceeded")
	case fault == lostReply:
		_, _ = serve(ctx)
		return nil, status.Error(codes.Unavailable, "the reply was lost")
	case fault == late && writes:
		r.landLate(ctx, dice, func() {
			if deletion, ok := request.(*pb.Deletion); ok && r.meetsRace(victimsOf(deletion)) {
				return
			}
			r.tally.add(lateCalls, 1)
			landing, cancel := context.WithTimeout(r.ctx, time.Second)
			defer cancel()
			_, _ = serve(landing)
		})
	}
	<-ctx.Done()
	return nil, status.FromContextError(ctx.Err()).Err()
}

func victimsOf(deletion *pb.Deletion) (ids []string) {
	for _, node := range deletion.GetNodes() {
		ids = append(ids, node.GetProviderId())
	}
	return ids
}

func (r *run) serveCloud(ctx context.Context, request any, info *grpc.UnaryServerInfo, server grpc.UnaryHandler) (any, error) {
	if r.cloud != nil {
		return r.cloud(ctx, request, info, server)
	}
	return server(ctx, request)
}

func (r *run) throughAPI(action clienttesting.Action, server virtual.Request) (runtime.Object, error) {
	verb, resource := action.GetVerb(), action.GetResource().Resource
	if resource == "leases" {
		return r.serveLease(server)
	}
	if resource != "nodes" && resource != "pods" && !aboutMachines(action) && action.GetResource().Group != api.Group {
		return server()
	}
	writes := verb != "get" && verb != "list"
	if writes {
		r.checkLease(verb + " " + resource)
	}
	if r.refusesToEvict(action) {
		return nil, apierrors.NewForbidden(action.GetResource().GroupResource(), nameIn(action), errors.New("a policy guards the pod"))
	}
	serve := func() (result runtime.Object, err error) {
		r.checkRequest(action)
		r.auditRequest(action)
		switch {
		case aboutMachines(action):
			result, err = r.serveMachines(action, server)
		case r.api.Intercept != nil:
			result, err = r.api.Intercept(action, server)
		default:
			result, err = server()
		}
		if writes {
			r.wrote()
		}
		return result, err
	}
	dice := r.dice(verb, resource, nameIn(action))
	faulty := r.storming.Load() && dice.Float64() < r.faultRate
	if !faulty {
		return serve()
	}
	r.tally.add(faults, 1)
	switch dice.IntN(3) {
	case 0:
		return nil, apierrors.NewTooManyRequests("slow down", 1)
	case 1:
		_, _ = serve()
		return nil, apierrors.NewTimeoutError("the reply was lost", 0)
	default:
		return nil, apierrors.NewInternalError(errors.New("etcd is having a bad day"))
	}
}

func nameIn(action clienttesting.Action) string {
	switch action := action.(type) {
	case clienttesting.GetAction:
		return action.GetName()
	case clienttesting.CreateAction:
		return action.GetObject().(interface{ GetName() string }).GetName()
	default:
		return ""
	}
}

// lag makes the autoscaler's caches stale, each by its own amount.
func (r *run) lag(resource string) time.Duration {
	if !r.storming.Load() || r.faultRate == 0 {
		return 0
	}
	return pick(r.dice(resource), 0, 0, 0, 0, time.Second, 3*time.Second, 15*time.Second)
}
