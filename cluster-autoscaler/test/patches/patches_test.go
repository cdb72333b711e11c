// Package patches checks that the series in patches/ agrees with the product,
// which is the source of everything that the two share.
package patches

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func product(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join("../../internal", path))
	require.NoError(t, err)
	return string(text)
}

// added is the text of a file that the series creates.
func added(t *testing.T, path string) string {
	names, err := filepath.Glob("../../../patches/*.patch")
	require.NoError(t, err)
	creation := regexp.MustCompile(`\n--- /dev/null\n\+\+\+ b/cluster-autoscaler/` + regexp.QuoteMeta(path) + `\n@@.*((?:\n\+.*)+)`)
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		if match := creation.FindSubmatch(text); match != nil {
			return strings.ReplaceAll(string(match[1]), "\n+", "\n")
		}
	}
	require.FailNow(t, "no patch creates "+path)
	return ""
}

// values lists, in order, the literals and the qualified names in the value of
// a declaration. Packages are left out, since the two sides name them differently.
func values(t *testing.T, source, name string) []string {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
	require.NoError(t, err)
	var found []string
	collect := func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BasicLit:
			found = append(found, strings.Trim(node.Value, `"`))
		case *ast.SelectorExpr:
			found = append(found, node.Sel.Name)
		}
		return true
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			if i := slices.IndexFunc(spec.Names, func(id *ast.Ident) bool { return id.Name == name }); i >= 0 {
				ast.Inspect(spec.Values[i], collect)
			}
		}
	}
	require.NotEmpty(t, found, "%s is not declared with a value", name)
	return found
}

func TestSharedDeclarationsAgree(t *testing.T) {
	const ratios, disks = "config/flags/difference_ratios.go", "cloudprovider/gce/bundled_local_ssd.go"
	for _, shared := range []struct{ source, name, patched, patchedName string }{
		{"balance/similar.go", "MemoryFlag", ratios, "memoryDifferenceRatioFlag"},
		{"balance/similar.go", "CPUFlag", ratios, "cpuDifferenceRatioFlag"},
		{"balance/labels.go", "machineTypeLabels", "processors/nodegroupset/instance_types.go", "instanceTypeLabels"},
		{"nodegroup/describe.go", "spotLabels", "expander/preferspot/preferspot.go", "spotLabels"},
		{"cloud/gce/kubeenv.go", "onSSDEntries", disks, "ephemeralLocalSSDVars"},
		{"cloud/gce/kubeenv.go", "rawSSDEntries", disks, "rawLocalSSDVars"},
	} {
		t.Run(shared.name, func(t *testing.T) {
			assert.Equal(t, values(t, product(t, shared.source), shared.name), values(t, added(t, shared.patched), shared.patchedName),
				"bring %s in line with internal/%s; patches/README.md says how", shared.patched, shared.source)
		})
	}
}

func TestThePatchDocumentsEverySpotLabel(t *testing.T) {
	page := added(t, "expander/preferspot/README.md")
	for label := range slices.Chunk(values(t, product(t, "nodegroup/describe.go"), "spotLabels"), 2) {
		assert.Contains(t, page, "| `"+label[0]+"` | `"+label[1]+"` |")
	}
}

func TestDiskTablesAgree(t *testing.T) {
	var want []string
	for line := range strings.Lines(product(t, "cloud/gce/lssd.tsv")) {
		if strings.HasPrefix(line, "c3-") || strings.HasPrefix(line, "c3d-") {
			row := strings.Fields(line)
			assert.Equal(t, "375", row[2], "upstream knows one disk size, and %s has another", row[0])
			want = append(want, row[:2]...)
		}
	}
	assert.Equal(t, want, values(t, added(t, "cloudprovider/gce/bundled_local_ssd.go"), "bundledLocalSSDCounts"))
}
