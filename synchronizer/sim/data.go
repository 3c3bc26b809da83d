package sim

import (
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
	// backUp returns what restores the present state.
	backUp() (restore func())
}

// zooKeeper applies a batch and its checkpoint at once, under the election's check.
type zooKeeper struct{ *memory.Store }

func (z zooKeeper) backUp() func() {
	backup := z.Backup
	return func() { z.Restore(backup) }
}
