package core_test

import (
	"testing"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
)

func TestAWriteHasArrivedOnceItIsApplied(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	east.write(store.Set, orders, `{"replication_clusters":["east","west"],"message_ttl_in_seconds":5}`)
	expect := func(when string, want bool, wantHold string) {
		t.Helper()
		if got, held := west.Arrived(orders, east.reply.Seen[0]); got != want || held != wantHold {
			t.Errorf("%s: arrived is %t, held for %q", when, got, held)
		}
	}
	expect("before the link has it", false, "")
	west.delays = is[core.Apply]
	west.pull(east)
	expect("when it is only logged", false, "")
	west.release()
	expect("when it is applied", true, "")
	east.write(store.Set, orders, `{"replication_clusters":["east"]}`)
	west.pull(east)
	expect("when it is held", true, hold.Leave)
}

func TestADirectWriteIsAdoptedOnceItIsLogged(t *testing.T) {
	r := newRig(t, core.Options{Cluster: "east"})
	before := r.Touches()
	r.must(r.store.Write(op(store.Create, tenant, "{}")))
	r.delays = is[core.Append]
	r.do(core.Touched{Key: key(tenant)})
	r.do(core.Touched{Key: key(orders)})
	if r.Adopted(before + 1) {
		t.Error("it counts as adopted before it is logged")
	}
	r.delays = nil
	r.release()
	if !r.Adopted(r.Touches()) {
		t.Error("it does not count as adopted")
	}
	r.delays = is[core.List]
	r.do(core.WatchResumed{})
	if r.Adopted(r.Touches()) {
		t.Error("what the watch missed counts as adopted before the scan")
	}
}

func TestALearnedStateIsLoggedOnce(t *testing.T) {
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, both)
	for range 2 {
		west.do(core.Learned{Key: key(orders), State: east.Record(orders).Entry.State})
	}
	west.shows(orders, both, "")
	if west.Snapshot().Head().Seq != 2 {
		t.Errorf("west has %d records", west.Snapshot().Head().Seq)
	}
}
