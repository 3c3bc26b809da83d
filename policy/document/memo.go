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
)

type memoized struct {
	shape *Shape
	data  string
	units merge.Units // never changed
}

var (
	memo     [memoSlots]atomic.Pointer[memoized]
	memoSeed = maphash.MakeSeed()
)

// sharedUnits is Split, but its result must not be changed.
func (s *Shape) sharedUnits(data []byte) merge.Units {
	slot := &memo[maphash.Bytes(memoSeed, data)%memoSlots]
	if m := slot.Load(); m != nil && m.shape == s && m.data == string(data) {
		return m.units
	}
	object, ok := parseObject(data)
	if !ok {
		// The prefix keeps an empty znode from reading as an unset unit.
		return merge.Units{Opaque: "=" + string(data)}
	}
	units := s.units(object)
	if len(data) <= maxMemoBytes {
		slot.Store(&memoized{s, string(data), units})
	}
	return units
}
