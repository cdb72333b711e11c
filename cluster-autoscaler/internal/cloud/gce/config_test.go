package gce

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ladder.local/cluster-autoscaler/internal/cloud"
)

func TestSelection(t *testing.T) {
	s, err := ParseSelection([]string{"1:5:https://content.googleapis.com/compute/v1/projects/example.com:p/zones/us-east1-b/instanceGroups/web"},
		[]string{"mig:namePrefix=pool,min=1,max=3", "mig:namePrefix=po,max=9"})
	require.NoError(t, err)
	assert.Equal(t, map[ref]cloud.Bounds{{"example.com:p", "us-east1-b", "web"}: {Min: 1, Max: 5}}, s.fixed)
	for name, want := range map[string]cloud.Bounds{"pool-a": {Min: 1, Max: 3}, "pool": {Max: 9}, "a-pool": {}} {
		bounds, _ := s.discovers(name)
		assert.Equal(t, want, bounds, name)
	}
	for text, want := range map[string]string{
		"0:5:web": "name the group as https://",
		"0:5:https://www.googleapis.com/compute/v1/projects/p/regions/r/instanceGroups/web": "one zonal group for each zone",
	} {
		_, err := ParseSelection([]string{text}, nil)
		require.ErrorContains(t, err, want)
	}
	for text, want := range map[string]string{"asg:tag=a": "start with mig", "mig:namePrefix=a": "max of at least 1", "mig:prefix=a,max=1": "none of namePrefix", "mig:namePrefix=a,max=x": `"max=x"`} {
		_, err := ParseSelection(nil, []string{text})
		require.ErrorContains(t, err, want)
	}
}

func TestSettingsOutsideASectionAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gce.conf")
	require.NoError(t, os.WriteFile(path, []byte("token-url = nil\n[global]\nproject-id = p\nlocal-zone = us-east1-b"), 0o600))
	_, err := Connect(t.Context(), path)
	require.ErrorContains(t, err, "token-url is in no section")
}

func TestTheMetadataServerIsAskedOnlyForWhatIsMissing(t *testing.T) {
	var (
		mu    sync.Mutex
		asked []string
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, strings.Join(strings.Fields(fmt.Sprintln(filepath.Base(r.URL.Path), r.Header.Get("Authorization"), string(body))), " "))
		fmt.Fprint(w, map[string]string{
			"zone": "projects/1/zones/us-east1-b", "token": `{"access_token":"own","expires_in":3600,"token_type":"Bearer"}`,
			"exchange": `{"accessToken":"traded","expireTime":"2999-01-01T00:00:00Z"}`,
		}[filepath.Base(r.URL.Path)])
	}))
	defer server.Close()
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	for text, want := range map[string][]string{
		"\ufeff[Global]\r\n; ours\r\nProject-ID = \"p\"\r\nlocal-zone = us-east1-b\r\ntoken-url = nil\r\nmultizone": {"token", "compute Bearer own"},
		"[global]\nproject-id = p": {"zone", "token", "compute Bearer own"},
		"[global]\nproject-id = p\nlocal-zone = us-east1-b\ntoken-url = " + server.URL + "/exchange\n" + `token-body = "{\"n\":1}"`: {"token", `exchange Bearer own {"n":1}`, "compute Bearer traded"},
	} {
		asked = nil
		path := filepath.Join(t.TempDir(), "gce.conf")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		access, err := Connect(t.Context(), path)
		require.NoError(t, err)
		assert.Equal(t, []string{"p", "us-east1-b"}, []string{access.Project, access.Zone})
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/compute", nil)
		require.NoError(t, err)
		response, err := access.Client.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, asked)
	}
}
