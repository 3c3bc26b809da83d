package core_test

import (
	"errors"
	"testing"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
	"geosync/wal"
)

// lose drops the keys' records from the log, and returns the event that says so.
func (r *rig) lose(paths ...string) core.Lacking {
	for _, path := range paths {
		r.log.Drop(path)
	}
	return core.Lacking{Log: "log", Head: r.Snapshot().Head().Seq, Paths: paths}
}

// restart replaces the sidecar with one that has only the log and the store.
func (r *rig) restart() {
	r.Helper()
	r.do(core.Failed{Err: errors.New("stopped")})
	r.Core = core.New(r.Options)
	r.do(core.Started{})
	r.do(core.BrokersLearned{Brokers: brokers})
	r.elect()
	r.must(r.ended)
}

func TestKeysThatTheLogHasLostAreLoggedAgainAsTheyAre(t *testing.T) {
	const deleted, held = tenant + "/deleted", tenant + "/held"
	east, west := pair(t, policy.Holds{}, "orders", "deleted", "held")
	west.atStake[held] = true
	east.write(store.Delete, deleted, "")
	east.write(store.Delete, held, "")
	west.pull(east)
	west.write(store.Set, orders, timed)
	before, stat, changes := west.Snapshot(), west.store.Get(orders).Stat, len(west.LatestChanges())

	lacking := west.lose(tenant, deleted, held, orders)
	for range 2 { // the guard asks until it sees the records
		west.do(lacking)
	}
	if got := west.Snapshot().Head().Seq - lacking.Head; got != 4 || len(west.LatestChanges()) != changes {
		t.Errorf("it logged %d records, and %d of them as changes", got, len(west.LatestChanges())-changes)
	}
	west.restart()
	for _, path := range lacking.Paths {
		if got, want := west.Record(path).Entry, before.Get(path).Entry; !got.Equal(want) {
			t.Errorf("%s is %+v, want %+v", path, got, want)
		}
	}
	west.shows(held, both, hold.Delete)
	if got := west.store.Get(orders).Stat; got.Modified != stat.Modified {
		t.Errorf("the znode went from %+v to %+v", stat, got)
	}
}

func TestALossInAnotherLogMendsNothing(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders")
	head := east.Snapshot().Head()
	east.do(core.Lacking{Log: "an earlier log", Head: head.Seq, Paths: []string{orders}})
	if got := east.Snapshot().Head(); got != head {
		t.Errorf("the log went from %+v to %+v", head, got)
	}
}

func TestAMendThatIsCutShortKeepsADirectWrite(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	east.must(east.store.Write(op(store.Set, orders, timed)))
	east.delays = is[core.Apply]
	east.do(east.lose(orders))
	east.delays, east.delayed = nil, nil
	east.restart()
	west.pull(east)
	east.shows(orders, timed, "")
	west.shows(orders, timed, "")
}

func TestALostKeyThatDoesNotReplicateHereIsLoggedAgainAndNotApplied(t *testing.T) {
	for _, path := range []string{"/admin/later-kind/x", "/admin/clusters/north"} {
		r := newRig(t, core.Options{Cluster: "east"})
		r.write(store.Create, tenant, "{}")
		entry := r.Record(tenant).Entry
		entry.Hold = hold.Undecided
		r.logBehind(path, entry)
		r.elect()
		lacking := r.lose(path)
		r.do(lacking)
		r.do(lacking)
		r.restart()
		got := r.Record(path)
		if got.Seq != lacking.Head+1 || !got.Entry.Equal(entry) || !got.Does(wal.Unchanged) || r.Snapshot().Head() != got.Header {
			t.Errorf("%s is %+v, after record %d", path, got, lacking.Head)
		}
		if node := r.store.Get(path); node.Exists {
			t.Errorf("%s has the znode %+v", path, node)
		}
	}
}
