package cli

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheClientsOfADryRunCannotWrite(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"kind":"NodeList","apiVersion":"v1"}`))
	}))
	defer server.Close()
	clients, err := apiSettings{url: server.URL}.connect(t.Context(), true)
	require.NoError(t, err)
	require.ErrorIs(t, clients.Acting.CoreV1().Nodes().Delete(t.Context(), "a", metav1.DeleteOptions{}), errDryRun)
}
