package policy

import (
	"cmp"
	"encoding/json"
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

// noActions is what a revocation leaves of a grant or an admin role.
const noActions = "[]"

// revocations returns the edits that take from one document the access that the next lacks.
func (k Key) revocations(before, after merge.Units) merge.Units {
	revoked := merge.Units{}
	for unit, value := range before.Diff(after) {
		if left := narrow(before[unit], value); k.has(access, unit) && left != before[unit] {
			revoked[unit] = left
		}
	}
	return revoked
}

// narrow returns the actions of a grant that are also among these, or "" for none.
func narrow(grant, others string) string {
	var actions, kept []string
	_ = json.Unmarshal([]byte(grant), &actions) // an admin role has none
	_ = json.Unmarshal([]byte(others), &kept)
	left := slices.DeleteFunc(slices.Clone(actions), func(action string) bool { return !slices.Contains(kept, action) })
	switch len(left) {
	case 0:
		return ""
	case len(actions):
		return grant
	default:
		text, _ := json.Marshal(left) // strings always encode
		return string(text)
	}
}

// Narrows implements merge.Rules.
func (k Key) Narrows(unit, value, other string) bool {
	return k.has(access, unit) && value != "" && narrow(value, other) == value
}

func isRevokedNote(cell merge.Cell) bool { return strings.HasPrefix(cell.Unit, revokedNote) }

// noteRevoked leaves a topic's last grants to be settled, since they may be the broker's housekeeping.
func (p Place) noteRevoked(e Entry, old, doc document.Doc, by Author) merge.State {
	if e.Doc == nil || hold.Clearing(e.Hold) {
		return e.State
	}
	revoked := p.Key.revocations(old.Units, doc.Units).As(merge.Plain)
	maps.DeleteFunc(revoked, func(unit string, _ merge.Edit) bool { return !p.Shares(unit) })
	p.withdraw(revoked, doc, by)
	if e.Frozen {
		return p.revokeFrozen(e, revoked, by)
	}
	return noteEach(e.State, revoked, by)
}

// revokeFrozen is for a key of several lives, of which a lost log knew the shown ones. This cluster's own are among those.
func (p Place) revokeFrozen(e Entry, revoked merge.Edits, by Author) merge.State {
	lives := p.Living(e)
	if own := madeBy(lives, p.Cluster); len(own) > 0 {
		lives = own
	}
	if len(lives) == 0 || len(revoked) == 0 {
		return e.State
	}
	for unit, edit := range revoked {
		edit.Amends = edit.Value != "" && p.Key.has(access, unit)
		revoked[unit] = edit
	}
	if by.Rebuilt {
		p.yieldToRemovals(revoked, e, lives)
	}
	return p.Key.update(e.State, lives, revoked, by)
}

// noteEach writes revocations for no life. Those that are notes already stay as they are.
func noteEach(state merge.State, revoked merge.Edits, by Author) merge.State {
	if len(revoked) == 0 {
		return state
	}
	edits := merge.Edits{}
	for unit, edit := range revoked {
		if strings.HasPrefix(unit, notePrefix) {
			edits[unit] = edit
			continue
		}
		for _, earlier := range state.Of(revokedNote + unit) {
			edit.Value = narrow(edit.Value, earlier.Value)
		}
		edits[revokedNote+unit] = note(cmp.Or(edit.Value, noActions))
	}
	state = state.Without(func(cell merge.Cell) bool {
		w, _ := withdrawalOf(cell)
		edit, edited := revoked[w.Grant]
		return w.Lifeless && edited && edit.Value == ""
	})
	return state.Update(nil, edits, by.Stamp)
}

func hideRevoked(view merge.Units, state merge.State, lives merge.Lives) {
	revoked := state.Under(revokedNote)
	if len(revoked) == 0 || !isKept(state, lives) {
		return
	}
	for _, cell := range revoked {
		unit := strings.TrimPrefix(cell.Unit, revokedNote)
		view[unit] = narrow(view[unit], cell.Value)
		if view[unit] == "" {
			delete(view, unit)
		}
	}
}

func isKept(state merge.State, lives merge.Lives) bool {
	return slices.ContainsFunc(state.Of(keptNote), func(cell merge.Cell) bool { return cell.BelongsTo(lives) })
}

// revokedSince returns the revocations that a merge has brought for a znode which does not follow its view.
func (p Place) revokedSince(e Entry, before merge.State) merge.Units {
	if e.Doc == nil || !e.Frozen && len(e.State.Under(revokedNote)) == 0 {
		return nil
	}
	revoked := merge.Units{}
	isDeleted := len(e.Accepted.Intersect(e.State.Living())) == 0
	shown := p.Key.shape().Read(e.Doc).Units
	for _, cell := range e.State.Cells {
		switch unit := strings.TrimPrefix(cell.Unit, revokedNote); {
		case before.Covers(cell.Stamp) || !p.Key.has(access, unit) || !p.Shares(unit):
		case isDeleted && isRevokedNote(cell):
			shown[unit] = narrow(shown[unit], cell.Value)
			revoked[unit] = shown[unit]
		// Nobody can say whether a frozen znode or the log is ahead, but both are behind this.
		case e.Frozen && cell.BelongsTo(e.Accepted) && cell.Value == "" && cell.Kind == merge.Plain:
			revoked[unit] = ""
		}
	}
	return revoked
}

// isLifelessAccess tells the notes that were made under a held delete.
func isLifelessAccess(cell merge.Cell) bool {
	w, _ := withdrawalOf(cell)
	return w.Lifeless || isRevokedNote(cell)
}
