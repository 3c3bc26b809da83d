package core

import (
	"bytes"
	"slices"

	"geosync/compaction"
)

const (
	// maxMemories leaves room for a lost log, and for the rebuild that was cut short.
	maxMemories = 2
	// checksPerStep keeps forgetting a large fold from holding up a write.
	checksPerStep = 200
)

// memory is the fold of a log that has since lost records. It never changes,
// and a rebuild starts from it.
type memory struct {
	fold    *compaction.Snapshot
	size    int
	pending []string // the keys that the present log may still lack
}

type memories []*memory

func (m *memories) keep(fold *compaction.Snapshot) {
	paths := fold.Paths(func(uint64, bool) bool { return true })
	*m = append(memories{{fold, len(paths), paths}}, *m...)
	slices.SortStableFunc(*m, func(a, b *memory) int { return b.size - a.size })
	*m = (*m)[:min(len(*m), maxMemories)]
}

// forget drops a memory once the present fold has every write in it.
func (m *memories) forget(present *compaction.Snapshot) {
	*m = slices.DeleteFunc(*m, func(old *memory) bool {
		for range min(checksPerStep, len(old.pending)) {
			path := old.pending[0]
			if now := present.Payload(path); now == nil ||
				!bytes.Equal(now, old.fold.Payload(path)) && present.Get(path).Entry.State.Lacks(old.fold.Get(path).Entry.State) {
				break
			}
			old.pending = old.pending[1:]
		}
		return len(old.pending) == 0
	})
}
