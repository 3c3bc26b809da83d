//go:build integration

package consistency_test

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

func (c trio) writeSyncRead(t *testing.T) {
	defer c.heal(t)
	c.SetDelay("east", "west", 10*time.Millisecond)
	for i := range rounds {
		namespace := fmt.Sprint("namespaces/acme/round-", i)
		expect.Call(t, c.east, put, namespace, onAll)
		readers := []*lab.Cluster{c.west}
		if i%5 == 0 {
			readers = []*lab.Cluster{c.dr, c.west}
		}
		for _, on := range readers {
			syncOn(t, on.Sidecars[i%len(on.Sidecars)]) // the leader or the standby
			if got := code(t, on, get, namespace, nil); got != http.StatusOK {
				t.Fatalf("round %d: after a sync, %s answers %d", i, on.Name, got)
			}
		}
	}
}

// misses creates namespaces on east, and counts those that west lacks just after.
func (c trio) misses(t *testing.T, name string, between func()) (count int) {
	for i := range 5 {
		namespace := fmt.Sprint("namespaces/acme/", name, i)
		expect.Call(t, c.east, put, namespace, onAll)
		between()
		if code(t, c.west, get, namespace, nil) != http.StatusOK {
			count++
		}
	}
	return count
}

func (c trio) readsMiss(t *testing.T) {
	defer c.heal(t)
	c.SetDelay("east", "west", far)
	if c.misses(t, "unsynced-", func() {}) == 0 {
		t.Error("no read missed, so the rounds with a sync prove nothing")
	}
	if count := c.misses(t, "synced-", func() { c.run(t, 0, "", "sync --cluster west", "west has everything") }); count > 0 {
		t.Errorf("%d reads missed after a sync", count)
	}
}

func (c trio) syncFromWatchOnly(t *testing.T) {
	defer c.heal(t)
	c.SetDelay("west", "dr", far)
	expect.Call(t, c.dr, put, "tenants/from-dr", everywhere)
	syncOn(t, c.east.Sidecars[0])
	expect.Call(t, c.east, get, "tenants/from-dr", nil)
}

func (c trio) put(t *testing.T, key, document string) string {
	t.Helper()
	var written struct{ Token string }
	lab.Must(t, json.Unmarshal([]byte(c.run(t, 0, document, "put --cluster east --yes --output json "+key)), &written))
	return written.Token
}

func (c trio) tokens(t *testing.T) {
	defer c.heal(t)
	c.SetDelay("east", "west", far)
	c.run(t, 0, "", "sync --cluster dr --token "+c.put(t, "acme/orders", onAll), "dr has the write of acme/orders")
	expect.Call(t, c.dr, get, "namespaces/acme/orders", nil)

	const edited = `{"replication_clusters":["east"],"allowed_clusters":["east","west","dr"],"message_ttl_in_seconds":4711}`
	token := c.put(t, "acme/orders", edited)
	c.run(t, 0, "", "get acme/orders --cluster dr --token "+token, "4711")
	if again := c.put(t, "acme/orders", edited); again != token {
		t.Errorf("a repeated put gives the token %q, and the first %q", again, token)
	}

	// With a timeout longer than the lab gives a command, only an answer at once passes.
	c.run(t, 1, "", "sync --cluster dr --timeout 20m --token "+c.put(t, "acme/private", onAll), "filtered out", "acme/private from east to dr")
	leaves := c.put(t, "acme/orders", `{"replication_clusters":["east"],"allowed_clusters":["east","dr"]}`)
	c.run(t, 1, "", "sync --cluster west --timeout 20m --token "+leaves, "held:", "acme/orders (leave)")
	c.run(t, 0, "", "sync --cluster west", "holds --cluster west` lists 1")
	c.run(t, 0, "", "sync --cluster west --token "+c.put(t, "acme/orders", onAll))
	for body, want := range map[string]int{"": http.StatusOK, `{"tokn":"x"}`: http.StatusBadRequest} {
		if got, reply, err := c.west.Sidecars[0].API.Do(t.Context(), post, syncs.SyncRoute.Path, body); err != nil || got != want {
			t.Errorf("a sync with the body %q gives %d %s, %v", body, got, reply, err)
		}
	}
	c.run(t, 2, "", "sync --cluster west --token gs1.cut-short", "not one that a write returned")
}

func (c trio) syncTimesOut(t *testing.T) {
	defer c.heal(t)
	c.Cut("east", "west")
	expect.Status(t, c.west, "its link is down", func(s status.Sidecar) bool { return s.Links[0].State == status.Down })
	token := c.put(t, "acme/cut-off", onAll)
	for _, command := range []string{"sync --cluster west", "sync --cluster dr", "sync --cluster west --token " + token, "sync --cluster dr --token " + token} {
		c.run(t, 1, "", command+" --timeout 1s", "timed out", "link east:west is down")
	}
	c.heal(t)
	c.run(t, 0, "", "pause west:dr")
	c.run(t, 1, "", "sync --cluster dr --timeout 20m", "link west:dr is paused")
	c.run(t, 0, "", "resume west:dr")
}

func (c trio) syncOnMiss(t *testing.T) {
	defer c.heal(t)
	c.configure(t, c.west, "syncOnMiss: 2s")
	c.SetDelay("east", "west", far/2)
	if count := c.misses(t, "on-miss-", func() {}); count > 0 || !measures(t, c.west, `geosync_gateway_misses_total{outcome="found"}`) {
		t.Errorf("%d reads missed, or none was made again", count)
	}
	c.Cut("east", "west")
	expect.Status(t, c.west, "its link is down", func(s status.Sidecar) bool { return s.Links[0].State == status.Down })
	if got := code(t, c.west, get, "namespaces/acme/nowhere", nil); got != http.StatusNotFound || !measures(t, c.west, `geosync_gateway_misses_total{outcome="unchecked"}`) {
		t.Errorf("with a link down, a missing namespace gives %d, or the gateway still waits", got)
	}
}
