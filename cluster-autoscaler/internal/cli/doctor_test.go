package cli

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"ladder.local/cluster-autoscaler/test/testkit/wire"
)

// diagnosis is the doctor's report on a cluster in which we have no right at all.
func diagnosis(t *testing.T, args string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = w.Write([]byte(`{"kind":"SelfSubjectAccessReview","apiVersion":"authorization.k8s.io/v1","status":{"allowed":false}}`))
	}))
	defer server.Close()
	a, err := prepare(t, "--cloud-provider=kwok --kube-client-qps=-1 --kubernetes="+server.URL+" "+args)
	require.NoError(t, err)
	require.NoError(t, a.planner.Chain.Close())
	var out strings.Builder
	require.Error(t, a.config.examine(t.Context(), &out))
	return out.String()
}

func TestTheDoctorNamesEveryMissingRightAfterARefusal(t *testing.T) {
	report := diagnosis(t, "")
	assert.Contains(t, report, "allows list, watch on nodes")
	assert.Contains(t, report, "allows create on pods/eviction")
	assert.NotContains(t, report, "grpc")
}

func TestTheDoctorSaysThatItChecksForARealRun(t *testing.T) {
	assert.Contains(t, diagnosis(t, "--dry-run"), "--dry-run has no effect on doctor")
	assert.NotContains(t, diagnosis(t, ""), "--dry-run")
}

func TestTheDoctorReachesTheGRPCExpander(t *testing.T) {
	server := wire.NewIdentity(t)
	address := wire.Serve(t, func(_ context.Context, method string, _ wire.Message) (wire.Message, error) {
		assert.NotContains(t, method, "BestOptions", "a server may count on a question having options")
		return nil, status.Error(codes.Unimplemented, "unknown service")
	}, grpc.Creds(credentials.NewServerTLSFromCert(&server.Certificate)))
	args := "--expander=grpc --grpc-expander-url=" + address + " --grpc-expander-cert="

	assert.Contains(t, diagnosis(t, args+server.CertFile), "ok       the grpc expander")
	assert.Regexp(t, "warning  the grpc expander: .*certificate", diagnosis(t, args+wire.NewIdentity(t).CertFile))
}
