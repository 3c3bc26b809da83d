package core_test

import (
	"errors"
	"strings"
	"testing"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
	"geosync/wal"
)

func TestNoTermServesFromACondemnedLog(t *testing.T) {
	r := newRig(t, core.Options{Cluster: "east"})
	r.do(core.Condemned{Log: "an earlier log", Reason: "stale"})
	r.write(store.Create, tenant, "{}")
	r.do(core.Condemned{Log: "log", Reason: "ledger 7 is gone"})
	writer := r.writer
	for range 2 {
		if !errors.As(r.ended, new(core.Stopped)) || !strings.Contains(r.ended.Error(), "ledger 7 is gone; `geosync log rebuild --cluster east`") {
			t.Errorf("the term ended with: %v", r.ended)
		}
		r.elect()
	}
	if r.writer != writer {
		t.Error("a later term took the log")
	}
}

func TestASidecarRemembersALogThatWasMadeAgain(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders")
	east.log.Delete()
	_, _ = east.log.Acquire(true)
	east.do(core.TailBroke{Err: wal.ErrReplaced})
	east.elect()
	if folds := east.Folds(); len(folds) != 2 || folds[0].Shown(orders) || !folds[1].Shown(orders) || east.ended == nil {
		t.Errorf("%d folds, and the term ended with %v", len(folds), east.ended)
	}
}

func TestARewoundLogIsRememberedUntilItsWritesAreBack(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	before := east.store.Backup
	var kept []wal.Message
	reader, _ := east.log.Read(wal.Position{})
	for m, ok, _ := reader.Next(); ok; m, ok, _ = reader.Next() {
		kept = append(kept, m)
	}
	east.write(store.Delete, orders, "")
	west.pull(east)
	east.log.Delete()
	writer, _ := east.log.Acquire(true)
	east.must(writer.Append(kept))
	east.store.Restore(before)
	east.do(core.TailBroke{Err: wal.ErrReplaced})
	east.elect()
	east.write(store.Create, tenant+"/other", both)
	east.write(store.Set, tenant+"/other", both)
	if len(east.Folds()) != 2 {
		t.Error("the delete is forgotten")
	}
	east.pull(west)
	if len(east.Folds()) != 1 {
		t.Error("the lost fold stays, though the log has all of it")
	}
}

const timed = `{"replication_clusters":["east","west"],"message_ttl_in_seconds":1}`

// unapplied leaves a write in the log alone, and ends its term.
func (r *rig) unapplied(verb store.Verb, path, doc string) {
	before := r.store.Backup
	r.write(verb, path, doc)
	r.store.Restore(before)
}

func TestRecoveryKeepsADirectWriteButNotARestoredOne(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders")
	east.unapplied(store.Set, orders, timed)
	east.must(east.store.Write(op(store.Set, orders, `{"replication_clusters":["east","west"],"max_producers_per_topic":2}`)))
	east.log.Compact()
	east.elect()
	east.shows(orders, `{"replication_clusters":["east","west"],"message_ttl_in_seconds":1,"max_producers_per_topic":2}`, "")

	before := east.store.Backup
	east.must(east.store.Write(op(store.Set, orders, timed)))
	east.do(core.Touched{Key: key(orders)})
	east.store.Restore(before)
	east.elect()
	east.shows(orders, timed, "")
}

func TestRecoveryTrustsADeleteThatTheWatchSaw(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders")
	east.TrustDeletes = true
	east.unapplied(store.Set, orders, timed)
	east.do(core.Failed{Err: errors.New("deposed")})
	east.must(east.store.Write(op(store.Delete, orders, "")))
	east.do(core.Vanished{Key: key(orders)})
	east.elect()
	east.shows(orders, "", "")
}

func TestTwoSafeEditsThatAddUpToLeavingAreHeld(t *testing.T) {
	_, west := pair(t, policy.Holds{})
	west.write(store.Create, orders, `{"replication_clusters":["east","west"],"allowed_clusters":["east","west"]}`)
	west.unapplied(store.Set, orders, `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`)
	west.must(west.store.Write(op(store.Set, orders, both)))
	west.elect()
	west.shows(orders, both, hold.Leave)
}

func TestABypassedKeyThatIsNewOrMadeAgainStays(t *testing.T) {
	const journal, unlogged = "/geosync/west/journal/", tenant + "/unlogged"
	east, west := pair(t, policy.Holds{}, "orders")
	west.atStake[orders] = true
	east.write(store.Delete, orders, "")
	west.pull(east)
	west.atStake[orders] = false
	for _, direct := range []store.Op{
		op(store.Create, unlogged, timed), op(store.Create, journal+"1", "x"), op(store.Create, journal+"2", "x"),
		op(store.Delete, orders, ""), op(store.Create, orders, timed),
	} {
		_, err := west.lease.Apply([]store.Op{direct}, west.store.Checkpoint())
		west.must(err)
	}
	stat := west.store.Get(journal + "2").Stat
	west.bypassed = []core.Bypassed{
		{Path: unlogged, Base: []byte(both), Entry: journal + "1", Stat: stat}, {Path: orders, Base: []byte(both), Entry: journal + "2", Stat: stat},
	}
	west.elect()
	east.pull(west)
	east.shows(unlogged, timed, "")
	east.shows(orders, timed, "")
}

