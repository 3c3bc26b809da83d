package core_test

import (
	"slices"
	"testing"
	"time"

	"geosync/compaction"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

// A topic can be created while its namespace is deleted. Its record is then
// applied like any other, unless the delete came after it, in a bypass.
func TestRecoveryOfACreateUnderADeletedParent(t *testing.T) {
	const namespace, topic = "/admin/policies/acme/orders", "/admin/partitioned-topics/acme/orders/persistent/events"
	for name, c := range map[string]struct {
		bypassed []core.Bypassed
		created  bool
	}{
		"deleted through the log": {nil, true},
		"deleted in a bypass":     {[]core.Bypassed{{Path: namespace, Base: []byte("{}"), Entry: "/journal/1"}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			by := policy.Author{Stamp: merge.Stamp{Time: 1, Actor: "east/old"}}
			key, _ := policy.ParseKey(topic)
			create, err := policy.Place{Key: key, Cluster: "east"}.Write(policy.Entry{}, []byte(`{"partitions":4}`), by)
			if err != nil {
				t.Fatal(err)
			}
			applied := recoverInto(c.bypassed,
				wal.Record{Path: namespace, Entry: policy.Entry{State: merge.State{}.Delete(nil, by.Stamp)}},
				wal.Record{Path: topic, Entry: create})
			if got := slices.ContainsFunc(applied, func(op store.Op) bool { return op.Path == topic }); got != c.created {
				t.Fatalf("the topic is created: %t, want %t; the store got %+v", got, c.created, applied)
			}
		})
	}
}

// recoverInto starts a term over these records and an empty store, and returns all that it applies.
func recoverInto(bypassed []core.Bypassed, records ...wal.Record) (applied []store.Op) {
	const actor = "east/new"
	events := []core.Event{core.Started{}, core.Elected{Actor: actor}, core.CheckpointRead{Bypassed: bypassed}, core.Acquired{}}
	fold := compaction.NewSnapshot()
	for i, r := range records {
		seq := uint64(i + 1)
		r.Header = wal.Header{Log: "log", Term: "east/old", Seq: seq, Checksum: fold.Checksum(fold.Head().Checksum, r.Path, seq)}
		fold.Add(r, r.Encode().Payload)
		events = append(events, core.Tailed{Message: r.Encode()})
	}
	events = append(events, core.Tailed{Message: wal.Barrier(actor, 1).Encode()})
	for c := core.New(core.Options{Cluster: "east"}); len(events) > 0; events = events[1:] {
		for _, effect := range c.Step(time.Unix(1e9, 0), events[0]) {
			switch e := effect.(type) {
			case core.Append:
				events = append(events, core.Appended{})
			case core.Observe:
				events = append(events, core.Observed{Nodes: make([]store.Node, len(e.Paths))})
			case core.Apply:
				applied = append(applied, e.Ops...)
				events = append(events, core.Applied{Stats: make([]store.Stat, len(e.Ops))})
			}
		}
	}
	return applied
}
