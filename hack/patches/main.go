// Command patches applies the series in patches/ to a checkout of
// kubernetes/autoscaler. The patches have no context, so git would put them into
// any version without complaint; this first checks each file's blob id.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// baseTag is the version whose files the series expects.
const baseTag = "cluster-autoscaler-1.36.1"

func main() {
	dir := flag.String("series", "patches", "the `directory` that holds the patches")
	checkOnly := flag.Bool("check", false, "check the checkout and change nothing")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: go run ./hack/patches [flags] CHECKOUT\n\nApplies Ladder's patches to your checkout of kubernetes/autoscaler at %s.\n\n", baseTag)
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), *dir, flag.Arg(0), *checkOnly, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "patches:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, seriesDir, checkoutDir string, checkOnly bool, out io.Writer) error {
	s, err := readSeries(seriesDir)
	if err != nil {
		return err
	}
	// From a subdirectory, git apply would silently skip the files outside it.
	top, err := checkout(checkoutDir).git(ctx, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return fmt.Errorf("%w; give a git checkout of kubernetes/autoscaler", err)
	}
	c := checkout(top)
	before, after := s.ends()
	found, err := c.blobs(ctx, maps.Keys(before))
	switch {
	case err != nil:
		return err
	case maps.Equal(found, after):
		fmt.Fprintf(out, "%s already has the series\n", c)
		return nil
	case !maps.Equal(found, before):
		return fmt.Errorf("the series does not fit %s, so nothing was changed:\n%sUse a clean checkout of the tag %s", c, differences(found, before), baseTag)
	case checkOnly:
		fmt.Fprintf(out, "The series fits %s\n", c)
		return nil
	}

	// As one input, the series is applied whole or not at all.
	var all strings.Builder
	for _, p := range s {
		all.WriteString(p.text)
	}
	if _, err := c.git(ctx, all.String(), "apply", "--unidiff-zero", "--whitespace=nowarn"); err != nil {
		return err
	}
	if found, err = c.blobs(ctx, maps.Keys(after)); err != nil {
		return err
	}
	if !maps.Equal(found, after) {
		return fmt.Errorf("the result is not the recorded one:\n%sDo not build it. Restore the patches and the checkout, and try again", differences(found, after))
	}
	for _, p := range s {
		fmt.Fprintln(out, "Applied", p.name)
	}
	return nil
}

func differences(found, want map[string]blobID) string {
	var lines strings.Builder
	for _, path := range slices.Sorted(maps.Keys(want)) {
		switch {
		case found[path] == want[path]:
		case found[path] == absent:
			fmt.Fprintf(&lines, "  %s is missing\n", path)
		case want[path] == absent:
			fmt.Fprintf(&lines, "  %s exists already\n", path)
		default:
			fmt.Fprintf(&lines, "  %s is blob %.12s, not %.12s\n", path, found[path], want[path])
		}
	}
	return lines.String()
}

// checkout is the directory of a git work tree.
type checkout string

func (c checkout) git(ctx context.Context, input string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(ctx, "git", append([]string{"-C", string(c)}, args...)...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %s", args[0], c, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}

// blobs hashes the work tree, not HEAD, so that uncommitted edits count. Git
// does the hashing, because it undoes the checkout's line ending conversion.
func (c checkout) blobs(ctx context.Context, paths iter.Seq[string]) (map[string]blobID, error) {
	found := map[string]blobID{}
	for path := range paths {
		if _, err := os.Lstat(filepath.Join(string(c), path)); errors.Is(err, fs.ErrNotExist) {
			found[path] = absent
			continue
		}
		id, err := c.git(ctx, "", "hash-object", "--", path)
		if err != nil {
			return nil, err
		}
		found[path] = blobID(id)
	}
	return found, nil
}
