package check

import (
	"bytes"
	"maps"
	"slices"
)

// checkClosed tests that nothing crosses a held join, of this key or of one above it.
func (t *Term) checkClosed(path string, local, e entry) {
	h := t.checker.histories[path]
	if local.Doc != nil && e.Doc != nil && !e.Frozen && e.waiting() != 0 && e.known != 0 && e.known == local.known {
		changes := diff(t.checker.read(local.Doc), t.checker.read(e.Doc))
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			if changes[name] != "" && !h.sets(h.madeTo(e.past, e.known)&^h.madeTo(e.past, e.waiting()), name, changes[name]) {
				t.fail(Access, path, "record %d takes %s = %q across a held join", e.seq, name, changes[name])
			}
		}
	}
	for _, above := range t.checker.above(path) {
		parent := t.planned[above]
		writes := t.checker.histories[above]
		if parent.Doc == nil || parent.waiting() == 0 {
			continue
		}
		var across []string
		for _, create := range writes.each(parent.waiting()) {
			if name := create.stamp.Cluster(); name != t.Name {
				across = append(across, name)
			}
		}
		if h.madeOn(e.known&^local.known, across...) != 0 {
			t.fail(Access, path, "record %d comes across the held join of %s", e.seq, above)
		} else if e.waiting() != 0 {
			t.checker.Met["key that waits under a held join"]++
		}
	}
}

// sets reports whether one of the writes gives a setting this value.
func (h history) sets(writes set, name, value string) bool {
	for _, w := range h.each(writes) {
		if w.edits[name] == value {
			return true
		}
	}
	return false
}

// livesFor returns the creates that stand, less those of clusters that keep the
// key or one above it apart. A cluster that has shown only those goes on showing them.
func (c *Checker) livesFor(path string, e entry, shown set, family map[string]entry) set {
	h := c.histories[path]
	apart := e.ApartClusters()
	for _, above := range c.above(path) {
		apart = append(apart, family[above].ApartClusters()...)
	}
	living := h.living(e.past)
	foreign := h.madeOn(living, apart...)
	if shown&living&^foreign == 0 {
		foreign &^= shown
	}
	return living &^ foreign
}

// checkApart tests a record of a key that is this cluster's own.
func (t *Term) checkApart(path string, own []byte, e entry) {
	if !bytes.Equal(own, e.Doc) {
		t.fail(Access, path, "it was separated, yet record %d turns %q into %q", e.seq, own, e.Doc)
	}
	if !t.separated[path] && !slices.ContainsFunc(t.checker.above(path), func(above string) bool { return t.separated[above] }) {
		t.fail(Convergence, path, "record %d keeps it apart, and nobody said so", e.seq)
	}
	t.checker.Met["key that is kept apart"]++
}
