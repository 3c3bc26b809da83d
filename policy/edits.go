package policy

import (
	"maps"
	"slices"
	"strings"
	"time"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// The removals that a key remembers, of entries that users name. Without a bound they would
// outgrow a record. Seen keeps a forgotten one removed, and a change has nothing left to amend.
const (
	maxRemovals = 256
	// A cluster that only listens learns from a lapse that it may keep the grant, so more of those stay.
	maxLapses = 4096
	lapseLife = 7 * 24 * time.Hour
)

// cells returns the units that a document gives to the state: all but its
// local fields, and its template.
func (p Place) cells(doc document.Doc) merge.Units {
	units := keepFields(doc.Units, nil, p.localFields()...)
	p.returnRateLimits(units)
	switch {
	case doc.IsOpaque(), p.Key.Kind.IsMirrored():
	case len(units) == len(doc.Units):
		units[templateUnit] = string(doc.Data)
	default:
		template := p.Key.shape().Render(units, doc.Data).Data
		units[templateUnit] = string(template)
	}
	return units
}

// edits returns the write that makes these changes, which lead from one document's units to another's.
func (k Key) edits(changes, before, after merge.Units) merge.Edits {
	edits := make(merge.Edits, len(changes))
	joins := false
	for unit, value := range changes {
		edit := merge.Edit{Value: value, Amends: value != "" && before[unit] != "" && k.has(unbounded, unit)}
		if k.has(incidental, unit) {
			edit.Kind = merge.Incidental
		}
		edits[unit] = edit
		joins = joins || k.IsJoint(unit)
	}
	if !joins {
		return edits
	}
	kind := merge.Joint
	driver := document.Unit(offload, offloadDriver)
	if k.Kind == Namespace && before[driver] == "" && after[driver] == "" {
		kind = merge.Incidental // setting a threshold fills in the rest with defaults
	}
	for _, units := range []merge.Units{before, after} {
		for unit := range units {
			if k.IsJoint(unit) {
				edits[unit] = merge.Edit{Value: after[unit], Kind: kind}
			}
		}
	}
	return edits
}

// wholeJoint returns changes that, if they touch one of a document's joint units, set all as they are after.
func (k Key) wholeJoint(changes, before, after merge.Units) merge.Units {
	whole := merge.Units{}
	for unit, edit := range k.edits(changes, before, after) {
		whole[unit] = edit.Value
	}
	return whole
}

// update writes edits for these lives. An edit of a topic's grant ends all talk of
// withdrawing it, but only an operator's overrules what may be a revocation.
func (k Key) update(state merge.State, lives merge.Lives, edits merge.Edits, by Author) merge.State {
	if len(state.Under(withdrawnNote)) > 0 {
		state = state.Without(func(cell merge.Cell) bool {
			w, ok := withdrawalOf(cell)
			edit, edited := edits[w.Grant]
			concurrent := by.Rebuilt && edit.Amends && w.Cluster != by.Stamp.Cluster()
			overrules := edit.Kind != merge.Incidental && !concurrent
			return ok && edited && (overrules || w.Stage != Unsure) && (w.Lifeless || cell.BelongsTo(lives))
		})
	}
	if len(state.Under(revokedNote)) > 0 {
		state = state.Without(func(cell merge.Cell) bool {
			edit, edited := edits[strings.TrimPrefix(cell.Unit, revokedNote)]
			return edited && !edit.Yields && isRevokedNote(cell)
		})
	}
	// A joint unit that the writer was not shown could later show alone.
	if slices.ContainsFunc(slices.Collect(maps.Keys(edits)), k.IsJoint) {
		state = state.Without(func(cell merge.Cell) bool { return k.IsJoint(cell.Unit) && cell.BelongsTo(lives) })
	}
	return k.prune(state, by.Stamp.Time).Update(lives, edits, by.Stamp)
}

// prune drops the oldest removals that have no rival, which changes no view.
// Seen still covers what they removed, and a concurrent edit of that is an orphaned amendment.
func (k Key) prune(state merge.State, now int64) merge.State {
	var removals, lapses []merge.Cell
	for cells := range state.Units() {
		switch cell := cells[0]; {
		case len(cells) > 1 || cell.Value != "" || !k.has(unbounded, cell.Unit):
		case cell.Kind == merge.Incidental && now-cell.Stamp.Time < lapseLife.Milliseconds():
			lapses = append(lapses, cell)
		default:
			removals = append(removals, cell)
		}
	}
	old := map[string]bool{}
	for _, cell := range slices.Concat(oldest(removals, maxRemovals), oldest(lapses, maxLapses)) {
		old[cell.Unit] = true
	}
	if len(old) == 0 {
		return state
	}
	return state.Without(func(cell merge.Cell) bool { return old[cell.Unit] })
}

// oldest returns the cells beyond the newest so many.
func oldest(cells []merge.Cell, kept int) []merge.Cell {
	if len(cells) <= kept {
		return nil
	}
	slices.SortStableFunc(cells, func(a, b merge.Cell) int { return a.Stamp.Compare(b.Stamp) })
	return cells[:len(cells)-kept]
}
