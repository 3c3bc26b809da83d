package compaction

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"geosync/wal"
)

func TestATallyAgreesWithAFoldWhicheverFoldItLeansOn(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var log []wal.Record
		for seq := range uint64(70) {
			path := fmt.Sprint("/admin/policies/tenant-", random.IntN(9))
			before := fold(log...)
			log = append(log, wal.Record{Path: path, Header: wal.Header{Seq: seq + 1, Checksum: before.Checksum(before.Head().Checksum, path, seq+1)}})
		}
		var read []wal.Record
		for i, r := range log {
			if random.IntN(10) > 0 {
				read = append(read, r, log[random.IntN(i+1)]) // and a repeat
			}
		}
		leanedOn := fold(log[:random.IntN(len(log)+1)]...)
		tally, want := NewTally(leanedOn), fold(read...)
		for _, r := range read {
			tally.Add(r)
		}
		if tally.Whole() != want.Whole() || tally.Head() != want.Head() {
			t.Fatalf("seed %d: whole is %t at %+v, want %t at %+v", seed, tally.Whole(), tally.Head(), want.Whole(), want.Head())
		}
		lacking := leanedOn.Paths(func(uint64, bool) bool { return true })
		lacking = slices.DeleteFunc(lacking, func(path string) bool { return want.Sequence(path) >= leanedOn.Sequence(path) })
		if got := slices.Sorted(slices.Values(tally.Lacking())); !slices.Equal(got, lacking) {
			t.Fatalf("seed %d: it lacks %v, want %v", seed, got, lacking)
		}
		verdicts[want.Whole()]++
	}
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the logs were whole %d times, and not whole %d times", verdicts[true], verdicts[false])
	}
}
