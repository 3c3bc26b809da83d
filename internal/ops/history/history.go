// Package history reads a cluster's log for people: one key's past, the changes of many, or every
// message. It also undoes changes. The JSON names are a contract with scripts.
package history

import (
	"context"
	"fmt"
	"slices"
	"time"

	"geosync/internal/api"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/wal"
	"geosync/wal/follow"
)

// Route gives a key's history. Any sidecar serves it.
var Route = api.Route[Query, History]{
	Path: "/v1/history", Reads: true, Does: "Gives what the log holds of a key.",
	Conceal: func(h *History) {
		for _, event := range h.Events {
			document.ConcealAll(event.Changes)
		}
	},
}

// Query names a key as a user would.
type Query struct {
	Key string `json:"key"`
}

// History is what one cluster's log still holds of a key.
type History struct {
	Cluster string `json:"cluster"`
	Key     string `json:"key"`
	Path    string `json:"path"`
	// Compacted says that earlier events may have been removed.
	Compacted bool    `json:"compacted"`
	Events    []Event `json:"events"` // oldest first
}

// Event is one record of the key.
type Event struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"` // when this cluster logged it
	Action   string    `json:"action"`
	// Writes are those that the record is the first to hold: none for a decision
	// on a hold or for an edit of a local field, and several after a catch-up.
	Writes  []Write               `json:"writes"`
	Hold    string                `json:"hold,omitempty"`
	Changes []document.Difference `json:"changes"`
}

// Write is where and when an edit was made.
type Write struct {
	Cluster string    `json:"cluster"`
	Time    time.Time `json:"time"`
}

// Reader serves the routes from one cluster's log.
type Reader struct {
	Cluster string
	Log     wal.Source
	// Retained is the same log, with what compaction has removed.
	Retained wal.Source
	Broker   *admin.Client
	Scope    policy.Scope
	// Kept is the file's history, and Length the log's last sequence.
	Kept   func() time.Duration
	Length func() uint64
	Holds  func() policy.Holds
}

// History serves Route.
func (r Reader) History(ctx context.Context, query Query) (History, error) {
	key, err := keyname.Parse(query.Key, r.Scope.OptIn...)
	if err != nil {
		return History{}, err
	}
	t := tracer{key: key}
	_, err = follow.Scan(ctx, r.Log, wal.Position{}, func(m wal.Message) bool {
		if record, err := wal.Decode(m); err == nil { // a stranger's message is no part of any history
			t.add(record, m.Position)
		}
		return true
	})
	var layout admin.Layout
	if err == nil {
		layout, err = r.Broker.LogLayout(ctx)
	}
	if err != nil {
		return History{}, fmt.Errorf("cannot read the log of %s: %w", r.Cluster, err)
	}
	history := t.history(layout.Horizon)
	history.Cluster = r.Cluster
	return history, nil
}

// tracer collects one key's events from all records of a log.
type tracer struct {
	key    policy.Key
	seq    uint64 // the latest of any key
	gap    bool   // a record is missing before the key's first
	mended bool   // the key's first came out of its order
	own    uint64 // the key's latest
	first  wal.Record
	start  wal.Position // of first
	last   policy.Entry
	events []Event
}

func (t *tracer) add(record wal.Record, at wal.Position) {
	// The leader appends a record again, out of its order, if the broker has dropped it.
	isMended := record.Path == t.key.Path && t.own < record.Seq && record.Seq <= t.seq
	if record.Seq <= t.seq && !isMended {
		return // a barrier or a repeat
	}
	t.gap = t.gap || len(t.events) == 0 && record.Seq > t.seq+1
	t.mended = t.mended || len(t.events) == 0 && isMended
	t.seq = max(t.seq, record.Seq)
	if record.Path == t.key.Path {
		t.own = record.Seq
	}
	isStripped := len(t.events) > 0 && record.Entry.Doc == nil && record.Entry.Equal(t.last)
	if record.Path != t.key.Path || isStripped {
		return
	}
	if len(t.events) == 0 {
		t.first = record
		t.start = at
	}
	t.events = append(t.events, event(t.key, t.last, record))
	t.last = record.Entry
}

// history takes the position up to which the log is compacted. A key that
// first shows beyond it has lost nothing, unless the broker had dropped it.
func (t *tracer) history(horizon wal.Position) History {
	h := History{Key: keyname.Of(t.key.Path), Path: t.key.Path, Events: append([]Event{}, t.events...)}
	wasDropped := t.mended || t.first.Does(wal.Updated)
	h.Compacted = len(h.Events) > 0 && (wasDropped || t.gap && !horizon.Before(t.start))
	if h.Compacted {
		// The record holds every actor's last write, and only the latest led to it.
		first := &h.Events[0]
		first.Writes = first.Writes[max(len(first.Writes)-1, 0):]
		if t.first.Entry.Doc != nil {
			first.Action = "compacted"
		}
	}
	return h
}

func event(key policy.Key, before policy.Entry, record wal.Record) Event {
	after := record.Entry
	e := Event{
		Sequence: record.Seq, Time: time.UnixMilli(record.Time).UTC(), Hold: after.Hold, Writes: []Write{},
		Changes: document.Differences(key.Settings(before.Doc), key.Settings(after.Doc)),
	}
	for _, stamp := range slices.SortedFunc(slices.Values(after.State.Seen), merge.Stamp.Compare) {
		if !before.State.Covers(stamp) {
			e.Writes = append(e.Writes, Write{stamp.Cluster(), time.UnixMilli(stamp.Time).UTC()})
		}
	}
	switch {
	case before.Doc == nil && after.Doc != nil:
		e.Action = "created"
	case after.Doc == nil && (before.Doc != nil || len(after.State.Living()) == 0):
		e.Action = "deleted"
	case len(e.Changes) > 0:
		e.Action = "updated"
	case after.Hold != "":
		e.Action = "held"
	default:
		e.Action = "unchanged"
	}
	return e
}
