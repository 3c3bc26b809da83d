package recovery

import (
	"bytes"
	"context"
	"reflect"
	"testing"
	"time"

	"geosync/compaction"
	"geosync/compaction/backup"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

const acme = root + "acme"

// afterBypasses is east with a lost log, and a tenant whose znode was each base in turn.
func afterBypasses(east journal, source backup.Backup, now []byte, bases ...[]byte) situation {
	s := situation{
		cluster: east.name, graph: twoWay, sources: []backup.Backup{source}, znodes: map[string][]byte{acme: now},
		checkpoint: core.Checkpoint{Log: east.name, Applied: east.fold.Head().Seq},
	}
	if source.Cluster == east.name {
		s.without = []string{"west"}
	}
	for _, base := range bases {
		s.journal = append(s.journal, core.Bypassed{Path: acme, Base: base, Entry: "/journal"})
	}
	return s
}

// recovered rebuilds the log, and returns the bypassed key's entry once the first term has taken in the journal.
func recovered(t *testing.T, s situation, drift core.Drift) policy.Entry {
	t.Helper()
	const actor = "east/first"
	now := time.Unix(1e9, 0)
	seed := s.plan()
	seed.Log = "new"
	messages, err := seed.encode(core.RebuildTerm(s.cluster, seed.Log), now)
	if err != nil {
		t.Fatal(err)
	}
	checkpoint := core.Checkpoint{Log: seed.Log, Applied: uint64(len(seed.applied))}
	events := []core.Event{core.Started{}, core.Elected{Actor: actor}, core.CheckpointRead{Data: checkpoint.Encode(), Bypassed: s.journal}, core.Acquired{}}
	for _, m := range append(messages, wal.Barrier(actor, 1).Encode()) {
		events = append(events, core.Tailed{Message: m})
	}
	sidecar := core.New(core.Options{Cluster: s.cluster, Drift: drift})
	for ; len(events) > 0; events = events[1:] {
		for _, effect := range sidecar.Step(now, events[0]) {
			switch e := effect.(type) {
			case core.Append:
				events = append(events, core.Appended{Messages: e.Messages})
			case core.Observe:
				nodes := make([]store.Node, len(e.Paths))
				for i, path := range e.Paths {
					nodes[i] = store.Node{Exists: s.znodes[path] != nil, Data: s.znodes[path]}
				}
				events = append(events, core.Observed{Nodes: nodes})
			case core.Apply:
				events = append(events, core.Applied{Stats: make([]store.Stat, len(e.Ops))})
			case core.End:
				t.Fatal(e.Err)
			}
		}
	}
	return sidecar.Record(s.journal[0].Path).Entry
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
		got := afterBypasses(east, west.backup(), doc("a b c"), doc(c.first), doc(c.second)).plan().applied
		if len(got) != 1 || !bytes.Equal(got[0].Entry.Doc, doc(c.want)) {
			t.Errorf("%s: it starts from %+v, want the roles %q", c.name, got, c.want)
		}
	}
}

func TestWhatAnyBypassRevokedStaysRevokedAfterARebuild(t *testing.T) {
	for name, c := range map[string]struct {
		bases             []string
		peerEdits, backup bool // without a backup, the peer is the source
	}{
		"the backup is from before the grant":    {bases: []string{"a", "a b mallory"}, backup: true},
		"the revocation came first":              {bases: []string{"a mallory", "a"}, backup: true},
		"the peer has edited it since the grant": {bases: []string{"a", "a mallory"}, peerEdits: true},
		"the first bypass made it":               {bases: []string{"", "a", "a b mallory"}, backup: true},
		"it was made with the grant":             {bases: []string{"", "a mallory"}, peerEdits: true},
	} {
		for _, drift := range []core.Drift{{}, {RevertEdits: true}} {
			t.Run(name, func(t *testing.T) {
				east, west := journals()
				east.set("acme", "a")
				source := east.backup()
				east.set("acme", "a mallory")
				west.pull(east)
				if c.peerEdits {
					west.set("acme", "a b mallory")
				}
				if !c.backup {
					source = west.backup()
				}
				var bases [][]byte
				for _, base := range c.bases {
					bases = append(bases, doc(base))
				}
				e := recovered(t, afterBypasses(east, source, doc("a b"), bases...), drift)
				e.State = e.State.Join(west.fold.Get(acme).Entry.State)
				view := policy.Place{Key: keyname.At(acme), Cluster: east.name}.View(e)
				if !bytes.Equal(e.Doc, doc("a b")) || !bytes.Equal(view, e.Doc) || len(e.State.Living()) != 1 {
					t.Errorf("%+v: it shows %s, and with the peer's state %s, of the lives %v", drift, e.Doc, view, e.State.Living())
				}
			})
		}
	}
}