func TestABypassedEditOfAVanishedKeyThatARestoreBroughtBackIsLogged(t *testing.T) {
	const journal, edited = "/geosync/west/journal/1", `{"replication_clusters":["east","west"],"max_consumers_per_topic":3}`
	east, west := pair(t, policy.Holds{}, "orders")
	west.TrustDeletes = true
	restored := west.store.Checkpoint()
	west.must(west.store.Write(op(store.Delete, orders, "")))
	west.elect()
	west.wait(10 * moment)
	west.shows(orders, "", hold.Vanished)

	_, err := west.lease.Apply([]store.Op{op(store.Create, orders, both), op(store.Create, journal, "x")}, restored)
	west.must(err)
	west.must(west.store.Write(op(store.Set, orders, edited)))
	west.bypassed = []core.Bypassed{{Path: orders, Base: []byte(both), Entry: journal, Stat: west.store.Get(journal).Stat}}
	west.elect()
	east.pull(west)
	west.shows(orders, edited, "")
	east.shows(orders, edited, "")
}

func TestADirectWriteJustBeforeABypassedOneIsDriftLikeAnyOther(t *testing.T) {
	const journal, lists = "/geosync/west/journal/1", `{"replication_clusters":["east","west"]`
	const direct, bypassed = `,"max_producers_per_topic":2`, `,"max_consumers_per_topic":3`
	for reverts, want := range map[bool]string{false: lists + direct + bypassed + "}", true: lists + bypassed + "}"} {
		east, west := pair(t, policy.Holds{}, "orders")
		west.RevertEdits = reverts
		west.must(west.store.Write(op(store.Create, journal, "x")))
		west.must(west.store.Write(op(store.Set, orders, lists+direct+bypassed+"}")))
		west.bypassed = []core.Bypassed{{Path: orders, Base: []byte(lists + direct + "}"), Entry: journal}}
		west.elect()
		east.pull(west)
		east.shows(orders, want, "")
	}
}

func TestASecondBypassUndoesWhatAnUnappliedRecordTookIn(t *testing.T) {
	const journal, lists = "/geosync/east/journal/", `{"replication_clusters":["east","west"]`
	const logged, bypassed = `,"message_ttl_in_seconds":1`, `,"max_consumers_per_topic":3`
	east, west := pair(t, policy.Holds{}, "orders")
	// Each record is logged and not applied.
	unapplied := func(log func(), direct ...store.Op) {
		before := east.store.Backup
		log()
		east.store.Restore(before)
		for _, change := range direct {
			east.must(east.store.Write(change))
		}
	}
	unapplied(func() { east.write(store.Set, orders, lists+logged+"}") }, op(store.Create, journal+"1", "x"), op(store.Set, orders, lists+bypassed+"}"))
	first := core.Bypassed{Path: orders, Base: []byte(both), Entry: journal + "1"}
	east.bypassed = []core.Bypassed{first}
	unapplied(east.elect, op(store.Create, journal+"2", "x"), op(store.Set, orders, both))
	east.bypassed = []core.Bypassed{first, {Path: orders, Base: []byte(lists + bypassed + "}"), Entry: journal + "2"}}
	east.elect()
	west.pull(east)
	west.shows(orders, lists+logged+"}", "")
}

func TestRecoveryMergesBypassedWritesAndOverwritesNone(t *testing.T) {
	const journal = "/geosync/east/journal/"
	east, west := pair(t, policy.Holds{}, "orders", "deleted", "missing")
	before := east.store.Backup
	east.write(store.Set, orders, `{"replication_clusters":["east","west"],"message_ttl_in_seconds":1}`)
	east.write(store.Set, tenant+"/deleted", `{"replication_clusters":["east","west"],"message_ttl_in_seconds":1}`)
	east.store.Restore(before) // so those two are logged and not applied
	for _, direct := range []store.Op{
		op(store.Set, orders, `{"replication_clusters":["east","west"],"max_producers_per_topic":2}`),
		op(store.Delete, tenant+"/deleted", ""), op(store.Delete, tenant+"/missing", ""), op(store.Create, tenant+"/new", both),
		op(store.Create, journal+"1", "x"), op(store.Create, journal+"2", "x"), op(store.Create, journal+"3", "x"),
	} {
		_, err := east.store.Stand(nil).Apply([]store.Op{direct}, before.Checkpoint())
		east.must(err)
		east.store.Leader().Resign()
	}
	east.bypassed = []core.Bypassed{
		{Path: orders, Base: []byte(both), Entry: journal + "1"},
		{Path: tenant + "/deleted", Base: []byte(both), Entry: journal + "2"},
		{Path: tenant + "/new", Entry: journal + "3"},
	}
	east.elect()
	west.pull(east)
	for _, r := range []*rig{east, west} {
		r.shows(orders, `{"replication_clusters":["east","west"],"message_ttl_in_seconds":1,"max_producers_per_topic":2}`, "")
		r.shows(tenant+"/deleted", "", "")
		r.shows(tenant+"/missing", both, "") // not journaled, so no delete
		r.shows(tenant+"/new", both, "")
	}
	if left := east.store.List(strings.TrimSuffix(journal, "/"), 1); len(left) > 0 {
		t.Errorf("the journal still holds %v", left)
	}
}
