package sim

import (
	"context"

	"geosync/internal/store"
	"geosync/synchronizer/memory"
)

// data is what a site's store holds, and the ways to it that need no lease. The election is always that of a memory.Store.
type data interface {
	Get(path string) store.Node
	// Direct reports whether the last change of a path was made without a lease.
	Direct(path string) bool
	Checkpoint() []byte
	Reader() store.Reader
	Write(op store.Op) error
	// lease shuts out every earlier one. No candidate may stand.
	lease(name string) store.Lease
	// backUp returns what restores the present state.
	backUp() (restore func())
}

// zooKeeper applies a batch and its checkpoint at once, under the election's check.
type zooKeeper struct{ *memory.Store }

func (z zooKeeper) backUp() func() {
	backup := z.Backup
	return func() { z.Restore(backup) }
}

func (z zooKeeper) lease(name string) store.Lease {
	l := z.Stand([]byte(name))
	apply := func(_ context.Context, changes []store.Op, checkpoint []byte) ([]store.Stat, error) {
		return l.Apply(changes, checkpoint)
	}
	return instantLease{z.Reader(), apply, l.Resign}
}

// instantLease is a store.Lease whose calls take no time.
type instantLease struct {
	store.Reader
	apply  func(ctx context.Context, changes []store.Op, checkpoint []byte) ([]store.Stat, error)
	resign func()
}

func (l instantLease) Apply(ctx context.Context, changes []store.Op, checkpoint []byte) ([]store.Stat, error) {
	return l.apply(ctx, changes, checkpoint)
}

func (l instantLease) Lost() <-chan struct{} { return nil }
func (l instantLease) Resign()               { l.resign() }
