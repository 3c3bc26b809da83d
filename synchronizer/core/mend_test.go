package core_test

import (
	"bytes"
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
	return core.Lacking{Ticket: 7, Log: "log", Head: r.Snapshot().Head().Seq, Paths: paths}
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

func TestLostRecordsAreAppendedAgainAndChangeNothing(t *testing.T) {
	const deleted, held, unknown = tenant + "/deleted", tenant + "/held", "/admin/later-kind/x"
	east, west := pair(t, policy.Holds{}, "orders", "deleted", "held")
	west.atStake[held] = true
	east.write(store.Delete, deleted, "")
	east.write(store.Delete, held, "")
	west.pull(east)
	west.logBehind(unknown, west.Record(tenant).Entry)
	west.elect()
	west.write(store.Create, tenant+"/last", both)
	before, checkpoint := west.Snapshot(), west.store.Checkpoint()

	lacking := west.lose(tenant, deleted, held, orders, unknown)
	west.reply = store.Result{}
	west.do(lacking)
	if west.reply.Outcome != store.Committed || west.ended != nil || !bytes.Equal(west.store.Checkpoint(), checkpoint) {
		t.Errorf("it answered %+v, its term ended with %v, and the checkpoint is %s", west.reply, west.ended, west.store.Checkpoint())
	}
	west.restart()
	for _, path := range lacking.Paths {
		got, want := west.Record(path), before.Get(path)
		want.Term = "west/2" // the last message names the leader
		if !bytes.Equal(got.Encode().Payload, want.Encode().Payload) {
			t.Errorf("%s is %+v, want %+v", path, got, want)
		}
	}
	west.shows(held, both, hold.Delete)
}

func (r *rig) messages() (count int) {
	reader, err := r.log.Read(wal.Position{})
	r.must(err)
	for _, ok, _ := reader.Next(); ok; _, ok, _ = reader.Next() {
		count++
	}
	return count
}

func TestAMendNeverFollowsALaterRecordOfItsKey(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders", "last")
	lacking := east.lose(orders)
	count := east.messages()
	east.delays = is[core.Append]
	east.submit(1, op(store.Set, orders, timed))
	east.do(lacking)
	east.release()
	east.hasAnswered(1, lacking.Ticket)
	if got := east.messages() - count; got != 1 {
		t.Errorf("it appended %d messages", got)
	}
}

func TestAMendInABurstLeavesTheLeaderReading(t *testing.T) {
	r := newRig(t, core.Options{Cluster: "east", BurstRecords: 1})
	r.write(store.Create, tenant, "{}")
	r.write(store.Create, orders, both)
	if r.reader != nil {
		t.Fatal("there is no burst")
	}
	r.do(r.lose(tenant))
	if r.reader == nil {
		t.Error("the leader does not read its log")
	}
	r.write(store.Set, orders, timed)
	r.restart()
}

func TestAMendThatCannotBeDoneIsAnswered(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders")
	lacking := east.lose(tenant)
	expect := func(what string, event core.Event, want store.Outcome) {
		t.Helper()
		east.reply = store.Result{}
		east.do(event)
		if east.reply.Outcome != want {
			t.Errorf("%s: it answered %+v", what, east.reply)
		}
	}
	expect("another log", core.Lacking{Log: "an earlier log", Head: lacking.Head, Paths: lacking.Paths}, store.Refused)
	east.delays = is[core.Append]
	east.do(lacking)
	expect("the term ends", core.Failed{Err: errors.New("deposed")}, store.InDoubt)
	expect("a standby", lacking, store.Refused)
}
