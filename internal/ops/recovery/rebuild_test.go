package recovery

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"geosync/compaction/backup"
	"geosync/internal/store"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

func TestARebuildDropsNoRecordOfAnUnknownKind(t *testing.T) {
	east, west := journals()
	rebuilder := Rebuilder{Cluster: east.name, Journal: func(context.Context, store.Reader) ([]core.Bypassed, error) { return nil, nil }}
	for _, source := range []journal{east, west} {
		r := wal.Record{Header: wal.Header{Seq: source.fold.Head().Seq + 1}, Path: "/admin/later-kind/x"}
		source.fold.Add(r, r.Encode().Payload)
		request := backup.Bundle[RebuildOptions]{Backups: []backup.Backup{source.backup()}}
		_, err := rebuilder.Plan(t.Context(), memory.NewStore().Reader(), request)
		if refused := strings.Contains(fmt.Sprint(err), "upgrade it"); refused != (source.name == east.name) {
			t.Errorf("with the log of %s: %v", source.name, err)
		}
	}
}

func TestARebuildStartsFromBeforeTheOldestBypass(t *testing.T) {
	east, _ := journals()
	journaled := []core.Bypassed{
		{Path: root + "edited", Base: doc("a")},
		{Path: root + "made"},
		{Path: root + "edited", Base: doc("b")},
		{Path: root + "made", Base: doc("b")},
	}
	rebuilder := Rebuilder{Cluster: east.name, Journal: func(context.Context, store.Reader) ([]core.Bypassed, error) { return journaled, nil }}
	znodes := memory.NewStore()
	for _, name := range []string{"edited", "made"} {
		if err := znodes.Write(store.Op{Verb: store.Create, Path: root + name, Data: doc("c")}); err != nil {
			t.Fatal(err)
		}
	}
	s, err := rebuilder.observe(t.Context(), znodes.Reader(), backup.Bundle[RebuildOptions]{})
	if want := (map[string][]byte{root + "edited": doc("a")}); err != nil || !reflect.DeepEqual(s.znodes, want) {
		t.Errorf("it starts from %s, %v; want %s", s.znodes, err, want)
	}
}
