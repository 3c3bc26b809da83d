package watch

import (
	"math"
	"slices"
	"sync"
)

const (
	journalEntries = 100_000
	// unknown stands for a zxid that the next mark will bound.
	unknown = math.MaxInt64
)

// journal holds the latest changes. Events carry no zxid before ZooKeeper 3.9,
// but a reply carries one that bounds all the events before it.
type journal struct {
	mu      sync.Mutex
	limit   int
	floor   int64 // every change after this zxid is in entries
	entries []entry
}

type entry struct {
	path string
	upTo int64 // the change's zxid is at most this
}

func (j *journal) add(path string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.entries) >= j.limit {
		half := (len(j.entries) + 1) / 2
		j.floor = max(j.floor, j.entries[half-1].upTo)
		j.entries = slices.Delete(j.entries, 0, half)
	}
	j.entries = append(j.entries, entry{path, unknown})
}

// mark notes that every event so far is at or before zxid.
func (j *journal) mark(zxid int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i := len(j.entries) - 1; i >= 0 && j.entries[i].upTo == unknown; i-- {
		j.entries[i].upTo = zxid
	}
	if j.floor == unknown {
		j.floor = zxid
	}
}

// restart notes that changes up to zxid may have been missed. Older entries
// stay, as they still name znodes that were deleted.
func (j *journal) restart(zxid int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.floor = zxid
}

func (j *journal) since(zxid int64) (paths []string, complete bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range j.entries {
		if e.upTo > zxid {
			paths = append(paths, e.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), zxid >= j.floor
}
