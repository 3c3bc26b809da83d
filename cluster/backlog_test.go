package cluster

import (
	"errors"
	"testing"

	"geosync/wal"
)

func TestTheBacklogCountsRecordsUntilTheyAreTaken(t *testing.T) {
	f, source := NewFollower(Link{From: "east", To: "west"}, Cursor{}), newSource("a", "b", "a")
	is := func(want uint64) {
		t.Helper()
		if got := f.Backlog(); got != want {
			t.Errorf("the backlog is %d, want %d", got, want)
		}
	}
	must(t, source.feed(f, noon))
	is(3) // records, though they fold to two keys
	f.Take()
	is(0)
	must(t, source.write(noon, "c").feed(f, noon))
	is(1)

	shorter := (&sourceLog{term: "b"}).write(noon, "a")
	if err := shorter.feed(f, noon); !errors.Is(err, wal.ErrReplaced) {
		t.Fatalf("a new log gives %v", err)
	}
	is(0)
	must(t, shorter.feed(f, noon))
	is(1)
}