func TestARevocationInABypassFreezesNoOtherEdit(t *testing.T) {
	east, _ := journals()
	east.set("acme", "a")
	old := east.backup()
	east.set("acme", "a mallory")
	now := []byte(`{"adminRoles":["a"],"allowedClusters":["east"]}`)
	e := recovered(t, afterBypasses(east, old, now, doc("a"), doc("a mallory")), core.Drift{})
	if view := (policy.Place{Key: keyname.At(acme), Cluster: east.name}).View(e); e.Frozen || !bytes.Equal(view, now) {
		t.Errorf("frozen: %t, and the log adds up to %s", e.Frozen, view)
	}
}

const (
	orders         = acme + "/orders"
	both, one, all = `"consume","produce"`, `"consume"`, `"consume","functions","produce"`
)

// grant is a namespace in which mallory has some actions.
func grant(actions string) []byte {
	if actions == "" {
		return []byte(`{"auth_policies":{"namespace_auth":{}}}`)
	}
	return []byte(`{"auth_policies":{"namespace_auth":{"mallory":[` + actions + `]}}}`)
}

func (j journal) setOrders(znode []byte) {
	j.change("acme/orders", func(p policy.Place, e policy.Entry, by policy.Author) policy.Entry {
		return p.Adopt(e, e.Doc, znode, by)
	})
}

// apart is east after it has lost its log. Its namespace was each base in turn, and the peer edited the first.
func apart(atPeer, now []byte, bases ...[]byte) (s situation, west journal) {
	east, west := journals()
	east.set("acme", "a")
	east.setOrders(bases[0])
	west.change("acme/orders", func(policy.Place, policy.Entry, policy.Author) policy.Entry { return east.fold.Get(orders).Entry })
	west.setOrders(atPeer)
	s = east.now(twoWay, east.backup(), west.backup())
	s.znodes[orders] = now
	for _, base := range bases {
		s.journal = append(s.journal, core.Bypassed{Path: orders, Base: base, Entry: "/journal"})
	}
	return s, west
}

var eastsOrders = policy.Place{Key: keyname.At(orders), Cluster: "east"}

func TestAGrantThatBypassesChangedAndChangedBackGetsNoActionAgain(t *testing.T) {
	for name, c := range map[string]struct{ between, atPeer, want string }{
		"narrowed, and the peer revoked it": {one, "", ""},
		"widened, and the peer revoked it":  {all, "", ""},
		"widened, and the peer narrowed it": {all, one, one},
		"widened, as the peer still has it": {all, all, both},
	} {
		s, _ := apart(grant(c.atPeer), grant(both), grant(both), grant(c.between))
		if view := eastsOrders.View(recovered(t, s, core.Drift{})); !bytes.Equal(view, grant(c.want)) {
			t.Errorf("%s: the log adds up to %s", name, view)
		}
	}
}

func TestAPeersRemovalWinsOverAChangeThatARebuildFinds(t *testing.T) {
	for name, c := range map[string]struct{ base, now, atPeer, want string }{
		"narrowed":        {string(grant(both)), string(grant(one)), string(grant("")), string(grant(""))},
		"widened":         {string(grant(both)), string(grant(all)), string(grant("")), string(grant(""))},
		"not revoked":     {string(grant(both)), string(grant(one)), string(grant(both)), string(grant(one))},
		"a property":      {`{"properties":{"a":"1"}}`, `{"properties":{"a":"2"}}`, `{"properties":{}}`, `{"properties":{}}`},
		"and another one": {`{"properties":{"a":"1"}}`, `{"properties":{"a":"2","b":"3"}}`, `{"properties":{}}`, `{"properties":{"b":"3"}}`},
	} {
		s, west := apart([]byte(c.atPeer), []byte(c.now), []byte(c.base))
		e := recovered(t, s, core.Drift{})
		e.State = e.State.Join(west.fold.Get(orders).Entry.State)
		if view := eastsOrders.View(e); string(view) != c.want {
			t.Errorf("%s: the log adds up to %s", name, view)
		}
		if lost := e.Conflicts(eastsOrders.Key); (len(lost) == 1) != (c.want != c.now) {
			t.Errorf("%s: its conflicts are %v", name, lost)
		}
	}
}

