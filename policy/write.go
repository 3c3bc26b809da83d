package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"geosync/internal/document"
	"geosync/internal/hold"
	"geosync/internal/lattice"
)

// Author is who makes a write on this cluster, and when.
type Author struct {
	Stamp lattice.Stamp
	// Release is that of the cluster's oldest broker.
	Release Release
}

// whollyHeld: the doc belongs to no living life, so there is nothing that an
// edit could be made to.
func (e Entry) whollyHeld() bool { return e.Hold != "" && (e.Frozen || len(e.Accepted) == 0) }

// Write returns the entry after a client's write; nil deletes. The write is
// diffed against the doc, becomes the doc, and accepts nothing.
func (p Place) Write(e Entry, written []byte, by Author) (Entry, error) {
	switch {
	case p.Key.Kind == FailoverDecision && e.Hold != "" && written != nil && !document.TooDeep(written):
		// A new decision replaces all before it, so no hold may stand in a failover's way.
		return p.create(e, p.Key.shape().Read(written), by), nil
	case e.whollyHeld() && !p.clears(e, written):
		return e, fmt.Errorf("a change from a peer is held for %q (%s), so it cannot be written here", p.Key.Path, e.Hold)
	case document.TooDeep(written):
		return e, fmt.Errorf("the document for %q nests deeper than %d levels", p.Key.Path, document.MaxDepth)
	case written == nil:
		return p.Forget(e, by), nil
	default:
		return p.Adopt(e, e.Doc, written, by), nil
	}
}

// clears reports whether a write is one that a broker makes as it deletes a key.
// Those change no state, so any other would be lost.
func (p Place) clears(e Entry, written []byte) bool {
	if !hold.Clearing(e.Hold) || written == nil {
		return hold.Clearing(e.Hold)
	}
	edits := p.Key.Settings(e.Doc).Diff(p.Key.Settings(written))
	for unit, value := range edits {
		if name := field(unit); name == "deleted" || name == "autoTopicCreationOverride" || name == "auth_policies" && value == "" {
			return true
		}
	}
	return len(edits) == 0
}

// Forget returns the entry after its znode was deleted. A wholly held znode
// belongs to no living life, so its delete ends none.
func (p Place) Forget(e Entry, by Author) Entry {
	if e.whollyHeld() {
		return p.keep(e, document.Doc{}, hold.Undecided)
	}
	return Entry{State: e.State.Delete(by.Stamp), WasShown: true}
}

// Adopt returns the entry after the znode went from base to written without
// the log. What e has logged beyond base is kept, as a concurrent edit.
func (p Place) Adopt(e Entry, base, written []byte, by Author) Entry {
	shape := p.Key.shape()
	if base != nil {
		written = document.Restore(written, base, by.Release.drops(p.Key.Kind))
	}
	old, doc := shape.Read(base), shape.Read(written)
	if p.wasRemoved(e.State) {
		doc = p.keepTopicGrants(old, doc)
	}
	switch {
	case base == nil && len(e.State.Living()) == 0, e.Doc == nil && len(e.State.Seen) == 0:
		return p.create(e, doc, by)
	case base == nil:
		// Its writer never saw the lives that are waiting, so it does not end them.
		e.State = e.State.Fork(p.cells(doc), by.Stamp)
		living := e.State.Living()
		e.Accepted = living[len(living)-1:]
		return p.keep(e, doc, hold.Undecided)
	case e.whollyHeld() || e.Doc == nil:
		return p.keep(e, doc, cmp.Or(e.Hold, hold.Undecided))
	}
	edits := old.Units.Diff(doc.Units)
	shared, before := p.cells(doc), p.cells(old)
	if changed := keepFields(edits, nil, p.localFields()...); len(changed) > 0 || !document.Same([]byte(shared[spelling]), []byte(before[spelling])) {
		changed[spelling] = shared[spelling]
		e.State = e.State.Update(changed, by.Stamp)
	}
	if !document.Same(base, e.Doc) {
		units := shape.Split(e.Doc)
		maps.Copy(units, edits)
		maps.DeleteFunc(units, func(_, value string) bool { return value == "" })
		doc = shape.Render(units, doc.Data)
	}
	return p.keep(e, doc, cmp.Or(e.Hold, hold.Undecided))
}

func (p Place) create(e Entry, doc document.Doc, by Author) Entry {
	state := e.State.Create(p.cells(doc), by.Stamp)
	return Entry{State: state, Doc: doc.Data, Accepted: state.Living(), WasShown: true}
}

// cells returns the units that a document gives to the state: all but its
// local fields, and its spelling.
func (p Place) cells(doc document.Doc) lattice.Units {
	units := keepFields(doc.Units, nil, p.localFields()...)
	p.returnRateLimits(units)
	switch {
	case doc.IsOpaque():
	case len(units) == len(doc.Units):
		units[spelling] = string(doc.Data)
	default:
		template := p.Key.shape().Render(units, doc.Data).Data
		units[spelling] = string(template)
	}
	return units
}

// Reject ends a hold by making the shown document the view. Against a delete
// or an unaccepted life it is a create, so that peers with topics hold it in
// turn. Only an operator may ask for it, or two clusters would never go quiet.
func (p Place) Reject(e Entry, by Author) (Entry, error) {
	if hold.Clearing(e.Hold) {
		return e, fmt.Errorf("the topics of %q are being deleted already", p.Key.Path)
	}
	if e.Doc == nil && e.Frozen {
		// The lost log may have held its delete, and the operator says that it did.
		return Entry{State: e.State.Delete(by.Stamp), WasShown: e.WasShown}, nil
	}
	if e.Doc == nil {
		return e, fmt.Errorf("%q does not exist here, so there is no document to keep", p.Key.Path)
	}
	doc, living := p.Key.shape().Read(e.Doc), e.State.Living()
	if len(living) == 0 || len(e.Accepted) < len(living) {
		return p.create(e, doc, by), nil
	}
	edits := p.target(e.State, living, doc).Units.Diff(doc.Units)
	edits[spelling] = p.cells(doc)[spelling]
	e.State = e.State.Update(edits, by.Stamp)
	return p.keep(e, doc, hold.Undecided), nil
}

// Prefer makes the values of the lives that one cluster created win over those
// of other lives. Settings that only the others have stay, and so do the merged
// cluster lists and partition count, since less of those destroys topics.
func (p Place) Prefer(e Entry, cluster string, by Author) (Entry, error) {
	living := e.State.Living()
	theirs := slices.DeleteFunc(slices.Clone(living), func(life lattice.Stamp) bool { return life.Cluster() != cluster })
	if len(theirs) == 0 || len(theirs) == len(living) {
		return e, fmt.Errorf("%q was not created both on %s and elsewhere", p.Key.Path, cluster)
	}
	merged, edits := e.State.View(living, p.Key.safety), lattice.Units{}
	for unit, value := range e.State.View(theirs, p.Key.safety) {
		if p.Key.safety(unit, merged[unit]) == 0 {
			edits[unit] = value // even an equal one, which settles its conflict
		}
	}
	e.State = e.State.Update(edits, by.Stamp)
	return e, nil
}
