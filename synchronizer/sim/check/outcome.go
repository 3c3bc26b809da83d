package check

import (
	"maps"
	"slices"
)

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
	standing := h.standing(past)
	replaced := map[string]set{}
	for self, w := range h.each(past) {
		if w.lives != self && w.lives != 0 {
			others := h.madeTo(w.past, h.living(w.past)) &^ h.madeTo(w.past, w.lives)
			for name := range w.edits {
				if !w.yielded[name] {
					replaced[name] |= w.past &^ others
				}
			}
		}
	}
	rivals := map[string][]rival{}
	for self, w := range h.each(standing) {
		for name, value := range w.edits {
			if replaced[name]&self == 0 && w.lives != 0 {
				isVoid := w.yielded[name] || w.changed[name] && h.wasRemoved(past, w, name)
				rivals[name] = append(rivals[name], rival{value: value, lives: w.lives, isCreate: w.lives == self, isVoid: isVoid})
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
	var added, gone set
	for self, w := range h.each(h.madeTo(change.past, change.lives)) {
		if w.edits[name] != "" && !w.changed[name] {
			added |= self
		}
		if value, edited := w.edits[name]; edited && value == "" && w.lives != self {
			gone |= h.madeTo(w.past, w.lives)
		}
	}
	added &^= gone // the change saw those removed, so it does not rest on them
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
				best = rank
				o[name] = []string{r.value}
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
		return number(r.value)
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
