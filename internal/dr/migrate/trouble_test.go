package migrate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"geosync/internal/ops/holds"
	"geosync/internal/ops/verify"
	"geosync/policy"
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
	want := Drained
	if w.refused == "sync" {
		want = Draining // green may yet lack a subscription that blue has deleted
	}
	if err == nil || report.Done || report.Namespaces[0].Backlog > 0 || w.east.namespaces["acme/b"].Placement.Migrated ||
		report.Namespaces[0].Stage != want || report.Namespaces[1].Stage == Switching {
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

func TestThePlanWarnsOfAnUntestedRelease(t *testing.T) {
	w := newWorld()
	w.east.facts.Release = "4.0.7"
	if got := w.finish(t).Warnings; len(got) != 1 || !strings.Contains(got[0].Problem, "tested only with 4.2") {
		t.Errorf("got %q", got)
	}
}

// withLateSubscription has one appear on blue just before the last mark.
func withLateSubscription() *world {
	w := newWorld()
	w.before = func(call string) error {
		if call == "mark acme/b" {
			w.east.add("acme/b", "late", "s")
		}
		return nil
	}
	return w
}

func TestALateSubscriptionIsRewoundOnce(t *testing.T) {
	w := withLateSubscription()
	w.finish(t)
	w.finish(t)
	if got := strings.Join(w.changes, ", "); !strings.HasSuffix(got, "mark acme/b, create acme/b, rewind acme/b") {
		t.Error(got)
	}
}

func TestNoRunEndsWellAfterMessagesMayHaveBeenMissed(t *testing.T) {
	w := withLateSubscription()
	w.trimmed = []Late{{"late", "s"}}
	for run := range 2 {
		report, err := w.run(t.Context())
		if !errors.Is(err, ErrBlocked) || len(report.Blockers) != 1 || !strings.Contains(report.Blockers[0].Problem, "may have missed messages") {
			t.Fatalf("run %d: %+v, %v", run, report, err)
		}
	}
	w.east.namespaces["acme/b"].Migration = policy.Migration{} // as the fix says
	w.finish(t)
}

func TestAfterAGapInBluesWatchEveryLateSubscriptionIsRewound(t *testing.T) {
	w := halfway(t)
	w.east.namespaces["acme/a"].WatchedSince = 2
	w.west.add("acme/a", "late", "s")
	w.finish(t)
	if !slices.Contains(w.changes, "rewind all of acme/a") {
		t.Error(w.changes)
	}
}
