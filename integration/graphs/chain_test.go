//go:build integration

package graphs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

const onAll = `{"replication_clusters":["west"],"allowed_clusters":["west","east","hub"]}`

// rounds is how often a write is synced and read. The slow tests raise it.
var rounds = 50

// chain is the trio in a row, so that east relays what west writes.
type chain struct{ trio }

func chainLayout() layout {
	return layout{
		links: []string{"west <-> east", "{link: east <-> hub, exclude: [acme/private]}"},
		top: `writeConcern:
  - {namespaces: [one/*], peers: 1, clusters: [west]}
  - {namespaces: [every/*], peers: all, clusters: [west]}`,
	}
}

func (c chain) consistency(t *testing.T) {
	for _, tenant := range []string{"acme", "one", "every"} {
		expect.Call(t, c.west, put, "tenants/"+tenant, everywhere)
	}
	expect.Quiet(t, c.Clusters...)

	t.Run("write, sync, read", c.writeSyncRead)
	t.Run("without sync, reads miss", c.readsMiss)
	t.Run("a cluster with no gateway is covered", c.syncFromWatchOnly)
	t.Run("tokens", c.tokens)
	t.Run("a timeout names the link", c.syncTimesOut)
	t.Run("sync on a miss", c.syncOnMiss)
	t.Run("a peer leaves the in-sync set and rejoins", c.peerLeaves)
}

// code returns the status of one admin call.
func code(t *testing.T, on *lab.Cluster, method, path string, body any) int {
	t.Helper()
	status, _, err := on.Admin.Do(t.Context(), method, "/admin/v2/"+path, body)
	lab.Must(t, err)
	return status
}

// heal ends every cut, and waits for the links and for west's peers.
func (c chain) heal(t *testing.T) {
	t.Helper()
	for _, pair := range [][2]string{{"west", "east"}, {"west", "hub"}, {"east", "hub"}} {
		c.SetDelay(pair[0], pair[1], 0)
		lab.Must(t, c.Heal(pair[0], pair[1]))
	}
	expect.Quiet(t, c.Clusters...)
	inSync(t, c.west, "east", "hub")
}

func inSync(t testing.TB, writer *lab.Cluster, peers ...string) {
	t.Helper()
	expect.Status(t, writer, fmt.Sprint("in sync: ", peers), func(s status.Sidecar) bool {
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
