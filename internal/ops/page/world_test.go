package page

import (
	"context"
	"errors"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/ops/history"
	"geosync/internal/ops/holds"
	"geosync/internal/status"
	"geosync/policy/document"
)

// world is clusters in a full mesh. Each has one sidecar, whose API is the cluster's name.
type world struct {
	changes []history.Change
	*Page
	config    configs.Config
	statuses  map[string]*status.Sidecar
	holds     map[string][]holds.Hold
	conflicts map[string][]holds.Conflict
	listErr   error

	hanging                sync.Map // "status API" or "list API"
	statusCalls, listCalls atomic.Int64
}

func newWorld(names ...string) *world {
	w := &world{statuses: map[string]*status.Sidecar{}, holds: map[string][]holds.Hold{}, conflicts: map[string][]holds.Conflict{}}
	for _, to := range names {
		s := &status.Sidecar{Cluster: to, Role: status.Leader, Ready: true, Time: time.Now(), Log: status.Log{Sequence: 7, Keys: 5}}
		w.config.Clusters, w.statuses[to] = append(w.config.Clusters, configs.Cluster{Name: to, APIs: []string{to}}), s
		for _, from := range names {
			if from != to {
				w.config.Links = append(w.config.Links, cluster.Link{From: from, To: to})
				s.Links = append(s.Links, status.Link{From: from, To: to, State: status.Up, Sequence: 7, LastContact: s.Time.Add(-time.Second)})
			}
		}
	}
	hang := func(ctx context.Context, calls *atomic.Int64, call string) error {
		calls.Add(1)
		if _, hangs := w.hanging.Load(call); hangs {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	w.Page = New(Options{
		Cluster: names[0], API: names[0], Config: func() *configs.Config { return &w.config },
		Status: func(ctx context.Context, api, _ string) (status.Sidecar, error) {
			if err := hang(ctx, &w.statusCalls, "status "+api); err != nil || w.statuses[api] == nil {
				return status.Sidecar{}, errors.New("no answer in time")
			}
			return *w.statuses[api], nil
		},
		Holds: func(ctx context.Context, api, _ string) ([]holds.Hold, error) {
			if err := errors.Join(hang(ctx, &w.listCalls, "list "+api), w.listErr); err != nil {
				return nil, err
			}
			return w.holds[api], nil
		},
		Conflicts: func(ctx context.Context, api, _ string) ([]holds.Conflict, error) {
			return w.conflicts[api], hang(ctx, &w.listCalls, "list "+api)
		},
		Changes: func() []history.Change { return w.changes },
	})
	return w
}

func (w *world) hold(on, key string, fields ...document.Difference) {
	w.holds[on] = append(w.holds[on], holds.Hold{
		Key: key, Path: "/admin/policies/" + key, Reason: "leave", Effect: "would delete 2 topics", Approvable: true, Seen: "abc123", Fields: fields,
	})
	w.statuses[on].Holds++
}

func (w *world) conflict(key, lost string, on ...string) {
	for _, name := range on {
		w.conflicts[name] = append(w.conflicts[name], holds.Conflict{
			Key: key, Path: key, Field: "ttl", Winner: &holds.Edit{Value: "3600", Cluster: "west"},
			Loser: holds.Edit{Value: lost, Cluster: "east", Time: time.Unix(int64(w.statuses[name].Conflicts), 0)},
		})
		w.statuses[name].Conflicts++
	}
}

func (w *world) get(target string, mayRead bool) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	w.Serve(recorder, httptest.NewRequest(http.MethodGet, target, nil), mayRead)
	return recorder
}

var tags = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)

// read returns the page's words.
func (w *world) read(mayRead bool) string {
	return html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(w.get("/", mayRead).Body.String(), " ")), " "))
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
