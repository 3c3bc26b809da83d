package zookeeper

import (
	"testing"

	"geosync/internal/store"
)

func TestTheLimitIsFoundWithFewRefusals(t *testing.T) {
	for limit, refusals := range map[int]int{store.MaxCapacity: 0, 1 << 30: 0, minRequestBytes: 2, 4 << 20: 12} {
		refused := 0
		found, err := largest(func(size int) (bool, error) {
			if size > limit {
				refused++
			}
			return size <= limit, nil
		})
		if want := min(limit, store.MaxCapacity); err != nil || found > want || found < want-capacityStep || refused > refusals {
			t.Errorf("of %d it found %d after %d refusals, %v", limit, found, refused, err)
		}
	}
}
