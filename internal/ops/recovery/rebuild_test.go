package recovery

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"geosync/compaction/backup"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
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

// rebuiltAfterBypasses returns the entry that a rebuild gives the tenant acme, whose roles were each base in turn, and are now these.
func rebuiltAfterBypasses(t *testing.T, east journal, request backup.Bundle[RebuildOptions], now string, bases ...string) policy.Entry {
	t.Helper()
	var journaled []core.Bypassed
	for _, base := range bases {
		journaled = append(journaled, core.Bypassed{Path: root + "acme", Base: doc(base)})
	}
	rebuilder := Rebuilder{Cluster: east.name, Graph: twoWay}
	rebuilder.Journal = func(context.Context, store.Reader) ([]core.Bypassed, error) { return journaled, nil }
	znodes := memory.NewStore()
	if err := znodes.Write(store.Op{Verb: store.Create, Path: root + "acme", Data: doc(now)}); err != nil {
		t.Fatal(err)
	}
	s, err := rebuilder.observe(t.Context(), znodes.Reader(), request)
	if err != nil {
		t.Fatal(err)
	}
	s.checkpoint = core.Checkpoint{Log: east.name, Applied: east.fold.Head().Seq}
	records := s.plan().applied
	if len(records) != 1 {
		t.Fatalf("the new log has %+v", records)
	}
	return records[0].Entry
}

func from(source backup.Backup, without ...string) backup.Bundle[RebuildOptions] {
	return backup.Bundle[RebuildOptions]{Backups: []backup.Backup{source}, Options: RebuildOptions{Without: without}}
}

func TestARebuildStartsFromBeforeTheOldestBypassThatItsSourcesLack(t *testing.T) {
	for _, c := range []struct{ name, first, second, atPeer, want string }{
		{"neither reached the peer", "a", "a b", "a", "a"},
		{"the first did", "a", "a b", "a b", "a b"},
		{"the peer has something else", "a", "a b", "x", "a"},
		{"the first made it", "", "b", "b", "b"},
		{"the first deleted it", "a", "", "", ""},
	} {
		east, west := journals()
		east.set("acme", "old")
		east.set("acme", c.atPeer)
		west.pull(east)
		if got := rebuiltAfterBypasses(t, east, from(west.backup()), "a b c", c.first, c.second); string(got.Doc) != string(doc(c.want)) {
			t.Errorf("%s: it starts from %s, want the roles %q", c.name, got.Doc, c.want)
		}
	}
}

func TestWhatAnyBypassRevokedStaysRevokedAfterARebuild(t *testing.T) {
	expectRevoked := func(t *testing.T, e policy.Entry, now string, peer journal) {
		t.Helper()
		place := policy.Place{Key: keyname.At(root + "acme"), Cluster: "east"}
		e = place.Adopt(e, e.Doc, doc(now), policy.Author{Stamp: merge.Stamp{Time: 100, Actor: "east/b"}}) // as the first term does
		e.State = e.State.Join(peer.fold.Get(place.Key.Path).Entry.State)
		if view := string(place.View(e)); !strings.Contains(view, `"a"`) || strings.Contains(view, "mallory") {
			t.Errorf("with the peer's state it is %s", view)
		}
	}
	t.Run("the backup is from before the grant", func(t *testing.T) {
		east, west := journals()
		east.set("acme", "a")
		old := east.backup()
		east.set("acme", "a mallory")
		west.pull(east)
		expectRevoked(t, rebuiltAfterBypasses(t, east, from(old, "west"), "a b", "a mallory", "a"), "a b", west)
	})
	t.Run("the peer has edited it since the grant", func(t *testing.T) {
		east, west := journals()
		east.set("acme", "a")
		east.set("acme", "a mallory")
		west.pull(east)
		west.set("acme", "a b mallory")
		expectRevoked(t, rebuiltAfterBypasses(t, east, from(west.backup()), "a", "a", "a mallory"), "a", west)
	})
}
