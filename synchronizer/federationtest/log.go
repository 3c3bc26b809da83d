package federationtest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"geosync/wal"
)

// faultyLog is a cluster's log as one sidecar, of any cluster, reaches it.
type faultyLog struct {
	sidecar *Sidecar
	owner   *Cluster
}

func (l faultyLog) travel(ctx context.Context) error {
	if home := l.sidecar.cluster; home != l.owner {
		if err := cmp.Or(home.border.pass(ctx), l.owner.border.pass(ctx)); err != nil {
			return err
		}
	}
	return l.sidecar.travel()
}

func (l faultyLog) Read(ctx context.Context, from wal.Position) (wal.Reader, error) {
	if err := l.travel(ctx); err != nil {
		return nil, err
	}
	reader, err := l.owner.Log.Read(ctx, from)
	return &faultyReader{Reader: reader, log: l}, err
}

func (l faultyLog) Acquire(ctx context.Context, create bool) (wal.Writer, error) {
	if err := l.travel(ctx); err != nil {
		return nil, err
	}
	writer, err := l.owner.Log.Acquire(ctx, create)
	if err != nil {
		return nil, err
	}
	return faultyWriter{writer, l.sidecar}, nil
}

// prefetch is how many messages a reader gets in one trip, if the log has them.
const prefetch = 100

type faultyReader struct {
	wal.Reader
	log     faultyLog
	fetched wal.Position // the head at the last trip
	left    int          // of that trip's messages
}

func (r *faultyReader) Next(ctx context.Context) (wal.Message, error) {
	m, err := r.Reader.Next(ctx)
	if err != nil {
		return m, err
	}
	if r.left > 0 && !r.fetched.Before(m.Position) {
		r.left--
		return m, nil
	}
	r.left = prefetch - 1
	r.fetched, err = r.Reader.Head(ctx)
	return m, cmp.Or(err, r.log.travel(ctx))
}

func (r *faultyReader) Head(ctx context.Context) (wal.Position, error) {
	head, err := r.Reader.Head(ctx)
	return head, cmp.Or(err, r.log.travel(ctx))
}

type faultyWriter struct {
	wal.Writer
	sidecar *Sidecar
}

func (w faultyWriter) Append(ctx context.Context, messages []wal.Message) error {
	s := w.sidecar
	hasKey := slices.ContainsFunc(messages, func(m wal.Message) bool { return m.Key[0] == '/' })
	if hasKey {
		s.reach(BeforeAppend)
	}
	if err := s.travel(); err != nil {
		return err
	}
	// What is sent arrives, even after its deadline.
	sent := context.WithoutCancel(ctx)
	if hasKey && s.strikes(TornAppend) {
		defer w.Writer.Close()
		return cmp.Or(w.store(sent, messages[:1+rand.IntN(len(messages))]), errInjected)
	}
	return cmp.Or(w.store(sent, messages), s.travel(), ctx.Err())
}

func (w faultyWriter) store(ctx context.Context, messages []wal.Message) error {
	c := w.sidecar.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	err := w.Writer.Append(ctx, messages)
	if err == nil {
		c.appends = append(c.appends, slices.Clone(messages))
	}
	return err
}

func (w faultyWriter) Close() {
	if w.sidecar.alive() == nil {
		w.Writer.Close()
	}
}
