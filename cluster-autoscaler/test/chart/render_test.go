package chart

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const discovery = "autoDiscovery: {clusterName: shop}"

// release has the rendered manifests by "Kind/name".
type release map[string][]byte

// template renders values, each of which is a file in testdata or else YAML.
func template(t *testing.T, name string, values ...string) (string, error) {
	t.Helper()
	args := []string{"template", name, Dir, "--namespace=kube-system"}
	for _, value := range values {
		path := filepath.Join("testdata", value)
		if !strings.HasSuffix(value, ".yaml") {
			path = filepath.Join(t.TempDir(), "values.yaml")
			require.NoError(t, os.WriteFile(path, []byte(value), 0o600))
		}
		args = append(args, "--values="+path)
	}
	return Helm(t, args...)
}

func render(t *testing.T, name string, values ...string) release {
	t.Helper()
	text, err := template(t, name, values...)
	require.NoError(t, err)
	return parse(t, text)
}

func parse(t *testing.T, text string) release {
	t.Helper()
	r := release{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		manifest, err := yaml.YAMLToJSONStrict([]byte(document))
		require.NoError(t, err)
		var object metav1.PartialObjectMetadata
		require.NoError(t, json.Unmarshal(manifest, &object))
		r[object.Kind+"/"+object.Name] = manifest
	}
	return r
}

// object decodes the one manifest whose key starts so. It forgives no unknown field and no wrong type.
func object[T any](t *testing.T, r release, prefix string) (decoded T) {
	t.Helper()
	found := 0
	for key, manifest := range r {
		if strings.HasPrefix(key, prefix) {
			found++
			decoder := json.NewDecoder(strings.NewReader(string(manifest)))
			decoder.DisallowUnknownFields()
			require.NoError(t, decoder.Decode(&decoded), key)
		}
	}
	require.Equal(t, 1, found, "objects named %s...", prefix)
	return decoded
}

func (r release) pod(t *testing.T) v1.PodTemplateSpec {
	return object[appsv1.Deployment](t, r, "Deployment/").Spec.Template
}

func (r release) container(t *testing.T) v1.Container { return r.pod(t).Spec.Containers[0] }
