package memory

import (
	"context"

	"geosync/wal"
)

// SharedLog is a wal.Log for goroutines.
type SharedLog struct {
	monitor
	log *Log
}

// NewSharedLog returns a log that does not exist yet.
func NewSharedLog() SharedLog { return SharedLog{newMonitor(), &Log{}} }

// Do changes the log while nobody else uses it.
func (l SharedLog) Do(change func(*Log)) { l.do(func() { change(l.log) }) }

// Acquire implements wal.Log.
func (l SharedLog) Acquire(_ context.Context, create bool) (_ wal.Writer, err error) {
	w := blockingWriter{monitor: l.monitor}
	l.do(func() { w.writer, err = l.log.Acquire(create) })
	return w, err
}

// Read implements wal.Source.
func (l SharedLog) Read(_ context.Context, from wal.Position) (_ wal.Reader, err error) {
	r := &blockingReader{monitor: l.monitor}
	l.do(func() { r.reader, err = l.log.Read(from) })
	return r, err
}

type blockingWriter struct {
	monitor
	writer *Writer
}

func (w blockingWriter) Close() { w.do(w.writer.Close) }

func (w blockingWriter) Append(ctx context.Context, messages []wal.Message) (err error) {
	if ctx.Err() != nil {
		w.Close()
		return ctx.Err()
	}
	w.do(func() { err = w.writer.Append(messages) })
	return err
}

type blockingReader struct {
	monitor
	reader *Reader
	err    error
}

func (r *blockingReader) Close() {}

func (r *blockingReader) Head(context.Context) (head wal.Position, _ error) {
	r.do(func() { head = r.reader.Head() })
	return head, nil
}

func (r *blockingReader) Next(ctx context.Context) (m wal.Message, _ error) {
	next := func() (ok bool) {
		m, ok, r.err = r.reader.Next()
		return ok || r.err != nil
	}
	if r.err == nil {
		if err := r.await(ctx, next); err != nil {
			r.err = err
		}
	}
	return m, r.err
}
