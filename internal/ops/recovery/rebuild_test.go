package recovery

import (
	"context"
	"fmt"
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

func TestARebuildStartsFromBeforeTheOldestBypassThatItsSourcesLack(t *testing.T) {
	for _, c := range []struct{ name, first, second, atPeer, want string }{
		{"neither reached the peer", "a", "b", "a", "a"},
		{"the first did", "a", "b", "b", "b"},
		{"the peer has something else", "a", "b", "x", "a"},
		{"the first made it", "", "b", "b", "b"},
		{"the first deleted it", "a", "", "", ""},
	} {
		east, west := journals()
		east.set("acme", "old")
		east.set("acme", c.atPeer)
		west.pull(east)
		journaled := []core.Bypassed{{Path: root + "acme", Base: doc(c.first)}, {Path: root + "acme", Base: doc(c.second)}}
		rebuilder := Rebuilder{Cluster: east.name, Graph: twoWay}
		rebuilder.Journal = func(context.Context, store.Reader) ([]core.Bypassed, error) { return journaled, nil }
		znodes := memory.NewStore()
		if err := znodes.Write(store.Op{Verb: store.Create, Path: root + "acme", Data: doc("now")}); err != nil {
			t.Fatal(err)
		}
		s, err := rebuilder.observe(t.Context(), znodes.Reader(), backup.Bundle[RebuildOptions]{Backups: []backup.Backup{west.backup()}})
		if err != nil {
			t.Fatal(err)
		}
		s.checkpoint = core.Checkpoint{Log: east.name, Applied: east.fold.Head().Seq}
		if got := s.plan().applied; len(got) != 1 || string(got[0].Entry.Doc) != string(doc(c.want)) {
			t.Errorf("%s: it starts from %+v, want the role %q", c.name, got, c.want)
		}
	}
}
