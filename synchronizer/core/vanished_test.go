package core_test

import (
	"testing"
	"time"

	"geosync/compaction"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

// A term that finds a znode missing trusts the delete only if the watch saw it.
func TestADeleteBeforeTheTerm(t *testing.T) {
	key, _ := policy.ParseKey("/admin/policies/acme")
	touched, vanished := core.Touched{Key: key}, core.Vanished{Key: key}
	for name, c := range map[string]struct {
		seen    []core.Event
		trust   bool
		putBack bool
		hold    string
	}{
		"seen":                    {[]core.Event{touched, vanished}, true, false, ""},
		"seen, and not trusted":   {[]core.Event{touched, vanished}, false, true, ""},
		"only an edit was seen":   {[]core.Event{touched}, true, false, hold.Vanished},
		"seen, then made again":   {[]core.Event{touched, vanished, touched}, true, false, hold.Vanished},
		"seen, and then a repair": {[]core.Event{touched, vanished, core.ScanAsked{}}, true, false, ""},
		"seen, and then any gap":  {[]core.Event{touched, vanished, core.WatchResumed{}}, true, false, hold.Vanished},
	} {
		t.Run(name, func(t *testing.T) {
			entry, _ := policy.Place{Key: key}.Write(policy.Entry{}, []byte("{}"), policy.Author{Stamp: merge.Stamp{Time: 1, Actor: "east/old"}})
			header := wal.Header{Log: "log", Term: "east/old", Seq: 1, Checksum: compaction.NewSnapshot().Checksum(0, key.Path, 1)}
			events := append([]core.Event{core.Started{}, core.Tailed{Message: wal.Record{Header: header, Path: key.Path, Entry: entry}.Encode()}}, c.seen...)
			events = append(events, core.Elected{Actor: "east/new"}, core.CheckpointRead{Data: core.Checkpoint{Log: "log", Applied: 1}.Encode()},
				core.Acquired{}, core.Tailed{Message: wal.Barrier("east/new", 1).Encode()})
			sidecar, putBack := core.New(core.Options{Cluster: "east", Drift: core.Drift{TrustDeletes: c.trust}}), false
			for second := range int64(10) {
				for ; len(events) > 0; events = events[1:] {
					for _, effect := range sidecar.Step(time.Unix(1e9+second, 0), events[0]) {
						switch e := effect.(type) {
						case core.Append:
							events = append(events, core.Appended{})
						case core.List:
							events = append(events, core.Listed{Paths: []string{key.Path}})
						case core.Observe:
							events = append(events, core.Observed{Nodes: make([]store.Node, len(e.Paths))})
						case core.Apply:
							putBack = putBack || len(e.Ops) > 0
							events = append(events, core.Applied{Stats: make([]store.Stat, len(e.Ops))})
						}
					}
				}
				events = append(events, core.Ticked{})
			}
			if e := sidecar.Record(key.Path).Entry; e.Hold != c.hold || (len(e.State.Living()) > 0) != (c.putBack || c.hold != "") {
				t.Errorf("held for %q with the lives %v, want %q", e.Hold, e.State.Living(), c.hold)
			}
			if shown := sidecar.Record(key.Path).Entry.Doc != nil; putBack != c.putBack || shown != c.putBack {
				t.Errorf("put back: %t, shown in the log: %t; want %t", putBack, shown, c.putBack)
			}
		})
	}
}
