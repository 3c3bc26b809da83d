//go:build integration

// Package consistency_test proves sync, sync on a miss and write concerns on real clusters.
package consistency_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost

	everywhere = `{"allowedClusters":["east","west","dr"]}`
	onAll      = `{"replication_clusters":["east"],"allowed_clusters":["east","west","dr"]}`
)

// rounds is how often a write is synced and read. The slow tests raise it.
var rounds = 50

type trio struct {
	*lab.Federation
	east, west, dr *lab.Cluster
}

func start(t testing.TB, l *lab.Lab, o lab.FederationOptions, tenants ...string) trio {
	o.Clusters = []lab.ClusterOptions{{Name: "east"}, {Name: "west", Sidecars: 2}, {Name: "dr"}}
	f, err := l.StartFederation(t.Context(), o)
	lab.Must(t, err)
	lab.Must(t, f.RegisterClusters(t.Context()))
	c := trio{f, f.Cluster("east"), f.Cluster("west"), f.Cluster("dr")}
	for _, tenant := range tenants {
		expect.Call(t, c.east, put, "tenants/"+tenant, everywhere)
	}
	expect.Quiet(t, f.Clusters...)
	return c
}

// The clusters form a chain, so that west relays. Only the last step does lasting harm.
func TestConsistency(t *testing.T) {
	c := start(t, lab.ForTest(t), lab.FederationOptions{
		Links:     []string{"east <-> west", "{link: west <-> dr, exclude: [acme/private]}"},
		WatchOnly: []string{"dr"}, Race: expect.Slow,
		ExtraConfig: `writeConcern:
  - {namespaces: [one/*], peers: 1, clusters: [east]}
  - {namespaces: [every/*], peers: all, clusters: [east]}`,
	}, "acme", "one", "every")

	t.Run("write, sync, read", c.writeSyncRead)
	t.Run("without sync, reads miss", c.readsMiss)
	t.Run("a cluster with no gateway is covered", c.syncFromWatchOnly)
	t.Run("tokens", c.tokens)
	t.Run("a timeout names the link", c.syncTimesOut)
	t.Run("sync on a miss", c.syncOnMiss)
	t.Run("a peer leaves the in-sync set and rejoins", c.peerLeaves)
	t.Run("east is destroyed under load", c.eastIsDestroyed)
}

// run runs a command that must end with this status and print these texts.
func (c trio) run(t *testing.T, want int, input, command string, texts ...string) string {
	t.Helper()
	result, err := c.RunWithInput(t.Context(), input, strings.Fields(command)...)
	lab.Must(t, err)
	output := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	if result.Status != want || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		t.Fatalf("%s: want exit status %d and %q, got %s", command, want, texts, result)
	}
	return result.Stdout
}

// code returns the status of one admin call.
func code(t *testing.T, on *lab.Cluster, method, path string, body any) int {
	t.Helper()
	status, _, err := on.Admin.Do(t.Context(), method, "/admin/v2/"+path, body)
	lab.Must(t, err)
	return status
}

// heal ends every cut, and waits for the links and for east's peers.
func (c trio) heal(t *testing.T) {
	t.Helper()
	for _, pair := range [][2]string{{"east", "west"}, {"east", "dr"}, {"west", "dr"}} {
		c.SetDelay(pair[0], pair[1], 0)
		lab.Must(t, c.Heal(pair[0], pair[1]))
	}
	expect.Quiet(t, c.Clusters...)
	c.inSync(t, "west", "dr")
}

func (c trio) inSync(t testing.TB, peers ...string) {
	t.Helper()
	expect.Status(t, c.east, fmt.Sprint("in sync: ", peers), func(s status.Sidecar) bool {
		return len(s.Peers) == 2 && !slices.ContainsFunc(s.Peers, func(p status.Peer) bool { return p.InSync != slices.Contains(peers, p.Cluster) })
	})
}

// measures reports whether a sidecar of the cluster has a metric's line that starts so.
func measures(t *testing.T, on *lab.Cluster, prefix string) bool {
	t.Helper()
	return slices.ContainsFunc(on.Sidecars, func(s *lab.Sidecar) bool {
		_, text, err := s.API.Do(t.Context(), get, "/metrics", nil)
		lab.Must(t, err)
		return strings.Contains(string(text), "\n"+prefix)
	})
}

// configure adds a line to a cluster's own entry, and restarts its sidecars.
func (c trio) configure(t *testing.T, on *lab.Cluster, line string) {
	t.Helper()
	text, err := os.ReadFile(c.ConfigFile(on.Name))
	lab.Must(t, err)
	entry := "  " + on.Name + ":\n"
	lab.Must(t, os.WriteFile(c.ConfigFile(on.Name), []byte(strings.Replace(string(text), entry, entry+"    "+line+"\n", 1)), 0o600))
	for _, sidecar := range on.Sidecars {
		lab.Must(t, sidecar.Stop())
		lab.Must(t, sidecar.Start())
		lab.Must(t, sidecar.WaitReady(t.Context()))
	}
	c.heal(t)
}
