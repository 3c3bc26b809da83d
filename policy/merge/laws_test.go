package merge

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// history returns the states that a few replicas pass through as they write
// and exchange, with clocks that jump either way.
func history(t *rapid.T) []State {
	replicas, states := make([]State, 3), []State{{}}
	edit := rapid.Custom(func(t *rapid.T) Edit {
		return Edit{
			Value: rapid.SampledFrom([]string{"", "1", "2"}).Draw(t, "value"), Kind: Kind(rapid.IntRange(0, 2).Draw(t, "kind")),
			Amends: rapid.Bool().Draw(t, "amends"), Yields: rapid.Bool().Draw(t, "yields"),
		}
	})
	units := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c"}), edit, 0, 3)
	for range rapid.IntRange(1, 25).Draw(t, "steps") {
		i := rapid.IntRange(0, 2).Draw(t, "replica")
		s, at := replicas[i], Stamp{rapid.Int64Range(1, 9).Draw(t, "clock"), fmt.Sprint("actor", i)}
		some := s.Living()[:rapid.IntRange(0, len(s.Living())).Draw(t, "lives")]
		switch rapid.IntRange(0, 7).Draw(t, "step") {
		case 0:
			s = s.Create(some, units.Draw(t, "units"), 0, at)
		case 1:
			s = s.Create(nil, units.Draw(t, "units"), at.Time, at)
		case 2:
			s = s.Delete(some, at)
		case 3, 4:
			s = s.Update(some, units.Draw(t, "edits"), at)
		default:
			s = s.Join(rapid.SampledFrom(states).Draw(t, "heard"))
		}
		replicas[i], states = s, append(states, s)
	}
	return states
}

func equal(a, b State) bool { return fmt.Sprint(a) == fmt.Sprint(b) }

// rules take the value "safe" as the safer, and units that start with "joint" as joint.
type rules struct{}

func (rules) Narrows(_, value, other string) bool { return strings.HasPrefix(other, value) }

func (rules) IsJoint(unit string) bool { return strings.HasPrefix(unit, "joint") }

func (rules) Safety(_, value string) int64 {
	if value == "safe" {
		return 1
	}
	return 0
}

func TestJoinObeysTheLatticeLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := rapid.SampledFrom(history(t))
		a, b, c := pick.Draw(t, "a"), pick.Draw(t, "b"), pick.Draw(t, "c")
		for law, holds := range map[string]bool{
			"idempotent":           equal(a.Join(a), a),
			"commutative":          equal(a.Join(b), b.Join(a)),
			"associative":          equal(a.Join(b).Join(c), a.Join(b.Join(c))),
			"empty is neutral":     equal(a.Join(State{}), a),
			"seen decides news":    a.Lacks(b) == !equal(a.Join(b), a),
			"keeps the invariants": a.Join(b).Valid(),
		} {
			if !holds {
				t.Errorf("not %s", law)
			}
		}
	})
}

func TestAWriteSupersedesAllThatItSaw(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(history(t)).Draw(t, "state")
		slowClock := Stamp{1, "writer"}
		all, edits := s.Living(), Edits{"a": {Value: "new", Amends: rapid.Bool().Draw(t, "amends")}}
		created, deleted, updated := s.Create(all, edits, 0, slowClock), s.Delete(all, slowClock), s.Update(all, edits, slowClock)
		for _, next := range []State{created, deleted, updated} {
			if !equal(s.Join(next), next) || !s.Lacks(next) || next.Latest() <= s.Latest() {
				t.Errorf("%v does not supersede %v", next, s)
			}
		}
		if view := created.View(created.Living(), rules{}); !reflect.DeepEqual(view, Units{"a": "new"}) {
			t.Errorf("after a create the view is %v", view)
		}
		if view := deleted.View(deleted.Living(), rules{}); view != nil {
			t.Errorf("after a delete the view is %v", view)
		}
		if view := updated.View(updated.Living(), rules{}); view != nil && view["a"] != "new" {
			t.Errorf("after an update the view is %v", view)
		}
	})
}

func TestValidRefusesWhatJoinCannotTake(t *testing.T) {
	a, b := Stamp{1, "a"}, Stamp{1, "b"}
	for name, s := range map[string]State{
		"actors out of order": {Seen: []Stamp{b, a}},
		"an actor twice":      {Seen: []Stamp{a, a}},
		"an unseen cell":      {Seen: []Stamp{a}, Cells: []Cell{{Unit: "x", Stamp: b}}},
		"cells out of order":  {Seen: []Stamp{a}, Cells: []Cell{{Unit: "y", Stamp: a}, {Unit: "x", Stamp: a}}},
	} {
		if s.Valid() {
			t.Errorf("%s is valid", name)
		}
	}
}
