//go:build integration && slow

package kubernetes

import (
	"crypto/x509"
	"io"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// image is the built one for an architecture, unpacked.
type image struct {
	v1.Config
	tag, root string
}

func unpack(t *testing.T, arch string) image {
	dir, unpacked := t.TempDir(), image{root: t.TempDir()}
	run(t, "tar", "-xf", built("geosync-image.tar"), "-C", dir)
	top, err := layout.ImageIndexFromPath(dir)
	lab.Must(t, err)
	lab.Must(t, validate.Index(top))
	tags, err := top.IndexManifest()
	lab.Must(t, err)
	unpacked.tag = tags.Manifests[0].Annotations["org.opencontainers.image.ref.name"]
	index, err := top.ImageIndex(tags.Manifests[0].Digest)
	lab.Must(t, err)
	platforms, err := index.IndexManifest()
	lab.Must(t, err)
	for _, manifest := range platforms.Manifests {
		if manifest.Platform.String() != "linux/"+arch {
			continue
		}
		img, err := index.Image(manifest.Digest)
		lab.Must(t, err)
		config, err := img.ConfigFile()
		lab.Must(t, err)
		unpacked.Config = config.Config
		files, err := io.ReadAll(mutate.Extract(img))
		lab.Must(t, err)
		run(t, "tar", "-xf", write(t, string(files)), "-C", unpacked.root)
		return unpacked
	}
	t.Fatalf("the image has nothing for %s: %+v", arch, platforms)
	return unpacked
}

func TestTheImageAndTheChartAreTheSameEachTime(t *testing.T) {
	for _, file := range []string{"geosync-image.tar", "geosync-1.2.3+test.tgz"} {
		if read(t, built(file)) != read(t, built("../second/"+file)) {
			t.Errorf("two builds of %s differ", file)
		}
		expect.Says(t, read(t, built("SHA256SUMS")), file)
	}
	for _, arch := range []string{"amd64", "arm64"} {
		img := unpack(t, arch)
		if read(t, img.root+"/geosync") != read(t, built("geosync-linux-"+arch)) || img.User != "65532:65532" {
			t.Errorf("the image for %s has another binary, or runs as %q", arch, img.User)
		}
		if !x509.NewCertPool().AppendCertsFromPEM([]byte(read(t, img.root+"/etc/ssl/certs/ca-certificates.crt"))) {
			t.Errorf("the image for %s has no root certificate", arch)
		}
	}
}
