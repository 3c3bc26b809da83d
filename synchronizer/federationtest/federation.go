// Package federationtest runs real synchronizers, write concerns and reconcilers,
// wired as package sidecar wires them, over logs, stores and brokers in memory.
// It needs the clock of testing/synctest, so a minute costs milliseconds.
//
// Beyond what packages memory and admintest leave out, it has no gateway, no HTTP
// between sidecars and no skewed clocks. A frozen sidecar's I/O stands still, but
// its timers run on.
package federationtest

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const (
	// patience is how long Await waits.
	patience = 2 * time.Minute
	// traceLines is how much of the trace a failed test prints.
	traceLines = 200
)

// Options describe a federation.
type Options struct {
	Links    cluster.Graph
	Sidecars int               // of each cluster; 0 stands for 1
	Concerns []cluster.Concern // of every cluster
}

// Chain returns links both ways between each cluster and the next.
func Chain(names ...string) (links cluster.Graph) {
	for i, to := range names[1:] {
		links = append(links, cluster.Link{From: names[i], To: to}, cluster.Link{From: to, To: names[i]})
	}
	return links
}

// Federation is clusters and their sidecars.
type Federation struct {
	Clusters []*Cluster // in the order in which the links name them

	t       *testing.T
	options Options
	names   []string
	logger  *slog.Logger
	began   time.Time

	mu    sync.Mutex
	trace []string
	fired map[Fault]int
}

// Start returns once every link is up. It must be called inside synctest.Test, and
// all stops when that ends.
func Start(t *testing.T, options Options) *Federation {
	t.Helper()
	f := &Federation{t: t, options: options, began: time.Now(), fired: map[Fault]int{}}
	f.logger = slog.New(slog.NewTextHandler(tracer{f}, &slog.HandlerOptions{ReplaceAttr: f.sinceStart}))
	for _, link := range options.Links {
		for _, name := range []string{link.From, link.To} {
			if !slices.Contains(f.names, name) {
				f.names = append(f.names, name)
			}
		}
	}
	for _, name := range f.names {
		f.Clusters = append(f.Clusters, newCluster(f, name))
	}
	t.Cleanup(f.stop)
	for _, c := range f.Clusters {
		for range max(options.Sidecars, 1) {
			c.StartSidecar()
		}
	}
	f.AwaitHealth()
	return f
}

func (f *Federation) stop() {
	for _, c := range f.Clusters {
		c.stop()
		if unknown := c.Broker.Unknown(); len(unknown) > 0 {
			f.t.Errorf("the broker of %s has no route for %q", c.Name, unknown)
		}
	}
	time.Sleep(time.Minute) // lets what is in flight end, since the clock stops with the test
	if f.t.Failed() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.t.Logf("the end of the trace:\n%s", strings.Join(f.trace[max(len(f.trace)-traceLines, 0):], ""))
	}
}

// Cluster returns one by its name.
func (f *Federation) Cluster(name string) *Cluster { return f.Clusters[slices.Index(f.names, name)] }

// Await ends the test unless a condition comes true.
func (f *Federation) Await(what string, done func() bool) {
	f.t.Helper()
	f.Eventually(func() error {
		if !done() {
			return fmt.Errorf("still waiting until %s", what)
		}
		return nil
	})
}

// Eventually ends the test with the check's last error, unless that comes to be nil.
func (f *Federation) Eventually(check func() error) {
	f.t.Helper()
	if err := wait.Retry(context.Background(), patience, 100*time.Millisecond, func(context.Context) error { return check() }); err != nil {
		f.t.Fatalf("after %v: %v", patience, err)
	}
}

// AwaitHealth waits until every sidecar that runs is ready, and every link is up.
func (f *Federation) AwaitHealth() {
	f.t.Helper()
	f.Eventually(func() error {
		for _, c := range f.Clusters {
			for _, s := range c.Sidecars() {
				report := s.Status()
				if !report.Ready || slices.ContainsFunc(report.Links, func(l status.Link) bool { return l.State != status.Up }) {
					return fmt.Errorf("%s is not well: %+v", s.Name, report)
				}
			}
		}
		return nil
	})
}

// Fired returns how often a fault has struck.
func (f *Federation) Fired(fault Fault) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fired[fault]
}

func (f *Federation) fire(fault Fault, where string) {
	f.logger.Warn("FAULT", "kind", fault, "at", where)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fired[fault]++
}

func (f *Federation) sinceStart(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Duration(a.Key, time.Since(f.began).Round(time.Millisecond))
	}
	return a
}

type tracer struct{ *Federation }

func (t tracer) Write(line []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trace = append(t.trace, string(line))
	return len(line), nil
}
