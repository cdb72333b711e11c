// Command image packs a static Linux binary into an image archive that docker
// load and crane push take. It needs no Docker engine and no registry, and the
// same binary always gives the same bytes.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	binary := flag.String("binary", "", "the static Linux binary, whose architecture the image takes")
	tag := flag.String("tag", "", "the image's name, as REPOSITORY:TAG")
	output := flag.String("output", "", "the archive to write")
	flag.Parse()
	if err := write(*binary, *tag, *output); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func write(binaryPath, reference, output string) error {
	if binaryPath == "" || reference == "" || output == "" {
		return errors.New("give -binary, -tag and -output")
	}
	tag, err := name.NewTag(reference)
	if err != nil {
		return fmt.Errorf("cannot name an image %q; write REPOSITORY:TAG: %w", reference, err)
	}
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return fmt.Errorf("reading the binary: %w", err)
	}
	image, err := assemble(binary, tag.TagStr())
	if err != nil {
		return fmt.Errorf("%s: %w", binaryPath, err)
	}
	// Half an archive must not be taken for a whole one.
	partial := output + ".partial"
	defer os.Remove(partial)
	if err := tarball.WriteToFile(partial, tag, image); err != nil {
		return fmt.Errorf("writing the archive: %w", err)
	}
	return os.Rename(partial, output)
}
