package canaries

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/compaction"
	"geosync/configs"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const name = canary.Name("geosync-drill-20261225-113005-3fa1c27b")

var expiry, _ = name.Expiry()

// site is a cluster whose broker only deletes. It notes all that is done to it.
type site struct {
	Broker
	store.Reader
	*testing.T
	entries  map[string]policy.Entry
	excluded map[string]time.Time
	did      []string
	now      time.Time
	role     status.Role
	refusal  error
}

func newSite(t *testing.T) (*site, *Service) {
	s := &site{T: t, entries: map[string]policy.Entry{}, excluded: map[string]time.Time{}, now: expiry.Add(-time.Minute), role: status.Leader}
	return s, &Service{
		Cluster: configs.Cluster{Name: "west"}, Replica: s, Broker: s, Now: func() time.Time { return s.now }, Logger: slog.New(slog.DiscardHandler),
		Busy: func(string) bool { return false },
		Links: func() cluster.Graph {
			return cluster.Graph{{From: "east", To: "west"}, {From: "west", To: "east", Filter: cluster.Filter{Exclude: []string{"local"}}}}
		},
		Maker: change.Maker{Cluster: "west", Store: s, Writer: s, Wrote: func(policy.Key) {}},
	}
}

func (s *site) put(key, doc, by string) {
	state := merge.State{}.Create(nil, nil, 0, merge.Stamp{Time: 1, Actor: by + "/1"})
	s.entries[keyname.Path(key)] = policy.Entry{Doc: []byte(doc), State: state}
}

func (s *site) addCanary(clusters string) {
	s.put(string(name), `{"adminRoles":["`+name.Mark()+`"]}`, "east")
	s.put(name.Namespace(), `{"replication_clusters":[`+clusters+`]}`, "east")
	s.put("/geosync-failover/"+string(name), `{}`, "east")
}

func (s *site) holdDelete(key string) {
	e := s.entries[keyname.Path(key)]
	e.State, e.Hold = e.State.Delete(e.State.Living(), merge.Stamp{Time: 2, Actor: "east/1"}), hold.Delete
	s.entries[keyname.Path(key)] = e
}

func (s *site) end(how, key string) error {
	if s.refusal == nil {
		delete(s.entries, keyname.Path(key))
		s.did = append(s.did, how+" "+strings.ReplaceAll(keyname.Of(keyname.Path(key)), string(name), "C"))
	}
	return s.refusal
}

func (s *site) want(did ...string) {
	s.Helper()
	if !slices.Equal(s.did, did) {
		s.Errorf("it did %q, want %q", s.did, did)
	}
}

func (s *site) Status() status.Sidecar        { return status.Sidecar{Role: s.role} }
func (s *site) Record(path string) wal.Record { return wal.Record{Path: path, Entry: s.entries[path]} }

func (s *site) Snapshot() *compaction.Snapshot {
	fold := compaction.NewSnapshot()
	for i, path := range slices.Sorted(maps.Keys(s.entries)) {
		r := s.Record(path)
		r.Header = wal.Header{Log: "log", Term: "west/1", Seq: uint64(i + 1)}
		fold.Add(r, r.Encode().Payload)
	}
	return fold
}

func (s *site) Exclude(source, tenant string, until time.Time) {
	s.excluded[source+" "+tenant] = until
	if !until.After(s.now) {
		delete(s.excluded, source+" "+tenant)
	}
}

func (s *site) Order(_ context.Context, o core.Ordered) store.Result {
	_ = s.end(fmt.Sprint("approve=", o.Action == core.Approve), o.Key.Path)
	return store.Result{}
}

func (s *site) Topics(context.Context, policy.Key) ([]admin.Topic, error) { return nil, nil }
func (s *site) DeleteNamespace(_ context.Context, ns string) error        { return s.end("delete", ns) }
func (s *site) DeleteCanaryTenant(_ context.Context, n canary.Name) error {
	return s.end("delete", string(n))
}

