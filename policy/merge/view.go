package merge

import (
	"cmp"
	"slices"
	"strconv"
)

// Rules is what the merge must know of a kind of document.
type Rules interface {
	// Safety ranks concurrent values of one unit: the greatest wins. It is zero
	// wherever no value is safer than another.
	Safety(unit, value string) int64
	// Narrows reports whether a value gives access, and none that the other does not.
	Narrows(unit, value, other string) bool
	// IsJoint reports whether a unit is one of those that make sense only together.
	IsJoint(unit string) bool
}

// age ranks an update over a create, then the newest update or the oldest create.
func (s State) age(c Cell) int64 {
	if !slices.Contains(c.Lives, c.Stamp) {
		return c.Stamp.Time
	}
	return -s.Made(c.Stamp) // times are positive, so every update ranks higher
}

// Made returns when the object of a life was made, which may be long before it was first logged.
func (s State) Made(life Stamp) int64 {
	made := life.Time
	for _, cell := range s.Cells {
		if cell.Unit != lifeUnit {
			break
		}
		if cell.Stamp == life && cell.Value != unknownAge {
			made, _ = strconv.ParseInt(cell.Value, 10, 64)
		}
	}
	return made
}

func (c Cell) weight() int {
	if c.Kind == Incidental {
		return 0
	}
	return 1
}

// beats decides between concurrent cells.
func (s State) beats(c, rival Cell, rules Rules) bool {
	return cmp.Or(
		cmp.Compare(c.weight(), rival.weight()),
		cmp.Compare(rules.Safety(c.Unit, c.Value), rules.Safety(rival.Unit, rival.Value)),
		cmp.Compare(s.age(c), s.age(rival)),
		cmp.Compare(c.Stamp.Actor, rival.Stamp.Actor),
	) > 0
}

// better returns the winner of a cell and the best so far, which may be the zero Cell.
func (s State) better(c, best Cell, rules Rules) Cell {
	if best.Unit == "" || s.beats(c, best, rules) {
		return c
	}
	return best
}

func (c Cell) amends(first Cell) bool { return slices.Contains(c.Amends, first.Stamp) }

// isOrphaned reports whether the cell amends only cells that have been removed.
func (c Cell) isOrphaned(unit []Cell) bool {
	return c.isAmendment() && !slices.ContainsFunc(unit, func(first Cell) bool { return c.amends(first) })
}

// isAmended reports whether the cell is only kept for a later one's sake.
func (c Cell) isAmended(unit []Cell, lives Lives) bool {
	return len(unit) > 1 && slices.ContainsFunc(unit, func(later Cell) bool { return later.amends(c) && later.BelongsTo(lives) })
}

// jointWinner returns the best joint cell, or the zero Cell. A write of just some of the
// joint units never wins over it, since the rest may be gone.
func (s State) jointWinner(lives Lives, rules Rules) (winner Cell) {
	for _, cell := range s.Cells {
		if cell.Kind == Joint && cell.BelongsTo(lives) {
			winner = s.better(cell, winner, rules)
		}
	}
	return winner
}

// goesWith reports whether a cell may be shown beside the best of the joint units.
func (c Cell) goesWith(winner Cell, rules Rules) bool {
	return winner.Unit == "" || c.Stamp == winner.Stamp || !rules.IsJoint(c.Unit)
}

// View returns what these living lives add up to, or nil if there are none.
func (s State) View(lives Lives, rules Rules) Units {
	if len(lives) == 0 {
		return nil
	}
	view := make(Units, len(s.Cells))
	joint := s.jointWinner(lives, rules)
	for unit := range s.Units() {
		var winner Cell
		var orphans []Cell
		for _, cell := range unit {
			switch {
			case !cell.BelongsTo(lives) || cell.isAmended(unit, lives) || !cell.goesWith(joint, rules):
			case cell.isOrphaned(unit):
				orphans = append(orphans, cell)
			default:
				winner = s.better(cell, winner, rules)
			}
		}
		if winner.Value == "" {
			continue
		}
		// The unit was removed and added anew, which must not undo a later revocation.
		anew := winner.Value
		for _, orphan := range orphans {
			if rules.Narrows(orphan.Unit, orphan.Value, anew) {
				winner = s.better(orphan, winner, rules)
			}
		}
		view[winner.Unit] = winner.Value
	}
	return view
}

// Conflicts returns the cells that lost: to another cell, to a removal or to a delete.
func (s State) Conflicts(rules Rules) []Cell {
	lives := s.Living()
	if !s.contested(lives) {
		return nil
	}
	view := s.View(lives, rules)
	var losers []Cell
	for unit := range s.Units() {
		for _, cell := range unit {
			lost := !cell.BelongsTo(lives) || view[cell.Unit] != cell.Value
			if lost && cell.Kind != Incidental && !cell.isAmended(unit, cell.Lives) {
				losers = append(losers, cell)
			}
		}
	}
	return losers
}

// contested spares most states their view.
func (s State) contested(lives Lives) bool {
	for unit := range s.Units() {
		if cell := unit[0]; len(unit) > 1 || !cell.BelongsTo(lives) || cell.isAmendment() || cell.Kind == Joint {
			return true
		}
	}
	return false
}
