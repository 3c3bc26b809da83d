//go:build integration

package logs_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const orders = "namespaces/acme/orders"

// site is where docs/runbooks.md is followed: east, which has the trouble, and west.
type site struct {
	expect.Reader
	east, west *lab.Cluster
	lab        *lab.Lab
}

func start(t *testing.T, east lab.ClusterOptions, link string) site {
	east.Name = "east"
	l := lab.ForTest(t)
	f, err := l.StartFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{east, {Name: "west"}}, Links: []string{link}})
	lab.Must(t, err)
	lab.Must(t, f.RegisterClusters(t.Context()))
	return newSite(t, l, f)
}

func newSite(t *testing.T, l *lab.Lab, f *lab.Federation) site {
	s := site{expect.Reader{Federation: f, Page: "runbooks.md", Dir: t.TempDir()}, f.Cluster("east"), f.Cluster("west"), l}
	expect.Call(t, s.east, put, "tenants/acme", `{"allowedClusters":["east","west"]}`)
	s.create(t, "orders")
	return s
}

// create makes namespaces on east, and waits until west has them.
func (s site) create(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		expect.Call(t, s.east, put, "namespaces/acme/"+name, "{}")
		expect.Answers(t, s.west, "namespaces/acme/"+name, "east")
	}
}

// setTTL writes on one cluster, and waits until both brokers show it.
func (s site) setTTL(t *testing.T, on *lab.Cluster, namespace, seconds string) {
	t.Helper()
	expect.Call(t, on, post, namespace+"/messageTTL", seconds)
	expect.Answers(t, s.east, namespace+"/messageTTL", seconds)
	expect.Answers(t, s.west, namespace+"/messageTTL", seconds)
}

// follow waits where an operator would, until links have connected.
func (s site) follow(t *testing.T, heading string, others expect.Steps) string {
	t.Helper()
	s.Before = func(line string) string {
		if line == "geosync status" || line == "geosync verify" {
			expect.Quiet(t, s.Clusters...)
		}
		return line
	}
	return s.Follow(t, heading, others)
}

// awaitLoss waits until every sidecar of east refuses writes, and says why.
func (s site) awaitLoss(t *testing.T) {
	t.Helper()
	for _, sidecar := range s.east.Sidecars {
		expect.Soon(t, sidecar.Name+" says that the log is lost", func() error {
			state, err := sidecar.Status(t.Context())
			if err == nil && (state.Ready || !strings.Contains(state.Reason, "geosync log rebuild")) {
				err = fmt.Errorf("it says %q", state.Reason)
			}
			return err
		})
	}
}

func (s site) file(name string) string { return filepath.Join(s.Dir, name) }
