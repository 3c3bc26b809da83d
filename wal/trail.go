package wal

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// ErrReplaced means that a reader's cursor may not be part of this log, which
// was perhaps rewound or made again. The reader starts over.
var ErrReplaced = errors.New("the log does not continue from the last record that was read")

// Cursor names the latest record that a reader has taken. The zero Cursor is
// the start of any log.
type Cursor struct {
	Log      string   `json:"log"`
	Term     string   `json:"term"`
	Seq      uint64   `json:"sequence"`
	Position Position `json:"position"`
}

// Trail follows a log across readers, and proves each time that the log still
// continues from its cursor. A term has one writer, so the proof is a record
// of the cursor's own term, at or after it. Compaction can remove all of
// those; the price is one needless read from the start.
type Trail struct {
	cursor Cursor
	last   Position // of the last message from the present reader
	proven bool
	joiner Joiner
	// resumed says that the present reader began within the log.
	resumed bool
	// awaited has the large records whose last piece has come before another, by their
	// sequence, and before is the cursor from which they can still be read.
	awaited map[uint64]Header
	before  Cursor
}

// NewTrail returns a trail that stands at the cursor.
func NewTrail(cursor Cursor) *Trail { return &Trail{cursor: cursor} }

// Cursor returns the latest record taken.
func (t *Trail) Cursor() Cursor { return t.cursor }

// Resume returns where the next reader is to start.
func (t *Trail) Resume() Position {
	if len(t.awaited) > 0 {
		t.cursor = t.before
	}
	t.last = Position{}
	t.awaited = map[uint64]Header{}
	t.proven = t.cursor.Seq == 0
	t.resumed = t.cursor.Seq > 0
	t.joiner = Joiner{}
	return t.cursor.Position
}

// Add decodes the reader's next message, and returns its record and the record's payload. Repeats
// are returned like any other. A piece that completes no record gives only its header and path.
func (t *Trail) Add(m Message) (r Record, payload []byte, err error) {
	m, joined := t.joiner.Add(m)
	if joined == Whole {
		r, err = Decode(m)
	} else {
		r, err = DecodeHeader(m)
	}
	if err != nil {
		return r, nil, fmt.Errorf("the message at %v cannot be read: %w", m.Position, err)
	}
	ownTerm := r.Term == t.cursor.Term && r.Log == t.cursor.Log
	// A reader that resumes at a large record begins with its last piece.
	missed := joined == Cut && (!ownTerm || r.Seq != t.cursor.Seq)
	switch {
	case !t.proven && !ownTerm, missed && t.resumed:
		return r, nil, ErrReplaced
	case len(t.awaited) > 0 && t.firstAwaited().Term != r.Term: // a term repeats only its own messages
		return r, nil, t.errIncomplete()
	case joined != Whole:
		if missed {
			t.await(r.Header)
		}
		t.last = m.Position
		t.proven = t.proven || r.Seq >= t.cursor.Seq
		return r, nil, nil
	}
	delete(t.awaited, r.Seq)
	if t.cursor.Seq > 0 && !r.IsBarrier() && r.Log != t.cursor.Log {
		return r, nil, fmt.Errorf("the message at %v belongs to log %q, not to %q", m.Position, r.Log, t.cursor.Log)
	}
	t.last = m.Position
	if !r.IsBarrier() && r.Seq >= t.cursor.Seq {
		t.cursor = Cursor{r.Log, r.Term, r.Seq, m.Position}
		t.proven = true
	}
	return r, m.Payload, nil
}

// HasRead reports whether the present reader has come as far as a position, and found nothing amiss.
func (t *Trail) HasRead(p Position) bool { return t.proven && len(t.awaited) == 0 && !t.last.Before(p) }

// Pass moves on to a record unread. Only its writer may, who knows all that lies before it.
func (t *Trail) Pass(h Header, at Position) {
	t.cursor = Cursor{h.Log, h.Term, h.Seq, at}
	t.last = at
}

func (t *Trail) await(h Header) {
	if len(t.awaited) == 0 {
		t.before = t.cursor
		t.awaited = map[uint64]Header{}
	}
	t.awaited[h.Seq] = h
}

func (t *Trail) firstAwaited() Header {
	return t.awaited[slices.Min(slices.Collect(maps.Keys(t.awaited)))]
}

func (t *Trail) errIncomplete() error {
	return fmt.Errorf("record %d lacks some of its pieces", t.firstAwaited().Seq)
}

// Reached reports whether the reader has read up to a head that its broker
// gave. It fails if the log ends there with the cursor unproven.
func (t *Trail) Reached(head Position) (bool, error) {
	reached := !t.last.Before(head)
	if !t.proven && (reached || head.Before(t.cursor.Position)) {
		return false, ErrReplaced
	}
	if reached && len(t.awaited) > 0 {
		return false, t.errIncomplete()
	}
	return reached, nil
}
