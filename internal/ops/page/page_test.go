package page

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"geosync/internal/ops/history"
	"geosync/internal/ops/holds"
	"geosync/internal/status"
	"geosync/policy/document"
)

func TestAHealthyFederation(t *testing.T) {
	w := newWorld("east", "west")
	has(t, w.read(true), "✓ Healthy", "east ✓ healthy 5 keys", "east → west ✓ up 0 s 0 1.0 s ago", "No change is held", "No edit has lost")
	if calls := w.listCalls.Load(); calls > 0 {
		t.Errorf("it asked for %d empty lists", calls)
	}
}

func TestThePageRefreshesUnlessPaused(t *testing.T) {
	w := newWorld("east")
	has(t, w.get("/", true).Body.String(), `http-equiv="refresh" content="5"`, `href="?paused"`)
	paused := w.get("/?paused", true).Body.String()
	has(t, paused, "Resume")
	lacks(t, paused, "http-equiv")
}

func TestEachTroubleIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(*world, *status.Sidecar){
		"west ✕ unreachable":       func(w *world, _ *status.Sidecar) { delete(w.statuses, "west") },
		"Not known for west":       func(w *world, _ *status.Sidecar) { delete(w.statuses, "west") },
		"west ✕ no leader 5 keys":  func(_ *world, s *status.Sidecar) { s.Role = status.Starting },
		"west ✕ bypassed":          func(_ *world, s *status.Sidecar) { s.Role, s.Bypass = status.Starting, true },
		"west ✕ not ready":         func(_ *world, s *status.Sidecar) { s.Ready = false },
		"dr is out of sync":        func(_ *world, s *status.Sidecar) { s.Peers = []status.Peer{{Cluster: "dr"}} },
		"Replicating, with 1 hold": func(w *world, _ *status.Sidecar) { w.hold("west", "acme") },
		"west ! degraded":          func(w *world, _ *status.Sidecar) { w.config.Clusters[1].APIs = []string{"west", "dead"} },
		"east → west ! catching-up 3 min 40": func(_ *world, s *status.Sidecar) {
			s.Links[0].State, s.Links[0].LagSeconds, s.Links[0].LagRecords = status.CatchingUp, 180, 40
		},
		// It has no lag to show, but its source knows what it lacks.
		"east → west ✕ down 3 1.0 s ago refused": func(_ *world, s *status.Sidecar) {
			s.Links[0].State, s.Links[0].Sequence, s.Links[0].Error = status.Down, 4, "refused"
		},
		"orders ! failed over to west automatic 2 h ago, by vote fire east is voted down by west, dr 1 decision lost": func(_ *world, s *status.Sidecar) {
			s.Failover = []status.Failover{{
				Group: "orders", Cluster: "west", Automatic: true, Down: map[string][]string{"east": {"west", "dr"}}, Overruled: []status.Decision{{}},
				Decision: &status.Decision{Time: time.Now().Add(-130 * time.Minute), Automatic: true, Reason: "fire"},
			}}
		},
	} {
		w := newWorld("east", "west")
		spoil(w, w.statuses["west"])
		has(t, w.read(true), want)
	}
}

func TestDocumentsShowOnlyToThoseWhoMayRead(t *testing.T) {
	w := newWorld("east", "west")
	w.hold("west", "acme/orders", document.Difference{Field: "allowed_clusters/west", Before: "true"})
	w.conflict("acme/billing", "600", "east", "west")
	w.changes = []history.Change{{Key: "acme/sales", Action: "updated", Cluster: "east", By: "alice", Time: time.Unix(60, 0), Fields: []document.Difference{
		{Field: "auth_policies/destination_auth/persistent:~1~1acme~1sales~1t/bob", After: `["produce"]`},
	}}}
	text := w.read(true)
	has(t, text, "acme/sales auth_policies/destination_auth/persistent://acme/sales/t/bob unset →", "1970-01-01 00:01:00 UTC on east, by alice")
	has(t, text, "acme/orders leave It would delete 2 topics", "allowed_clusters removed west",
		"geosync holds approve acme/orders --cluster west --seen abc123", "geosync holds reject acme/orders --cluster west --seen abc123",
		"acme/billing ttl 3600 from west", "600 from east, 1970-01-01 00:00:00 UTC east, west")
	lacks(t, text, "Sign in")

	text = w.read(false) // with the lists in the cache
	has(t, text, "1 hold on west", "1 on east", "Sign in")
	lacks(t, text, "acme", "allowed_clusters", "3600", "abc123", "alice")
}

