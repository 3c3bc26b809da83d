package topics

import (
	"testing"

	"geosync/internal/topics/mirror"
)

func TestANamespaceIsAbandonedOnlyIfItsOneClusterDeletedIt(t *testing.T) {
	for i, c := range []struct {
		before, now  mirror.Presence
		sole, writer string
		shown        bool
		want         mirror.Presence
	}{
		{mirror.Away, mirror.Deleted, "west", "west", false, mirror.Abandoned},
		{mirror.Abandoned, mirror.Deleted, "west", "west", false, mirror.Abandoned},
		{mirror.Away, mirror.Deleted, "west", "east", false, mirror.Deleted}, // west may hold that, and reject it
		{mirror.Deleted, mirror.Deleted, "", "", false, mirror.Deleted},
		{mirror.Going, mirror.Away, "", "west", false, mirror.Deleted},
		{mirror.Going, mirror.Away, "west", "west", true, mirror.Away},
		{mirror.Abandoned, mirror.Served, "west", "west", true, mirror.Served},
	} {
		before := standing{Scope: mirror.Scope{Active: "green"}, presence: c.before, sole: c.sole}
		got := standing{presence: c.now, shown: c.shown, writer: c.writer}.after(before)
		if got.presence != c.want || (got.Active == "green") == c.shown {
			t.Errorf("case %d: got %+v", i, got)
		}
	}
}