func TestABypassedGrantThatThePeerHasRevokedIsFrozen(t *testing.T) {
	for name, base := range map[string]string{"changed": both, "added, and logged before the loss": ""} {
		s, west := apart(grant(""), grant(one), grant(both))
		s.journal[0].Base = grant(base)
		s.sources = []backup.Backup{west.backup()}
		e := recovered(t, s, core.Drift{})
		if view := eastsOrders.View(e); !e.Frozen || !bytes.Equal(e.Doc, grant(one)) || !bytes.Equal(view, grant("")) {
			t.Errorf("%s: frozen: %t, it shows %s, and the log adds up to %s", name, e.Frozen, e.Doc, view)
		}
	}
}

func TestAGrantThatIsNewerThanTheSourcesIsNarrowedOnThePeer(t *testing.T) {
	for name, c := range map[string]struct {
		revokedOn string
		bases     []string
	}{
		"never granted":       {"", []string{both}},
		"revoked here":        {"east", []string{both}},
		"revoked on the peer": {"west", []string{both}},
		"widened in between":  {"", []string{one, both}},
	} {
		east, west := journals()
		east.set("acme", "a")
		east.setOrders(grant(""))
		if c.revokedOn != "" {
			revoker := east
			revoker.name = c.revokedOn
			east.setOrders(grant(one))
			revoker.setOrders(grant(""))
		}
		old := east.backup()
		east.setOrders(grant(both))
		s := east.now(twoWay, old)
		s.without = []string{west.name}
		s.znodes[orders] = grant(one)
		for _, base := range c.bases {
			s.journal = append(s.journal, core.Bypassed{Path: orders, Base: grant(base), Entry: "/journal"})
		}
		e := recovered(t, s, core.Drift{})
		e.State = e.State.Join(east.fold.Get(orders).Entry.State)
		if view := eastsOrders.View(e); !bytes.Equal(view, grant(one)) {
			t.Errorf("%s: with the lost log, it adds up to %s", name, view)
		}
	}
}

func TestANarrowingHoldsOverAGrantThatOnlyTheLostLogMadeAnew(t *testing.T) {
	for name, known := range map[string]string{"the same": both, "narrower": one, "another": `"functions"`} {
		east, west := journals()
		east.set("acme", "a")
		east.setOrders(grant(known))
		old := east.backup()
		east.setOrders(grant(""))
		east.setOrders(grant(both))
		s := east.now(twoWay, old)
		s.without = []string{west.name}
		s.znodes[orders] = grant(one)
		s.journal = []core.Bypassed{{Path: orders, Base: grant(both), Entry: "/journal"}}
		e := recovered(t, s, core.Drift{})
		e.State = e.State.Join(east.fold.Get(orders).Entry.State)
		if view := eastsOrders.View(e); !bytes.Equal(view, grant(one)) {
			t.Errorf("the backup's grant is %s: with the lost log, it adds up to %s", name, view)
		}
	}
}

func TestABypassedWideningLosesToAGrantThatThePeerMadeAnew(t *testing.T) {
	s, west := apart(grant(""), grant(both), grant(one))
	west.setOrders(grant(one))
	e := recovered(t, s, core.Drift{})
	e.State = e.State.Join(west.fold.Get(orders).Entry.State)
	if view := eastsOrders.View(e); !bytes.Equal(view, grant(one)) {
		t.Errorf("it adds up to %s", view)
	}
}

func TestAChangeThatARebuildFindsLeavesAPeersWithdrawalOpen(t *testing.T) {
	onTopic := func(grants string) []byte { return []byte(`{"auth_policies":{"destination_auth":{` + grants + `}}}`) }
	const topic = `"persistent://acme/orders/logs":`
	s, _ := apart(onTopic(""), onTopic(topic+`{"mallory":[`+one+`]}`), onTopic(topic+`{"mallory":[`+both+`]}`))
	if notes := recovered(t, s, core.Drift{}).Withdrawals(); len(notes) != 1 || notes[0].Cluster != "west" {
		t.Errorf("the withdrawals are %+v", notes)
	}
}

