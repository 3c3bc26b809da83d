package migrate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"geosync/internal/ops/holds"
	"geosync/internal/ops/verify"
)

// lateTroubles each must keep acme/b from being marked, however late they come.
var lateTroubles = map[string]func(*world){
	"a hold":             func(w *world) { w.west.held = []holds.Hold{{Path: "/admin/policies/acme/b"}} },
	"drift":              func(w *world) { w.differences = []verify.Difference{{Path: "/admin/policies/acme/b"}} },
	"a mark on green":    func(w *world) { w.west.namespaces["acme/b"].Placement.Migrated = true },
	"all green's mark":   func(w *world) { w.west.facts.Redirection.WholeCluster = true },
	"a terminated topic": func(w *world) { w.west.namespaces["acme/b"].Topics[0].Terminated = true },
	"a link down":        func(w *world) { w.refused = "sync" },
	"a refused mark":     func(w *world) { w.refused = "mark acme/b" },
}

func (w *world) expectFirstAlone(t *testing.T, report Report, err error) {
	t.Helper()
	if err == nil || report.Done || w.east.namespaces["acme/b"].Placement.Migrated ||
		report.Namespaces[0].Stage != Drained || report.Namespaces[1].Stage == Switching {
		t.Errorf("%+v, %v, after %q", report, err, w.changes)
	}
}

func TestLateTroubleStopsTheMarksButNotTheFollowing(t *testing.T) {
	for name, spoil := range lateTroubles {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.before = func(call string) error {
				if call == "mark acme/a" {
					spoil(w)
				}
				return nil
			}
			report, err := w.run(t.Context())
			w.expectFirstAlone(t, report, err)
		})
	}
}

// halfway returns a world in which acme/a is marked, and has a topic to reopen.
func halfway(t *testing.T) *world {
	w := newWorld()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.before = func(string) error {
		if slices.Contains(w.changes, "mark acme/a") {
			cancel()
		}
		return nil
	}
	if _, err := w.run(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	w.east.namespaces["acme/a"].Topics[0].Shut = true
	return w
}

func TestAResumedRunFollowsDespiteTrouble(t *testing.T) {
	for name, spoil := range lateTroubles {
		t.Run(name, func(t *testing.T) {
			w := halfway(t)
			spoil(w)
			report, err := w.run(t.Context())
			w.expectFirstAlone(t, report, err)
		})
	}
}

func TestARunWithOtherURLsFollowsNothing(t *testing.T) {
	w := halfway(t)
	w.changes, w.west.facts.URLs.Broker = nil, "pulsar://other:6650"
	if _, err := w.run(t.Context()); !errors.Is(err, ErrBlocked) || len(w.changes) > 0 {
		t.Errorf("%v after %q", err, w.changes)
	}
}

func TestALiftedMarkIsSetAgain(t *testing.T) {
	w := newWorld()
	w.before = func(call string) error {
		if call == "mark acme/b" {
			w.east.namespaces["acme/a"].Placement.Migrated = false
		}
		return nil
	}
	w.finish(t)
}

func TestThePlanWarnsOfWaysToMissMessages(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"east does not copy subscriptions itself": func(w *world) { w.east.facts.Brokers[0].CopiesSubscriptions = false },
		"acme/b that has had no consumer for 5":   func(w *world) { w.east.namespaces["acme/b"].Placement.ExpiryMinutes = 5 },
		"acme/b that has had no consumer for 6":   func(w *world) { w.west.namespaces["acme/b"].Placement.ExpiryMinutes = 6 },
		"by default, west deletes":                func(w *world) { w.west.facts.Brokers[0].ExpiryMinutes = 7 },
		"tested only with 4.2":                    func(w *world) { w.east.facts.Release = "4.0.7" },
	} {
		w := newWorld()
		spoil(w)
		if got := w.finish(t).Warnings; len(got) != 1 || !strings.Contains(got[0].Problem, want) {
			t.Errorf("%s: got %q", want, got)
		}
	}
}
