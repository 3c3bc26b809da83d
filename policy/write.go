package policy

import (
	"cmp"
	"fmt"
	"maps"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Author is who makes a write on this cluster, and when.
type Author struct {
	Stamp   merge.Stamp
	Brokers Brokers
	// Operator says that geosync's own command wrote, and means every difference.
	Operator bool
	// Direct says that the write was found in the store, where several may look like one.
	Direct bool
	// Rebuilt says that it may be older than the peers' writes that a rebuild has put in the state.
	Rebuilt bool
	// Made is when that znode was made, in Unix milliseconds. It ranks the creates of a first join.
	Made int64
	// Retrying has the topics whose delete the broker may be trying for a second time.
	Retrying []string
}

// whollyHeld: the doc belongs to no living life, so there is nothing that an
// edit could be made to.
func (e Entry) whollyHeld() bool { return e.Hold != "" && (e.Frozen || len(e.Accepted) == 0) }

// Write returns the entry after a client's write; nil deletes. The write is
// diffed against the doc, becomes the doc, and accepts nothing.
func (p Place) Write(e Entry, written []byte, by Author) (Entry, error) {
	e = p.Align(e, by)
	switch {
	case document.TooDeep(written):
		return e, fmt.Errorf("the document for %q nests deeper than %d levels", p.Key.Path, document.MaxDepth)
	case p.Key.Kind.IsControl() && e.Hold != "" && written != nil:
		// A new one replaces all before it, so that no hold stands in a failover's way.
		return p.create(e, p.Key.shape().Read(written), e.State.Living(), nil, by), nil
	case e.whollyHeld() && !p.passesHold(e, written, by):
		return e, fmt.Errorf("a change from a peer is held for %q (%s), so it cannot be written here", p.Key.Path, e.Hold)
	case written == nil:
		return p.Forget(e, by), nil
	default:
		return p.Adopt(e, e.Doc, written, by), nil
	}
}

// passesHold reports whether a wholly held key takes a write. Most would be lost,
// but access must always be open to change, and the broker's own work go on.
func (p Place) passesHold(e Entry, written []byte, by Author) bool {
	switch {
	case written == nil:
		return hold.Clearing(e.Hold)
	case e.Doc == nil:
		return e.Hold == hold.Parent // what waits is another thing, for all that this cluster knows
	}
	old := p.Key.shape().Read(e.Doc)
	next, _ := p.meant(e.State, old, p.Key.shape().Read(written), by)
	passes := true
	for unit := range old.Units.Diff(next.Units) {
		name := field(unit)
		if hold.Clearing(e.Hold) && (name == deleted || name == autoCreation) {
			return true
		}
		passes = passes && name != deleted && p.Key.has(access|incidental|local, unit)
	}
	return passes
}

// Forget returns the entry after its znode was deleted. That ends the lives that
// the znode showed, and no other.
func (p Place) Forget(e Entry, by Author) Entry {
	e = p.Align(e, by)
	if e.Apart {
		e.Doc = nil
		return e
	}
	if !e.whollyHeld() {
		if p.Key.Kind == TopicPolicies && !by.Operator && e.Hold != hold.Vanished {
			return p.awaitTopic(e, by)
		}
		e.State = e.State.Without(isWentNote).Delete(e.Accepted, by.Stamp)
	}
	e.WasShown = true
	return p.keep(e, document.Doc{}, hold.Undecided)
}

// Lose returns the entry for a znode that has gone while nobody watched.
func (p Place) Lose(e Entry, by Author) Entry {
	if e.Apart || e.whollyHeld() {
		return p.Forget(e, by) // that ends no life
	}
	return p.keep(e, document.Doc{}, hold.Vanished)
}

// Adopt returns the entry after the znode went from base to written without
// the log. What e has logged beyond base is kept, as a concurrent edit.
func (p Place) Adopt(e Entry, base, written []byte, by Author) Entry {
	e = p.adopt(p.Align(e, by), base, written, by)
	e.Doc = p.marked(e, e.Doc)
	return e
}

func (p Place) adopt(e Entry, base, written []byte, by Author) Entry {
	shape := p.Key.shape()
	old, doc := shape.Read(base), shape.Read(p.unmarked(e, written))
	switch {
	case e.Apart:
		e.Doc, e.WasShown = written, true
		return e
	case base == nil && e.Hold == hold.Vanished && sameUnits(doc, p.target(e, e.Accepted, doc)):
		return p.keep(p.dropRemoval(e, by), doc, hold.Undecided) // it is back
	case base == nil && e.Hold == hold.Vanished:
		return p.create(e, doc, e.Accepted, nil, by)
	case e.Hold == hold.Vanished:
		e = p.keep(p.dropRemoval(e, by), old, hold.Undecided) // a restore has brought back the znode that was edited
	case base == nil, e.Doc == nil && len(e.State.Seen) == 0:
		// Its writer never saw the lives that are waiting, so it does not end them.
		return p.create(e, doc, nil, nil, by)
	}
	markers, lifeless := p.takenMarkers(e, base, written, by)
	doc, dropped := p.meant(e.State, old, doc, by)
	if len(markers)+len(lifeless) > 0 {
		doc = p.unfilled(old, doc, by)
	}
	if len(lifeless) > 0 {
		e.State = e.State.Update(nil, lifeless, by.Stamp)
	}
	if e.Doc == nil || len(e.Accepted) == 0 {
		e.State = p.noteRevoked(e, old, doc, by)
		return p.keep(e, doc, cmp.Or(e.Hold, hold.Undecided))
	}
	changes := old.Units.Diff(doc.Units)
	shared := keepFields(changes, nil, p.localFields()...)
	if e.Frozen { // so that a revocation stands whichever way the hold is decided
		maps.DeleteFunc(shared, func(unit, _ string) bool { return !p.Key.has(access, unit) })
	}
	template := p.cells(doc)[templateUnit]
	if len(shared)+len(markers) > 0 || !e.Frozen && !document.Same([]byte(template), []byte(p.cells(old)[templateUnit])) {
		edits := p.Key.edits(shared, old.Units, doc.Units)
		if by.Rebuilt {
			p.yieldToRemovals(edits, e, e.Accepted)
		}
		p.withdraw(edits, doc, by)
		maps.Copy(edits, markers)
		if !dropped {
			noteRelease(edits, e.State, by)
		}
		edits[templateUnit] = merge.Edit{Value: template}
		e.State = p.Key.update(e.State, e.Accepted, edits, by)
	}
	if !document.Same(base, e.Doc) {
		logged := shape.Split(e.Doc)
		doc = shape.Render(logged.With(p.Key.wholeJoint(changes, logged, doc.Units)), doc.Data)
	}
	return p.keep(e, doc, cmp.Or(e.Hold, hold.Undecided))
}

// create starts a life with a document and these notes, and ends those lives.
func (p Place) create(e Entry, doc document.Doc, ends merge.Lives, noted merge.Edits, by Author) Entry {
	units := p.cells(doc)
	before := e.State.Living()
	edits := p.Key.edits(units, nil, units)
	maps.Copy(edits, noted)
	noteRelease(edits, merge.State{}, by)
	e.State = e.State.Without(isLifelessAccess).Create(ends, edits, by.Made, by.Stamp)
	e.Accepted = e.State.Living().Without(before)
	if len(p.Living(e)) == 1 {
		e.Doc = doc.Data
		e.Hold = ""
		e.WasShown = true
		e.Frozen = false
		e.Apart = false
		return e
	}
	return p.keep(e, doc, hold.Undecided)
}

// Merge returns the entry with a peer's state joined in. Decide comes next.
func (p Place) Merge(e Entry, incoming merge.State) Entry {
	before := e.State
	e.State = e.State.Join(incoming)
	if revoked := p.revokedSince(e, before); len(revoked) > 0 && !e.Apart {
		e.Doc = p.Key.Edited(e.Doc, revoked)
	}
	return e
}
