package holds

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/compaction"
	"geosync/internal/admin"
	"geosync/internal/api"
	"geosync/internal/core"
	"geosync/internal/hold"
	"geosync/internal/keyname"
	"geosync/internal/lattice"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/wal"
)

const (
	// weighingTime bounds a listing's questions to the broker.
	weighingTime      = 20 * time.Second
	parallelQuestions = 4
	parallelDecisions = 256
)

// The routes.
var (
	ListRoute = api.Route[Query, []Hold]{
		Path: "/v1/holds", Reads: true, Does: "Lists the holds.",
	}
	DecideRoute = api.Route[Decision, []Outcome]{
		Path: "/v1/holds/decide", Does: "Approves or rejects holds.",
		Names: Decision.names,
	}
	ConflictsRoute = api.Route[Query, []Conflict]{
		Path: "/v1/conflicts", Reads: true, Does: "Lists the edits that lost.",
	}
)

// Query chooses keys by a pattern, as Matches takes it.
type Query struct {
	Pattern string `json:"pattern,omitempty"`
	// Prefer has holds described as they would be approved with it.
	Prefer string `json:"prefer,omitempty"`
}

// Decision approves or rejects holds, each only in the state that was shown.
type Decision struct {
	Approve bool              `json:"approve"`
	Prefer  string            `json:"prefer,omitempty"`
	Seen    map[string]string `json:"seen"` // by path
}

func (d Decision) names(outcomes []Outcome) []any {
	var undecided []string
	for _, outcome := range outcomes {
		if outcome.Error != "" {
			undecided = append(undecided, outcome.Path)
		}
	}
	return []any{"approve", d.Approve, "prefer", d.Prefer, "keys", slices.Sorted(maps.Keys(d.Seen)), "undecided", undecided}
}

// Outcome is what became of one hold.
type Outcome struct {
	Key   string `json:"key"`
	Path  string `json:"path"`
	Error string `json:"error,omitempty"`
	Hold  string `json:"hold,omitempty"` // what it waits for now
}

// Desk is a leader's part in deciding holds.
type Desk struct {
	Cluster string
	Scope   policy.Scope
	Usage   func(context.Context, policy.Key) (admin.Usage, error)
	Order   func(context.Context, core.Ordered) store.Result
	Record  func(path string) wal.Record
}

// List describes the held keys that a pattern chooses, parents first.
func (d Desk) List(ctx context.Context, fold *compaction.Snapshot, q Query) []Hold {
	ctx, cancel := context.WithTimeout(ctx, weighingTime)
	defer cancel()
	keys := fold.Held(func(key policy.Key) bool { return Matches(q.Pattern, key) })
	list := make([]Hold, len(keys))
	var group errgroup.Group
	group.SetLimit(parallelQuestions)
	for i, key := range keys {
		group.Go(func() error {
			place, entry := policy.Place{Key: key, Cluster: d.Cluster, Scope: d.Scope}, fold.Get(key.Path).Entry
			seen, by := core.SeenID(entry.State), policy.Author{Stamp: lattice.Stamp{Actor: d.Cluster + "/"}}
			if preferred, err := place.Prefer(entry, q.Prefer, by); err == nil {
				entry = preferred
			}
			var usage *admin.Usage
			if Endangers(place, entry) {
				if found, err := d.Usage(ctx, key); err == nil {
					usage = &found
				}
			}
			list[i] = Describe(place, entry, usage)
			list[i].Seen = seen
			return nil
		})
	}
	_ = group.Wait() // none fails
	return list
}

// Decide carries out a decision, parents first, so that a child that waited
// only for its parent needs none.
func (d Desk) Decide(ctx context.Context, decision Decision) ([]Outcome, error) {
	var keys []policy.Key
	for path := range decision.Seen {
		key, err := keyname.Parse(path, d.Scope.OptIn...)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	slices.SortFunc(keys, policy.Key.Compare)
	outcomes := make([]Outcome, len(keys))
	var group errgroup.Group
	group.SetLimit(parallelDecisions)
	for i, key := range keys {
		if i > 0 && keys[i-1].Kind != key.Kind {
			_ = group.Wait() // none fails
		}
		group.Go(func() error {
			seen := decision.Seen[key.Path]
			result := d.Order(ctx, core.Ordered{Key: key, Approve: decision.Approve, Prefer: decision.Prefer, Seen: seen})
			outcomes[i] = Outcome{Key: keyname.Of(key.Path), Path: key.Path, Error: result.Reason}
			// It may have ended by itself or with its namespace, just as approval would have ended it.
			now := d.Record(key.Path).Entry
			if decision.Approve && decision.Prefer == "" && (now.Hold == "" || now.Hold == hold.Cleanup) && core.SeenID(now.State) == seen {
				outcomes[i].Error = ""
			}
			return nil
		})
	}
	_ = group.Wait()
	for i, key := range keys {
		outcomes[i].Hold = d.Record(key.Path).Entry.Hold
	}
	return outcomes, nil
}
