package guard

import (
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/wal"
)

const (
	// minSuperseded keeps a small log from losing its history at every edit.
	minSuperseded = 1000
	maxAge        = 24 * time.Hour
)

// Size is what a reader from the start has to get through.
type Size struct {
	Messages int64 `json:"messages"`
	// Superseded counts the messages that compaction would remove, barriers included.
	Superseded     int64 `json:"superseded"`
	CompactedBytes int64 `json:"compactedBytes"`
	// The raw messages are those that no compaction has covered.
	RawMessages int64 `json:"rawMessages"`
	RawBytes    int64 `json:"rawBytes"` // an estimate, within one ledger
}

// uncompacted returns how many of a raw ledger's entries lie beyond the horizon.
func uncompacted(layout admin.Layout, ledger admin.Ledger) int64 {
	switch {
	case layout.Compacted.ID < 0 || ledger.ID > layout.Horizon.Ledger:
		return ledger.Entries
	case ledger.ID == layout.Horizon.Ledger:
		return max(ledger.Entries-layout.Horizon.Entry-1, 0)
	default:
		return 0
	}
}

// count is the messages that a read of the whole log met, up to a record.
type count struct {
	compacted, raw int64
	sequence       uint64
	taken          bool
}

// measure goes by a count, if there is one for the log's present shape, and by
// the records since. A broker counts only entries, which may be batches.
func measure(layout admin.Layout, counted count, log status.Log) (size Size) {
	for _, ledger := range layout.Raw {
		if entries := uncompacted(layout, ledger); entries > 0 {
			size.RawMessages += entries
			size.RawBytes += ledger.Bytes * entries / ledger.Entries
		}
	}
	if counted.taken && counted.sequence <= log.Sequence {
		size.RawMessages = max(size.RawMessages, counted.raw+int64(log.Sequence-counted.sequence))
	}
	size.Messages = max(layout.Compacted.Entries, counted.compacted) + size.RawMessages
	size.CompactedBytes = max(layout.Compacted.Bytes, 0)
	size.Superseded = max(size.Messages-int64(log.Keys)-1, 0) // one barrier stays
	return size
}

// due is the rule for compaction. It keeps a catch-up below twice the number
// of keys, plus minSuperseded. The age is that of the oldest raw message.
func due(size Size, age time.Duration) bool {
	return size.Superseded >= minSuperseded && 2*size.Superseded >= size.Messages || size.Superseded > 0 && age >= maxAge
}

// needed lists the ledgers without which the log is not whole.
func needed(layout admin.Layout) (ids []int64) {
	if layout.Compacted.ID >= 0 {
		ids = append(ids, layout.Compacted.ID)
	}
	for i, ledger := range layout.Raw {
		if !ledger.Offloaded && (i == len(layout.Raw)-1 || uncompacted(layout, ledger) > 0) {
			ids = append(ids, ledger.ID)
		}
	}
	return ids
}

// shape changes whenever the broker may have dropped messages: by compaction,
// truncation, expiry or trimming. Appends leave it as it is.
type shape struct {
	log              string
	compacted, first int64
	horizon          wal.Position
}

func shapeOf(log string, layout admin.Layout) shape {
	s := shape{log: log, compacted: layout.Compacted.ID, horizon: layout.Horizon}
	if len(layout.Raw) > 0 {
		s.first = layout.Raw[0].ID
	}
	return s
}
