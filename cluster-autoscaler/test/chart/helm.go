// Package chart runs Helm on the chart, for the tests here and those on the real control plane.
package chart

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Dir is the chart, as seen from a package under test/.
const Dir = "../../../charts/cluster-autoscaler"

// Helm runs $HELM, or else helm, and returns its output. Only a --kubeconfig argument leads it to a cluster.
func Helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("HELM"), "helm"))
	if err != nil && testing.Short() {
		t.Skip("needs Helm v4, in PATH or as HELM")
	}
	require.NoError(t, err, "put Helm v4 in PATH, name it as HELM, or run make test, which builds it")
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	// The user's HELM_* settings could name a real cluster.
	inherited := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "HELM_") })
	command.Env = slices.Concat(inherited, []string{"KUBECONFIG=" + os.DevNull})
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("helm %s: %w: %s%s", args[0], err, &stdout, &stderr)
	}
	return stdout.String(), nil
}
