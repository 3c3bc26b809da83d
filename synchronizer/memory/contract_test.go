package memory

import (
	"context"
	"sync"
	"testing"

	"geosync/internal/store"
	"geosync/synchronizer/contract"
	"geosync/wal"
)

// The suites want calls that block. The adapters here add the waiting, which
// in a simulation is done by the event loop.

func TestLogKeepsTheContract(t *testing.T) {
	t.Parallel()
	contract.Log(t, func(*testing.T) contract.LogFixture {
		l := blockingLog{newMonitor(), &Log{}}
		return contract.LogFixture{
			Open:    func() wal.Log { return l },
			Compact: func() { l.do(func() { l.log.Compact() }) },
			Delete:  func() { l.do(l.log.Delete) },
		}
	})
}

func TestStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	contract.Store(t, func(t *testing.T) contract.StoreFixture {
		m, s := newMonitor(), NewStore()
		return contract.StoreFixture{
			Open:   func() store.Store { return &blockingStore{monitor: m, store: s, life: t.Context()} },
			Expire: func() { m.do(func() { s.Leader().Resign() }) },
			Put: func(path string, data []byte) {
				m.do(func() {
					op := store.Op{Verb: store.Create, Path: path, Data: data, Version: store.AnyVersion}
					if s.Get(path).Exists {
						op.Verb = store.Set
					}
					if err := s.Write(op); err != nil {
						t.Error(err)
					}
				})
			},
		}
	})
}

type monitor struct{ changed *sync.Cond }

func newMonitor() monitor { return monitor{sync.NewCond(&sync.Mutex{})} }

func (m monitor) do(change func()) {
	m.changed.L.Lock()
	defer m.changed.L.Unlock()
	change()
	m.changed.Broadcast()
}

func (m monitor) await(ctx context.Context, done func() bool) error {
	defer context.AfterFunc(ctx, func() { m.do(func() {}) })()
	m.changed.L.Lock()
	defer m.changed.L.Unlock()
	for ctx.Err() == nil {
		if done() {
			return nil
		}
		m.changed.Wait()
	}
	return ctx.Err()
}

type blockingLog struct {
	monitor
	log *Log
}

func (l blockingLog) Acquire(_ context.Context, create bool) (_ wal.Writer, err error) {
	w := blockingWriter{monitor: l.monitor}
	l.do(func() { w.writer, err = l.log.Acquire(create) })
	return w, err
}

func (l blockingLog) Read(_ context.Context, from wal.Position) (_ wal.Reader, err error) {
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

type blockingStore struct {
	monitor
	store *Store
	life  context.Context
	last  *Lease
}

func (s *blockingStore) Ping(context.Context) error { return nil }
func (s *blockingStore) Close()                     {}

func (s *blockingStore) Leader(context.Context) (card []byte, err error) {
	err = store.ErrNoLeader
	s.do(func() {
		if leader := s.store.Leader(); leader != nil {
			card, err = leader.Card, nil
		}
	})
	return card, err
}

func (s *blockingStore) Campaign(ctx context.Context, card []byte) (store.Lease, error) {
	s.do(func() {
		if s.last != nil {
			s.last.Resign()
		}
		s.last = s.store.Stand(card)
	})
	l := blockingLease{s.monitor, s.last, make(chan struct{})}
	if err := s.await(ctx, func() bool { return s.store.Leader() == l.lease }); err != nil {
		l.Resign()
		return nil, err
	}
	go func() {
		defer close(l.lost)
		_ = s.await(s.life, func() bool { return !l.lease.Stands() })
	}()
	return l, nil
}

type blockingLease struct {
	monitor
	lease *Lease
	lost  chan struct{}
}

func (l blockingLease) Lost() <-chan struct{} { return l.lost }
func (l blockingLease) Resign()               { l.do(l.lease.Resign) }

func (l blockingLease) Checkpoint(context.Context) (data []byte, _ error) {
	l.do(func() { data = l.lease.store.Checkpoint() })
	return data, nil
}

func (l blockingLease) Read(_ context.Context, paths []string) (nodes []store.Node, _ error) {
	l.do(func() { nodes = l.lease.store.Read(paths) })
	return nodes, nil
}

func (l blockingLease) List(_ context.Context, root string, depth int) (paths []string, _ error) {
	l.do(func() { paths = l.lease.store.List(root, depth) })
	return paths, nil
}

func (l blockingLease) Apply(_ context.Context, ops []store.Op, checkpoint []byte) (stats []store.Stat, err error) {
	l.do(func() { stats, err = l.lease.Apply(ops, checkpoint) })
	return stats, err
}
