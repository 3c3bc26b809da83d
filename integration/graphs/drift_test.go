//go:build integration

package graphs_test

import (
	"fmt"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func withDrift(cluster, options string) layout {
	return layout{links: []string{"east <-> west"}, keys: map[string]string{cluster: "drift: " + options}}
}

// drift writes straight to west's store, and looks at what east is told.
func (w trio) drift(t *testing.T) {
	const prefix = policies + "drift/"
	w.reload(t, links("east <-> west"))
	newNamespaces(t, w.east, "drift", []string{"adopted", "restored", "reverted", "trusted", "unseen-edit", "unseen-delete", "while-down", "made-again"}, w.west)
	doc := read(t, w.west, prefix+"adopted")
	// undone makes a direct change, and checks that it goes no further.
	undone := func(t *testing.T, path string, change func()) {
		t.Helper()
		before := stat(t, w.east, path)
		change()
		expect.Soon(t, "west has its document again", func() error {
			data, err := w.west.Store.Get(path)
			if err == nil && string(data) != doc {
				err = fmt.Errorf("it has %s", data)
			}
			return err
		})
		expect.Quiet(t, w.east, w.west)
		if after := stat(t, w.east, path); after != before {
			t.Errorf("east's znode went from %+v to %+v", before, after)
		}
	}

	t.Run("an edit is adopted", func(t *testing.T) {
		lab.Must(t, w.west.Store.Put(prefix+"adopted", withTTL(doc, 31)))
		expect.Answers(t, w.east, "namespaces/drift/adopted/messageTTL", "31")
	})
	t.Run("a deleted znode is put back", func(t *testing.T) {
		undone(t, prefix+"restored", func() { lab.Must(t, w.west.Store.Delete(prefix+"restored")) })
	})
	t.Run("an edit is reverted", func(t *testing.T) {
		w.reload(t, withDrift("west", "{edits: revert}"))
		undone(t, prefix+"reverted", func() { lab.Must(t, w.west.Store.Put(prefix+"reverted", withTTL(doc, 32))) })
	})
	t.Run("a live delete is trusted", func(t *testing.T) {
		w.reload(t, withDrift("west", "{deletes: trust}"))
		lab.Must(t, w.west.Store.Delete(prefix+"trusted"))
		expect.Gone(t, w.east, "namespaces/drift/trusted")
	})
	t.Run("a scan after a gap adopts edits and holds a delete", func(t *testing.T) {
		w.reload(t, withDrift("west", "{deletes: trust}"))
		tap := w.taps[w.west]
		undone(t, prefix+"unseen-delete", func() {
			tap.LoseEvents(t, prefix+"unseen")
			lab.Must(t, w.west.Store.Put(prefix+"unseen-edit", withTTL(doc, 33)))
			lab.Must(t, w.west.Store.Delete(prefix+"unseen-delete"))
			tap.BreakWatches()
			expect.Holds(t, w.west, 1)
			absent(t, w.west, prefix+"unseen-delete")
			w.run(t, 0, "holds reject drift/unseen-delete --cluster west --yes", "would be put back")
		})
		expect.Answers(t, w.east, "namespaces/drift/unseen-edit/messageTTL", "33")
		if tap.Lost.Load() < 2 {
			t.Error("the watch missed nothing")
		}
	})
	t.Run("a delete while the sidecar restarts does not come back", func(t *testing.T) {
		w.reload(t, withDrift("west", "{deletes: trust}"))
		lab.Must(t, w.west.Sidecars[0].Stop())
		lab.Must(t, w.west.Store.Delete(prefix+"while-down"))
		lab.Must(t, w.west.Sidecars[0].Start())
		expect.Holds(t, w.west, 1)
		absent(t, w.west, prefix+"while-down")
		stores(t, w.east, prefix+"while-down", "replication_clusters")

		w.run(t, 0, "holds approve drift/while-down --cluster west --yes", "while no sidecar watched")
		expect.Gone(t, w.east, "namespaces/drift/while-down")
	})
	t.Run("a namespace that is made again meanwhile is another one", func(t *testing.T) {
		w.reload(t, withDrift("west", "{deletes: trust}"))
		expect.Store(t, w.east, "persistent://drift/made-again/invoices", "precious")
		lab.Must(t, w.west.Sidecars[0].Stop())
		lab.Must(t, w.west.Store.Delete(prefix+"made-again"))
		lab.Must(t, w.west.Store.Put(prefix+"made-again", withTTL(doc, 99999)))
		lab.Must(t, w.west.Store.Put(prefix+"adopted", withTTL(doc, 88888)))
		lab.Must(t, w.west.Sidecars[0].Start())
		expect.Answers(t, w.east, "namespaces/drift/adopted/messageTTL", "88888")
		expect.Holds(t, w.east, 1)
		w.run(t, 0, "holds drift/made-again --cluster east", "held for join")
		w.run(t, 0, "holds reject drift/made-again --cluster east --yes")
		expect.Equal(t, w.east, w.west, "/made-again")
	})
}