func (s *site) Read(_ context.Context, paths []string) ([]store.Node, error) {
	return []store.Node{{Exists: true, Data: s.entries[paths[0]].Doc}}, nil
}

func (s *site) Walk(_ context.Context, tree store.Tree, visit func([]string) error) error {
	return visit(slices.DeleteFunc(slices.Collect(maps.Keys(s.entries)), func(p string) bool { return path.Dir(p) != tree.Root }))
}

func (s *site) Write(_ context.Context, ops []store.Op) store.Result {
	if op := ops[0]; op.Verb == store.Delete {
		_ = s.end("drop", op.Path)
	} else {
		s.did = append(s.did, "set "+string(op.Data))
	}
	return store.Result{Outcome: store.Committed, Stats: []store.Stat{{}}}
}

func TestNoRouteOrSweepTouchesWhatNoDrillMade(t *testing.T) {
	for _, tenant := range []canary.Name{"acme", canary.Prefix + "mine", name} {
		s, svc := newSite(t)
		roles := `["` + tenant.Mark() + `"]`
		if tenant == name {
			roles = `[]`
		}
		s.put(string(tenant), `{"adminRoles":`+roles+`}`, "east")
		s.put(tenant.Namespace(), `{}`, "east")
		s.holdDelete(tenant.Namespace())
		_, exclude := svc.Exclude(t.Context(), Exclusion{tenant, true})
		_, write := svc.Write(t.Context(), Write{Canary: tenant})
		_, traffic := svc.Traffic(t.Context(), Traffic{Canary: tenant})
		_, remove := svc.Remove(t.Context(), Removal{Canary: tenant})
		_, dryRun := svc.Remove(t.Context(), Removal{Canary: tenant, DryRun: true})
		if errs := []error{exclude, write, traffic, remove, dryRun}; slices.Contains(errs, nil) {
			t.Errorf("%s: %v", tenant, errs)
		}
		s.now = expiry.Add(time.Hour)
		svc.Sweep(t.Context())
		s.want()
		if len(s.excluded) > 0 {
			t.Errorf("it excludes %v", s.excluded)
		}
	}
}

