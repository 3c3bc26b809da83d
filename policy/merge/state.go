// Package merge is the replicated state of one key: a map whose concurrent
// edits merge to one result in any order. It knows nothing of Pulsar.
package merge

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
)

// Stamp names one write of a key.
type Stamp struct {
	Time  int64  // Unix milliseconds, or more: always above all that the writer had seen
	Actor string // new in every term, so a restored cluster never reuses a stamp
}

// Cluster returns where the write was made. An actor is CLUSTER/ID.
func (s Stamp) Cluster() string {
	cluster, _, _ := strings.Cut(s.Actor, "/")
	return cluster
}

// Compare orders stamps by time, then by actor.
func (s Stamp) Compare(t Stamp) int {
	return cmp.Or(cmp.Compare(s.Time, t.Time), cmp.Compare(s.Actor, t.Actor))
}

// Lives is a sorted set of lives. A life runs from a create to a delete, and
// is named by the stamp of its create.
type Lives []Stamp

// Intersect returns the lives that are in both sets.
func (l Lives) Intersect(other Lives) Lives {
	var both Lives
	for _, life := range l {
		if slices.Contains(other, life) {
			both = append(both, life)
		}
	}
	return both
}

// Without returns the lives that are not in the other set.
func (l Lives) Without(other Lives) Lives {
	if len(other) == 0 {
		return slices.Clip(l)
	}
	var rest Lives
	for _, life := range l {
		if !slices.Contains(other, life) {
			rest = append(rest, life)
		}
	}
	return rest
}

// lifeUnit is the unit of the cell that keeps a life alive. Its value is the
// time at which the object was made, or unknownAge.
const (
	lifeUnit   = ""
	unknownAge = "1"
)

// Kind says how a cell fares against concurrent ones.
type Kind uint8

// The kinds. Their numbers are stored.
const (
	Plain Kind = iota
	// Incidental is a write that no operator made. It loses to any other, and is no conflict.
	Incidental
	// Joint cells of one write win or lose together.
	Joint
)

// Cell is one write of one unit.
type Cell struct {
	Unit  string
	Value string // empty means unset
	Stamp Stamp
	Lives Lives // the lives that it was written for; with none, it outlasts deletes
	Kind  Kind  `json:",omitzero"`
	// Amends, if set, names the cells that first set the unit. With none of them left, this one
	// can only narrow a new value, so a removal wins over it even once it is forgotten.
	Amends []Stamp `json:",omitempty"`
}

// BelongsTo reports whether the cell was written for any of these lives.
func (c Cell) BelongsTo(lives Lives) bool {
	return slices.ContainsFunc(c.Lives, func(life Stamp) bool { return slices.Contains(lives, life) })
}

func (c Cell) isAmendment() bool { return len(c.Amends) > 0 }

func compareCells(a, b Cell) int {
	if order := strings.Compare(a.Unit, b.Unit); order != 0 {
		return order
	}
	return a.Stamp.Compare(b.Stamp)
}

// State is never changed in place. Seen covers every cell's stamp; with no
// living life it is a tombstone.
type State struct {
	Seen  []Stamp // each actor's latest stamp, sorted by actor
	Cells []Cell  // sorted by unit, then stamp
}

// MaxTime bounds the time of a stamp, which keeps it far from overflow. It is in the year 10889.
const MaxTime = 1 << 48

// Valid reports whether a state from outside keeps the invariants that Join and a record need.
func (s State) Valid() bool {
	for i, latest := range s.Seen {
		if latest.Time > MaxTime || latest.Time < 0 || i > 0 && s.Seen[i-1].Actor >= latest.Actor {
			return false
		}
	}
	var last Stamp // that was seen; mostly the next is the same
	unseen := func(stamp Stamp) bool {
		if stamp.Time <= 0 || stamp != last && !s.Covers(stamp) {
			return true
		}
		last = stamp
		return false
	}
	for i, cell := range s.Cells {
		if cell.Kind > Joint || unseen(cell.Stamp) || slices.ContainsFunc(cell.Lives, unseen) || slices.ContainsFunc(cell.Amends, unseen) {
			return false
		}
		if i > 0 && compareCells(s.Cells[i-1], cell) >= 0 {
			return false
		}
	}
	return true
}

// Mergeable reports whether a peer's state is valid, and leaves room for later stamps.
func (s State) Mergeable() bool { return s.Valid() && s.Latest() <= MaxTime/2 }

