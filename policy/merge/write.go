package merge

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Units maps units to values. Among edits, an empty value unsets its unit.
// No unit is named "".
type Units map[string]string

// Diff returns the edits that turn u into next.
func (u Units) Diff(next Units) Units {
	edits := Units{}
	kept := 0
	for unit, value := range next {
		old, had := u[unit]
		if had {
			kept++
		}
		if old != value {
			edits[unit] = value
		}
	}
	if kept == len(u) {
		return edits
	}
	for unit := range u {
		if _, has := next[unit]; !has {
			edits[unit] = ""
		}
	}
	return edits
}

// With returns a copy with these edits made.
func (u Units) With(edits Units) Units {
	edited := make(Units, len(u))
	maps.Copy(edited, u)
	maps.Copy(edited, edits)
	maps.DeleteFunc(edited, func(_, value string) bool { return value == "" })
	return edited
}

// HasUnder reports whether a unit starts with a prefix.
func (u Units) HasUnder(prefix string) bool {
	for unit := range u {
		if strings.HasPrefix(unit, prefix) {
			return true
		}
	}
	return false
}

// Edit is what a write does to one unit.
type Edit struct {
	Value string
	Kind  Kind
	// Amends asks that a concurrent removal of the unit wins, however late it arrives.
	Amends bool
	// Yields says that such a removal is in the state already. The edit replaces nothing, and is a conflict.
	Yields bool
}

// Edits is one write, by unit.
type Edits map[string]Edit

// As returns the write of these units with cells of one kind.
func (u Units) As(kind Kind) Edits {
	edits := make(Edits, len(u))
	for unit, value := range u {
		edits[unit] = Edit{Value: value, Kind: kind}
	}
	return edits
}

// next returns a stamp for a write at about that time, later than all seen.
func (s State) next(at Stamp) Stamp {
	return Stamp{max(at.Time, s.Latest()+1), at.Actor}
}

func (s State) with(cells []Cell, stamp Stamp) State {
	slices.SortFunc(cells, compareCells)
	return State{raise(s.Seen, stamp), cells}
}

// Without drops cells. Peers follow only once a write is made to the result.
func (s State) Without(gone func(Cell) bool) State {
	return State{s.Seen, slices.DeleteFunc(slices.Clone(s.Cells), gone)}
}

// Replace returns the state with other cells for one unit. It is no write, so
// it is for migrations alone.
func (s State) Replace(unit string, cells []Cell) State {
	if len(cells) == 0 && s.Of(unit) == nil {
		return s
	}
	all := append(s.Without(func(c Cell) bool { return c.Unit == unit }).Cells, cells...)
	slices.SortFunc(all, compareCells)
	return State{s.Seen, all}
}

// ofOthers reports whether a cell was written for living lives, and for none of these.
func (c Cell) ofOthers(lives, living Lives) bool { return c.BelongsTo(living) && !c.BelongsTo(lives) }

func (s State) ended(lives Lives) State {
	others := s.Living().Without(lives)
	return s.Without(func(c Cell) bool { return len(c.Lives) > 0 && !c.BelongsTo(others) })
}

// Delete ends these lives, and drops the cells that no other needs.
func (s State) Delete(lives Lives, at Stamp) State {
	return s.with(s.ended(lives).Cells, s.next(at))
}

// Create starts a life, and in the same write ends these. Made is when its
// object was made, if that was before the write, and otherwise 0.
func (s State) Create(ends Lives, edits Edits, made int64, at Stamp) State {
	stamp := s.next(at)
	life := Cell{Unit: lifeUnit, Value: unknownAge, Stamp: stamp, Lives: Lives{stamp}}
	if made > 0 {
		life.Value = strconv.FormatInt(made, 10)
	}
	cells := append(s.ended(ends).Cells, life)
	for unit, edit := range edits {
		cells = append(cells, Cell{Unit: unit, Value: edit.Value, Stamp: stamp, Lives: life.Lives, Kind: edit.Kind})
	}
	return s.with(cells, stamp)
}

// Update replaces the cells of each edited unit, for these lives alone.
func (s State) Update(lives Lives, edits Edits, at Stamp) State {
	stamp, living := s.next(at), s.Living()
	cells := make([]Cell, 0, len(s.Cells)+len(edits))
	firsts := map[string][]Stamp{}
	for _, cell := range s.Cells {
		edit, edited := edits[cell.Unit]
		switch {
		// A cell of other lives goes with its amendment, or its old value would show again.
		case !edited || cell.ofOthers(lives, living) && !cell.isAmended(s.Of(cell.Unit), lives), edit.Yields:
			cells = append(cells, cell)
		case edit.Amends && cell.Value != "" && !cell.isAmendment() && cell.BelongsTo(lives):
			// All of them, since a delete of one life takes only that life's.
			cells = append(cells, cell)
			firsts[cell.Unit] = append(firsts[cell.Unit], cell.Stamp)
		}
	}
	for unit, edit := range edits {
		if edit.Yields {
			firsts[unit] = []Stamp{{1, stamp.Actor}} // no cell's, in place of the removed ones
		}
		cells = append(cells, Cell{unit, edit.Value, stamp, lives, edit.Kind, firsts[unit]})
	}
	return s.with(cells, stamp)
}
