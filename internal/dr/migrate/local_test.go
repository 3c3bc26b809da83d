package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/wal"
)

// broker has two namespaces. The topic acme/a/t has a backlog of geo-replication, and no subscription.
type broker struct {
	store.Reader
	mu     sync.Mutex
	marked map[string]bool
	to     admin.ClusterURLs
	loaded bool
	// onMark runs before a mark is set or lifted, and may refuse that.
	onMark func(mark bool) (refuse bool)
}

func (*broker) Walk(_ context.Context, _ store.Tree, visit func([]string) error) error {
	return visit([]string{"/admin/policies/acme/a", "/admin/policies/acme/b"})
}

func newBroker(t *testing.T) (*broker, *Local) {
	b, mux := &broker{marked: map[string]bool{}, onMark: func(bool) bool { return false }}, http.NewServeMux()
	handle := func(method, path string, answer func(*http.Request) any) {
		mux.HandleFunc(method+" /admin/v2/"+path, func(w http.ResponseWriter, r *http.Request) {
			b.mu.Lock()
			defer b.mu.Unlock()
			reply := answer(r)
			if err, failed := reply.(error); failed {
				w.WriteHeader(http.StatusPreconditionFailed)
				reply = map[string]string{"reason": err.Error()}
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	handle("GET", "clusters/east/migrate", func(*http.Request) any { return admin.Redirection{To: b.to} })
	handle("POST", "clusters/east/migrate", func(r *http.Request) any { return json.NewDecoder(r.Body).Decode(&b.to) })
	handle("GET", "namespaces/acme/{name}", func(r *http.Request) any { return map[string]bool{"migrated": b.marked[r.PathValue("name")]} })
	handle("POST", "namespaces/acme/{name}/migration", func(r *http.Request) any {
		var mark bool
		if err := json.NewDecoder(r.Body).Decode(&mark); err != nil || b.onMark(mark) {
			return errors.New("refused")
		}
		b.marked[r.PathValue("name")] = mark
		return nil
	})
	handle("GET", "brokers/configuration/runtime", func(*http.Request) any { return map[string]string{"replicatorPrefix": "copy"} })
	handle("GET", "persistent/acme/a", func(*http.Request) any { return []string{"persistent://acme/a/t"} })
	handle("GET", "persistent/acme/a/t/internal-info", func(*http.Request) any {
		return json.RawMessage(`{"cursors":{"copy.west":{}},"terminatedPosition":{}}`)
	})
	handle("GET", "persistent/acme/a/t/stats", func(*http.Request) any {
		b.loaded = b.loaded || !b.marked["a"]
		if !b.loaded {
			return errors.New("topic already migrated")
		}
		return json.RawMessage(`{"replication":{"west":{"replicationBacklog":7}}}`)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return b, &Local{Broker: admin.New(server.URL, "east", nil), Maker: change.Maker{Store: b}, WatchedSince: func(context.Context) int64 { return 0 },
		Record: func(string) wal.Record { return wal.Record{} }}
}

func TestGeoReplicationIsABacklogLikeAnyOther(t *testing.T) {
	b, l := newBroker(t)
	look := func() Namespace {
		n, err := l.namespace(t.Context(), Query{Namespace: "acme/a", Topics: true, Live: true})
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	look()
	if !b.loaded {
		t.Error("the topic is not loaded before the mark")
	}
	b.marked["a"], b.loaded = true, false
	shut := look()
	if stage := shut.progress().Stage; stage != Draining {
		t.Errorf("with the topic shut, it is %s", stage)
	}
	if _, err := l.reopen(t.Context(), Reopening{Namespace: "acme/a", Topics: shut.stranded()}); err != nil || look().progress().Backlog != 7 {
		t.Errorf("reopened: %+v, %v", look(), err)
	}
}

func TestOfTwoRunsWithOtherURLsOneIsRefused(t *testing.T) {
	for range 20 {
		b, l := newBroker(t)
		var runs sync.WaitGroup
		var errs [2]error
		for i, name := range []string{"a", "b"} {
			runs.Go(func() {
				_, errs[i] = l.mark(t.Context(), Switch{Namespace: "acme/" + name, To: admin.ClusterURLs{Broker: "pulsar://" + name + ":6650"}})
			})
		}
		runs.Wait()
		winner := strings.TrimSuffix(strings.TrimPrefix(b.to.Broker, "pulsar://"), ":6650")
		if len(b.marked) != 1 || !b.marked[winner] || !strings.Contains(fmt.Sprint(errs), "one set of URLs") {
			t.Fatalf("%v are sent to %s, with %v", b.marked, b.to, errs)
		}
	}
}

func TestReopenPutsTheMarkBack(t *testing.T) {
	b, l := newBroker(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	refusals := 2
	b.marked["a"], b.onMark = true, func(mark bool) bool {
		cancel()
		if mark {
			refusals--
		}
		return mark && refusals >= 0
	}
	if _, err := l.reopen(ctx, Reopening{Namespace: "acme/a"}); err != nil || !b.marked["a"] {
		t.Errorf("the marks are %v, after %v", b.marked, err)
	}
}
