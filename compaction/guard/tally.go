package guard

import (
	"crypto/sha256"

	"geosync/compaction"
	"geosync/wal"
)

// tally works out a log's checksum without the memory of a second fold.
type tally struct {
	latest   map[[16]byte]uint64 // the sequence, by a hash of the path
	empty    *compaction.Snapshot
	head     wal.Header
	checksum uint64
}

func newTally() *tally { return &tally{latest: map[[16]byte]uint64{}, empty: compaction.NewSnapshot()} }

func (t *tally) add(r wal.Record) {
	hash := sha256.Sum256([]byte(r.Path))
	key := [16]byte(hash[:])
	if old := t.latest[key]; r.Seq > old {
		t.checksum = t.empty.Checksum(t.checksum, r.Path, r.Seq) - t.empty.Checksum(0, r.Path, old)
		t.latest[key] = r.Seq
	}
	if r.Seq > t.head.Seq {
		t.head = r.Header
	}
}
