package check

import (
	"iter"
	"maps"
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
	kept    bool // it is a create that keeps a document
	clears  bool // it ends all of its past,
	spares  set  // but for these creates, which its writer was not shown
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
		if i := slices.IndexFunc(h, func(w write) bool { return w.stamp.Actor == life.Actor && w.stamp.Time >= life.Time }); i >= 0 {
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

// rival is an edit of a setting that no other edit of it came after.
type rival struct {
	value    string
	lives    set
	isCreate bool
	// isVoid: it changed what a concurrent write removed.
	isVoid bool
	// overrules: it is a revocation that no concurrent write outranks.
	overrules bool
}

func (h history) rivals(past set) map[string][]rival {
	standing, replaced := h.standing(past), map[string]set{}
	for self, w := range h.each(past) {
		if w.lives != self && w.lives != 0 {
			others := h.madeTo(w.past, h.living(w.past)) &^ h.madeTo(w.past, w.lives)
			for name := range w.edits {
				replaced[name] |= w.past &^ others
			}
		}
	}
	rivals := map[string][]rival{}
	for self, w := range h.each(standing) {
		for name, value := range w.edits {
			if replaced[name]&self == 0 && w.lives != 0 {
				rivals[name] = append(rivals[name], rival{value, w.lives, w.lives == self, w.changed[name] && h.wasRemoved(past, w, name), false})
			}
		}
	}
	h.addRevocations(rivals, past, replaced)
	return rivals
}

// addRevocations adds those that were made under a held delete, to the creates that kept the key without knowing of them.
func (h history) addRevocations(rivals map[string][]rival, past set, replaced map[string]set) {
	var known, kept set
	for self, w := range h.each(past) {
		if w.lives == self {
			known |= w.past
		}
		if w.kept {
			kept |= self
		}
	}
	for self, w := range h.each(past &^ known) {
		for name := range w.edits {
			if w.lives == 0 && replaced[name]&self == 0 && kept&h.living(past) != 0 {
				rivals[name] = append(rivals[name], rival{lives: kept & h.living(past), overrules: true})
			}
		}
	}
}

// wasRemoved reports whether a write that the change never saw has removed all that it changed.
func (h history) wasRemoved(past set, change *write, name string) bool {
	var added set
	for self, w := range h.each(h.madeTo(change.past, change.lives)) {
		if w.edits[name] != "" && !w.changed[name] {
			added |= self
		}
	}
	for _, w := range h.each(past &^ change.past) {
		value, edited := w.edits[name]
		removes := edited && value == "" && added&^h.madeTo(w.past, w.lives) == 0
		if removes || w.clears && added&^w.past == 0 && h.madeTo(added, w.spares) == 0 {
			return true
		}
	}
	return false
}

// outcome gives each setting the values that may win. Where there are several,
// clocks decide, and all that is promised is that clusters agree.
type outcome map[string][]string

func outcomeOf(rivals map[string][]rival, lives set) outcome {
	o := outcome{}
	for name, all := range rivals {
		best := -1
		for _, r := range all {
			switch rank := r.rank(name); {
			case r.lives&lives == 0 || r.isVoid:
			case rank > best:
				best, o[name] = rank, []string{r.value}
			case rank == best:
				o[name] = append(o[name], r.value)
			}
		}
	}
	return o
}

// rank puts first the value that loses no messages, then an update over a create.
func (r rival) rank(name string) int {
	switch {
	case r.overrules:
		return 2
	case name == partitions:
		return count(r.value)
	case isList(name):
		return len(r.value)
	case r.isCreate:
		return 0
	default:
		return 1
	}
}

// misses returns the settings in which a document is not this outcome. A topic's
// grants depend on its copies too, and have checks of their own.
func (o outcome) misses(shown settings) (names []string) {
	for name, values := range o {
		if !slices.Contains(values, shown[name]) && !isTopicGrant(name) {
			names = append(names, name)
		}
	}
	for name := range shown {
		if o[name] == nil && !isTopicGrant(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// sample returns one document that is this outcome. All have the same cluster
// lists and partitions.
func (o outcome) sample() settings {
	s := settings{}
	for name, values := range o {
		s[name] = values[0]
	}
	maps.DeleteFunc(s, func(_, value string) bool { return value == "" })
	return s
}
