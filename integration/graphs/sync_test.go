//go:build integration

package graphs_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/ops/syncs"
	"geosync/internal/status"
)

// far is a delay that no admin call outlasts for long, so a read that does not wait misses.
const far = 300 * time.Millisecond

func syncOn(t *testing.T, sidecar *lab.Sidecar) {
	t.Helper()
	lab.Must(t, sidecar.API.Call(t.Context(), post, syncs.SyncRoute.Path, syncs.Sync{TimeoutSeconds: 50}, nil))
}

func (c chain) writeSyncRead(t *testing.T) {
	defer c.heal(t)
	c.SetDelay("west", "east", 10*time.Millisecond)
	for i := range rounds {
		namespace := fmt.Sprint("namespaces/acme/round-", i)
		expect.Call(t, c.west, put, namespace, onAll)
		readers := []*lab.Cluster{c.east}
		if i%5 == 0 {
			readers = []*lab.Cluster{c.hub, c.east}
		}
		for _, on := range readers {
			syncOn(t, on.Sidecars[i%len(on.Sidecars)]) // the leader or the standby
			if got := code(t, on, get, namespace, nil); got != http.StatusOK {
				t.Fatalf("round %d: after a sync, %s answers %d", i, on.Name, got)
			}
		}
	}
}

// misses creates namespaces on west, and counts those that east lacks just after.
func (c chain) misses(t *testing.T, name string, between func()) (count int) {
	for i := range 5 {
		namespace := fmt.Sprint("namespaces/acme/", name, i)
		expect.Call(t, c.west, put, namespace, onAll)
		between()
		if code(t, c.east, get, namespace, nil) != http.StatusOK {
			count++
		}
	}
	return count
}

func (c chain) readsMiss(t *testing.T) {
	defer c.heal(t)
	c.SetDelay("west", "east", far)
	if c.misses(t, "unsynced-", func() {}) == 0 {
		t.Error("no read missed, so the rounds with a sync prove nothing")
	}
	if count := c.misses(t, "synced-", func() { c.run(t, 0, "sync --cluster east", "east has everything") }); count > 0 {
		t.Errorf("%d reads missed after a sync", count)
	}
}

func (c chain) syncFromWatchOnly(t *testing.T) {
	defer c.heal(t)
	c.SetDelay("east", "hub", far)
	expect.Call(t, c.hub, put, "tenants/from-hub", everywhere)
	syncOn(t, c.west.Sidecars[0])
	expect.Call(t, c.west, get, "tenants/from-hub", nil)
}

func (c chain) put(t *testing.T, key, document string) string {
	t.Helper()
	var written struct{ Token string }
	lab.Must(t, json.Unmarshal([]byte(c.feed(t, 0, document, "put --cluster west --yes --output json "+key)), &written))
	return written.Token
}

func (c chain) tokens(t *testing.T) {
	defer c.heal(t)
	c.SetDelay("west", "east", far)
	c.run(t, 0, "sync --cluster hub --token "+c.put(t, "acme/orders", onAll), "hub has the write of acme/orders")
	expect.Call(t, c.hub, get, "namespaces/acme/orders", nil)

	const edited = `{"replication_clusters":["west"],"allowed_clusters":["west","east","hub"],"message_ttl_in_seconds":4711}`
	token := c.put(t, "acme/orders", edited)
	c.run(t, 0, "get acme/orders --cluster hub --token "+token, "4711")
	if again := c.put(t, "acme/orders", edited); again != token {
		t.Errorf("a repeated put gives the token %q, and the first %q", again, token)
	}

	// With a timeout longer than the lab gives a command, only an answer at once passes.
	c.run(t, 1, "sync --cluster hub --timeout 20m --token "+c.put(t, "acme/private", onAll), "filtered out", "acme/private from west to hub")
	leaves := c.put(t, "acme/orders", `{"replication_clusters":["west"],"allowed_clusters":["west","hub"]}`)
	c.run(t, 1, "sync --cluster east --timeout 20m --token "+leaves, "held:", "acme/orders (leave)")
	c.run(t, 0, "sync --cluster east", "holds --cluster east` lists 1")
	c.run(t, 0, "sync --cluster east --token "+c.put(t, "acme/orders", onAll))
	for body, want := range map[string]int{"": http.StatusOK, `{"tokn":"x"}`: http.StatusBadRequest} {
		if got, reply, err := c.east.Sidecars[0].API.Do(t.Context(), post, syncs.SyncRoute.Path, body); err != nil || got != want {
			t.Errorf("a sync with the body %q gives %d %s, %v", body, got, reply, err)
		}
	}
	c.run(t, 2, "sync --cluster east --token gs1.cut-short", "not one that a write returned")
}

func (c chain) syncTimesOut(t *testing.T) {
	defer c.heal(t)
	c.Cut("west", "east")
	expect.Status(t, c.east, "its link is down", func(s status.Sidecar) bool { return s.Links[0].State == status.Down })
	token := c.put(t, "acme/cut-off", onAll)
	steps := map[string]func(*testing.T){}
	for name, command := range map[string]string{
		"the target": "sync --cluster east", "the target, with a token": "sync --cluster east --token " + token,
		"beyond it": "sync --cluster hub", "beyond it, with a token": "sync --cluster hub --token " + token,
	} {
		steps[name] = func(t *testing.T) { c.run(t, 1, command+" --timeout 1s", "timed out", "link west:east is down") }
	}
	expect.SideBySide(t, steps)
	c.heal(t)
	c.run(t, 0, "pause east:hub")
	c.run(t, 1, "sync --cluster hub --timeout 20m", "link east:hub is paused")
	c.run(t, 0, "resume east:hub")
}

func (c chain) syncOnMiss(t *testing.T) {
	defer c.heal(t)
	l := chainLayout()
	l.keys = map[string]string{"east": "syncOnMiss: 2s"}
	c.write(t, l)
	restart(t, c.east)
	c.heal(t)
	c.SetDelay("west", "east", far/2)
	if count := c.misses(t, "on-miss-", func() {}); count > 0 || !measures(t, c.east, `geosync_gateway_misses_total{outcome="found"}`) {
		t.Errorf("%d reads missed, or none was made again", count)
	}
	c.Cut("west", "east")
	expect.Status(t, c.east, "its link is down", func(s status.Sidecar) bool { return s.Links[0].State == status.Down })
	if got := code(t, c.east, get, "namespaces/acme/nowhere", nil); got != http.StatusNotFound || !measures(t, c.east, `geosync_gateway_misses_total{outcome="unchecked"}`) {
		t.Errorf("with a link down, a missing namespace gives %d, or the gateway still waits", got)
	}
}
