package report_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	testclock "k8s.io/utils/clock/testing"

	"ladder.local/cluster-autoscaler/internal/report"
)

func TestHealthTimers(t *testing.T) {
	for name, c := range map[string]struct {
		startup, healthyFor time.Duration
		succeeded, looping  bool
	}{
		"starting":                {startup: 20 * time.Minute, healthyFor: 20 * time.Minute},
		"never succeeding":        {startup: 20 * time.Minute, looping: true, healthyFor: 20 * time.Minute},
		"startup limit is raised": {startup: time.Minute, healthyFor: 15 * time.Minute},
		"stalled":                 {startup: 20 * time.Minute, succeeded: true, healthyFor: 10 * time.Minute},
		"failing":                 {startup: 20 * time.Minute, succeeded: true, looping: true, healthyFor: 15 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			clock := testclock.NewFakeClock(time.Unix(0, 0))
			health := report.NewHealth(report.HealthLimits{Inactivity: 10 * time.Minute, Failing: 15 * time.Minute, Startup: c.startup}, clock)
			probe := func() *httptest.ResponseRecorder {
				reply := httptest.NewRecorder()
				health.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/health-check", nil))
				return reply
			}
			clock.Step(time.Hour)
			assert.Equal(t, "OK", probe().Body.String(), "a standby is always healthy")

			health.Leading()
			if c.succeeded {
				health.LoopStarted()
				health.LoopSucceeded()
			}
			clock.Step(c.healthyFor)
			if c.looping {
				health.LoopStarted()
			}
			assert.Equal(t, http.StatusOK, probe().Code)
			clock.Step(time.Second)
			assert.Equal(t, http.StatusInternalServerError, probe().Code)

			health.LoopStarted()
			health.LoopSucceeded()
			assert.Equal(t, http.StatusOK, probe().Code)
		})
	}
}
