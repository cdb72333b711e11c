package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const reference = "example:v1"

// program returns the headers of a Linux program with one segment.
func program(t *testing.T, machine elf.Machine, segment elf.ProgType) []byte {
	headerSize, segmentSize := binary.Size(elf.Header64{}), binary.Size(elf.Prog64{})
	content, err := binary.Append(nil, binary.LittleEndian, struct {
		Header  elf.Header64
		Segment elf.Prog64
	}{elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
		Phoff: uint64(headerSize), Phentsize: uint16(segmentSize), Phnum: 1,
	}, elf.Prog64{Type: uint32(segment)}})
	require.NoError(t, err)
	return content
}

func archiveOf(t *testing.T, content []byte, tag string) (string, error) {
	dir := t.TempDir()
	input, output := filepath.Join(dir, "program"), filepath.Join(dir, "image.tar")
	require.NoError(t, os.WriteFile(input, content, 0o600))
	return output, write(input, tag, output)
}

func imageOf(t *testing.T, content []byte) v1.Image {
	path, err := archiveOf(t, content, reference)
	require.NoError(t, err)
	image, err := tarball.ImageFromPath(path, nil)
	require.NoError(t, err)
	require.NoError(t, validate.Image(image))
	return image
}

func fileIn(t *testing.T, image v1.Image, path string) (*tar.Header, []byte) {
	root := mutate.Extract(image)
	defer root.Close()
	for reader := tar.NewReader(root); ; {
		header, err := reader.Next()
		require.NoError(t, err, "looking for %s", path)
		if filepath.Clean(header.Name) == path {
			content, err := io.ReadAll(reader)
			require.NoError(t, err)
			return header, content
		}
	}
}

func TestTheImageRunsAsUpstreamsDoes(t *testing.T) {
	for architecture, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		t.Run(architecture, func(t *testing.T) {
			want := program(t, machine, elf.PT_LOAD)
			image := imageOf(t, want)
			file, err := image.ConfigFile()
			require.NoError(t, err)
			assert.Equal(t, "linux/"+architecture, file.Platform().String())
			assert.Equal(t, []string{"/cluster-autoscaler"}, file.Config.Cmd)
			assert.Empty(t, file.Config.Entrypoint)
			assert.Equal(t, "/", file.Config.WorkingDir)
			assert.Equal(t, "65532:65532", file.Config.User)

			header, got := fileIn(t, image, "cluster-autoscaler")
			assert.Equal(t, want, got)
			assert.EqualValues(t, 0o755, header.Mode)
			assert.Zero(t, header.Uid, "the process must not own its binary")
			header, _ = fileIn(t, image, "tmp")
			assert.EqualValues(t, 0o1777, header.Mode)
		})
	}
}

func TestTheImageTrustsTheCloudsRoots(t *testing.T) {
	_, text := fileIn(t, imageOf(t, program(t, elf.EM_X86_64, elf.PT_LOAD)), "etc/ssl/certs/ca-certificates.crt")
	var names []string
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		require.NoError(t, err)
		names = append(names, certificate.Subject.CommonName)
	}
	assert.Subset(t, names, []string{"Amazon Root CA 1", "GTS Root R1", "ISRG Root X1"})
}

func TestTheSameBinaryGivesTheSameArchive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var archives [2][]byte
		for i := range archives {
			path, err := archiveOf(t, program(t, elf.EM_X86_64, elf.PT_LOAD), reference)
			require.NoError(t, err)
			archives[i], err = os.ReadFile(path)
			require.NoError(t, err)
			time.Sleep(48 * time.Hour)
		}
		assert.True(t, bytes.Equal(archives[0], archives[1]), "the archives differ")
	})
}

func TestWhatCannotRunIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		content   []byte
		tag, want string
	}{
		"a script":             {[]byte("#!/bin/sh\necho hello, world\n"), reference, "GOOS=linux"},
		"a dynamic program":    {program(t, elf.EM_X86_64, elf.PT_INTERP), reference, "CGO_ENABLED=0"},
		"another architecture": {program(t, elf.EM_RISCV, elf.PT_LOAD), reference, "amd64 or arm64"},
		"a bad tag":            {program(t, elf.EM_X86_64, elf.PT_LOAD), "example:v1+2", "REPOSITORY:TAG"},
	} {
		t.Run(name, func(t *testing.T) {
			path, err := archiveOf(t, c.content, c.tag)
			require.ErrorContains(t, err, c.want)
			assert.NoFileExists(t, path)
		})
	}
}
