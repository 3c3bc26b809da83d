package store_test

import (
	"context"
	"fmt"
	"testing"

	"geosync/compaction"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

type access struct {
	store.Reader
	znodes *memory.Store
}

func (a access) Read(_ context.Context, paths []string) ([]store.Node, error) {
	return a.znodes.Read(paths), nil
}

func (a access) List(_ context.Context, root string, depth int) ([]string, error) {
	return a.znodes.List(root, depth), nil
}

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
		if fold.Add(r, r.Encode().Payload); key.znode != none {
			if err := znodes.Write(store.Op{Verb: store.Create, Path: r.Path, Data: []byte(key.znode)}); err != nil {
				t.Fatal(err)
			}
		}
	}
	got, err := store.Differing(t.Context(), access{znodes: znodes}, nil, fold)
	if want := []string{root + "edited", root + "emptied", root + "missing", root + "revived"}; err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, %v", got, err)
	}
}