func TestACanaryHasABoundedLife(t *testing.T) {
	s, svc := newSite(t)
	for now, want := range map[time.Time]string{expiry: "has expired", expiry.Add(-2 * time.Hour): "would live for more than 1h"} {
		s.now = now
		if _, err := svc.Create(t.Context(), Ref{name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheSweepExcludesThenRemovesThenHeals(t *testing.T) {
	s, svc := newSite(t)
	s.addCanary(`"east","west"`)
	for _, c := range []struct {
		age      time.Duration
		role     status.Role
		excluded int
	}{{-time.Second, status.Leader, 0}, {0, status.Leader, 1}, {sweepGrace, status.Standby, 1}} {
		s.now, s.role = expiry.Add(c.age), c.role
		svc.Sweep(t.Context())
		s.want()
		if len(s.excluded) != c.excluded {
			t.Errorf("at %v it excludes %v", c.age, s.excluded)
		}
	}
	s.role = status.Leader
	svc.Sweep(t.Context())
	s.want(`set {"replication_clusters":["west"]}`, "delete C/canary", "delete C", "drop /geosync-failover/C")
	if len(s.excluded) > 0 {
		t.Errorf("it still excludes %v", s.excluded)
	}
}

func TestARemovalWaitsForTheReconciler(t *testing.T) {
	s, svc := newSite(t)
	s.addCanary(`"east","west"`)
	looks := 0
	svc.Busy = func(string) bool {
		s.want()
		looks++
		return looks < 3
	}
	s.now = expiry.Add(sweepGrace)
	svc.Sweep(t.Context())
	if looks < 3 {
		t.Errorf("it looked %d times", looks)
	}
	s.want(`set {"replication_clusters":["west"]}`, "delete C/canary", "delete C", "drop /geosync-failover/C")
}

func TestABystanderLeavesTheNamespaceToItsBroker(t *testing.T) {
	s, svc := newSite(t)
	s.addCanary(`"east"`)
	s.put(Topic(name).String(), `{"partitions":1}`, "east")
	if _, err := svc.Remove(t.Context(), Removal{Canary: name}); err != nil {
		t.Fatal(err)
	}
	s.want("drop persistent://C/canary/before", `set {"replication_clusters":["west"]}`, "delete C/canary", "delete C", "drop /geosync-failover/C")
}

func TestOnlyTheCanarysOwnHoldsAreApproved(t *testing.T) {
	s, svc := newSite(t)
	s.addCanary(`"west"`)
	s.put("acme", `{}`, "east")
	for _, key := range []string{"acme", string(name), name.Namespace()} {
		s.holdDelete(key)
	}
	s.now = expiry.Add(time.Hour)
	svc.Sweep(t.Context())
	s.want("approve=true C/canary", "approve=true C", "drop /geosync-failover/C")
}

func TestACanaryThatStaysEarnsAWarning(t *testing.T) {
	s, svc := newSite(t)
	s.addCanary(`"west"`)
	s.now, s.refusal = expiry.Add(time.Hour), errors.New("the broker says no")
	svc.Sweep(t.Context())
	var report status.Sidecar
	svc.Warn(&report)
	if !strings.Contains(fmt.Sprint(report.Warnings), "cannot be removed: "+name.Namespace()+": the broker says no") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
}

func paths(keys []Pending) (names []string) {
	for _, p := range keys {
		names = append(names, keyname.Of(p.Path))
	}
	return slices.Sorted(slices.Values(names))
}

func TestUnsentListsWhatTheLinkWouldBring(t *testing.T) {
	s, svc := newSite(t)
	s.addCanary(`"west"`)
	for tenant, by := range map[string]string{"a-arrived": "west", "b-late": "west", "local": "west", "relayed": "dr"} {
		s.put(tenant, `{}`, by)
	}
	s.now = time.UnixMilli(2500)
	got, err := svc.Unsent(t.Context(), Unsent{To: "east", After: 1})
	if err != nil || !slices.Equal(paths(got), []string{"b-late", "relayed"}) || got[0].AgeSeconds != 2.5 || len(got[0].Seen) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestLackedGoesByTheStampsAtTheCut(t *testing.T) {
	s, svc := newSite(t)
	s.addCanary(`"west"`)
	s.put("echo", `{}`, "west")
	s.put("concurrent", `{}`, "west")
	east, west := merge.Stamp{Time: 1, Actor: "east/1"}, merge.Stamp{Time: 1, Actor: "west/1"}
	asked := Lacked{Canary: name}
	for key, seen := range map[string][]merge.Stamp{"echo": {west}, "concurrent": {east, west}, "after-the-cut": {east}} {
		asked.Keys = append(asked.Keys, Pending{Path: keyname.Path(key), Seen: seen})
	}
	if _, err := svc.Lacked(t.Context(), asked); err == nil {
		t.Error("it answers without a cut")
	}
	for range 2 { // the leader is told twice
		if _, err := svc.Exclude(t.Context(), Exclusion{name, true}); err != nil {
			t.Fatal(err)
		}
		s.put("after-the-cut", `{}`, "east")
	}
	if got, err := svc.Lacked(t.Context(), asked); err != nil || !slices.Equal(paths(got), []string{"after-the-cut", "concurrent"}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestADryRunListsACanaryAndLeavesIt(t *testing.T) {
	s, svc := newSite(t)
	s.addCanary(`"east","west"`)
	removed, err := svc.Remove(t.Context(), Removal{Canary: name, DryRun: true})
	var paths []string
	for _, c := range removed.Changes {
		paths = append(paths, c.Path)
	}
	want := []string{keyname.Path(name.Namespace()), keyname.Path(string(name)), groupKey(name).Path}
	if err != nil || !slices.Equal(paths, want) {
		t.Errorf("got %q, %v", paths, err)
	}
	s.want()
	if len(s.excluded) > 0 {
		t.Errorf("it excludes %v", s.excluded)
	}
}
