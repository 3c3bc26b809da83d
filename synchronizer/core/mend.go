package core

import (
	"geosync/policy"
	"geosync/wal"
)

// A broker's compaction can drop a key's latest record. The fold still has it, and a
// later record of the key makes the log whole again, since only latest records count.

// uncopied is the keys that the log lacks and that do not replicate here, as of a sequence.
type uncopied struct {
	paths []string
	head  uint64
}

// mend looks at a key that replicates like at any other, so that its new record keeps a direct write.
func (t *term) mend(e Lacking) {
	if e.Log != t.checkpoint.Log {
		return
	}
	t.agenda.uncopied = uncopied{head: e.Head}
	for _, path := range e.Paths {
		if key, replicates := policy.ParseKey(path, t.Scope.OptIn...); replicates {
			t.agenda.add(key).lostUpTo = e.Head
		} else {
			t.agenda.uncopied.paths = append(t.agenda.uncopied.paths, path)
		}
	}
}

func isLost(r wal.Record, upTo uint64) bool { return r.Seq > 0 && r.Seq <= upTo }

// planCopies logs the other keys as they are. Their znodes are not geosync's to read or write.
func (t *term) planCopies(b *batch) {
	u := &t.agenda.uncopied
	for ; len(u.paths) > 0 && b.logBytes < maxBatchBytes; u.paths = u.paths[1:] {
		record := t.snapshot.Get(u.paths[0])
		if !isLost(record, u.head) {
			continue
		}
		change := wal.Change{}
		if record.Change != nil && record.Entry.Doc != nil {
			change.Ended = record.Change.Ended
		}
		record.Change = &change
		t.addRecord(b, &record, record.Entry.Doc)
	}
}
