package guard

import (
	"slices"
	"testing"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/wal"
)

// compactedTo has 100 entries of 10 bytes in each of the ledgers 4, 5 and 6.
func compactedTo(ledger, entry int64) admin.Layout {
	return admin.Layout{
		Raw:       []admin.Ledger{{ID: 4, Entries: 100, Bytes: 1000}, {ID: 5, Entries: 100, Bytes: 1000}, {ID: 6, Entries: 100, Bytes: 1000}},
		Compacted: admin.Ledger{ID: 9, Entries: 21, Bytes: 210}, Horizon: wal.Position{Ledger: ledger, Entry: entry, Slot: 1},
	}
}

func TestMeasureCountsWhatAReaderGets(t *testing.T) {
	want := Size{Messages: 181, Superseded: 150, CompactedBytes: 210, RawMessages: 160, RawBytes: 1600}
	if got := measure(compactedTo(5, 39), count{}, status.Log{Keys: 30}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := measure(compactedTo(5, 39), count{raw: 1, taken: true}, status.Log{Sequence: 5000}); got.RawMessages != 5001 {
		t.Errorf("counted when the log was new: got %+v", got)
	}
	batched := measure(compactedTo(5, 39), count{compacted: 1000, raw: 2000, sequence: 5000, taken: true}, status.Log{Keys: 999, Sequence: 5500})
	if batched.Messages != 3500 || batched.RawMessages != 2500 || batched.Superseded != 2500 {
		t.Errorf("with batches: got %+v", batched)
	}
	never := compactedTo(4, -1)
	never.Compacted = admin.Ledger{ID: -1, Entries: -1, Bytes: -1}
	if got, want := measure(never, count{}, status.Log{Keys: 299}), (Size{Messages: 300, RawMessages: 300, RawBytes: 3000}); got != want {
		t.Errorf("never compacted: got %+v, want %+v", got, want)
	}
}

func TestWhenCompactionIsDue(t *testing.T) {
	for name, c := range map[string]struct {
		messages, superseded int64
		age                  time.Duration
		want                 bool
	}{
		"half is superseded":         {2000, 1000, 0, true},
		"less than half":             {2001, 1000, time.Hour, false},
		"a small log keeps its past": {1000, 999, time.Hour, false},
		"barriers of an idle log":    {1003, 1000, 0, true},
		"a day old":                  {2000, 1, maxAge, true},
		"old, with nothing to gain":  {2000, 0, 9 * maxAge, false},
	} {
		if got := due(Size{Messages: c.messages, Superseded: c.superseded}, c.age); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestNeededLeavesOutWhatIsCompactedOrOffloaded(t *testing.T) {
	offloaded := compactedTo(4, 0)
	offloaded.Raw[1].Offloaded = true
	for _, c := range []struct {
		layout admin.Layout
		want   []int64
	}{
		{compactedTo(5, 98), []int64{9, 5, 6}},
		{compactedTo(5, 99), []int64{9, 6}},
		{compactedTo(6, 99), []int64{9, 6}}, // the next record goes there
		{offloaded, []int64{9, 4, 6}},
	} {
		if got := needed(c.layout); !slices.Equal(got, c.want) {
			t.Errorf("at %v: got %v, want %v", c.layout.Horizon, got, c.want)
		}
	}
}
