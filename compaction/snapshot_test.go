package compaction

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/wal"
)

const (
	tenant = "/admin/policies/acme"
	orders = tenant + "/orders"
	gone   = tenant + "/gone"
)

// history is a log as a leader writes it. Compaction keeps its last three records.
func history() []wal.Record {
	shown := policy.Entry{Doc: []byte("{}")}
	records := []wal.Record{
		{Path: tenant, Entry: shown}, {Path: gone, Entry: policy.Entry{Doc: shown.Doc, Hold: "delete"}}, {Path: orders, Entry: shown},
		{Path: gone}, {Path: tenant, Entry: shown}, {Path: orders, Entry: policy.Entry{Doc: shown.Doc, Hold: "leave"}},
	}
	s := NewSnapshot()
	for i := range records {
		r, seq := &records[i], uint64(i+1)
		r.Header = wal.Header{Log: "L", Term: "a", Seq: seq, Checksum: s.Checksum(s.Head().Checksum, r.Path, seq)}
		s.Add(*r, r.Encode().Payload)
	}
	return records
}

func fold(records ...wal.Record) *Snapshot {
	s := NewSnapshot()
	for _, r := range records {
		s.Add(r, r.Encode().Payload)
	}
	return s
}

// contents is all that a snapshot tells.
func contents(s *Snapshot) []any {
	keys, holds, conflicts := s.Counts()
	all := []any{s.Head(), keys, holds, conflicts, s.ShownCount(false), s.Held(func(policy.Key) bool { return true }), s.HeldFor("delete"), s.After(4)}
	for path := range s.From("") {
		all = append(all, s.Get(path), s.Shown(path), s.HasChildren(path))
	}
	return all
}

func TestACloneStaysAsItWasAndAfterFindsLaterRecords(t *testing.T) {
	const keys = 1000
	s, path := NewSnapshot(), func(seq uint64) string { return fmt.Sprint("/admin/policies/t", seq%keys) }
	var clone *Snapshot
	for seq := uint64(1); seq <= 2*maxRecent; seq++ {
		s.Add(wal.Record{Header: wal.Header{Seq: seq}, Path: path(seq)}, nil)
		if seq == keys/2 {
			s.Add(wal.Record{Header: wal.Header{Seq: seq}, Path: "/admin/policies/old"}, nil)
			clone = s.Clone()
		}
	}
	clone.Add(wal.Record{Header: wal.Header{Seq: keys}, Path: "/admin/policies/own"}, nil)
	got := fmt.Sprint(s.After(2*maxRecent-1), len(s.After(keys/2)), len(s.After(0)), clone.After(keys/2), len(clone.After(0)), clone.Whole())
	if want := fmt.Sprint([]string{path(2 * maxRecent)}, keys, keys+1, []string{"/admin/policies/own"}, keys/2+2, false); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCompactionRepeatsAndBarriersLeaveTheSameSnapshot(t *testing.T) {
	raw := history()
	for name, records := range map[string][]wal.Record{
		"compacted":        raw[3:],
		"partly compacted": raw[1:],
		"repeated":         slices.Concat(raw, raw[:4]),
		"with a barrier":   append(history(), wal.Barrier("b", 1)),
	} {
		if s := fold(records...); !s.Whole() || !reflect.DeepEqual(contents(s), contents(fold(raw...))) {
			t.Errorf("%s: whole %t, %+v", name, s.Whole(), s)
		}
	}
}

func TestTheChecksumFindsAMissingLatestRecord(t *testing.T) {
	for name, records := range map[string][]wal.Record{
		"a key is lost":             history()[4:],
		"an older record stands in": slices.Delete(history(), 3, 4),
	} {
		if fold(records...).Whole() {
			t.Errorf("%s, yet the log passes", name)
		}
	}
}

// Records store the sum, so its formula is a part of the format. The value is
// the start of the SHA-256 of the path followed by 00 00 00 00 00 00 00 01.
func TestTheChecksumOfFormat1NeverChanges(t *testing.T) {
	if got := history()[0].Checksum; got != 0x75d1079fb9ac2136 {
		t.Errorf("got %#x", got)
	}
}

func TestHoldsAndChildrenFollowTheLatestRecords(t *testing.T) {
	s := fold(history()...)
	held := s.Held(func(policy.Key) bool { return true })
	if keys, holds, _ := s.Counts(); keys != 3 || holds != 1 || held[0].Path != orders || s.Shown(gone) || !s.HasChildren(tenant) {
		t.Errorf("%d keys, with %v held: %+v", keys, held, s)
	}
	s = fold(append(history(), wal.Record{Header: wal.Header{Seq: 7}, Path: orders})...)
	if s.HasChildren(tenant) {
		t.Error("a tombstone counts as a child")
	}
}

func TestEachBrakeCountsItsOwnHolds(t *testing.T) {
	s := NewSnapshot()
	for i, step := range []struct {
		path, reason string
		want         [2]int
	}{
		{"/geosync-mirror/topics/a/b/persistent/t", hold.Brake, [2]int{1, 0}},
		{"/admin/policies/a/b", hold.Brake, [2]int{1, 1}},
		{"/geosync-mirror/topics/a/b/persistent/t", hold.Sweep, [2]int{0, 1}},
	} {
		r := wal.Record{Header: wal.Header{Seq: uint64(i + 1)}, Path: step.path, Entry: policy.Entry{Hold: step.reason}}
		s.Add(r, r.Encode().Payload)
		if got := [2]int{s.Braked(true), s.Braked(false)}; got != step.want {
			t.Errorf("step %d gives %v", i, got)
		}
	}
}
