package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"geosync/configs"
	"geosync/internal/ops/holds"
	"geosync/internal/ops/verify"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
)

func (w *world) finish(t *testing.T) Report {
	t.Helper()
	report, err := w.run(t.Context())
	if err != nil || !report.Done {
		t.Fatalf("%+v, %v", report, err)
	}
	for _, name := range []string{"acme/a", "acme/b"} {
		blue := w.east.namespaces[name]
		if lacked := blue.awaited().without(w.west.namespaces[name].Contents).first(); lacked != "" || blue.progress().Stage != Drained {
			t.Fatalf("%s is %s, and west lacks %q, after %q", name, blue.progress().Stage, lacked, w.changes)
		}
	}
	return report
}

func TestAllIsPreparedBeforeAnyMark(t *testing.T) {
	w := newWorld()
	w.finish(t)
	w.finish(t) // a repeat changes nothing
	if got, want := strings.Join(w.changes, ", "), "admit acme/a, admit acme/b, create acme/a, create acme/b, mark acme/a, mark acme/b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Each run is cut short at another call, and a topic appears just before each mark.
func TestResumesFromAnyPoint(t *testing.T) {
	for cut := 1; ; cut++ {
		w := newWorld()
		ctx, cancel := context.WithCancel(t.Context())
		w.before = func(call string) error {
			if name, ok := strings.CutPrefix(call, "mark "); ok {
				w.east.add(name, fmt.Sprint("late", w.calls), "s")
			}
			if w.calls == cut {
				cancel()
			}
			return nil
		}
		report, err := w.run(ctx)
		cancel()
		w.finish(t)
		if err == nil {
			if !report.Done || cut < 30 {
				t.Errorf("a run that is cut at call %d ends well, with %+v", cut, report)
			}
			return
		}
	}
}

func TestWhatAppearsWhileAnotherSwitchesIsCopiedBeforeItsMark(t *testing.T) {
	w := newWorld()
	w.before = func(call string) error {
		if call == "mark acme/a" {
			w.east.add("acme/b", "late", "s")
		}
		return nil
	}
	w.finish(t)
	if got := strings.Join(w.changes, ", "); !strings.HasSuffix(got, "create acme/b, mark acme/b") {
		t.Error(got)
	}
}

func TestFollowingOutlastsARestartOfBlue(t *testing.T) {
	w, down := newWorld(), 0
	w.before = func(call string) error {
		if call == "mark acme/b" {
			w.east.namespaces["acme/a"].Topics[0].Shut = true
			down = 10
			return nil
		}
		down--
		if down > 0 {
			return errors.New("connection refused")
		}
		return nil
	}
	if report := w.finish(t); !slices.Contains(w.changes, "reopen acme/a") || len(report.Warnings) != 1 {
		t.Errorf("%q, %+v", w.changes, report.Warnings)
	}
}

func TestFollowingGivesUpOnADeadCluster(t *testing.T) {
	w, dead := newWorld(), errors.New("connection refused")
	w.before = func(string) error {
		if slices.Contains(w.changes, "mark acme/a") {
			return dead
		}
		return nil
	}
	if report, err := w.run(t.Context()); !errors.Is(err, dead) || report.Done {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestBlockersComeBeforeAnyChange(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"Pulsar 3.0.7": func(w *world) { w.east.facts.Release = "3.0.7" },
		"the broker b of east never looks": func(w *world) {
			w.east.facts.Brokers = append(w.east.facts.Brokers, admin.MigrationSettings{Broker: "b"})
		},
		"acme/b that has had no consumer for 6": func(w *world) { w.west.namespaces["acme/b"].Placement.ExpiryMinutes = new(6) },
		"acme/b that has had no consumer for 7": func(w *world) {
			w.west.facts.Brokers[0].ExpiryMinutes, w.west.namespaces["acme/a"].Placement.ExpiryMinutes = 7, new(0)
		},
		"no link carries the kind schemas":  func(w *world) { w.cfg.Links[0].Filter.Without = []policy.Kind{policy.Schemas} },
		"all of east is marked":             func(w *world) { w.east.facts.Redirection.WholeCluster = true },
		"all of west is marked":             func(w *world) { w.west.facts.Redirection.WholeCluster = true },
		"west has no record of the cluster": func(w *world) { w.west.facts.Records = []string{"west"} },
		"that of east itself":               func(w *world) { w.west.facts.URLs = w.east.facts.URLs },
		"clients is that of east":           func(w *world) { w.cfg.Clusters[0].Pulsar = "pulsar://a:6650,WEST:6650/" },
		"clients is that of dr": func(w *world) {
			w.cfg.Clusters = append(w.cfg.Clusters, configs.Cluster{Name: "dr", Pulsar: "pulsar://west:6650"})
		},
		"no link carries acme/b":          func(w *world) { w.cfg.Links[0].Filter.Exclude = []string{"acme/b"} },
		"east does not serve acme/b":      func(w *world) { w.east.namespaces["acme/b"].Placement.Replication = []string{"dr"} },
		"west would start to replicate":   func(w *world) { w.east.namespaces["acme/b"].Placement.Replication = []string{"east", "dr"} },
		"west has itself migrated acme/b": func(w *world) { w.west.namespaces["acme/b"].Placement.Migrated = true },
		"west holds a change of acme/b (revocation)": func(w *world) {
			w.west.held = []holds.Hold{{Key: "acme/b", Path: "/admin/policies/acme/b", Reason: "revocation", Unclear: true}}
		},
		"west holds a change of acme (join)": func(w *world) {
			w.west.held = []holds.Hold{{Key: "acme", Path: "/admin/policies/acme", Reason: "join"}}
		},
		"no link carries persistent://acme/a/p ": func(w *world) {
			w.cfg.Links[0].Filter.Without = []policy.Kind{policy.PartitionedTopic}
			w.east.add("acme/a", "p-partition-0", "s")
		},
		"the cluster lists of acme/a are local": func(w *world) {
			w.cfg.Clusters[1].Scope.Local = []policy.Local{{Namespaces: []string{"acme/a"}, Fields: []string{"replication_clusters", "allowed_clusters"}}}
		},
		"sends the clients of other/c to pulsar://dr:6650": func(w *world) {
			w.east.facts.Redirection.To.Broker, w.east.namespaces["other/c"].Placement.Migrated = "pulsar://dr:6650", true
		},
	} {
		w := newWorld()
		spoil(w)
		report, err := w.run(t.Context())
		if !errors.Is(err, ErrBlocked) || len(w.changes) > 0 || len(report.Blockers) != 1 || !strings.Contains(report.Blockers[0].Problem, want) {
			t.Errorf("%s: got %v and %q after %q", want, err, report.Blockers, w.changes)
		}
	}
}

func TestOnlyTroubleInTheChosenNamespacesBlocks(t *testing.T) {
	w := newWorld()
	w.differences, w.west.held = []verify.Difference{{Path: "/admin/policies/other/c"}}, []holds.Hold{{Path: "/admin/policies/other"}}
	w.east.facts.Redirection.To.Broker = "pulsar://unused:6650"
	w.finish(t)

	w = newWorld()
	w.differences = []verify.Difference{{Path: "/admin/partitioned-topics/acme/b/persistent/p"}}
	if _, err := w.run(t.Context()); !errors.Is(err, ErrBlocked) || slices.Contains(w.changes, "mark acme/a") {
		t.Errorf("with a difference: %v after %q", err, w.changes)
	}
}
