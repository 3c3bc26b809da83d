package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// classList is where a JVM of a recording lab names the classes that it loads, in its own directory.
	classList      = "classes.list"
	archiveTimeout = 10 * time.Minute
)

// archive is the file of classes that the JVM has parsed already. Much of a boot is that parsing.
func (r release) archive() string { return filepath.Join(r.jars, "classes.jsa") }

// Prepare fetches a release, and makes the class archive from which labs then boot it,
// unless one is cached that fits this Java. Labs also run without an archive, but slower.
func Prepare(ctx context.Context, version string) error {
	r, err := install(ctx, version)
	if err != nil {
		return err
	}
	lock, err := lockFile(ctx, r.archive()+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if r.share(ctx, "-Xshare:on", "-XX:SharedArchiveFile="+r.archive(), "-version") == nil {
		return nil
	}
	dir, err := os.MkdirTemp("", "geosync-lab-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // the archive is whole either way
	if err := r.makeArchive(ctx, dir); err != nil {
		return fmt.Errorf("make the class archive of Pulsar %s: %w", r.version, err)
	}
	return nil
}

// share runs a JVM on the class path that an archive is tied to.
func (r release) share(ctx context.Context, args ...string) error {
	_, err := output(ctx, exec.Command(r.java, append([]string{"-cp", r.classPath()}, args...)...), archiveTimeout)
	return err
}

func (r release) makeArchive(ctx context.Context, dir string) error {
	if err := r.record(ctx, dir); err != nil {
		return err
	}
	classes, err := recordedClasses(dir)
	if err != nil {
		return err
	}
	list := filepath.Join(dir, classList)
	if err := writeLines(list, classes...); err != nil {
		return err
	}
	// Renamed into place, since another lab may be starting.
	fresh := r.archive() + ".new"
	if err := r.share(ctx, "-Xshare:dump", "-XX:SharedClassListFile="+list, "-XX:SharedArchiveFile="+fresh); err != nil {
		return err
	}
	return os.Rename(fresh, r.archive())
}

// record boots a cluster in dir, and has it do what most tests ask of one.
func (r release) record(ctx context.Context, dir string) error {
	l, err := New(dir)
	if err != nil {
		return err
	}
	defer l.Close()
	l.recording = true
	c, err := l.newCluster(r, ClusterOptions{})
	if err != nil {
		return err
	}
	if err := c.Start(ctx); err != nil {
		return err
	}
	const namespace, topic = "namespaces/acme/orders", "persistent/acme/orders/events"
	call := func(method, path string, body any) error {
		return c.Admin.Call(ctx, method, "/admin/v2/"+path, body, nil)
	}
	return errors.Join(
		call(http.MethodPut, "tenants/acme", `{"allowedClusters":["east"]}`),
		call(http.MethodPut, namespace, "{}"),
		call(http.MethodPut, topic+"/partitions", 1),
		// The health check produces and reads through the binary protocol.
		call(http.MethodGet, "brokers/health?topicVersion=V2", nil),
		call(http.MethodPut, topic+"/subscription/keep", nil),
		call(http.MethodGet, topic+"/partitioned-stats", nil),
		call(http.MethodGet, topic+"-partition-0/internalStats", nil),
		call(http.MethodPut, topic+"-partition-0/compaction", nil),
		call(http.MethodGet, namespace, nil),
		call(http.MethodDelete, topic+"/partitions?force=true", nil),
	)
}

// recordedClasses joins the lists of all JVMs that ran in dir.
func recordedClasses(dir string) ([]string, error) {
	lists, err := filepath.Glob(filepath.Join(dir, "*", classList))
	if err != nil {
		return nil, err
	}
	var classes []string
	seen := map[string]bool{}
	for _, list := range lists {
		text, err := os.ReadFile(list)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			// A kill may cut the last line short. Ids count within one list, and a class with a source needs them.
			entry, whole := strings.CutSuffix(line, "\n")
			entry, _, _ = strings.Cut(entry, " id: ")
			if whole && !strings.Contains(line, " source: ") && !seen[entry] {
				seen[entry] = true
				classes = append(classes, entry)
			}
		}
	}
	return classes, nil
}
