package failover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/configs"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/topics"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/merge"
	"geosync/wal"
)

// west is a cluster with a store and no log. Its broker takes any call, and
// lists a scratch topic from long ago and one from just now.
type west struct {
	store.Reader
	sync.Mutex
	znodes  map[string]string
	held    string // a path whose writes are refused
	probe   error
	deleted []string
	// outcomes are those of the next writes, which change nothing.
	outcomes []store.Outcome
	links    []status.Link
	learned  int
	// taken has the namespaces that the mirror was to make ready, and taking how that ends.
	taken    []string
	taking   error
	migrated []string
}

func (w *west) Readiness([]string, time.Duration) (map[string]topics.Readiness, error) {
	return nil, nil
}
func (w *west) Under(string) []string                   { return nil }
func (w *west) Refresh(context.Context, []string) error { return nil }
func (w *west) Settings() (admin.TopicSettings, bool)   { return admin.TopicSettings{}, false }

func (w *west) Take(_ context.Context, namespaces []string) error {
	w.taken = namespaces
	return w.taking
}

func (w *west) Status() status.Sidecar {
	return status.Sidecar{Cluster: "west", Role: status.Leader, Ready: true, Time: time.Now(), Links: w.links}
}
func (w *west) Now() time.Time                { return time.Now() }
func (w *west) Record(string) wal.Record      { return wal.Record{} }
func (w *west) Learn(policy.Key, merge.State) { w.learned++ }

func (w *west) Walk(_ context.Context, tree store.Tree, visit func([]string) error) error {
	var paths []string
	for path := range w.znodes {
		if strings.HasPrefix(path, tree.Root+"/") {
			paths = append(paths, path)
		}
	}
	return visit(paths)
}

func (w *west) Read(_ context.Context, paths []string) (nodes []store.Node, _ error) {
	w.Lock()
	defer w.Unlock()
	for _, path := range paths {
		nodes = append(nodes, store.Node{Exists: w.znodes[path] != "", Data: []byte(w.znodes[path])})
	}
	return nodes, nil
}

func (w *west) Write(_ context.Context, ops []store.Op) store.Result {
	w.Lock()
	defer w.Unlock()
	if len(w.outcomes) > 0 {
		outcome := w.outcomes[0]
		w.outcomes = w.outcomes[1:]
		return store.Result{Outcome: outcome}
	}
	if ops[0].Path == w.held {
		return store.Result{Outcome: store.Refused, Reason: "it is held"}
	}
	w.znodes[ops[0].Path] = string(ops[0].Data)
	return store.Result{Outcome: store.Committed, Stats: make([]store.Stat, 1)}
}

func (w *west) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.Lock()
	defer w.Unlock()
	if slices.Contains(w.migrated, strings.TrimPrefix(r.URL.Path, "/admin/v2/namespaces/")) {
		fmt.Fprint(out, `{"migrated":true}`)
		return
	}
	if r.Method == http.MethodDelete {
		w.deleted = append(w.deleted, r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:])
	}
	fmt.Fprintf(out, `["%[1]swest", "%[1]s_probe", "%[1]s_check-1-OLD", "%[1]s_check-%d-NEW"]`, "persistent://geosync/wal/", time.Now().Unix())
}

func newWest(t *testing.T) (*west, *Node, order) {
	const onEast = `{"replication_clusters":["east"]}`
	w := &west{znodes: map[string]string{
		"/admin/policies/acme": `{"allowedClusters":["east"]}`, "/admin/policies/acme/a": onEast, "/admin/policies/acme/b": onEast,
		"/admin/policies/other": `{"allowedClusters":["east"]}`, "/admin/policies/other/a": onEast,
		"/admin/clusters/east": "{}", "/admin/clusters/west": "{}",
	}}
	broker := httptest.NewServer(w)
	t.Cleanup(broker.Close)
	cfg, group := file(t, "namespaces: [acme]", "east", "west")
	n := New(Options{
		Cluster: "west", Config: func() *configs.Config { return cfg }, Replica: w, Held: func([]string) map[string]string { return nil },
		Maker:  change.Maker{Store: w, Writer: w, Wrote: func(policy.Key) {}},
		Broker: admin.New(broker.URL, "west", nil), Mirror: w, Logger: slog.New(slog.DiscardHandler),
		WritableBookies: func(context.Context) (int, error) { return 1, nil },
		RoundTrip:       func(context.Context, configs.Cluster, string) error { return w.probe },
	})
	n.known.polled = true
	return w, n, order{Group: group}
}

