//go:build integration

package logs_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"geosync/compaction/guard"
	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/store/zookeeper/watch"
)

const (
	tenants, namespacesEach = 30, 40
	bulkKeys                = tenants * (1 + namespacesEach)
	edits                   = 2 // of each namespace
)

func namespaceDocument(ttl int) []byte {
	return fmt.Appendf(nil, `{"replication_clusters":["east"],"message_ttl_in_seconds":%d}`, ttl)
}

// fill gives east more superseded records than keys.
func (p federation) fill(t *testing.T) {
	var group errgroup.Group
	for i := range tenants {
		write := expect.NewWriter(t, p.east, i%len(p.east.Sidecars))
		tenant := fmt.Sprintf("/admin/policies/bulk-%d", i)
		lab.Must(t, write(store.Create, tenant, []byte(`{"allowedClusters":["east","west"]}`)))
		group.Go(func() (err error) {
			for j := 0; j < namespacesEach*(1+edits) && err == nil; j++ {
				namespace, ttl := fmt.Sprintf("%s/ns-%d", tenant, j%namespacesEach), j/namespacesEach
				if ttl == 0 {
					err = write(store.Create, namespace, namespaceDocument(0))
				} else {
					err = write(store.Set, namespace, namespaceDocument(ttl))
				}
			}
			return err
		})
	}
	lab.Must(t, group.Wait())
}

// witness is a recursive watch on a store, which hears of every change in order.
type witness struct {
	mu      sync.Mutex
	changes []string
	gaps    int
}

// witnessOf notes the changes to the paths that contain text.
func witnessOf(t *testing.T, c *lab.Cluster, text string) *witness {
	w := &witness{}
	watcher := watch.New(watch.Options{Hosts: c.ZooKeeper.Addrs(), Chroot: c.Store.Chroot()})
	go watcher.Run(t.Context(), store.Listener{
		Gap: func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.gaps++
		},
		Changed: func(path string, _ bool) {
			w.mu.Lock()
			defer w.mu.Unlock()
			if strings.Contains(path, text) {
				w.changes = append(w.changes, path)
			}
		},
	})
	w.await(t, 0)
	return w
}

// await returns the changes, once there are this many and none can have been missed.
func (w *witness) await(t *testing.T, count int) (changes []string) {
	t.Helper()
	expect.Soon(t, "the watch", func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		changes = w.changes
		if w.gaps != 1 || len(changes) < count {
			return fmt.Errorf("it was set %d times, and saw %d of %d changes", w.gaps, len(changes), count)
		}
		return nil
	})
	return changes
}

func (p federation) catchUp(t *testing.T) {
	p.fill(t)
	awaitMetric(t, p.east, `geosync_log_compactions_total{result="checked"}`, 1) // nobody asked for it
	var done guard.Compacted
	p.decode(t, &done, "log", "compact", "--cluster", "east")
	keys := expect.Status(t, p.east, "a leader", func(status.Sidecar) bool { return true }).Log.Keys
	if done.After.Messages != int64(keys)+1 || done.After.RawMessages != 0 || metric(t, p.east, "geosync_log_compacted_bytes") < bulkKeys {
		t.Fatalf("compaction left %+v of %d keys", done.After, keys)
	}
	// Old values, in the raw part of the log too, must not show on west.
	for _, ttl := range []int{7, 8, 9} {
		lab.Must(t, expect.Write(t, p.east, store.Set, "/admin/policies/bulk-0/ns-0", namespaceDocument(ttl)))
	}

	sidecar, seen := p.west.Sidecars[0], witnessOf(t, p.west, "/bulk-")
	lab.Must(t, p.SetLinks("east <-> west"))
	tap := expect.TapStore(t, p.Federation, p.west)
	tap.LoseApplies(t, "/bulk-4/ns-0") // in a later group than the first namespaces
	lab.Must(t, sidecar.Stop())
	lab.Must(t, sidecar.Start())
	tap.AwaitLoss(t)
	sidecar.Kill()
	lab.Must(t, p.SetLinks("east <-> west")) // which takes the tap out
	partial, err := p.west.Store.Dump("/admin/policies")
	lab.Must(t, err)
	t.Logf("killed with %d of %d keys", len(partial), bulkKeys)
	if len(partial) >= bulkKeys || len(partial) < bulkKeys/10 {
		t.Fatal("the kill did not come halfway")
	}
	lab.Must(t, p.RestartSidecars(t.Context()))
	expect.Equal(t, p.east, p.west, "/bulk-")
	before := expect.Quiet(t, p.east, p.west)

	// A link that was removed and comes back under another filter reads its source from the start.
	lab.Must(t, p.SetLinks("west -> east", "{link: east -> west, exclude: [nobody]}"))
	lab.Must(t, p.RestartSidecars(t.Context()))
	if after := expect.Quiet(t, p.east, p.west); after["east"] != before["east"] || after["west"] != before["west"] {
		t.Errorf("a second catch-up took the logs from %v to %v", before, after)
	}

	// Each znode changed once and is now right, so it never held an old value or defaults.
	expect.Call(t, p.east, put, "tenants/bulk-end", `{"allowedClusters":["east"]}`)
	changes, shown := seen.await(t, bulkKeys+1), map[string]bool{"/admin/policies": true}
	for _, znode := range changes {
		if shown[znode] || !shown[path.Dir(znode)] {
			t.Fatalf("%s was written twice, or before its parent", znode)
		}
		shown[znode] = true
	}
	if last := changes[len(changes)-1]; len(changes) != bulkKeys+1 || last != "/admin/policies/bulk-end" {
		t.Errorf("the watch saw %d changes up to %s, want %d", len(changes), last, bulkKeys+1)
	}
	p.doctor(t, 0, "No findings.", "east: its brokers run Pulsar "+p.east.Release)
}

func (p federation) awayAcrossDelete(t *testing.T) {
	expect.Call(t, p.east, put, "tenants/brief", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, p.east, put, "namespaces/brief/orders", nil)
	expect.Answers(t, p.west, "namespaces/brief/orders", "replication_clusters")
	expect.Quiet(t, p.east, p.west)
	p.Cut("east", "west")
	expect.Call(t, p.east, del, "namespaces/brief/orders", nil)
	expect.Call(t, p.east, del, "tenants/brief", nil)
	p.compact(t, p.east)
	p.run(t, 0, []string{"history", "brief/orders", "--cluster", "east"}, "Compaction has cut this history short", "deleted from east")
	p.doctor(t, 1, "west: it cannot read its peer east")
	_, err := p.west.Store.Get("/admin/policies/brief/orders")
	lab.Must(t, err)

	lab.Must(t, p.Heal("east", "west"))
	expect.Gone(t, p.west, "tenants/brief")
	expect.Quiet(t, p.east, p.west)
	if _, err := p.east.Store.Get("/admin/policies/brief"); !errors.Is(err, zk.ErrNoNode) {
		t.Errorf("the tenant came back on east: %v", err)
	}
}
