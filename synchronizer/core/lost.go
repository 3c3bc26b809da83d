package core

import (
	"bytes"
	"slices"

	"geosync/compaction"
)

const (
	// maxLostFolds leaves room for a lost log, and for the rebuild that was cut short.
	maxLostFolds = 2
	// checksPerStep keeps forgetting a large fold from holding up a write.
	checksPerStep = 200
)

// lostFold is the fold of a log that has since lost records. It never changes,
// and a rebuild starts from it.
type lostFold struct {
	fold    *compaction.Snapshot
	size    int
	pending []string // the keys that the present log may still lack
}

type lostFolds []*lostFold

func (l *lostFolds) keep(fold *compaction.Snapshot) {
	paths := fold.Paths(func(uint64, bool) bool { return true })
	*l = append(lostFolds{{fold, len(paths), paths}}, *l...)
	slices.SortStableFunc(*l, func(a, b *lostFold) int { return b.size - a.size })
	*l = (*l)[:min(len(*l), maxLostFolds)]
}

// forget drops a lost fold once the present fold has every write in it.
func (l *lostFolds) forget(present *compaction.Snapshot) {
	*l = slices.DeleteFunc(*l, func(old *lostFold) bool {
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
