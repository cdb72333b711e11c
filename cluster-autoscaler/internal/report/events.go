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
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
)

const (
	component = "cluster-autoscaler"
	// repeatAfter is how long the same event is held back.
	repeatAfter = 5 * time.Minute
	// longestMessage is the API server's limit for an event's note.
	longestMessage = 1024
)

// events sends events in the background, and each only once in a while.
type events struct {
	broadcaster record.EventBroadcaster
	recorder    record.EventRecorder
	clock       clock.PassiveClock
	repeats     bool

	mu    sync.Mutex
	sent  map[eventKey]time.Time
	swept time.Time
}

type eventKey struct {
	object          v1.ObjectReference
	reason, message string
}

func newEvents(ctx context.Context, client kubernetes.Interface, clk clock.PassiveClock, settings Settings) *events {
	// client-go would merge, and then drop, the many events of one object.
	perMessage := func(e *v1.Event) string {
		return string(e.InvolvedObject.UID) + e.InvolvedObject.Name + e.Reason + e.Message
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{
		SpamKeyFunc: perMessage,
		KeyFunc:     func(e *v1.Event) (string, string) { return perMessage(e), e.Message },
	}))
	if !settings.DryRun {
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	}
	return &events{
		broadcaster: broadcaster, recorder: broadcaster.NewRecorder(scheme.Scheme, v1.EventSource{Component: component}),
		clock: clk, repeats: settings.RepeatEvents, sent: map[eventKey]time.Time{},
	}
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
	e.recorder.Event(&object, kind, reason, truncate(message, longestMessage))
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
