package main

import (
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// writeImage writes an OCI layout as an archive, with one index over all architectures.
func writeImage(version, dir string, arches []string) error {
	var index v1.ImageIndex = empty.Index
	for _, arch := range arches {
		image, err := imageOf(version, arch, filepath.Join(dir, "geosync-linux-"+arch))
		if err != nil {
			return err
		}
		platform := &v1.Platform{OS: "linux", Architecture: arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	stage, err := os.MkdirTemp("", "geosync-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	root, err := layout.Write(stage, empty.Index)
	if err != nil {
		return err
	}
	tag := strings.ReplaceAll(version, "+", "_") // as the chart spells it
	if err := root.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": tag})); err != nil {
		return err
	}
	tree, err := readTree(stage, "")
	if err != nil {
		return err
	}
	archive, err := tree.archive()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "geosync-image.tar"), archive, 0o644)
}

func imageOf(version, arch, binaryFile string) (v1.Image, error) {
	binary, binaryErr := os.ReadFile(binaryFile)
	license, licenseErr := os.ReadFile("LICENSE")
	if err := errors.Join(binaryErr, licenseErr); err != nil {
		return nil, err
	}
	archive, err := files{
		"geosync": binary, "LICENSE": license, "etc/": nil, "etc/geosync/": nil, "etc/ssl/": nil, "etc/ssl/certs/": nil,
		"etc/ssl/certs/ca-certificates.crt": rootCertificates(),
	}.archive("geosync")
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(blank, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "65532:65532", Entrypoint: []string{"/geosync"}, Env: []string{"GEOSYNC_CONFIG=/etc/geosync/geosync.yaml"},
			Labels: map[string]string{
				"org.opencontainers.image.title": "geosync", "org.opencontainers.image.version": version, "org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// rootCertificates come from a module, since the building host's would differ. A file cannot say that one is trusted only in part.
func rootCertificates() (all []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}
