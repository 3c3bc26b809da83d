// Pack writes the container image and the chart's package. The same input always gives the same bytes.
//
//	pack VERSION DIRECTORY ARCH...
//
// The directory has a geosync-linux-ARCH for each architecture. Run it from the top of the checkout.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 3 {
		return errors.New("give VERSION DIRECTORY ARCH")
	}
	version, dir, arches := args[0], args[1], args[2:]
	return errors.Join(writeImage(version, dir, arches), writeChart(version, dir))
}

// files has contents by path. A path that ends in a slash is a directory.
type files map[string][]byte

// readTree follows links to files.
func readTree(dir, prefix string) (files, error) {
	tree, found := os.DirFS(dir), files{}
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[prefix+path], err = fs.ReadFile(tree, path)
		}
		return err
	})
	return found, err
}

// archive leaves out times and owners.
func (f files) archive(executables ...string) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, path := range slices.Sorted(maps.Keys(f)) {
		header := &tar.Header{Name: path, Size: int64(len(f[path])), Mode: 0o644}
		if strings.HasSuffix(path, "/") || slices.Contains(executables, path) {
			header.Mode = 0o755
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f[path]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
