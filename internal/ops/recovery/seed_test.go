package recovery

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/compaction"
	"geosync/compaction/backup"
	"geosync/internal/ops/change"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const root = "/admin/policies/"

// journal is one cluster's log of tenants.
type journal struct {
	name  string
	clock *int64
	fold  *compaction.Snapshot
}

func journals() (east, west journal) {
	clock := new(int64)
	return journal{"east", clock, compaction.NewSnapshot()}, journal{"west", clock, compaction.NewSnapshot()}
}

// doc is a tenant with some roles, which spaces part.
func doc(roles string) []byte {
	if roles == "" {
		return nil
	}
	return []byte(`{"adminRoles":["` + strings.ReplaceAll(roles, " ", `","`) + `"]}`)
}

func (j journal) change(name string, next func(policy.Place, policy.Entry, policy.Author) policy.Entry) {
	j.changeKey(keyname.At(root+name), next)
}

func (j journal) changeKey(key policy.Key, next func(policy.Place, policy.Entry, policy.Author) policy.Entry) {
	*j.clock++
	by := policy.Author{Stamp: merge.Stamp{Time: *j.clock, Actor: j.name + "/a"}}
	r := wal.Record{Path: key.Path, Entry: next(policy.Place{Key: key, Cluster: j.name}, j.fold.Get(key.Path).Entry, by)}
	seq := j.fold.Head().Seq + 1
	r.Header = wal.Header{Log: j.name, Term: by.Stamp.Actor, Seq: seq, Checksum: j.fold.Checksum(j.fold.Head().Checksum, r.Path, seq), Time: *j.clock}
	j.fold.Add(r, r.Encode().Payload)
}

// set writes a tenant's role; none deletes it.
func (j journal) set(name, role string) {
	j.change(name, func(p policy.Place, e policy.Entry, by policy.Author) policy.Entry {
		e, _ = p.Write(e, doc(role), by)
		return e
	})
}

func (j journal) pull(peer journal) {
	for _, path := range peer.backup().All() {
		j.change(path[len(root):], func(p policy.Place, e policy.Entry, _ policy.Author) policy.Entry {
			e.State = e.State.Join(peer.fold.Get(path).Entry.State)
			e, _ = p.Decide(e, policy.Facts{})
			return e
		})
	}
}

func (j journal) backup() backup.Backup { return backup.New(j.name, j.fold.Clone(), time.Time{}) }

// now is the cluster with all of its log applied.
func (j journal) now(graph cluster.Graph, sources ...backup.Backup) situation {
	s := situation{cluster: j.name, graph: graph, sources: sources, znodes: map[string][]byte{}}
	s.checkpoint = core.Checkpoint{Log: j.name, Applied: j.fold.Head().Seq}
	for _, path := range j.fold.Paths(func(_ uint64, shown bool) bool { return shown }) {
		s.znodes[path] = j.fold.Get(path).Entry.Doc
	}
	return s
}

var (
	oneWay = cluster.Graph{{From: "east", To: "west"}}
	twoWay = cluster.Graph{{From: "east", To: "west"}, {From: "west", To: "east"}}
)

