package policy

import (
	"maps"
	"slices"
	"strings"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// A key whose delete is held has no life to write for, and yet its topics serve. So a
// revocation there is a note. It takes effect on each cluster that holds the same
// delete, and on a life that a rejection began without knowing of it.

// revocations returns the grants and admin roles that one document has, and the next lacks.
func (k Key) revocations(before, after merge.Units) merge.Units {
	removed := before.Diff(after)
	maps.DeleteFunc(removed, func(unit, value string) bool { return value != "" || !k.has(access, unit) })
	return removed
}

func isRevokedNote(cell merge.Cell) bool { return strings.HasPrefix(cell.Unit, revokedNote) }

// noteRevoked leaves out a topic's last grants, which may be the broker's housekeeping.
func (p Place) noteRevoked(e Entry, old, doc document.Doc, by Author) merge.State {
	if e.Doc == nil || e.Frozen || hold.Clearing(e.Hold) {
		return e.State
	}
	removed := p.Key.revocations(old.Units, doc.Units).As(merge.Plain)
	p.withdraw(removed, doc, by)
	edits := merge.Edits{}
	for unit := range removed {
		if !strings.HasPrefix(unit, notes) && p.Shares(unit) {
			edits[revokedNote+unit] = note("1")
		}
	}
	if len(edits) == 0 {
		return e.State
	}
	return e.State.Update(nil, edits, by.Stamp)
}

func hideRevoked(view merge.Units, state merge.State, lives merge.Lives) {
	revoked := state.Under(revokedNote)
	if len(revoked) == 0 || !isKept(state, lives) {
		return
	}
	for _, cell := range revoked {
		delete(view, strings.TrimPrefix(cell.Unit, revokedNote))
	}
}

func isKept(state merge.State, lives merge.Lives) bool {
	return slices.ContainsFunc(state.Of(keptNote), func(cell merge.Cell) bool { return cell.BelongsTo(lives) })
}

// revokedSince returns the revocations that a merge has brought for a znode which does not follow its view.
func (p Place) revokedSince(e Entry, before merge.State) merge.Units {
	if !e.Frozen && len(e.State.Under(revokedNote)) == 0 {
		return nil
	}
	revoked, isDeleted := merge.Units{}, len(e.Accepted.Intersect(e.State.Living())) == 0
	for _, cell := range e.State.Cells {
		switch unit := strings.TrimPrefix(cell.Unit, revokedNote); {
		case before.Covers(cell.Stamp) || !p.Key.has(access, unit) || !p.Shares(unit):
		case isDeleted && isRevokedNote(cell):
			revoked[unit] = ""
		// Nobody can say whether a frozen znode or the log is ahead, but both are behind this.
		case e.Frozen && cell.BelongsTo(e.Accepted) && cell.Value == "" && cell.Kind == merge.Plain:
			revoked[unit] = ""
		}
	}
	return revoked
}
