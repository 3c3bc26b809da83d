package store_test

import (
	"fmt"
	"slices"
	"testing"

	"geosync/compaction"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

func TestDifferingFindsEveryKindOfDrift(t *testing.T) {
	const none, root = "none", "/admin/policies/"
	znodes, fold := memory.NewStore(), compaction.NewSnapshot()
	for i, key := range []struct{ name, doc, znode string }{
		{"equal", "{}", "{}"}, {"deleted", none, none}, {"container", none, ""}, {"pulsar", none, "{}"},
		{"edited", "{}", "{ }"}, {"emptied", "{}", ""}, {"missing", "{}", none}, {"revived", none, "{}"},
	} {
		r := wal.Record{Header: wal.Header{Seq: uint64(i + 1)}, Path: root + key.name}
		if key.doc != none {
			r.Entry = policy.Entry{Doc: []byte(key.doc)}
		}
		fold.Add(r, r.Encode().Payload)
		if key.znode != none {
			if err := znodes.Write(store.Op{Verb: store.Create, Path: r.Path, Data: []byte(key.znode)}); err != nil {
				t.Fatal(err)
			}
		}
	}
	got, err := store.Differing(t.Context(), znodes.Reader(), nil, fold, false)
	if want := []string{root + "edited", root + "emptied", root + "missing", root + "revived"}; err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAFullScanHasEveryKeyOnceAndParentsFirst(t *testing.T) {
	want := []string{"/admin/policies/a", "/admin/policies/b", "/admin/policies/a/n", "/admin/partitioned-topics/a/n/persistent/t"}
	znodes, fold := memory.NewStore(), compaction.NewSnapshot()
	for _, path := range want[2:] { // which makes the first too
		if err := znodes.Write(store.Op{Verb: store.Create, Path: path, Data: []byte("{}")}); err != nil {
			t.Fatal(err)
		}
	}
	for i, path := range want[1:3] {
		r := wal.Record{Header: wal.Header{Seq: uint64(i + 1)}, Path: path, Entry: policy.Entry{Doc: []byte("{}")}}
		fold.Add(r, r.Encode().Payload)
	}
	if got, err := store.Differing(t.Context(), znodes.Reader(), nil, fold, true); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
