package report

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// WatchAWS adds the series of the aws provider, and returns what feeds it.
func (m *Metrics) WatchAWS() func(operation, status string, took time.Duration) {
	calls := promauto.With(m.own).NewHistogramVec(prometheus.HistogramOpts{
		Name: metricPrefix + "aws_request_duration_seconds", Help: "How long calls to AWS take.",
		Buckets: []float64{0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 2, 5, 10, 20, 30, 60},
	}, []string{"endpoint", "status"})
	return func(operation, status string, took time.Duration) {
		calls.WithLabelValues(operation, m.bounded(status)).Observe(took.Seconds())
	}
}

// WatchGCE adds the series of the gce provider, and returns what feeds it.
func (m *Metrics) WatchGCE() func(resource, verb string) {
	calls := series{promauto.With(m.own)}.counters("gce_request_count", "Requests to Compute Engine.", "resource", "verb")
	return func(resource, verb string) { calls.WithLabelValues(resource, verb).Inc() }
}

// GroupCreated counts an auto-provisioned group.
func (m *Metrics) GroupCreated() { m.groupsCreated.WithLabelValues(provisionedType).Inc() }

// GroupDeleted counts the end of an auto-provisioned group.
func (m *Metrics) GroupDeleted() { m.groupsDeleted.WithLabelValues(provisionedType).Inc() }
