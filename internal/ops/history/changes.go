package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"geosync/internal/api"
	"geosync/internal/ops/holds"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/wal"
	"geosync/wal/follow"
)

const (
	// MaxChanges is the most that one listing has.
	MaxChanges = 10_000
	// clockAllowance is how long before it was made, by its own cluster's clock, a change may have been logged here.
	clockAllowance = time.Hour
)

// ChangesRoute lists changes across keys. Any sidecar serves it.
var ChangesRoute = api.Route[Choice, Changes]{
	Path: "/v1/changes", Reads: true, Optional: true, Does: "Lists the changes that this cluster has applied.",
	Conceal: func(list *Changes) { Conceal(list.Changes) },
}

// Conceal takes out, in place, what a reader may not see.
func Conceal(changes []Change) {
	for _, c := range changes {
		document.ConcealAll(c.Fields)
	}
}

// Choice picks changes by their keys, as holds.Matches does, and by when they were made.
type Choice struct {
	Pattern string    `json:"pattern,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
}

func (c Choice) covers(e entry) bool {
	return !e.time().Before(c.Since.Truncate(time.Millisecond)) && (c.Until.IsZero() || !e.time().After(c.Until))
}

// Change is what one write did to a key.
type Change struct {
	Time    time.Time `json:"time"`
	Cluster string    `json:"cluster"`
	By      string    `json:"by,omitempty"`
	Key     string    `json:"key"`
	Path    string    `json:"path"`
	Action  string    `json:"action"`
	// Sequence and Applied place it in the log of the cluster that lists it.
	Sequence uint64                `json:"sequence"`
	Applied  time.Time             `json:"applied"`
	Fields   []document.Difference `json:"fields"`
}

// Changes is a listing, oldest first.
type Changes struct {
	Cluster string `json:"cluster"`
	// KeptSince is set if changes that were applied before it may be missing.
	KeptSince time.Time `json:"keptSince,omitzero"`
	// Omitted counts the older ones beyond MaxChanges.
	Omitted int      `json:"omitted,omitempty"`
	Changes []Change `json:"changes"`
}

// Changes serves ChangesRoute.
func (r Reader) Changes(ctx context.Context, choice Choice) (Changes, error) {
	list := Changes{Cluster: r.Cluster, Changes: []Change{}}
	var entries []entry
	keepLatest := func() {
		slices.SortStableFunc(entries, func(a, b entry) int { return a.time().Compare(b.time()) })
		extra := max(len(entries)-MaxChanges, 0)
		list.Omitted += extra
		entries = slices.Delete(entries, 0, extra)
	}
	var err error
	list.KeptSince, err = r.scan(ctx, choice, func(e entry) {
		if choice.covers(e) {
			entries = append(entries, e)
		}
		if len(entries) == 2*MaxChanges {
			keepLatest()
		}
	})
	keepLatest()
	for _, e := range entries {
		list.Changes = append(list.Changes, e.shown())
	}
	return list, err
}

// Latest describes these records of the log, newest first.
func (r Reader) Latest(messages []wal.Message) (changes []Change) {
	c := newChronicler(r.Cluster, r.Scope)
	for _, m := range messages {
		record, _ := wal.Decode(m) // it was decoded once
		if key, ok := policy.ParseKey(record.Path, r.Scope.OptIn...); ok {
			for _, e := range c.entries(key, record) {
				changes = append(changes, e.shown())
			}
		}
	}
	slices.Reverse(changes)
	return changes
}

// scan visits, in the log's order, the chosen keys' entries from about the chosen start on.
// It returns the time before which some may be missing, if that lies within the choice.
func (r Reader) scan(ctx context.Context, choice Choice, visit func(entry)) (keptSince time.Time, err error) {
	if !choice.Until.IsZero() && choice.Until.Before(choice.Since) {
		return keptSince, errors.New("until lies before since")
	}
	oldest := time.Now().Add(-r.Kept())
	from := max(oldest.UnixMilli(), choice.Since.Add(-clockAllowance).UnixMilli())
	c := newChronicler(r.Cluster, r.Scope)
	var seq uint64
	var cut int64 // when the log last lacked a change
	err = r.scanRetained(ctx, func(m wal.Message) bool {
		record, unreadable := wal.DecodeHeader(m)
		if unreadable != nil || record.Seq <= seq {
			return true // a stranger's message, a barrier or a repeat
		}
		if record.Seq > seq+1 || record.Time < oldest.UnixMilli() {
			cut = max(record.Time, oldest.UnixMilli())
		}
		seq = record.Seq
		key, known := policy.ParseKey(record.Path, r.Scope.OptIn...)
		if !known || record.Time < from || !holds.Matches(choice.Pattern, key) {
			return true
		}
		record, _ = wal.Decode(m) // what does not decode has no change
		if record.Change == nil {
			cut = max(cut, record.Time)
		}
		for _, e := range c.entries(key, record) {
			visit(e)
		}
		return true
	})
	if seq == 0 && r.Length() > 0 {
		cut = oldest.UnixMilli()
	}
	if cut > max(choice.Since.UnixMilli(), 0) {
		keptSince = time.UnixMilli(cut).UTC()
	}
	return keptSince, err
}

func (r Reader) scanRetained(ctx context.Context, visit func(wal.Message) bool) error {
	layout, err := r.Broker.LogLayout(ctx)
	// With all of them trimmed, a broker still names a last message, and never sends it.
	if err == nil && slices.ContainsFunc(layout.Raw, func(l admin.Ledger) bool { return l.Entries > 0 }) {
		_, err = follow.Scan(ctx, r.Retained, wal.Position{}, visit)
	}
	if err != nil {
		return fmt.Errorf("cannot read the log of %s: %w", r.Cluster, err)
	}
	return nil
}
