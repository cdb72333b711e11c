package kwok

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ladder.local/cluster-autoscaler/internal/userfile"
)

// entry is one value of a ConfigMap.
type entry struct {
	// place names it in messages.
	place   string
	version string
	text    []byte
}

// readEntry returns the first of the keys that a ConfigMap has, or else its only
// key, which kubectl names after a file.
func (p *Provider) readEntry(ctx context.Context, name string, keys ...string) (entry, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	place := "ConfigMap " + p.namespace + "/" + name
	configMap, err := p.api.ConfigMaps(p.namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return entry{}, fmt.Errorf("there is no %s; create it with the key %q, or set POD_NAMESPACE to where it is", place, keys[0])
	} else if err != nil {
		return entry{}, fmt.Errorf("reading %s: %w", place, err)
	}
	// kubectl puts a file that was saved as UTF-16 among the binary data.
	values := map[string][]byte{}
	maps.Copy(values, configMap.BinaryData)
	for key, text := range configMap.Data {
		values[key] = []byte(text)
	}
	present := slices.Sorted(maps.Keys(values))
	i := slices.IndexFunc(keys, func(key string) bool { return slices.Contains(present, key) })
	var key string
	switch {
	case i >= 0:
		key = keys[i]
	case len(present) == 1:
		key = present[0]
	default:
		return entry{}, fmt.Errorf("%s has the keys %q; add the key %q", place, present, keys[0])
	}
	e := entry{place: place + ", key " + key, version: configMap.ResourceVersion}
	if len(values[key]) > userfile.MaxSize {
		return e, fmt.Errorf("%s is larger than the limit of 1 MiB", e.place)
	}
	if e.text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), values[key]); err != nil {
		return e, fmt.Errorf("%s: %w; save it as UTF-8", e.place, err)
	}
	return e, nil
}
