package sidecar

import "testing"

func TestMemoryIsReturnedOnceAfterEachBurst(t *testing.T) {
	const mib = 1 << 20
	var work bursts
	var allocated uint64
	for _, step := range []struct {
		what       string
		more, live uint64
		want       bool
	}{
		{"a scan", 500 * mib, 200 * mib, false}, {"the rest after it", 0, 200 * mib, true}, {"more rest", 0, 200 * mib, false},
		{"work that is small beside the heap", 100 * mib, 200 * mib, false}, {"the rest after that", 0, 200 * mib, false},
		{"the same beside a small heap", 0, 10 * mib, true}, {"little work", 10 * mib, mib, false}, {"the rest after little", 0, mib, false},
	} {
		allocated += step.more
		if work.over(allocated, step.live) != step.want {
			t.Errorf("%s: want %t", step.what, step.want)
		}
	}
}
