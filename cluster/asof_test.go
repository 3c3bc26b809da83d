package cluster

import (
	"testing"
	"time"

	"geosync/wal"
)

func TestAsOfPassesAPollOnlyOnceItsHeadIsDelivered(t *testing.T) {
	source, f := newSource("a", "b"), NewFollower(Link{}, Cursor{})
	step := func(what string, err error, want time.Time) {
		t.Helper()
		f.Take()
		if err != nil || !f.AsOf().Equal(want) {
			t.Fatalf("%s: as of %v with error %v, want %v", what, f.AsOf(), err, want)
		}
	}
	f.Resume()
	step("the head is not read", f.HeadAt(source.head(), noon), time.Time{})
	step("a poll during the backlog", f.HeadAt(source.write(noon, "c").head(), noon.Add(1)), time.Time{})
	step("half of the backlog", f.Add(source.messages[0], noon), time.Time{})
	step("the first head", f.Add(source.messages[1], noon), noon)
	step("a record after it", f.Add(source.messages[2], noon), noon)
	step("a poll with nothing new", f.HeadAt(source.head(), noon.Add(2)), noon.Add(2))

	step("a head that compaction then takes", f.HeadAt(source.write(noon, "d").head(), noon.Add(3)), noon.Add(2))
	barrier := wal.Barrier("a", 0).Encode()
	barrier.Position = wal.Position{Entry: 4, Slot: 2}
	step("a barrier beyond it", f.Add(barrier, noon.Add(4)), noon.Add(2))
	step("the next poll", f.HeadAt(barrier.Position, noon.Add(5)), noon.Add(5))
}
