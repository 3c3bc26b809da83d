package topics

import (
	"testing"

	"geosync/internal/topics/mirror"
)

func TestOnlyANamespaceThatWasSeenToGoKeepsItsOwners(t *testing.T) {
	for i, c := range []struct {
		before, now mirror.Presence
		shown       bool
		want        mirror.Presence
	}{
		{mirror.Away, mirror.Deleted, false, mirror.JustDeleted},
		{mirror.JustDeleted, mirror.Deleted, false, mirror.JustDeleted},
		{mirror.Going, mirror.Away, false, mirror.JustDeleted}, // it makes way for a namesake
		{mirror.Going, mirror.Away, true, mirror.Away},
		{mirror.Deleted, mirror.Deleted, false, mirror.Deleted},
		{mirror.JustDeleted, mirror.Served, true, mirror.Served},
	} {
		before := standing{Scope: mirror.Scope{Active: "green"}, presence: c.before}
		got := standing{presence: c.now, shown: c.shown}.after(before)
		if got.presence != c.want || (got.Active == "green") != (c.want == mirror.JustDeleted) {
			t.Errorf("case %d: got %+v", i, got)
		}
	}
}
