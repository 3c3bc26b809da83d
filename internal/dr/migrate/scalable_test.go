package migrate

import (
	"errors"
	"slices"
	"testing"

	"geosync/internal/pulsar/admin"
)

// Each run has the topic appear before another call, up to the mark itself.
func TestAScalableTopicBlocksWheneverItAppears(t *testing.T) {
	for at, last := 1, false; !last; at++ {
		w := newWorld()
		w.before = func(call string) error {
			if w.calls == at {
				last = call == "mark acme/a"
				blue := w.east.namespaces["acme/a"]
				blue.Topics = append(blue.Topics, admin.TopicState{Name: "wide", Scalable: true, Shut: true})
			}
			return nil
		}
		report, err := w.run(t.Context())
		if !errors.Is(err, ErrBlocked) || len(report.Blockers) != 1 || report.Done || report.Any(Drained) {
			t.Fatalf("at call %d: %+v, %v", at, report, err)
		}
		copied := slices.ContainsFunc(w.west.namespaces["acme/a"].Topics, func(t admin.TopicState) bool { return t.Name == "wide" })
		if copied || slices.Contains(w.changes, "mark acme/b") {
			t.Fatalf("at call %d: %q", at, w.changes)
		}
		if slices.Contains(w.changes, "mark acme/a") && w.east.namespaces["acme/a"].Topics[0].Subscriptions[0].Backlog > 0 {
			t.Fatalf("at call %d, the other topic was not followed: %+v", at, report)
		}
	}
}
