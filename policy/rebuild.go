package policy

import (
	"slices"

	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Resume returns the entry with which a rebuilt log starts, where the znode is
// known to follow from this cluster's last entry. Found is all else that is
// known of the key, and due says that the doc is yet to be applied.
func (p Place) Resume(e Entry, found merge.State, znode []byte, due bool) Entry {
	if !e.State.Lacks(found) {
		return e
	}
	e.State = e.State.Join(found)
	switch {
	case e.Apart:
		return e
	case due && znode == nil && len(e.State.Living()) == 0:
		return Entry{State: e.State, WasShown: e.WasShown}
	case due && e.Doc != nil && (len(e.State.Living()) == 1 || !p.Joins(e)): // a first join needs the peers' consent
		e, _ = p.Decide(e, Facts{Answer: Answer{AtStake: true, HasTopics: true}}) // so that no old value is applied first
		return e
	case e.Hold == "", e.Hold == hold.Revocation: // which says nothing of the rest
		return p.keep(e, p.Key.shape().Read(e.Doc), hold.Undecided)
	default:
		return e
	}
}

// Freeze is Resume for a znode that may be ahead of all that was found, or
// behind it. The key stays as it is until the two agree or an operator chooses.
func (p Place) Freeze(e Entry, found merge.State, znode []byte) Entry {
	e.State = e.State.Join(found)
	if e.Apart {
		return p.Keep(e, znode)
	}
	e.Frozen = true
	// Of several lives the znode may show just one, so a first join stays held.
	if living := p.Living(e); len(living) == 1 {
		e.Accepted = living
	}
	return p.keep(e, p.Key.shape().Read(znode), hold.Frozen)
}

// PeersRevocations returns the cells by which peers took away access that a znode gives.
func (p Place) PeersRevocations(state merge.State, znode []byte) (revocations []merge.Cell) {
	given := p.Key.Settings(znode)
	view := p.view(state, state.Living())
	for _, cell := range state.Cells {
		isRemoved := cell.Value == "" && cell.Kind == merge.Plain && view[cell.Unit] == ""
		if isRemoved && given[cell.Unit] != "" && p.Key.has(access, cell.Unit) && p.isPeers(cell) {
			revocations = append(revocations, cell)
		}
	}
	return revocations
}

func (p Place) isPeers(cell merge.Cell) bool { return cell.Stamp.Cluster() != p.Cluster }

// yieldToRemovals has the changes of entries that a peer has removed lose, as they
// would in a merge. Written on top of the removal, they would make the entry anew.
func (p Place) yieldToRemovals(edits merge.Edits, e Entry, lives merge.Lives) {
	view, shown := p.view(e.State, lives), p.Key.Settings(e.Doc)
	grants := func(cell merge.Cell) bool { return cell.Value != "" && len(cell.Amends) == 0 && cell.BelongsTo(lives) }
	for unit, edit := range edits {
		cells := slices.Concat(e.State.Of(unit), e.State.Of(revokedNote+unit))
		pruned := len(cells) == 0 && shown[unit] != "" && !e.Frozen // a frozen key's sources may predate the entry
		edit.Yields = edit.Amends && view[unit] == "" && (pruned || slices.ContainsFunc(cells, p.isPeers))
		// The peer's removal may be for its own life alone, and the old grant must not outlast that.
		if edit.Yields && p.Key.has(access, unit) && slices.ContainsFunc(e.State.Of(unit), grants) {
			edit = merge.Edit{}
		}
		edits[unit] = edit
	}
}

// WithRevoked returns a znode with the access that earlier ones gave, and whose end
// does not show against its base. It returns nil if there is none.
func (p Place) WithRevoked(e Entry, znode, base []byte, earlier [][]byte) []byte {
	if base == nil || znode == nil || len(earlier) == 0 {
		return nil
	}
	from, to := p.Key.Settings(base), p.Key.Settings(znode)
	view := p.view(e.State, p.Living(e))
	hidden := merge.Units{}
	for _, doc := range earlier {
		given := p.Key.Settings(doc)
		for unit := range p.Key.revocations(given, to) {
			// What is left of a grant is written anew, which would undo a peer's narrowing. To a removal it yields.
			widens := view[unit] != "" && narrow(to[unit], view[unit]) != to[unit]
			if from[unit] == to[unit] && !widens {
				hidden[unit] = given[unit]
			}
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	return p.Key.Edited(znode, hidden)
}
