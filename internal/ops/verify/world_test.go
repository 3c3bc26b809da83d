package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"geosync/cluster"
	"geosync/compaction"
	"geosync/configs"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/wal"
)

// member is a cluster whose log and store change only when a test says so.
type member struct {
	store.Reader
	*Local
	scope policy.Scope

	mu       sync.Mutex
	snapshot *compaction.Snapshot
	znodes   map[string]store.Node
	role     status.Role
	links    map[string]status.Link // by source
	down     bool
	asked    []string // the tenants and paths that questions named
	onRescan func()
	rereads  []string
}

type world struct {
	cfg             *configs.Config
	east, west, hub *member
}

// newWorld takes links as FROM:TO. They are up, and have passed nothing.
func newWorld(links ...string) *world {
	w := &world{cfg: &configs.Config{}}
	for name, m := range map[string]**member{"east": &w.east, "west": &w.west, "hub": &w.hub} {
		made := &member{snapshot: compaction.NewSnapshot(), znodes: map[string]store.Node{}, role: status.Leader, links: map[string]status.Link{}}
		made.Local = &Local{
			Cluster: name, Replica: made, Config: func() *configs.Config { return w.cfg },
			Store: made,
		}
		*m, w.cfg.Clusters = made, append(w.cfg.Clusters, configs.Cluster{Name: name})
	}
	for _, link := range links {
		from, to, _ := strings.Cut(link, ":")
		w.cfg.Links = append(w.cfg.Links, cluster.Link{From: from, To: to})
		w.member(to).link(from, status.Up, 0)
	}
	return w
}

func (w *world) member(name string) *member {
	return map[string]*member{"east": w.east, "west": w.west, "hub": w.hub}[name]
}

func (w *world) setScope(m *member, scope policy.Scope) {
	i := slices.IndexFunc(w.cfg.Clusters, func(c configs.Cluster) bool { return c.Name == m.Cluster })
	m.scope, w.cfg.Clusters[i].Scope = scope, scope
}

func (w *world) open(_ context.Context, name string) (Site, error) {
	if m := w.member(name); locked(m, func() bool { return m.down }) {
		return nil, errors.New(name + " is unreachable")
	}
	return w.member(name), nil
}

func (w *world) verifier() Verifier { return Verifier{Graph: w.cfg.Links, Open: w.open, Fields: true} }

// expect verifies every link, and compares a line for each finding.
func (w *world) expect(t *testing.T, want ...string) Report {
	t.Helper()
	report := w.verifier().Verify(t.Context(), w.cfg.Links)
	var got []string
	equal := true
	for _, link := range report.Links {
		say := func(format string, args ...any) {
			got = append(got, link.From+":"+link.To+" "+fmt.Sprintf(format, args...))
		}
		if link.Error != "" {
			say("%s", link.Error)
		}
		for _, d := range link.Differences {
			say("%s %s on %s%s", d.Key, d.Cause, d.Cluster, map[[2]bool]string{{true, false}: " missing", {false, true}: " extra"}[[2]bool{d.Missing, d.Extra}])
			for _, f := range d.Fields {
				got[len(got)-1] += fmt.Sprintf(" %s=%s/%s", f.Field, f.Expected, f.Found)
			}
		}
		if link.Held+link.Own+link.InFlight > 0 {
			say("%d held, %d own, %d in flight", link.Held, link.Own, link.InFlight)
		}
		equal = equal && link.Error == "" && len(link.Differences) == 0
	}
	if !slices.Equal(got, want) || report.Equal != equal {
		t.Errorf("equal: %t\n got %q\nwant %q", report.Equal, got, want)
	}
	return report
}

func locked[T any](m *member, do func() T) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return do()
}

func (m *member) change(do func()) { locked(m, func() bool { do(); return true }) }

func (m *member) place(name string) policy.Place {
	key, _ := policy.ParseKey(keyname.Path(name))
	return policy.Place{Key: key, Cluster: m.Cluster, Scope: m.scope}
}

// log appends a record, and does not apply it.
func (m *member) log(name string, entry policy.Entry) {
	m.change(func() {
		record := wal.Record{Header: wal.Header{Log: "log", Term: "term", Seq: m.snapshot.Head().Seq + 1}, Path: keyname.Path(name), Entry: entry}
		m.snapshot.Add(record, record.Encode().Payload)
	})
}

// put writes straight to the store. An empty doc deletes.
func (m *member) put(name, doc string) {
	m.change(func() { m.znodes[keyname.Path(name)] = store.Node{Exists: doc != "", Data: []byte(doc)} })
}

func (m *member) entry(name string) policy.Entry { return m.Record(keyname.Path(name)).Entry }

func (m *member) edited(name, doc string) policy.Entry {
	var written []byte
	if doc != "" {
		written = []byte(doc)
	}
	entry, _ := m.place(name).Write(m.entry(name), written, policy.Author{Stamp: merge.Stamp{Time: 1, Actor: m.Cluster}, Operator: true})
	return entry
}

// write logs and applies a client's write, and has the others merge it.
func (m *member) write(name, doc string, others ...*member) {
	m.log(name, m.edited(name, doc))
	m.put(name, doc)
	for _, other := range others {
		other.merge(m, name, policy.Facts{})
	}
}

func (m *member) merge(from *member, name string, facts policy.Facts) {
	entry := m.entry(name)
	entry.State = entry.State.Join(from.entry(name).State)
	entry, _ = m.place(name).Decide(entry, facts)
	m.log(name, entry)
	m.put(name, string(entry.Doc))
}

func (m *member) link(from string, state status.LinkState, passed uint64) {
	m.change(func() { m.links[from] = status.Link{From: from, To: m.Cluster, State: state, Sequence: passed} })
}

func (m *member) Snapshot() *compaction.Snapshot { return locked(m, m.snapshot.Clone) }
func (m *member) Record(path string) wal.Record {
	return locked(m, func() wal.Record { return m.snapshot.Get(path) })
}

func (m *member) Status() status.Sidecar {
	return locked(m, func() status.Sidecar {
		s := status.Sidecar{Role: m.role, Reason: "electing", Log: status.Log{Sequence: m.snapshot.Head().Seq}}
		if m.role == status.Leader {
			s.Links = slices.Collect(maps.Values(m.links))
		}
		return s
	})
}

func (m *member) Rescan()              { m.onRescan() }
func (m *member) Reread(source string) { m.change(func() { m.rereads = append(m.rereads, source) }) }

func (m *member) Walk(_ context.Context, tree store.Tree, visit func([]string) error) error {
	paths := locked(m, func() []string { return slices.Collect(maps.Keys(m.znodes)) })
	return visit(slices.DeleteFunc(paths, func(path string) bool { return !strings.HasPrefix(path, tree.Root) }))
}

func (m *member) Read(_ context.Context, paths []string) (nodes []store.Node, _ error) {
	m.change(func() {
		for _, path := range paths {
			nodes = append(nodes, m.znodes[path])
		}
	})
	return nodes, nil
}

func (m *member) keys(ctx context.Context, q question) (map[string]string, error) {
	m.change(func() { m.asked = append(m.asked, q.Names...) })
	return m.Local.keys(ctx, q)
}

func (m *member) samples(ctx context.Context, q question) (samples, error) {
	m.change(func() { m.asked = append(m.asked, q.Names...) })
	return m.Local.samples(ctx, q)
}
