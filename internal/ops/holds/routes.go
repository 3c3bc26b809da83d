package holds

import (
	"maps"
	"slices"

	"geosync/internal/api"
	"geosync/policy/document"
)

// The routes.
var (
	ListRoute = api.Route[Query, []Hold]{
		Path: "/v1/holds", Leader: true, Reads: true, Does: "Lists the holds.",
		Conceal: func(list *[]Hold) {
			for _, h := range *list {
				document.ConcealAll(h.Fields)
			}
		},
	}
	DecideRoute = api.Route[Decision, []Outcome]{
		Path: "/v1/holds/decide", Leader: true, Does: "Approves or rejects holds.",
		Names: func(d Decision, outcomes []Outcome) []any {
			return append([]any{"approve", d.Approve, "prefer", d.Prefer}, auditNames(d.Seen, d.DryRun, outcomes)...)
		},
	}
	SeparateRoute = api.Route[Separation, []Outcome]{
		Path: "/v1/holds/separate", Leader: true, Does: "Keeps this cluster's keys apart from others of the same name, or undoes that.",
		Names: func(s Separation, outcomes []Outcome) []any {
			return append([]any{"undo", s.Undo}, auditNames(s.Seen, s.DryRun, outcomes)...)
		},
	}
	ConflictsRoute = api.Route[Query, []Conflict]{
		Path: "/v1/conflicts", Leader: true, Reads: true, Does: "Lists the edits that lost.", Conceal: concealConflicts,
	}
)

// Query chooses keys by a pattern, as Matches takes it.
type Query struct {
	Pattern string `json:"pattern,omitempty"`
	// Prefer has holds described as they would be approved with it.
	Prefer string `json:"prefer,omitempty"`
	// Separated adds the keys that a cluster keeps apart, with that as their reason.
	Separated bool `json:"separated,omitempty"`
	// Examples, if there are many holds, has only so many of each reason described. The rest have no effect and no fields.
	Examples int `json:"examples,omitempty"`
}

// Decision approves or rejects holds, each only in the state that was shown.
type Decision struct {
	Approve bool              `json:"approve"`
	Prefer  string            `json:"prefer,omitempty"`
	Seen    map[string]string `json:"seen"` // by path
	DryRun  bool              `json:"dryRun,omitempty"`
}

// Separation answers first joins, each only in the state that was shown.
type Separation struct {
	Seen   map[string]string `json:"seen"` // by path
	Undo   bool              `json:"undo,omitempty"`
	DryRun bool              `json:"dryRun,omitempty"`
}

func auditNames(seen map[string]string, dryRun bool, outcomes []Outcome) []any {
	var undecided []string
	for _, outcome := range outcomes {
		if outcome.Error != "" {
			undecided = append(undecided, outcome.Path)
		}
	}
	return []any{"keys", slices.Sorted(maps.Keys(seen)), "dryRun", dryRun, "undecided", undecided}
}

// Outcome is what became of one hold.
type Outcome struct {
	Key   string `json:"key"`
	Path  string `json:"path"`
	Error string `json:"error,omitempty"`
	Hold  string `json:"hold,omitempty"` // what it waits for now
	// Effect is what a dry run found that the call would do.
	Effect string `json:"effect,omitempty"`
}
