package core_test

import (
	"reflect"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

func (r *rig) hasChange(want wal.Change) {
	r.Helper()
	got := r.Record(orders).Change
	if got != nil && len(got.Undo) == 0 {
		got.Undo = nil
	}
	if got == nil || !reflect.DeepEqual(*got, want) {
		r.Errorf("the change is %+v, want %+v", got, want)
	}
}

func TestARecordSaysWhatWasThereBefore(t *testing.T) {
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, `{"replication_clusters":["east"],"max_producers_per_topic":1}`)
	east.hasChange(wal.Change{Verb: wal.Created})
	west.pull(east)

	edit := op(store.Set, orders, `{"replication_clusters":["east"],"max_producers_per_topic":2}`)
	edit.By = "alice"
	east.do(core.Submitted{Term: east.actor, ID: 1, Ops: []store.Op{edit}, Deadline: east.now.Add(time.Hour)})
	east.hasChange(wal.Change{Verb: wal.Updated, By: "alice", Undo: merge.Units{"/max_producers_per_topic": "1"}})
	west.pull(east)
	west.hasChange(wal.Change{Verb: wal.Updated, Undo: merge.Units{"/max_producers_per_topic": "1"}})

	east.must(east.store.Write(op(store.Set, orders, `{"replication_clusters":["east"]}`)))
	east.do(core.Touched{Key: key(orders)})
	east.do(core.ScanAsked{})
	east.hasChange(wal.Change{Verb: wal.Updated, By: "a direct write", Undo: merge.Units{"/max_producers_per_topic": "2"}})
	if latest := east.LatestChanges(); len(latest) != 4 || latest[3].Key != orders {
		t.Errorf("the latest changes are %v", latest)
	}
}

func TestAMirroredKeyThatARebuildLeftUndecidedIsNoChange(t *testing.T) {
	topic, _ := keyname.Mirrored(policy.PlainTopic, "acme/orders", "t", "")
	east, _ := pair(t, policy.Holds{}, "orders")
	made := policy.Place{Key: topic, Cluster: "east"}.Put(policy.Entry{}, []byte("{}"), policy.Author{Stamp: merge.Stamp{Time: 1, Actor: "east/old"}})
	seed := wal.Record{Header: east.Snapshot().Head(), Path: topic.Path, Entry: policy.Entry{State: made.State, Hold: hold.Undecided}}
	seed.Seq++
	seed.Checksum = east.Snapshot().Checksum(seed.Checksum, seed.Path, seed.Seq)
	writer, err := east.log.Acquire(false)
	east.must(err)
	east.must(writer.Append([]wal.Message{seed.Encode()}))
	east.elect()
	east.wait(10 * time.Second)
	if r := east.Record(topic.Path); r.Entry.Doc == nil || !r.Does(wal.Unchanged) {
		t.Errorf("it shows %s, by the change %+v", r.Entry.Doc, r.Change)
	}
}

func TestATombstoneKeepsTheSettingsForOnlyAWhile(t *testing.T) {
	east, _ := pair(t, policy.Holds{})
	east.write(store.Create, orders, `{"replication_clusters":["east"]}`)
	east.write(store.Delete, orders, "")
	tombstone := east.Record(orders)
	pass := func(d time.Duration) {
		east.now = east.now.Add(d)
		east.wait(time.Second)
	}
	pass(0)
	pass(59 * time.Minute)
	east.hasChange(wal.Change{Verb: wal.Deleted, Undo: merge.Units{"/replication_clusters/east": "true"}, Ended: tombstone.Entry.State.Seen[0]})
	for range 3 {
		pass(time.Hour)
	}
	east.hasChange(wal.Change{})
	if now := east.Record(orders); now.Seq != tombstone.Seq+1 || !now.Entry.Equal(tombstone.Entry) {
		t.Errorf("%+v has become %+v", tombstone, now)
	}
}

func TestAHeldDeleteKeepsItsTimeAndCluster(t *testing.T) {
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, standby+"}")
	west.pull(east)
	west.atStake[orders] = true
	east.write(store.Delete, orders, "")
	deleted := east.Record(orders).Change.Ended
	west.pull(east)
	west.now = west.now.Add(time.Minute)
	west.atStake[orders] = false
	west.wait(time.Minute)
	if got := west.Record(orders); !got.Does(wal.Deleted) || got.Change.Ended != deleted || deleted.Cluster() != "east" {
		t.Errorf("east's delete was %v, and west has %+v with %+v", deleted, got, got.Change)
	}
}