func findActor(seen []Stamp, actor string) (int, bool) {
	return slices.BinarySearchFunc(seen, actor, func(s Stamp, actor string) int { return cmp.Compare(s.Actor, actor) })
}

// Covers reports whether the state has seen that write.
func (s State) Covers(stamp Stamp) bool {
	i, ok := findActor(s.Seen, stamp.Actor)
	return ok && s.Seen[i].Time >= stamp.Time
}

// Lacks reports whether joining other would change s. Logging a peer's state
// only then is what ends echoes.
func (s State) Lacks(other State) bool {
	return slices.ContainsFunc(other.Seen, func(stamp Stamp) bool { return !s.Covers(stamp) })
}

// Latest returns the greatest time that the state has seen.
func (s State) Latest() int64 {
	var latest int64
	for _, stamp := range s.Seen {
		latest = max(latest, stamp.Time)
	}
	return latest
}

// LastWriter returns the cluster of the latest stamp, or "" if there is none.
func (s State) LastWriter() string {
	if len(s.Seen) == 0 {
		return ""
	}
	return slices.MaxFunc(s.Seen, Stamp.Compare).Cluster()
}

// Bytes returns the size of the cells' units and values.
func (s State) Bytes() (size int) {
	for _, cell := range s.Cells {
		size += len(cell.Unit) + len(cell.Value)
	}
	return size
}

func raise(seen []Stamp, stamps ...Stamp) []Stamp {
	seen = slices.Clone(seen)
	for _, stamp := range stamps {
		if i, ok := findActor(seen, stamp.Actor); ok {
			seen[i].Time = max(seen[i].Time, stamp.Time)
		} else {
			seen = slices.Insert(seen, i, stamp)
		}
	}
	return seen
}

// Join merges two states. A cell stays if both have it, or if the other has
// never seen it.
func (s State) Join(other State) State {
	if len(s.Seen) == 0 {
		return other
	}
	cells := make([]Cell, 0, max(len(s.Cells), len(other.Cells)))
	for ours, theirs := s.Cells, other.Cells; len(ours)+len(theirs) > 0; {
		switch order := compareFirst(ours, theirs); {
		case order == 0:
			cells = append(cells, ours[0])
			ours, theirs = ours[1:], theirs[1:]
		case order < 0:
			if !other.Covers(ours[0].Stamp) {
				cells = append(cells, ours[0])
			}
			ours = ours[1:]
		default:
			if !s.Covers(theirs[0].Stamp) {
				cells = append(cells, theirs[0])
			}
			theirs = theirs[1:]
		}
	}
	return State{raise(s.Seen, other.Seen...), cells}
}

// compareFirst orders two lists by their first cell. An empty one comes last.
func compareFirst(a, b []Cell) int {
	if len(a) == 0 || len(b) == 0 {
		return len(b) - len(a)
	}
	return compareCells(a[0], b[0])
}

// Living returns the lives that no delete or create has ended: two, if a name
// was created twice apart.
func (s State) Living() Lives {
	var lives Lives
	for _, cell := range s.Cells {
		if cell.Unit != lifeUnit {
			break
		}
		lives = append(lives, cell.Stamp)
	}
	return lives
}

// Units yields the cells of one unit after another, but for those of the lives themselves.
func (s State) Units() iter.Seq[[]Cell] {
	return func(yield func([]Cell) bool) {
		for rest := s.Cells; len(rest) > 0; {
			run := leading(rest)
			rest = rest[len(run):]
			if run[0].Unit != lifeUnit && !yield(run) {
				return
			}
		}
	}
}

// leading returns the cells of the first one's unit.
func leading(cells []Cell) []Cell {
	end := 1
	for end < len(cells) && cells[end].Unit == cells[0].Unit {
		end++
	}
	return cells[:end]
}

// Under returns the cells whose unit starts with a prefix.
func (s State) Under(prefix string) []Cell {
	first := sort.Search(len(s.Cells), func(i int) bool { return s.Cells[i].Unit >= prefix }) // which copies no cell
	end := first
	for end < len(s.Cells) && strings.HasPrefix(s.Cells[end].Unit, prefix) {
		end++
	}
	return s.Cells[first:end]
}

// Of returns the cells of one unit.
func (s State) Of(unit string) []Cell {
	cells := s.Under(unit)
	if len(cells) == 0 || cells[0].Unit != unit {
		return nil
	}
	return leading(cells)
}
