package merge

import (
	"maps"
	"testing"
)

func create(value string, made int64, at Stamp) State {
	return State{}.Create(nil, Edits{"u": {Value: value}}, made, at)
}

func (s State) edit(edits Edits, time int64, actor string) State {
	return s.Update(s.Living(), edits, Stamp{time, actor})
}

// Sidecars of different releases have to pick the same winner.
func TestTheWinnerOfConcurrentCells(t *testing.T) {
	first := create("first", 0, Stamp{1, "origin"})
	update := func(value string, time int64, actor string) State {
		return first.edit(Edits{"u": {Value: value}}, time, actor)
	}
	amended := first.edit(Edits{"u": {Value: "lost", Amends: true}}, 9, "b")
	forgotten := update("", 2, "a").Without(func(c Cell) bool { return c.Unit == "u" })
	anew := func(value string, time int64) State { return forgotten.edit(Edits{"u": {Value: value}}, time, "a") }
	for rule, c := range map[string]struct {
		winner, loser State
		want          string
	}{
		"the safer value":                            {create("safe", 0, Stamp{2, "a"}), update("lost", 9, "b"), "safe"},
		"an update over a create":                    {update("won", 2, "a"), create("lost", 0, Stamp{9, "b"}), "won"},
		"the later update":                           {update("won", 9, "a"), update("lost", 2, "b"), "won"},
		"the earlier create":                         {create("won", 0, Stamp{2, "a"}), create("lost", 0, Stamp{9, "b"}), "won"},
		"the object made first":                      {create("won", 3, Stamp{9, "a"}), create("lost", 4, Stamp{5, "b"}), "won"},
		"the greater actor":                          {update("won", 5, "b"), update("lost", 5, "a"), "won"},
		"a removal over an amendment":                {update("", 2, "a"), amended, ""},
		"also once it is forgotten":                  {forgotten, amended, ""},
		"an amendment over an earlier addition anew": {first.edit(Edits{"u": {Value: "los", Amends: true}}, 9, "b"), anew("lost", 3), "los"},
		"but only if it narrows that":                {anew("won", 3), amended, "won"},
		"a later addition anew":                      {anew("lost and won", 10), amended, "lost and won"},
	} {
		s := c.winner.Join(c.loser)
		if got, lost := s.View(s.Living(), rules{})["u"], s.Conflicts(rules{}); got != c.want || len(lost) != 1 || lost[0].Value != "lost" {
			t.Errorf("%s: %q won, and %v lost", rule, got, lost)
		}
	}
}

func TestAnIncidentalWriteLosesAndIsNoConflict(t *testing.T) {
	first := create("first", 0, Stamp{1, "origin"})
	s := first.edit(Edits{"u": {Value: "meant"}}, 2, "a").Join(first.edit(Edits{"u": {Value: "safe", Kind: Incidental}}, 9, "b"))
	if got, lost := s.View(s.Living(), rules{})["u"], s.Conflicts(rules{}); got != "meant" || len(lost) > 0 {
		t.Errorf("%q won, and %v lost", got, lost)
	}
}

func TestJointUnitsComeFromOneWrite(t *testing.T) {
	first := create("first", 0, Stamp{1, "origin"})
	a := first.edit(Units{"joint-1": "a", "joint-2": "a"}.As(Joint), 2, "a")
	s := a.Join(first.edit(Units{"joint-1": "b"}.As(Joint), 9, "b"))
	if got, lost := s.View(s.Living(), rules{}), s.Conflicts(rules{}); !maps.Equal(got, Units{"u": "first", "joint-1": "b"}) || len(lost) != 2 {
		t.Errorf("the view is %v, and %v lost", got, lost)
	}
}

func TestAChangeOfJoinedLivesOutlastsTheDeleteOfEither(t *testing.T) {
	a, b := create("a", 0, Stamp{1, "a"}), create("b", 0, Stamp{2, "b"})
	changed := a.Join(b).edit(Edits{"u": {Value: "changed", Amends: true}}, 3, "c")
	for _, one := range []State{a, b} {
		s := changed.Join(one.Delete(one.Living(), Stamp{4, "d"}))
		if got := s.View(s.Living(), rules{})["u"]; got != "changed" {
			t.Errorf("without the life %v the value is %q", one.Living(), got)
		}
	}
}

func TestAChangedValueNeverComesBack(t *testing.T) {
	a, b := create("old", 0, Stamp{1, "a"}), create("b", 0, Stamp{2, "b"})
	changed := a.Join(b).edit(Edits{"u": {Value: "new", Amends: true}}, 3, "a")
	s := changed.Update(b.Living(), Edits{"u": {}}, Stamp{4, "b"})
	if got := s.View(a.Living(), rules{})["u"]; got == "old" {
		t.Errorf("the value is %q", got)
	}
}
