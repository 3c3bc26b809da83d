package core

import (
	"cmp"
	"time"

	"geosync/wal"
)

// In a burst, a leader does not read its own records back. An append that lands right after the last
// shows what the reader would: that the log goes on, and that nobody else has written. After any
// other, and after a pause, the reader opens again where it would be, and checks as before.

const (
	// burstRecords take longer to read than a reader takes to open.
	burstRecords = 128
	burstPause   = time.Second
)

// burst is a term's appends since its last pause.
type burst struct {
	records    int
	appendedAt time.Time
	// The log has only this term's messages from first to last.
	first, last wal.Position
	isUnread    bool
}

func (t *term) noteAppend(messages []wal.Message) {
	b := &t.burst
	for _, m := range messages {
		if !m.Position.Follows(b.last) {
			b.first = m.Position
		}
		b.last = m.Position
	}
	b.records += len(t.batch.records)
	b.appendedAt = t.now
	isLong := b.records >= cmp.Or(t.BurstRecords, burstRecords)
	if !isLong || !t.serving() || t.tailErr != nil || !t.trail.HasRead(b.first) {
		t.resumeTail()
		return
	}
	t.trail.Pass(t.batch.head, b.last)
	if !b.isUnread {
		b.isUnread = true
		t.emit(StopTail{})
	}
}

func (t *term) reviewBurst() {
	if t.now.Sub(t.burst.appendedAt) >= burstPause {
		t.resumeTail()
		t.burst.records = 0
	}
}

func (t *term) resumeTail() {
	if t.burst.isUnread {
		t.burst.isUnread = false
		t.burst.records = 0
		t.emit(Tail{From: t.trail.Resume()})
	}
}