func expectChanges(t *testing.T, changes []change.Change, want ...string) {
	t.Helper()
	var got []string
	for _, c := range changes {
		got = append(got, c.Action+" "+c.Key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCompleteMemoryNeedsNoPeerAndKeepsWhatIsUnapplied(t *testing.T) {
	east, _ := journals()
	east.set("gone", "a")
	east.set("gone", "")
	east.set("edited", "a")
	s := east.now(twoWay)
	east.set("edited", "b")
	s.sources = []backup.Backup{east.backup()}
	got := s.plan()
	expectChanges(t, got.Changes, "update edited")
	if !got.Complete || len(got.Needs) > 0 || len(got.applied) != 1 || len(got.unapplied) != 1 {
		t.Errorf("got %+v", got)
	}
	messages, err := got.encode("east/b", time.Now())
	fold := compaction.NewSnapshot()
	for _, m := range messages {
		r, _ := wal.Decode(m)
		fold.Add(r, m.Payload)
	}
	if err != nil || !fold.Whole() || !fold.IsTombstone(root+"gone") {
		t.Errorf("the new log is not whole, or lacks the tombstone: %v", err)
	}
}

func TestAStoreThatMayBeAheadIsFrozenWhereItDiffers(t *testing.T) {
	east, west := journals()
	for _, name := range []string{"deleted", "deleted-unseen", "edited", "edited-unseen", "same"} {
		east.set(name, "a")
	}
	old := east.backup()
	east.set("deleted", "")
	east.set("edited", "b")
	west.pull(east)
	east.set("deleted-unseen", "")
	east.set("edited-unseen", "b")
	east.set("made-unseen", "a")

	if got := east.now(twoWay, old).plan(); got.Complete || fmt.Sprint(got.Needs) != "[west]" {
		t.Errorf("with only the backup: %+v", got.Rebuilt)
	}
	got := east.now(twoWay, old, west.backup()).plan()
	expectChanges(t, got.Changes, "hold deleted-unseen", "hold edited-unseen", "adopt made-unseen")
	for _, r := range got.applied {
		if west.fold.Get(r.Path).Entry.State.Lacks(r.Entry.State) || string(r.Entry.Doc) != string(east.fold.Get(r.Path).Entry.Doc) {
			t.Errorf("%s would change a store: %+v", r.Path, r.Entry)
		}
	}
	alone := east.now(twoWay, old)
	alone.without = []string{"west"}
	expectChanges(t, alone.plan().Changes, "hold deleted", "hold deleted-unseen", "hold edited", "hold edited-unseen", "hold made-unseen")
}

func TestAStandbysOwnWritesNeverFlowBack(t *testing.T) {
	east, west := journals()
	for _, name := range []string{"copied", "deleted-there", "edited-there"} {
		east.set(name, "a")
	}
	west.pull(east)
	west.set("deleted-there", "")
	west.set("edited-there", "b")
	west.set("its-own", "b")
	fresh := situation{cluster: "east", graph: oneWay, sources: []backup.Backup{west.backup()}}
	expectChanges(t, fresh.plan().Changes, "create copied", "skip deleted-there", "skip edited-there")
	expectChanges(t, east.now(oneWay, west.backup()).plan().Changes, "hold deleted-there", "hold edited-there")
}

func TestAStandbysMixedStateStillShowsThatABackupIsStale(t *testing.T) {
	east, west := journals()
	east.set("deleted", "a")
	east.set("unchanged", "a")
	west.pull(east)
	west.set("deleted", "b")
	west.set("unchanged", "b")
	old, rewound := east.backup(), east.now(oneWay, east.backup())
	east.set("deleted", "")
	west.pull(east)
	fresh := situation{cluster: "east", graph: oneWay, sources: []backup.Backup{old, west.backup()}}
	expectChanges(t, fresh.plan().Changes, "skip deleted", "create unchanged")
	rewound.sources = append(rewound.sources, west.backup())
	expectChanges(t, rewound.plan().Changes, "hold deleted")

	// What a cluster has made since it was set up again is not stale.
	east.fold = compaction.NewSnapshot()
	east.change("unchanged", func(p policy.Place, e policy.Entry, by policy.Author) policy.Entry {
		by.Stamp.Actor = "east/again"
		return p.Adopt(e, nil, doc("c"), by)
	})
	expectChanges(t, east.now(oneWay, east.backup(), west.backup()).plan().Changes, "skip deleted")
}

func TestASecondRebuildKeepsAKeyFrozenThatNobodyVouchesFor(t *testing.T) {
	east, _ := journals()
	east.change("acme", func(p policy.Place, e policy.Entry, _ policy.Author) policy.Entry {
		return p.Freeze(e, merge.State{}, doc("a"))
	})
	expectChanges(t, east.now(oneWay, east.backup()).plan().Changes, "hold acme")
}

func TestARebuildLeavesAFirstJoinToTheFirstTerm(t *testing.T) {
	east, west := journals()
	west.set("acme", "a")
	east.set("other", "a")
	s := east.now(twoWay)
	east.set("acme", "a")
	s.sources = []backup.Backup{east.backup(), west.backup()}
	if e := s.plan().unapplied[0].Entry; len(e.Accepted) != 1 || e.Hold != hold.Undecided {
		t.Errorf("it has joined without a word to its peer: %+v", e)
	}
}

func TestAnEmptyStoreGetsNoOldValueAndNoDeletedKeyFromABackup(t *testing.T) {
	east, west := journals()
	east.set("deleted", "a")
	east.set("edited", "a")
	old := east.backup()
	east.set("deleted", "")
	east.set("edited", "b")
	west.pull(east)
	got := situation{cluster: "east", graph: twoWay, sources: []backup.Backup{old, west.backup()}}.plan()
	if len(got.unapplied) != 2 || got.unapplied[0].Entry.Doc != nil || string(got.unapplied[1].Entry.Doc) != string(doc("b")) {
		t.Errorf("got %+v", got.unapplied)
	}
}

func TestARestoreBringsAMissingParentAndPrunesOnlyOnRequest(t *testing.T) {
	east, _ := journals()
	east.set("acme", "a")
	east.set("acme/orders", "a")
	east.set("other", "a")
	znodes := map[string][]byte{root + "other": doc("b"), root + "other/newer": []byte("{}")}
	describe := func(o RestoreOptions) (changes []change.Change, newer int) {
		steps, newer := planRestore(east.backup(), znodes, o, nil)
		for _, s := range change.InOrder(steps) {
			changes = append(changes, s.Change)
		}
		return changes, newer
	}
	changes, _ := describe(RestoreOptions{Only: "acme/orders"})
	expectChanges(t, changes, "create acme", "create acme/orders")
	changes, newer := describe(RestoreOptions{Only: "other"})
	expectChanges(t, changes, "update other")
	if newer != 1 {
		t.Errorf("%d newer keys, want 1", newer)
	}
	changes, _ = describe(RestoreOptions{Only: "other", Prune: true})
	expectChanges(t, changes, "delete other/newer", "update other")
}