func TestARebuildReadsTheJournal(t *testing.T) {
	entries := []core.Bypassed{{Path: acme, Base: doc("a"), Entry: "/journal"}}
	r := Rebuilder{Cluster: "east", Journal: func(context.Context, store.Reader) ([]core.Bypassed, error) { return entries, nil }}
	s, err := r.observe(t.Context(), memory.NewStore().Reader(), backup.Bundle[RebuildOptions]{})
	if err != nil || !reflect.DeepEqual(s.journal, entries) {
		t.Errorf("it has read %+v: %v", s.journal, err)
	}
}

func TestAPeersRevocationHoldsOnAKeyThatBothClustersMade(t *testing.T) {
	for name, c := range map[string]struct {
		peerHasJoined, remembers bool
		want                     string
	}{
		"from the peer's records":   {peerHasJoined: true},
		"the peer has not joined":   {remembers: true},
		"no source knows of a join": {want: "[" + one + "]"},
	} {
		east, west := journals()
		east.set("acme", "a")
		east.setOrders(grant(both))
		west.setOrders(grant(both))
		join := func(j, peer journal) {
			j.change("acme/orders", func(p policy.Place, e policy.Entry, _ policy.Author) policy.Entry {
				e.State = e.State.Join(peer.fold.Get(orders).Entry.State)
				e.Accepted = e.State.Living()
				return e
			})
		}
		join(east, west)
		if c.peerHasJoined {
			join(west, east)
		}
		west.setOrders(grant(""))
		west.change("acme/orders", func(_ policy.Place, e policy.Entry, _ policy.Author) policy.Entry {
			e.State = e.State.Join(east.fold.Get(orders).Entry.State)
			return e
		})
		s := east.now(twoWay, west.backup())
		if c.remembers {
			s.sources = append(s.sources, east.backup())
		}
		s.znodes[orders] = grant(one)
		s.journal = []core.Bypassed{{Path: orders, Base: grant(both), Entry: "/journal"}}
		state := recovered(t, s, core.Drift{}).State
		// East's life alone is what stays if the peer deletes its own.
		for _, lives := range []merge.Lives{state.Living(), state.Living()[:1]} {
			if got := state.View(lives, eastsOrders.Key)["/auth_policies/namespace_auth/mallory"]; got != c.want {
				t.Errorf("%s: the lives %v give mallory %q", name, lives, got)
			}
		}
	}
}

func TestWhatAnEarlierRebuildFoundDoesNotPredateABypass(t *testing.T) {
	s, west := apart(grant(""), grant(one), grant(both))
	s.sources = []backup.Backup{west.backup()}
	first := s.plan()
	first.Log = "cut-short"
	messages, err := first.encode(core.RebuildTerm(s.cluster, first.Log), time.Unix(1e9, 0))
	if err != nil {
		t.Fatal(err)
	}
	fold := compaction.NewSnapshot()
	for _, m := range messages {
		r, err := wal.Decode(m)
		if err != nil {
			t.Fatal(err)
		}
		fold.Add(r, m.Payload)
	}
	s.sources = append(s.sources, backup.New(s.cluster, fold, time.Time{}))
	if view := eastsOrders.View(recovered(t, s, core.Drift{})); !bytes.Equal(view, grant("")) {
		t.Errorf("the log adds up to %s", view)
	}
}

func TestABypassRevokesOnAKeyThatAPeersRevocationFreezes(t *testing.T) {
	for _, drift := range []core.Drift{{}, {RevertEdits: true}} {
		east, north := journals()
		east.set("acme", "a mallory")
		north.pull(east)
		north.set("acme", "a")
		east.set("acme", "a bob mallory")
		e := recovered(t, afterBypasses(east, north.backup(), doc("a mallory"), doc("a bob mallory")), drift)
		e.State = e.State.Join(east.fold.Get(acme).Entry.State)
		if view := (policy.Place{Key: keyname.At(acme), Cluster: east.name}).View(e); !bytes.Equal(view, doc("a")) {
			t.Errorf("%+v: with the lost log, it adds up to %s", drift, view)
		}
	}
}
