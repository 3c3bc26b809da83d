package policy

import (
	"bytes"
	"maps"
	"slices"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Entry is all that a cluster knows of one key. Peers read only State.
type Entry struct {
	State merge.State
	// Doc is the znode here, byte for byte, or nil for none.
	Doc []byte
	// Accepted is the living lives whose values Doc shows.
	Accepted merge.Lives
	// Hold is empty if, local fields aside, Doc is the view of State.
	// Otherwise it names the rule that keeps them apart.
	Hold string
	// Frozen says that the log was rebuilt, and the znode may be ahead of it.
	Frozen bool
	// WasShown says that Doc is or once was a znode, so topics may lie under it.
	WasShown bool
	// Apart says that Doc is this cluster's own, and has nothing to do with State.
	Apart bool
	// Has is what the broker was last seen to have of a mirrored key, whose Doc is what it is to have.
	// Trying is what the mirror has set out to write since, so that finding it there is no edit.
	Has, Trying []byte
	// Made is when the topic that had it was made here, in Unix milliseconds, or 0. It tells that topic from a namesake.
	Made int64
}

func sameDoc(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// Equal reports whether logging other after e would record nothing new.
func (e Entry) Equal(other Entry) bool {
	return slices.Equal(e.State.Seen, other.State.Seen) && slices.Equal(e.Accepted, other.Accepted) &&
		sameDoc(e.Doc, other.Doc) && sameDoc(e.Has, other.Has) && sameDoc(e.Trying, other.Trying) && e.Made == other.Made &&
		e.Hold == other.Hold && e.Frozen == other.Frozen && e.Apart == other.Apart
}

// Conflicts returns the edits that lost. Every cluster lists the same ones.
func (e Entry) Conflicts(key Key) []merge.Cell {
	state, living := e.State, e.State.Living()
	if apart := madeBy(living, e.ApartClusters()...); len(apart) > 0 {
		others := living.Without(apart)
		state = state.Without(func(cell merge.Cell) bool { return cell.BelongsTo(apart) && !cell.BelongsTo(others) })
	}
	return slices.DeleteFunc(state.Conflicts(key), func(cell merge.Cell) bool {
		return cell.Unit == templateUnit || key.has(incidental, cell.Unit)
	})
}

// Place is a key on one cluster.
type Place struct {
	Key     Key
	Cluster string
	Scope   Scope
	Family  Family
	// Namespace is the znode of the namespace whose policies a topic's override.
	Namespace []byte
	// Doomed says that the topics of a key above it are being deleted.
	Doomed bool
}

// Settings splits a znode into its units. It is nil for no znode.
func (k Key) Settings(znode []byte) merge.Units { return k.shape().Read(znode).Units }

// Edited returns a znode with these units set, or unset where they are empty.
func (k Key) Edited(znode []byte, edits merge.Units) []byte {
	return k.shape().Render(k.shape().Split(znode).With(edits), znode).Data
}

// View returns the znode that this cluster would show if nothing were held.
func (p Place) View(e Entry) []byte {
	if e.Apart {
		return e.Doc
	}
	target := p.target(e, p.joined(e, p.Living(e)), p.Key.shape().Read(e.Doc))
	if e.Hold == hold.Revocation {
		return p.Key.Edited(target.Data, p.unsureGrants(e))
	}
	return target.Data
}

// view returns the settings and the template that these lives add up to.
func (p Place) view(state merge.State, lives merge.Lives) merge.Units {
	view := state.View(lives, p.Key)
	hideRevoked(view, state, lives)
	for _, cell := range state.Under(notePrefix) {
		delete(view, cell.Unit)
	}
	return view
}

// target returns what these lives add up to, with the local fields of shown.
func (p Place) target(e Entry, lives merge.Lives, shown document.Doc) document.Doc {
	view := p.view(e.State, lives)
	if view == nil {
		return document.Doc{}
	}
	p.Key.shutOut(view, e.State, lives, p.waiting(e, lives), shown)
	p.hideWithdrawn(view, e.State, lives)
	template := []byte(view[templateUnit])
	delete(view, templateUnit)
	p.borrowRateLimits(view)
	own := shown.Units
	if !shown.Exists() || shown.IsOpaque() {
		own = merge.Units{document.Unit(replication, p.Cluster): document.Member}
	}
	return p.Key.shape().Render(keepFields(view, own, p.localFields()...), template)
}

func sameUnits(a, b document.Doc) bool {
	return a.Exists() == b.Exists() && maps.Equal(a.Units, b.Units)
}

// show returns e with doc as its znode: not held if doc is the target of all
// living lives, and otherwise held for this reason.
func (p Place) show(e Entry, doc, target document.Doc, accepted merge.Lives, reason string) Entry {
	e.Doc = doc.Data
	e.WasShown = e.WasShown || doc.Exists()
	e.Accepted, e.Hold = accepted, reason
	if p.Joins(e) || !sameUnits(doc, target) {
		return e
	}
	e.Hold, e.Frozen = "", false
	if len(p.unsureGrants(e)) > 0 {
		e.Hold = hold.Revocation
	}
	return e
}

// keep returns e with doc as its znode, having accepted nothing.
func (p Place) keep(e Entry, doc document.Doc, reason string) Entry {
	living := p.Living(e)
	return p.show(e, doc, p.target(e, living, doc), e.Accepted.Intersect(living), reason)
}

// Keep returns e for a znode that the store does not let geosync change.
func (p Place) Keep(e Entry, znode []byte) Entry {
	if e.Apart {
		e.Doc = znode
		return e
	}
	return p.keep(e, p.Key.shape().Read(znode), hold.Store)
}
