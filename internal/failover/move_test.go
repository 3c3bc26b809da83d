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

	"geosync/internal/admin"
	"geosync/internal/change"
	"geosync/internal/config"
	"geosync/internal/lattice"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/wal"
)

// west is a cluster with a store and no log. Its broker takes any call, and
// lists a scratch topic from long ago and one from just now.
type west struct {
	store.Access
	sync.Mutex
	znodes  map[string]string
	held    string // a path whose writes are refused
	probe   error
	deleted []string
}

func (w *west) Status() status.Sidecar          { return status.Sidecar{Cluster: "west", Ready: true} }
func (w *west) Record(string) wal.Record        { return wal.Record{} }
func (w *west) Learn(policy.Key, lattice.State) {}

func (w *west) List(_ context.Context, root string, _ int) (paths []string, _ error) {
	for path := range w.znodes {
		if strings.HasPrefix(path, root+"/") {
			paths = append(paths, path)
		}
	}
	return paths, nil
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
	if ops[0].Path == w.held {
		return store.Result{Outcome: store.Refused, Reason: "it is held"}
	}
	w.znodes[ops[0].Path] = string(ops[0].Data)
	return store.Result{Outcome: store.Committed, Stats: make([]store.Stat, 1)}
}

func (w *west) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.Lock()
	defer w.Unlock()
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
	}}
	broker := httptest.NewServer(w)
	t.Cleanup(broker.Close)
	cfg, group := file(t, "namespaces: [acme]", "east", "west")
	return w, New(Options{
		Cluster: "west", Config: func() *config.Config { return cfg }, Replica: w, Held: func() map[string]string { return nil },
		Maker: func() (change.Maker, error) {
			return change.Maker{Store: w, Writer: w, Wrote: func(policy.Key) {}}, nil
		},
		Broker: admin.New(broker.URL, "west", nil), Logger: slog.New(slog.DiscardHandler),
		RoundTrip: func(context.Context, config.Cluster, string) error { return w.probe },
	}), order{Group: group}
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
	if !slices.Equal(moved.Skipped(), []string{"acme/a"}) {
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
	n.board.learn(map[string]knowledge{"orders": {Newest: ahead}})
	if _, err := n.move(t.Context(), o, &decision{}); err == nil || w.znodes[orders.Path] != "" {
		t.Errorf("the vote wrote %s, %v", w.znodes[orders.Path], err)
	}
	if _, err := n.move(t.Context(), o, nil); err != nil || decode([]byte(w.znodes[orders.Path])).Time != ahead.Time+1 {
		t.Errorf("the operator wrote %s, %v", w.znodes[orders.Path], err)
	}
}
