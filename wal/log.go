// Package wal defines a cluster's write-ahead log: its records, their
// encoding, and what geosync needs from the topic that holds them.
package wal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

const (
	// MaxMessageBytes bounds a message's payload. It leaves room under a broker's limit of 512 KiB.
	MaxMessageBytes = 240 << 10
	// MaxRecordBytes bounds a record, packed or not. It has room for the largest documents of two clusters.
	MaxRecordBytes = 128 << 20
)

// ErrNoLog means that the broker answered, and that the log does not exist.
var ErrNoLog = errors.New("the log topic does not exist")

// Position orders the messages of one log. It survives compaction. The zero
// Position comes before every message.
type Position struct {
	Ledger int64 `json:"ledger"`
	Entry  int64 `json:"entry"`
	// Slot counts the messages of an entry from 1, so no message is at zero.
	Slot int32 `json:"slot"`
}

// Before reports whether p comes earlier in the log than q.
func (p Position) Before(q Position) bool {
	return cmp.Or(cmp.Compare(p.Ledger, q.Ledger), cmp.Compare(p.Entry, q.Entry), cmp.Compare(p.Slot, q.Slot)) < 0
}

// Follows reports whether no message can lie between q and p.
func (p Position) Follows(q Position) bool {
	return p == Position{q.Ledger, q.Entry, q.Slot + 1} || p == Position{q.Ledger, q.Entry + 1, 1}
}

func (p Position) String() string { return fmt.Sprintf("%d:%d:%d", p.Ledger, p.Entry, p.Slot) }

// Message is a record, or a piece of one, in the log. Compaction keeps the last message of each
// Key. Neither Key nor Payload is ever empty.
type Message struct {
	Key     string
	Payload []byte
	// Time grows with each record of a key, for a broker that compacts by event time. Only writers get it.
	Time     int64
	Position Position // set by a reader, and by an Append that succeeds
}

// Source is a log as its readers see it.
type Source interface {
	// Read starts at the first message that is not before from. It never
	// creates the log.
	Read(ctx context.Context, from Position) (Reader, error)
}

// Reader yields, in order, every message that compaction has not removed.
// It never resumes by itself: after an interruption its calls fail, and the
// caller opens another.
type Reader interface {
	// Next waits for the next message. Any error ends the reader.
	Next(ctx context.Context) (Message, error)
	// Head asks the broker for the position of the last message, which is zero
	// in an empty log. It may run beside Next.
	Head(ctx context.Context) (Position, error)
	Close()
}

// Log is a cluster's own log.
type Log interface {
	Source
	// Acquire makes the caller the only writer, evicting any other. Only with
	// create does it make a missing log; without, it fails with ErrNoLog.
	Acquire(ctx context.Context, create bool) (Writer, error)
}

// Writer appends to a log until a later Acquire evicts it.
type Writer interface {
	// Append returns nil once all messages are persisted, in order, and sets their positions. The log may
	// hold repeats of them, all from before the return. After an error any
	// prefix may be stored, and every later call fails. Calls never overlap.
	Append(ctx context.Context, messages []Message) error
	// Close gives up the log. It does not wait long for a dead broker.
	Close()
}
