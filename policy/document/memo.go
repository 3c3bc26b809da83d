package document

import (
	"hash/maphash"
	"sync/atomic"

	"geosync/policy/merge"
)

// One write has the same bytes split several times over: as the doc, as the
// template and as the view. The memo makes that one parse. It changes no result.
const (
	memoSlots    = 256
	maxMemoBytes = 32 << 10
	// largeSlots is enough for the documents of one write, and keeps few alive.
	largeSlots = 3
)

type memoized struct {
	shape *Shape
	data  string
	units merge.Units // never changed
}

var (
	memo      [memoSlots]atomic.Pointer[memoized]
	large     [largeSlots]atomic.Pointer[memoized]
	nextLarge atomic.Uint32
	memoSeed  = maphash.MakeSeed()
)

// sharedUnits is Split, but its result must not be changed.
func (s *Shape) sharedUnits(data []byte) merge.Units {
	slots := large[:]
	if len(data) <= maxMemoBytes {
		slots = memo[maphash.Bytes(memoSeed, data)%memoSlots:][:1]
	}
	for i := range slots {
		if m := slots[i].Load(); m != nil && m.shape == s && m.data == string(data) {
			return m.units
		}
	}
	units, ok := s.splitObject(data)
	if !ok {
		// The prefix keeps an empty znode from reading as an unset unit.
		return merge.Units{Opaque: "=" + string(data)}
	}
	slot := &slots[0]
	if len(slots) > 1 {
		slot = &slots[nextLarge.Add(1)%largeSlots]
	}
	slot.Store(&memoized{s, string(data), units})
	return units
}
