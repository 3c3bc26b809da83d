// Package memory is a log and a store for tests. Log and Store never block, and are
// not safe for concurrent use, which suits the simulator. SharedLog and SharedStore wrap
// them for goroutines, and pass the suites of package contract.
//
// The log leaves out ledgers that roll over, retention, size limits and
// authentication. The store leaves out ACLs, ephemeral znodes, the reaping of
// empty containers, size limits, times and ensemble members that lag. Delays,
// outages, repeats and lost replies are the caller's to add.
package memory

import (
	"errors"
	"slices"
	"sort"

	"geosync/wal"
)

var errFenced = errors.New("the writer is closed or evicted")

// Log is one topic. The zero Log does not exist yet.
type Log struct {
	topic   *topic
	ledgers int64
}

type topic struct {
	messages []wal.Message
	writer   *Writer
	deleted  bool
}

// Writer appends until it is closed or evicted.
type Writer struct {
	topic         *topic
	ledger, entry int64
}

// Reader reads from a position on.
type Reader struct {
	topic *topic
	from  wal.Position
}

// Acquire evicts the present writer.
func (l *Log) Acquire(create bool) (*Writer, error) {
	if l.topic == nil {
		if !create {
			return nil, wal.ErrNoLog
		}
		l.topic = &topic{}
	}
	l.ledgers++
	l.topic.writer = &Writer{topic: l.topic, ledger: l.ledgers}
	return l.topic.writer, nil
}

// Read opens a reader at the first message that is not before from.
func (l *Log) Read(from wal.Position) (*Reader, error) {
	if l.topic == nil {
		return nil, wal.ErrNoLog
	}
	return &Reader{l.topic, from}, nil
}

// Compact keeps the last message of each key, and returns how many it removed.
func (l *Log) Compact() int {
	if l.topic == nil {
		return 0
	}
	all, last := l.topic.messages, map[string]wal.Position{}
	for _, m := range all {
		last[m.Key] = m.Position
	}
	l.topic.messages = slices.DeleteFunc(all, func(m wal.Message) bool { return last[m.Key] != m.Position })
	return len(all) - len(last)
}

// Drop removes a key's messages, as a faulty compaction does.
func (l *Log) Drop(key string) {
	l.topic.messages = slices.DeleteFunc(l.topic.messages, func(m wal.Message) bool { return m.Key == key })
}

// Delete removes the topic, and ends its readers and its writer.
func (l *Log) Delete() {
	if l.topic != nil {
		l.topic.deleted = true
		l.topic.writer = nil
		l.topic = nil
	}
}

// Append stores the messages as one entry.
func (w *Writer) Append(messages []wal.Message) error {
	if w.topic.writer != w {
		return errFenced
	}
	for i := range messages {
		messages[i].Position = wal.Position{Ledger: w.ledger, Entry: w.entry, Slot: int32(i + 1)}
	}
	w.topic.messages = append(w.topic.messages, messages...)
	if len(messages) > 0 {
		w.entry++
	}
	return nil
}

// Close gives up the log.
func (w *Writer) Close() {
	if w.topic.writer == w {
		w.topic.writer = nil
	}
}

// Next returns the next message, or false at the head.
func (r *Reader) Next() (wal.Message, bool, error) {
	if r.topic.deleted {
		return wal.Message{}, false, wal.ErrNoLog
	}
	all := r.topic.messages
	i := sort.Search(len(all), func(i int) bool { return !all[i].Position.Before(r.from) })
	if i == len(all) {
		return wal.Message{}, false, nil
	}
	r.from = all[i].Position
	r.from.Slot++
	return all[i], true, nil
}

// Head returns the position of the last message, or zero.
func (r *Reader) Head() wal.Position {
	if all := r.topic.messages; len(all) > 0 {
		return all[len(all)-1].Position
	}
	return wal.Position{}
}
