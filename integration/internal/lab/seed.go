package lab

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A seed is ZooKeeper's data just after Pulsar's own tool has set a cluster up. It is cached
// beside the jars, since the tool takes a JVM for what is the same each time but for two URLs.

// These URLs stand in a seed for those of the cluster.
const (
	seedAdminURL   = "http://seed.invalid:8080"
	seedServiceURL = "pulsar://seed.invalid:6650"
)

// takesSeed reports whether the stores are plain single servers that have never run.
// Sidecars that came first are to see the setup happen.
func (c *Cluster) takesSeed() bool {
	special := func(m *Member) bool { return m.PID() != 0 || m.tlsAddr != "" }
	return c.Oxia == nil && c.Shared == nil && !c.lab.FullJIT && !c.lab.recording && len(c.ZooKeeper.Members) == 1 &&
		!slices.ContainsFunc(c.members(), special) && !slices.ContainsFunc(c.Sidecars, (*Sidecar).Running)
}

// startFromSeed starts the stores with the cluster's first metadata in them.
func (c *Cluster) startFromSeed(ctx context.Context) error {
	seed, err := c.seed(ctx)
	if err != nil {
		return fmt.Errorf("make the first metadata of %s: %w", c.Name, err)
	}
	for _, m := range c.members() {
		if err := os.CopyFS(m.dataDir, os.DirFS(filepath.Join(seed, m.Name))); err != nil {
			return err
		}
	}
	if err := c.startStores(ctx); err != nil {
		return err
	}
	record, err := c.Store.Get(c.recordPath())
	if err != nil {
		return err
	}
	urls := strings.NewReplacer(seedAdminURL, c.AdminURL(), seedServiceURL, c.ServiceURL())
	return c.Store.Put(c.recordPath(), []byte(urls.Replace(string(record))))
}

// seed returns a directory that has the data of each member under its name, and makes it if need be.
func (c *Cluster) seed(ctx context.Context) (string, error) {
	o := ClusterOptions{
		Name: c.Name, Chroot: "/" + c.Store.chroot,
		SharedRoot: c.LocalStore == c.Store, SeparateLocalStore: c.LocalZooKeeper != c.ZooKeeper,
	}
	name := fmt.Sprintf("%s-%s-%t-%t", o.Name, c.Store.chroot, o.SharedRoot, o.SeparateLocalStore)
	seed := filepath.Join(c.release.jars, "seeds", url.PathEscape(name))
	lock, err := lockFile(ctx, seed+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(seed) {
		return seed, nil
	}
	// Renamed into place, since an interrupted run leaves half of it.
	fresh := seed + ".new"
	if err := os.RemoveAll(fresh); err != nil {
		return "", err
	}
	if err := c.release.makeSeed(ctx, o, filepath.Join(c.lab.dir, c.Name+"-seed"), fresh); err != nil {
		return "", err
	}
	return seed, os.Rename(fresh, seed)
}

// makeSeed sets a cluster up in a lab of its own in dir, and copies its data to seed.
func (r release) makeSeed(ctx context.Context, o ClusterOptions, dir, seed string) error {
	l, err := New(dir)
	if err != nil {
		return err
	}
	defer l.Close()
	c, err := l.newCluster(r, o)
	if err != nil {
		return err
	}
	if err := c.startStores(ctx); err != nil {
		return err
	}
	if err := c.setUp(ctx, c.Store.URL(), seedAdminURL, seedServiceURL); err != nil {
		return err
	}
	return each(c.members(), func(m *Member) error {
		m.Kill()
		return os.CopyFS(filepath.Join(seed, m.Name), os.DirFS(m.dataDir))
	})
}
