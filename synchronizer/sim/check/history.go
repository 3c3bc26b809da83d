package check

import (
	"iter"
	"math/bits"
	"slices"

	"geosync/policy/merge"
)

// set holds writes of one key, by their place in its history.
type set uint64

const maxWrites = 64

func (s set) size() int { return bits.OnesCount64(uint64(s)) }

// write is one create, update or delete of a key.
type write struct {
	stamp merge.Stamp // only a name for it
	past  set         // all that its cluster had logged before it
	lives set         // the creates that it was made to; a create's is itself
	edits settings
	// changed has the grants and properties that it gave a new value, and did not add.
	changed map[string]bool
	yielded map[string]bool // those that lose to a removal in its past
	kept    bool            // it is a create that keeps a document
	clears  bool            // it ends all of its past,
	spares  set             // but for these creates, which its writer was not shown
}

// history is every write of one key, on any cluster.
type history []write

func (h history) each(s set) iter.Seq2[set, *write] {
	return func(yield func(set, *write) bool) {
		for i := range h {
			if s>>i&1 == 1 && !yield(1<<i, &h[i]) {
				return
			}
		}
	}
}

// claimed returns the writes that a record says it has seen.
func (h history) claimed(seen []merge.Stamp) (s set) {
	for i, w := range h {
		if timeOf(seen, w.stamp.Actor) >= w.stamp.Time {
			s |= 1 << i
		}
	}
	return s
}

func timeOf(seen []merge.Stamp, actor string) int64 {
	for _, stamp := range seen {
		if stamp.Actor == actor {
			return stamp.Time
		}
	}
	return 0
}

// named returns the creates that a record names.
func (h history) named(lives merge.Lives) (s set) {
	for _, life := range lives {
		i := slices.IndexFunc(h, func(w write) bool { return w.stamp.Actor == life.Actor && w.stamp.Time >= life.Time })
		if i >= 0 {
			s |= 1 << i
		}
	}
	return s
}

// madeOn returns those of the writes that one of the clusters made.
func (h history) madeOn(writes set, clusters ...string) (s set) {
	for self, w := range h.each(writes) {
		if slices.Contains(clusters, w.stamp.Cluster()) {
			s |= self
		}
	}
	return s
}

// madeTo returns those of the writes that were made to any of the creates.
func (h history) madeTo(writes, lives set) (s set) {
	for self, w := range h.each(writes) {
		if w.lives&lives != 0 {
			s |= self
		}
	}
	return s
}

// lastRemovals returns those of the writes that removed a setting, and that no other edit of it came after.
func (h history) lastRemovals(writes set, name string) set {
	var removals, replaced set
	for self, w := range h.each(writes) {
		value, edited := w.edits[name]
		if edited && !w.yielded[name] {
			replaced |= w.past
		}
		if edited && value == "" {
			removals |= self
		}
	}
	return removals &^ replaced
}

// standing returns the writes that no delete or create has ended.
func (h history) standing(past set) set {
	standing := past
	for _, w := range h.each(past) {
		if w.clears {
			standing &^= w.past &^ h.madeTo(w.past, w.spares)
		}
	}
	return standing
}

// living returns the creates that stand.
func (h history) living(past set) (lives set) {
	for self, w := range h.each(h.standing(past)) {
		lives |= w.lives & self
	}
	return lives
}