func TestSignInChallengesAndThenReturns(t *testing.T) {
	w := newWorld("east")
	refused, admitted := w.get("/?sign-in", false), w.get("/?sign-in", true)
	if refused.Code != http.StatusUnauthorized || !strings.HasPrefix(refused.Header().Get("WWW-Authenticate"), "Basic ") {
		t.Errorf("a stranger gets %d %v", refused.Code, refused.Header())
	}
	if admitted.Code != http.StatusSeeOther || admitted.Header().Get("Location") != "./" {
		t.Errorf("a reader gets %d %v", admitted.Code, admitted.Header())
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = "</code><img src=x onerror=alert(1)>\u202e"
	w := newWorld("east", "west")
	w.hold("west", hostile, document.Difference{Field: hostile, Before: hostile, After: strings.Repeat("long", 1000)})
	w.conflict(hostile, hostile, "east")
	s := w.statuses["west"]
	s.Warnings, s.Links[0].Error, s.Links[0].State = []string{hostile}, hostile, hostile
	s.Failover = []status.Failover{{Group: hostile, Cluster: hostile, Decision: &status.Decision{Reason: hostile}, Down: map[string][]string{hostile: {hostile}}}}
	answer := w.get("/", true)
	has(t, answer.Header().Get("Content-Security-Policy"), "default-src 'none'")
	has(t, answer.Body.String(), `&lt;img src=x onerror=alert(1)&gt;\u202e`, "long…")
	lacks(t, answer.Body.String(), "<img", "\u202e", "<script", "ZgotmplZ", strings.Repeat("long", 51))
}

func TestAHoldsCommandsAreSafeToPaste(t *testing.T) {
	for _, c := range []struct{ key, path, want string }{
		{"acme/orders", "", "acme/orders"},
		{"persistent://a/b/it's $(x); *", "", `'persistent://a/b/it'\''s $(x); *'`},
		{"--yes", "/admin/policies/--yes", "/admin/policies/--yes"},
		{"persistent://a/b/x\ny", "/admin/partitioned-topics/a/b/persistent/x%0Ay", "'/admin/partitioned-topics/a/b/persistent/x%0Ay'"},
	} {
		got := viewHold(holds.Hold{Key: c.key, Path: c.path, Seen: "1", Approvable: true}, "west").Approve
		if want := "geosync holds approve " + c.want + " --cluster west --seen 1"; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	for _, h := range []holds.Hold{{Key: "a", Rejection: "cannot be rejected on west"}, {Key: "a\n", Path: "/a\n", Approvable: true}} {
		if v := viewHold(h, "west"); v.Approve+v.Reject != "" {
			t.Errorf("%+v has the commands %q and %q", h, v.Approve, v.Reject)
		}
	}
}

func TestListsAreBounded(t *testing.T) {
	w := newWorld("a", "b", "c", "d", "e", "f")
	for i := range 30 {
		w.hold("a", fmt.Sprint("held", i), make([]document.Difference, 13)...)
		w.conflict(fmt.Sprint("lost", i, "."), "1", "a")
		w.statuses["a"].Warnings = append(w.statuses["a"].Warnings, "careful")
	}
	w.statuses["b"].Holds, w.statuses["f"].Links[4].State = maxFetchedHolds+1, status.Paused
	text := w.read(true)
	has(t, text, "held9", "And 3 more", "And 20 more. geosync holds --cluster a", "101 holds on b · too many to list here geosync holds --cluster b",
		"lost29.", "And 10 older. geosync conflicts", "and 10 more", "Error e → f ! paused", "And 10 more, none in a worse state")
	lacks(t, text, "held10", "lost9.")
	if calls := w.listCalls.Load(); calls != 2 {
		t.Errorf("it asked for %d lists, want only the two of a", calls)
	}
}

func TestAListThatIsRefusedLeavesItsCount(t *testing.T) {
	w := newWorld("east", "west")
	w.hold("west", "acme")
	w.listErr = errors.New("the token is wrong")
	has(t, w.read(true), "1 hold on west · cannot be listed here: the token is wrong geosync holds --cluster west")
}

func TestASidecarThatHasNotReadItsLogGivesNoAllClear(t *testing.T) {
	w := newWorld("east", "west")
	*w.statuses["west"] = status.Sidecar{Cluster: "west", Role: status.Starting}
	has(t, w.read(true), "No change is held on the other clusters", "Not known for west")
}
