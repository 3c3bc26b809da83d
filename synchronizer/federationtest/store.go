package federationtest

import (
	"cmp"
	"context"
	"sync/atomic"

	"geosync/internal/store"
)

// faultyStore is the store as one sidecar reaches it.
type faultyStore struct {
	store.Store
	told     gate // of a lease's end
	sidecar  *Sidecar
	lease    atomic.Pointer[faultyLease]
	listener atomic.Pointer[store.Listener]
	deaf     atomic.Bool
}

// roundTrip makes a call that takes effect even if its answer comes too late.
func roundTrip[T any](ctx context.Context, s *Sidecar, call func() (T, error)) (none T, _ error) {
	if err := cmp.Or(ctx.Err(), s.travel()); err != nil {
		return none, err
	}
	answer, err := call()
	if lost := cmp.Or(s.travel(), ctx.Err()); lost != nil {
		return none, lost
	}
	return answer, err
}

func (f *faultyStore) Checkpoint(ctx context.Context) ([]byte, error) {
	return roundTrip(ctx, f.sidecar, func() ([]byte, error) { return f.Store.Checkpoint(ctx) })
}

func (f *faultyStore) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	return roundTrip(ctx, f.sidecar, func() ([]store.Node, error) { return f.Store.Read(ctx, paths) })
}

func (f *faultyStore) Walk(ctx context.Context, tree store.Tree, visit func([]string) error) error {
	paths, err := roundTrip(ctx, f.sidecar, func() ([]string, error) { return store.List(ctx, f.Store, tree.Root, tree.Depth) })
	if err != nil {
		return err
	}
	return visit(paths)
}

func (f *faultyStore) Leader(ctx context.Context) ([]byte, error) {
	return roundTrip(ctx, f.sidecar, func() ([]byte, error) { return f.Store.Leader(ctx) })
}

func (f *faultyStore) ApplyWhile(ctx context.Context, guard string, ops []store.Op) ([]store.Stat, error) {
	return roundTrip(ctx, f.sidecar, func() ([]store.Stat, error) { return f.Store.ApplyWhile(ctx, guard, ops) })
}

func (f *faultyStore) Campaign(ctx context.Context, card []byte) (store.Lease, error) {
	if err := f.sidecar.travel(); err != nil {
		return nil, err
	}
	inner, err := f.Store.Campaign(ctx, card)
	if err != nil {
		return nil, err
	}
	lease := &faultyLease{f, inner, make(chan struct{})}
	f.lease.Store(lease)
	go func() {
		defer close(lease.lost)
		<-inner.Lost()
		_ = f.told.pass(f.sidecar.running)
		_ = f.sidecar.travel() // the news takes its time
	}()
	return lease, f.sidecar.travel()
}

// expire ends the lease, and reports whether there was one.
func (f *faultyStore) expire() bool {
	lease := f.lease.Swap(nil)
	if lease != nil {
		lease.inner.Resign()
	}
	return lease != nil
}

func (f *faultyStore) Watch(ctx context.Context, listener store.Listener) {
	f.listener.Store(&listener)
	hears := func() bool { return f.sidecar.alive() == nil && !f.deaf.Load() }
	f.Store.Watch(ctx, store.Listener{
		Changed: func(path string, deleted bool) {
			if hears() {
				listener.Changed(path, deleted)
			}
		},
		Gap: func() {
			if hears() {
				listener.Gap()
			}
		},
	})
}

func (f *faultyStore) resumeWatch() {
	f.deaf.Store(false)
	if listener := f.listener.Load(); listener != nil && f.sidecar.running.Err() == nil {
		listener.Gap()
	}
}

func (f *faultyStore) Flush(ctx context.Context) bool { return !f.deaf.Load() && f.Store.Flush(ctx) }

type faultyLease struct {
	*faultyStore
	inner store.Lease
	lost  chan struct{}
}

func (l *faultyLease) Lost() <-chan struct{} { return l.lost }

func (l *faultyLease) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	return roundTrip(ctx, l.sidecar, func() ([]store.Node, error) { return l.inner.Read(ctx, paths) })
}

func (l *faultyLease) Resign() {
	if l.sidecar.alive() == nil {
		l.expire()
	}
}

func (l *faultyLease) Apply(ctx context.Context, ops []store.Op, checkpoint []byte) ([]store.Stat, error) {
	s := l.sidecar
	if len(ops) > 0 {
		s.reach(BeforeApply)
	}
	return roundTrip(ctx, s, func() ([]store.Stat, error) {
		stats, err := l.inner.Apply(ctx, ops, checkpoint)
		if err != nil || len(ops) == 0 {
			return stats, err
		}
		s.reach(AfterApply)
		if s.strikes(LostApply) {
			return nil, errInjected
		}
		return stats, nil
	})
}
