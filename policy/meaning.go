package policy

import (
	"slices"
	"strconv"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// reader is what a cluster's brokers can be relied on to have read of a document.
type reader struct {
	line Release
	// all: they are as new as any broker that wrote what the table lacks.
	all bool
}

func readerOf(state merge.State, b Brokers) reader {
	r := reader{line: b.oldest().line()}
	noted := notedRelease(state)
	r.all = noted != Release{} && r.line.Compare(noted) >= 0
	return r
}

func notedRelease(state merge.State) (newest Release) {
	for _, cell := range state.Of(releaseNote) {
		if r, _ := ParseRelease(cell.Value); r.Compare(newest) > 0 {
			newest = r
		}
	}
	return newest
}

// noteRelease lets brokers that are newer than the table remove their own fields.
// Call it only for a write that has left out nothing unknown.
func noteRelease(edits merge.Edits, state merge.State, by Author) {
	line := by.Brokers.newest().line()
	if !by.Operator && line.Compare(newestLine) > 0 && line.Compare(notedRelease(state)) > 0 {
		edits[releaseNote] = note(line.String())
	}
}

// knows takes nil for a field that the table lacks.
func (r reader) knows(f *Field) bool {
	return r.all || f != nil && r.line.Compare(f.since) >= 0
}

func (r reader) knowsWord(f *Field, value any) bool {
	word, isText := value.(string)
	return r.all || f == nil || f.Words == nil || !isText || slices.Contains(f.Words, word)
}

// restore returns next with the parts of old that the brokers dropped for not knowing them.
func (r reader) restore(f *Field, old, next any) any {
	if !r.knows(f) || !r.knowsWord(f, old) {
		if next == nil {
			return old
		}
		return next
	}
	if f == nil || f.Type == Anything {
		return next
	}
	switch next := next.(type) {
	case map[string]any:
		was, _ := old.(map[string]any)
		for name, part := range was {
			if restored := r.restore(f.Part(name), part, next[name]); restored != nil {
				next[name] = restored
			}
		}
	case []any:
		// A broker writes null in place of a word that it does not know.
		if was, _ := old.([]any); slices.Contains(next, nil) {
			unknown := slices.DeleteFunc(slices.Clone(was), func(word any) bool { return r.knowsWord(f.Each, word) })
			return append(slices.DeleteFunc(next, func(word any) bool { return word == nil }), unknown...)
		}
	}
	return next
}

// restoreUnit is restore for one unit of a document that was rewritten to next.
func (r reader) restoreUnit(f *Field, unit, old string, next merge.Units) string {
	path := document.Path(unit)
	for i, name := range path {
		if f == nil || !r.knows(f) {
			break
		}
		if f.shape.Optional && !r.knows(f.Part(name)) && !next.HasUnder(document.Unit(path[:i]...)+"/") {
			return "" // the whole object was removed
		}
		f = f.Part(name)
	}
	if f != nil && r.knows(f) && f.Words == nil && f.Type != List && f.Type != Object {
		return next[unit] // it has no part to drop
	}
	return document.Rewrite(old, next[unit], func(old, next any) any { return r.restore(f, old, next) })
}

// meant returns a broker's document as its caller meant it: with what the broker
// dropped unknowingly, and without the default that it filled in. It also
// reports whether anything had been dropped.
func (p Place) meant(state merge.State, old, written document.Doc, by Author) (_ document.Doc, dropped bool) {
	if by.Operator || old.IsOpaque() || written.IsOpaque() {
		return written, false
	}
	r := readerOf(state, by.Brokers)
	changes := old.Units.Diff(written.Units)
	restored := merge.Units{}
	for unit := range changes {
		if old.Units[unit] == "" {
			continue
		}
		value := r.restoreUnit(p.Key.Document(), unit, old.Units[unit], written.Units)
		if value != written.Units[unit] {
			restored[unit] = value
		}
		if value == old.Units[unit] {
			delete(changes, unit)
		}
	}
	if len(restored) > 0 {
		written = p.Key.shape().Read(p.Key.shape().Render(written.Units.With(restored), written.Data).Data)
	}
	if len(changes) > 1 {
		written = p.unfilled(old, written, by)
	}
	return written, len(restored) > 0
}

// unfilled is for an update of something else, to which a broker adds its own default once policies have been read.
func (p Place) unfilled(old, written document.Doc, by Author) document.Doc {
	filled := document.Unit(autoUpdate)
	if old.Units[filled] != "" || written.Units[filled] != strconv.FormatBool(!by.Brokers.LocksSchemas) {
		return written
	}
	return p.Key.shape().Read(p.Key.Edited(written.Data, merge.Units{filled: ""}))
}
