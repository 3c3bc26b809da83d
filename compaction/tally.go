package compaction

import (
	"crypto/sha256"

	"geosync/internal/bitset"
	"geosync/wal"
)

// Tally works out a log's checksum without the memory of a second fold.
// The fold that it is given only saves memory: any other gives the same result.
type Tally struct {
	fold     *Snapshot
	shared   bitset.Set          // the records that were read, and that the fold has too
	others   map[[16]byte]uint64 // the latest sequence of the rest, by a hash of the path
	head     wal.Header
	checksum uint64
}

// NewTally returns that of an empty log, which is likely to become much like the fold's.
func NewTally(fold *Snapshot) *Tally {
	return &Tally{fold: fold, shared: bitset.Set{}, others: map[[16]byte]uint64{}}
}

// Add counts a record. Barriers and repeats change nothing.
func (t *Tally) Add(r wal.Record) {
	key := hashOf(r.Path)
	folded := t.fold.Sequence(r.Path)
	old := t.others[key]
	if t.shared.Has(folded) {
		old = max(old, folded)
	}
	if r.Seq <= old {
		return
	}
	t.checksum += digest(r.Path, r.Seq) - digest(r.Path, old)
	if r.Seq == folded {
		t.shared.Add(folded)
		delete(t.others, key)
	} else {
		t.others[key] = r.Seq
	}
	if r.Seq > t.head.Seq {
		t.head = r.Header
	}
}

// Head is that of a Snapshot with the same records.
func (t *Tally) Head() wal.Header { return t.head }

// Whole is that of a Snapshot with the same records.
func (t *Tally) Whole() bool { return t.checksum == t.head.Checksum }

// Lacking returns the keys of which the fold has a later record than any that was added.
func (t *Tally) Lacking() (paths []string) {
	for path, slot := range t.fold.slots.Scan {
		if !t.shared.Has(slot.seq) && t.others[hashOf(path)] < slot.seq {
			paths = append(paths, path)
		}
	}
	return paths
}

func hashOf(path string) [16]byte {
	hash := sha256.Sum256([]byte(path))
	return [16]byte(hash[:])
}