func (w *west) naming() (paths []string) {
	for path, znode := range w.znodes {
		if strings.Contains(znode, "west") {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func TestOneHeldNamespaceKeepsNoOtherDown(t *testing.T) {
	w, n, o := newWest(t)
	w.held = "/admin/policies/acme/a"
	moved, err := n.move(t.Context(), o, nil)
	if want := []string{"/admin/policies/acme", "/admin/policies/acme/b", orders.Path}; err != nil || !slices.Equal(w.naming(), want) {
		t.Fatalf("changed %v, %v", w.naming(), err)
	}
	if !slices.Equal(moved.Skipped(), []string{"acme/a"}) || moved.Servable() {
		t.Errorf("%+v", moved.Changes)
	}
}

func TestAFailedProbeChangesNothingAndSweepsItsTopics(t *testing.T) {
	w, n, o := newWest(t)
	w.probe = errors.New("no bookies")
	if _, err := n.move(t.Context(), o, nil); !errors.Is(err, w.probe) || len(w.naming()) > 0 {
		t.Errorf("changed %v, %v", w.naming(), err)
	}
	if len(w.deleted) != 2 || !strings.HasPrefix(w.deleted[0], "_check-") || w.deleted[1] != "_check-1-OLD" {
		t.Errorf("deleted %v", w.deleted)
	}
}

func TestAVoteYieldsToALaterDecisionAndAnOperatorDoesNot(t *testing.T) {
	w, n, o := newWest(t)
	ahead := decision{Version: formatVersion, Cluster: "east", Time: time.Now().Add(time.Hour).UnixMilli()}
	n.known.learn(time.Now(), map[string]knowledge{"orders": {Newest: ahead}})
	if _, err := n.move(t.Context(), o, &decision{}); err == nil || w.znodes[orders.Path] != "" {
		t.Errorf("the vote wrote %s, %v", w.znodes[orders.Path], err)
	}
	if _, err := n.move(t.Context(), o, nil); err != nil || decode([]byte(w.znodes[orders.Path])).Time != ahead.Time+1 {
		t.Errorf("the operator wrote %s, %v", w.znodes[orders.Path], err)
	}
}

func TestWhichFaultsStopWhichMoves(t *testing.T) {
	for name, c := range map[string]struct {
		fault                        func(*west)
		servable, failover, failback bool
	}{
		"none":           {func(*west) {}, true, true, true},
		"lag":            {func(w *west) { w.links = nil }, true, true, false},
		"one held":       {func(w *west) { w.held = "/admin/policies/acme/a" }, false, true, false},
		"one migrated":   {func(w *west) { w.migrated = []string{"acme/a"} }, false, true, false},
		"a held tenant":  {func(w *west) { w.held = "/admin/policies/acme" }, false, false, false},
		"a lost record":  {func(w *west) { delete(w.znodes, "/admin/clusters/east") }, false, false, false},
		"none ever came": {func(w *west) { w.znodes = map[string]string{} }, false, false, false},
	} {
		for how, want := range map[string]bool{"hand": true, "failover": c.failover, "failback": c.failback} {
			w, n, o := newWest(t)
			w.links = []status.Link{{From: "east", State: status.Up, CurrentAsOf: time.Now().Add(time.Hour)}}
			c.fault(w)
			votedOn := &decision{}
			o.failback = how == "failback"
			if how == "hand" {
				votedOn = nil
			}
			moved, err := n.move(t.Context(), o, votedOn)
			if (err == nil) != want || (w.znodes[orders.Path] != "") != want || moved.Servable() != c.servable {
				t.Errorf("%s, by %s: %+v, %v", name, how, moved, err)
			}
		}
	}
}

func TestAWriteInDoubtIsSettledOrReportedAsSuch(t *testing.T) {
	w, n, _ := newWest(t)
	maker := n.Maker
	edit := func([]byte) ([]byte, error) { return []byte("{}"), nil }
	w.outcomes = []store.Outcome{store.InDoubt, store.Refused, store.Refused, store.Refused}
	if err := rewrite(t.Context(), maker, orders, edit); err != nil || w.znodes[orders.Path] != "{}" {
		t.Errorf("it did not wait for the next term: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.outcomes, w.held = []store.Outcome{store.InDoubt}, orders.Path
	err := rewrite(ctx, maker, orders, func([]byte) ([]byte, error) {
		if len(w.outcomes) == 0 {
			cancel()
		}
		return []byte("[]"), nil
	})
	if err == nil || !strings.Contains(err.Error(), "in doubt") {
		t.Errorf("got %v", err)
	}
}

func TestNoDecisionIsLoggedBeforeEveryPeerIsTried(t *testing.T) {
	w, n, o := newWest(t)
	mute := httptest.NewServer(http.NotFoundHandler())
	defer mute.Close()
	for i := range n.Config().Clusters {
		n.Config().Clusters[i].APIs = []string{mute.URL}
	}
	n.known.polled = false
	n.known.learn(time.Now(), map[string]knowledge{"other": {State: written(policy.Entry{}, "east", 10).State}})

	n.syncGroup("other")
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := n.move(brief, o, nil); err == nil || !strings.Contains(err.Error(), "yet to ask its peers") || len(w.naming())+w.learned > 0 {
		t.Errorf("changed %v, logged %d: %v", w.naming(), w.learned, err)
	}
	for _, p := range n.otherSidecars() {
		n.poll(t.Context(), p)
	}
	n.syncGroup("other")
	if _, err := n.move(t.Context(), o, nil); err != nil || w.learned != 1 {
		t.Errorf("once it is tried, logged %d: %v", w.learned, err)
	}
}

func TestAFailedAutomaticMoveIsToldToThePeers(t *testing.T) {
	w, n, _ := newWest(t)
	cfg, g := file(t, "automatic: true", "east", "west", "dr")
	n.Config, w.probe = func() *configs.Config { return cfg }, errors.New("no admin")
	n.known.learn(time.Now(), nil, "west")
	for _, p := range n.otherSidecars() {
		n.peers[p.api] = heard{gossip: says(p.cluster + " down up"), at: time.Now()}
	}
	n.consider(t.Context(), g.Name, &proposalTimer{proposal: proposal{from: "east", to: "west"}})
	if said := n.gossip(); !slices.Equal(said.Declines, []string{g.Name}) {
		t.Errorf("it declines %v", said.Declines)
	}
}

func TestADryRunForgetsNoGroup(t *testing.T) {
	w, n, _ := newWest(t)
	group := string(canary.New(time.Now()))
	key, _ := Key(group)
	w.znodes[key.Path] = "{}"
	for _, dryRun := range []bool{true, false} {
		forgotten, err := n.forget(t.Context(), forgetting{Group: group, DryRun: dryRun})
		if err != nil || len(forgotten.Changes) != 1 || forgotten.Changes[0].Action != change.Delete {
			t.Errorf("with dryRun %v: %+v, %v", dryRun, forgotten, err)
		}
		if kept := w.znodes[key.Path] != ""; kept != dryRun {
			t.Errorf("with dryRun %v, the decision is %q", dryRun, w.znodes[key.Path])
		}
	}
	if _, err := n.forget(t.Context(), forgetting{Group: "orders", DryRun: true}); err == nil {
		t.Error("a dry run passes for a group that is no drill's")
	}
}

func TestNobodyMovesBeforeTheTargetHasTheirTopics(t *testing.T) {
	w, n, o := newWest(t)
	w.taking = errors.New("it is still making 3 topics")
	if _, err := n.move(t.Context(), o, nil); err == nil || !strings.Contains(err.Error(), "3 topics") || w.znodes[orders.Path] != "" {
		t.Errorf("got %v, and the decision %s", err, w.znodes[orders.Path])
	}
	if !slices.Equal(w.taken, []string{"acme/a", "acme/b"}) || !strings.Contains(w.znodes["/admin/policies/acme/a"], "west") {
		t.Errorf("the mirror got %v, with %s", w.taken, w.znodes["/admin/policies/acme/a"])
	}
}

func TestTheBrokerSaysWhatWasMigratedAway(t *testing.T) {
	w, n, o := newWest(t)
	w.migrated = []string{"acme/a", "acme/b"}
	if _, err := n.move(t.Context(), o, nil); err == nil || !strings.Contains(err.Error(), "nobody was moved: west has migrated") {
		t.Errorf("with all migrated: %v", err)
	}
	w.migrated = w.migrated[:1]
	if moved, err := n.move(t.Context(), o, nil); err != nil || moved.Servable() || moved.Blockers[0].Check != "migrated" {
		t.Errorf("with one migrated: %+v, %v", moved, err)
	}
}
