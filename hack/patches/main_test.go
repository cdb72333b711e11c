package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const list, extra = "app/list.txt", "app/extra.txt"

// fixture is a made-up repository at its base commit, with a series of two
// patches that both insert into one file.
type fixture struct {
	t      *testing.T
	repo   checkout
	series string
}

func newFixture(t *testing.T) fixture {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	f := fixture{t: t, repo: checkout(t.TempDir()), series: t.TempDir()}
	f.git("init")
	f.commit("base", "1\n3\n5\n")
	f.commit("first", "1\n2\n3\n5\n6\n")
	f.write(extra, "new\n")
	f.commit("second", "1\n2\n3\n4\n5\n6\n")
	f.git("format-patch", "-2", "-U0", "--full-index", "--no-signature", "-o", f.series)
	f.git("reset", "--hard", "HEAD~2")
	return f
}

func (f fixture) git(args ...string) string {
	out, err := f.repo.git(f.t.Context(), "", args...)
	require.NoError(f.t, err)
	return out
}

func (f fixture) path(name string) string { return filepath.Join(string(f.repo), name) }

func (f fixture) write(name, text string) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	require.NoError(f.t, os.WriteFile(f.path(name), []byte(text), 0o644))
}

func (f fixture) read(name string) string {
	text, err := os.ReadFile(f.path(name))
	require.NoError(f.t, err)
	return string(text)
}

func (f fixture) commit(subject, listText string) {
	f.write(list, listText)
	f.git("add", ".")
	f.git("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", subject)
}

func (f fixture) editSecondPatch(from, to string) {
	path := filepath.Join(f.series, "0002-second.patch")
	text, err := os.ReadFile(path)
	require.NoError(f.t, err)
	require.Contains(f.t, string(text), from)
	require.NoError(f.t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), from, to)), 0o644))
}

func (f fixture) apply() error {
	return run(f.t.Context(), f.series, string(f.repo), false, io.Discard)
}

func TestAppliesOnce(t *testing.T) {
	f := newFixture(t)
	for _, want := range []string{"Applied 0002-second.patch", "already has the series"} {
		var out strings.Builder
		require.NoError(t, run(t.Context(), f.series, f.path("app"), false, &out))
		assert.Contains(t, out.String(), want)
		assert.Equal(t, "1\n2\n3\n4\n5\n6\n", f.read(list))
		assert.Equal(t, "new\n", f.read(extra))
	}
}

func TestCheckChangesNothing(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, run(t.Context(), f.series, string(f.repo), true, io.Discard))
	assert.Empty(t, f.git("status", "--porcelain"))
}

func TestAppliesToACRLFCheckout(t *testing.T) {
	f := newFixture(t)
	f.git("config", "core.autocrlf", "true")
	require.NoError(t, os.Remove(f.path(list)))
	f.git("restore", ".")
	require.Equal(t, "1\r\n3\r\n5\r\n", f.read(list))
	require.NoError(t, f.apply())
	assert.Equal(t, "1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n", f.read(list))
}

func TestRefusesAndChangesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(fixture)
		want  string
	}{
		"another version":  {func(f fixture) { f.commit("later", "0\n1\n3\n5\n") }, list + " is blob"},
		"uncommitted edit": {func(f fixture) { f.write(list, "1\n3\n5\n7\n") }, list + " is blob"},
		"missing file":     {func(f fixture) { f.git("rm", list) }, list + " is missing"},
		"file in the way":  {func(f fixture) { f.write(extra, "mine\n") }, extra + " exists already"},
		"missing patch": {func(f fixture) {
			require.NoError(f.t, os.Remove(filepath.Join(f.series, "0001-first.patch")))
		}, "0001-*.patch"},
		"patch of another series": {func(f fixture) {
			f.editSecondPatch(f.git("rev-parse", "ORIG_HEAD~:"+list), strings.Repeat("a", 40))
		}, "earlier patches"},
		"CRLF patch":     {func(f fixture) { f.editSecondPatch("\n", "\r\n") }, "CRLF"},
		"function name":  {func(f fixture) { f.editSecondPatch(" @@\n", " @@ func main() {\n") }, "bare insertion"},
		"context line":   {func(f fixture) { f.editSecondPatch("\n+4\n", "\n+4\n 5\n") }, "bare insertion"},
		"removed line":   {func(f fixture) { f.editSecondPatch("-3,0 +4 @@\n", "-4 +4 @@\n-5\n") }, "bare insertion"},
		"wrong count":    {func(f fixture) { f.editSecondPatch("\n+4\n", "\n+4\n+4\n") }, "miscounts"},
		"short blob ids": {func(f fixture) { f.editSecondPatch(string(absent), "0000000") }, "full blob ids"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			test.spoil(f)
			state := func() string { return f.git("status", "--porcelain") + f.git("diff") }
			before := state()
			require.ErrorContains(t, f.apply(), test.want)
			assert.Equal(t, before, state())
		})
	}
}

func TestReportsAResultThatWasNotRecorded(t *testing.T) {
	f := newFixture(t)
	f.editSecondPatch("\n+4\n", "\n+four\n")
	assert.ErrorContains(t, f.apply(), "not the recorded one")
}

func TestNamesAWrongDirectory(t *testing.T) {
	f := newFixture(t)
	require.ErrorContains(t, run(t.Context(), f.series, f.path("nowhere"), false, io.Discard), "give a git checkout")
	require.ErrorContains(t, run(t.Context(), f.path("nowhere"), string(f.repo), false, io.Discard), "-series")
	require.ErrorContains(t, run(t.Context(), f.path("app"), string(f.repo), false, io.Discard), "no .patch file")
}
