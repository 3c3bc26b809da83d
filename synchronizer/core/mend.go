package core

import "geosync/internal/store"

// A broker's compaction can drop a key's latest record. The fold still has it, so the leader appends it
// again under its old sequence. To whoever has the record that is a repeat, which changes nothing.

func (t *term) askToMend(e Lacking) {
	if e.Log != t.checkpoint.Log {
		t.emit(Reply{Ticket: e.Ticket, Result: refusal("the log has been replaced")})
		return
	}
	t.mends = append(t.mends, e)
}

// mend starts a batch of repeats alone, so that none is in flight beside a later record of its key.
func (t *term) mend(b *batch) {
	e := &t.mends[0]
	for ; len(e.Paths) > 0 && b.logBytes < maxBatchBytes; e.Paths = e.Paths[1:] {
		record := t.snapshot.Get(e.Paths[0])
		if record.Seq == 0 || record.Seq > e.Head {
			continue
		}
		// The log's last message tells who leads.
		record.Term = t.actor
		record.Secret = t.secret
		whole := record.Encode()
		b.repeats = append(b.repeats, record.Messages(whole)...)
		b.logBytes += len(whole.Payload)
	}
	if len(b.repeats) == 0 {
		t.answerMend()
		t.dispatch()
		return
	}
	t.resumeTail() // only new records can be passed unread
	t.batch = b
	t.emit(Append{Messages: b.repeats})
}

func (t *term) answerMend() {
	if e := t.mends[0]; len(e.Paths) == 0 {
		t.emit(Reply{Ticket: e.Ticket, Result: store.Result{Outcome: store.Committed}})
		t.mends = t.mends[1:]
	}
}
