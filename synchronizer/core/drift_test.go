package core_test

import (
	"testing"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/core"
)

func TestEachDirectWriteCountsOnceAsDrift(t *testing.T) {
	for _, drift := range []core.Drift{{}, {RevertEdits: true, TrustDeletes: true}} {
		east, _ := pair(t, policy.Holds{}, "orders")
		west := newRig(t, core.Options{Cluster: "west", Drift: drift})
		counts := func(after string, want core.Drifted) {
			t.Helper()
			west.do(core.WatchResumed{})
			if got := west.Drifted(); got != want {
				t.Errorf("with %+v, after %s: %+v, want %+v", drift, after, got, want)
			}
		}
		direct := func(verb store.Verb, path, doc string) {
			west.must(west.store.Write(op(verb, path, doc)))
			west.do(core.Touched{Key: key(path)})
		}
		west.pull(east)
		west.write(store.Set, tenant, `{"adminRoles":["a"]}`)
		counts("a peer's changes and a client's", core.Drifted{})

		west.delays = is[core.Apply]
		east.write(store.Create, tenant+"/late", both)
		west.pull(east)
		west.delays = nil
		west.elect()
		west.shows(tenant+"/late", both, "")
		counts("a record that the next term applied", core.Drifted{})

		direct(store.Create, tenant+"/new", both)
		counts("a create", core.Drifted{Created: 1})
		direct(store.Set, tenant, `{"adminRoles":["b"]}`)
		counts("an edit", core.Drifted{Created: 1, Edited: 1})
		direct(store.Delete, orders, "")
		counts("a delete", core.Drifted{Created: 1, Edited: 1, Deleted: 1})

		west.must(west.store.Write(op(store.Set, tenant, `{"adminRoles":["c"]}`)))
		west.write(store.Set, tenant, `{"adminRoles":["c","d"]}`)
		west.elect()
		counts("an edit that a client built on", core.Drifted{Created: 1, Edited: 2, Deleted: 1})
	}
}
