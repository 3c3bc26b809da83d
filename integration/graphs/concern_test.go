//go:build integration

package graphs_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (c chain) peerLeaves(t *testing.T) {
	defer c.heal(t)
	expect.Call(t, c.west, put, "namespaces/every/first", onAll)
	c.run(t, 0, "status", "WRITES ON PEER IN SYNC", "west hub yes")

	// West still reads hub's log, so only a write can show that hub has fallen behind.
	c.Cut("east", "hub")
	if got := code(t, c.west, put, "namespaces/every/doubted", onAll); got != http.StatusInternalServerError {
		t.Fatalf("a write that hub cannot get gives %d", got)
	}
	inSync(t, c.west, "east")
	c.run(t, 1, "status", "west hub no 1", "hub is out of sync for write concerns: its log lacks a write of every/doubted")
	for _, line := range []string{`geosync_peer_in_sync{peer="hub"} 0`, `geosync_peer_in_sync{peer="east"} 1`, `geosync_concern_writes_total{outcome="in_doubt"} 1`} {
		if !measures(t, c.west, line) {
			t.Errorf("west lacks the metric %s", line)
		}
	}

	before := expect.Quiet(t, c.west)["west"]
	if got := code(t, c.west, put, "namespaces/every/refused", onAll); got != http.StatusInternalServerError {
		t.Errorf("with too few peers in sync, a write gives %d", got)
	}
	c.feed(t, 1, onAll, "put every/refused --cluster west --yes", "refused", "needs 2 peers in sync, and has 1")
	if after := expect.Quiet(t, c.west)["west"]; after != before {
		t.Errorf("refused writes took the log from %d to %d records", before, after)
	}
	expect.Call(t, c.west, put, "namespaces/one/with-east", onAll)
	expect.Call(t, c.west, put, "namespaces/acme/alone", onAll)

	c.heal(t)
	expect.Answers(t, c.hub, "namespaces/every/doubted", "replication_clusters")
	expect.Call(t, c.west, put, "namespaces/every/refused", onAll)
}

// With the delay, writes that wait for nobody are lost, which shows that the others could be.
func (c chain) writerIsDestroyed(t *testing.T) {
	c.reload(t, chainLayout())
	inSync(t, c.west, "east")
	c.SetDelay("west", "east", far)
	var (
		mu           sync.Mutex
		acknowledged = map[string][]string{}
		writers      sync.WaitGroup
	)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for w, tenant := range []string{"acme", "one", "one", "one", "one", "one", "one", "one", "one"} {
		writers.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				namespace := fmt.Sprintf("%s/load-%d-%d", tenant, w, i)
				if c.west.Admin.Call(ctx, put, "/admin/v2/namespaces/"+namespace, onAll, nil) == nil {
					mu.Lock()
					acknowledged[tenant] = append(acknowledged[tenant], namespace)
					mu.Unlock()
				}
			}
		})
	}
	// counted waits until so many more writes of a tenant are acknowledged.
	counted := func(tenant string, more int) {
		mu.Lock()
		goal := len(acknowledged[tenant]) + more
		mu.Unlock()
		expect.Soon(t, "writes of "+tenant, func() error {
			mu.Lock()
			defer mu.Unlock()
			if len(acknowledged[tenant]) < goal {
				return errors.New("too few")
			}
			return nil
		})
	}
	counted("one", 40)
	// The region goes dark first, and its clients write on until they notice.
	c.Cut("west", "east")
	c.Cut("west", "hub")
	counted("acme", 3)
	c.west.Brokers[0].Kill()
	c.west.Sidecars[0].Kill()
	stop()
	writers.Wait()

	lost := func(tenant string) (missing []string) {
		znodes, err := c.east.Store.Dump("/admin/policies/" + tenant)
		lab.Must(t, err)
		for _, namespace := range acknowledged[tenant] {
			if znodes["/admin/policies/"+namespace] == nil {
				missing = append(missing, namespace)
			}
		}
		return missing
	}
	expect.Soon(t, "east applies its log", func() error {
		if missing := lost("one"); len(missing) > 0 {
			return fmt.Errorf("these were acknowledged, and are lost: %v", missing)
		}
		return nil
	})
	if len(lost("acme")) == 0 {
		t.Error("no write without a concern was lost, so this proves nothing")
	}
	t.Logf("with a concern, 0 of %d were lost; without, %d of %d", len(acknowledged["one"]), len(lost("acme")), len(acknowledged["acme"]))
}
