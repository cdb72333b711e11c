package report

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
)

const (
	component = "cluster-autoscaler"
	// repeatAfter is how long the same event is held back.
	repeatAfter = 5 * time.Minute
	// longestMessage is the API server's limit for an event's note.
	longestMessage = 1024
)

// The reasons of routine events.
const (
	triggeredScaleUp  = "TriggeredScaleUp"
	notTriggerScaleUp = "NotTriggerScaleUp"
	scaleDownBlocked  = "ScaleDownBlocked"
)

// events sends events in the background, and each only once in a while.
type events struct {
	// outbox is nil in a dry run.
	outbox  *outbox
	stop    context.CancelFunc
	clock   clock.PassiveClock
	repeats bool

	mu    sync.Mutex
	sent  map[eventKey]time.Time
	swept time.Time
}

type eventKey struct {
	object          v1.ObjectReference
	reason, message string
}

func newEvents(ctx context.Context, client kubernetes.Interface, clk clock.Clock, settings Settings) *events {
	ctx, stop := context.WithCancel(ctx)
	e := &events{stop: stop, clock: clk, repeats: settings.RepeatEvents, sent: map[eventKey]time.Time{}}
	if !settings.DryRun {
		e.outbox = newOutbox(client.CoreV1().Events(""), clk)
		go e.outbox.run(ctx)
	}
	return e
}

// fresh reports whether an event has not been seen lately. For a pod the reason
// alone counts, since a rollout can have thousands of them.
func (e *events) fresh(object v1.ObjectReference, reason, message string) bool {
	key := eventKey{object: object, reason: reason}
	if object.Kind != "Pod" {
		key.message = message
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.clock.Now()
	if now.Sub(e.swept) > repeatAfter {
		maps.DeleteFunc(e.sent, func(_ eventKey, at time.Time) bool { return now.Sub(at) >= repeatAfter })
		e.swept = now
	}
	if at, ok := e.sent[key]; ok && now.Sub(at) < repeatAfter && !e.repeats {
		return false
	}
	e.sent[key] = now
	return true
}

func (e *events) record(object v1.ObjectReference, kind, reason, message string) {
	if e.outbox != nil {
		e.outbox.post(&notice{object: object, kind: kind, reason: reason, message: truncate(message, longestMessage), at: e.clock.Now()})
	}
}

// send records an event if it is fresh, and reports whether it was.
func (e *events) send(object v1.ObjectReference, kind, reason, message string) bool {
	fresh := e.fresh(object, reason, message)
	if fresh {
		e.record(object, kind, reason, message)
	}
	return fresh
}

func reference(kind string, object metav1.Object) v1.ObjectReference {
	return v1.ObjectReference{APIVersion: "v1", Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
}

func truncate(text string, limit int) string {
	const mark = "<truncated>"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
