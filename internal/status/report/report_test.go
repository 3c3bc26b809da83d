package report

import (
	"strings"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/internal/status"
)

func TestJudge(t *testing.T) {
	const unread = "link east:west is down"
	// Each case changes west: a leader and a standby that read from east.
	for name, c := range map[string]struct {
		change             func(west []Answer, leader, standby *status.Sidecar)
		leader             string
		failures, warnings []string
	}{
		"healthy": {
			change: func([]Answer, *status.Sidecar, *status.Sidecar) {},
			leader: "w0",
		},
		"holds, conflicts and a backlog are no failure": {
			change: func(_ []Answer, l, _ *status.Sidecar) {
				l.Holds, l.Conflicts, l.Links[0].State = 1, 2, status.CatchingUp
				l.Links[0].CurrentAsOf = time.Now()
			},
			leader: "w0",
		},
		"a cluster that is still filling": {
			change: func(_ []Answer, l, _ *status.Sidecar) { l.Links[0].State = status.CatchingUp },
			leader: "w0", failures: []string{"east:west is still catching up"},
		},
		"a leader that is not ready": {
			change: func(_ []Answer, l, _ *status.Sidecar) { l.Ready, l.Reason = false, "no bookie" },
			leader: "w0", failures: []string{"west takes no writes: no bookie"},
		},
		"a stale broker": {
			change: func(_ []Answer, l, _ *status.Sidecar) { l.Stale = []string{"broker b1 may be stale"} },
			leader: "w0", failures: []string{"west: broker b1 may be stale"},
		},
		"a broker that only a gateway knows to have no watch": {
			change: func(_ []Answer, _, s *status.Sidecar) {
				s.Gateway = &status.Gateway{BrokersWithoutWatch: []string{"b1:4711"}}
			},
			leader: "w0", failures: []string{"connect from b1:4711"},
		},
		"one that is refreshed": {
			change: func(_ []Answer, l, s *status.Sidecar) {
				l.Watchless, s.Gateway = []string{"b1:8080"}, &status.Gateway{BrokersWithoutWatch: []string{"b1:4711"}}
			},
			leader: "w0",
		},
		"a dead standby is named": {
			change: func(w []Answer, _, _ *status.Sidecar) { w[1] = Answer{API: "w1", Error: "refused"} },
			leader: "w0", warnings: []string{"west: sidecar 1 (w1): refused"},
		},
		"a standby's word for a dead leader is not taken": {
			change:   func(w []Answer, _, s *status.Sidecar) { w[0], s.Leader = Answer{API: "w0", Error: "refused"}, "w0" },
			failures: []string{"west has no leader", unread}, warnings: []string{"(w0): refused"},
		},
		"a starting sidecar does not lead": {
			change:   func(_ []Answer, l, _ *status.Sidecar) { l.Role, l.Ready, l.Reason = status.Starting, false, "no log" },
			failures: []string{"west has no leader", unread}, warnings: []string{"(w0) is not ready: no log"},
		},
		"sidecars of another cluster do not count": {
			change:   func(_ []Answer, l, s *status.Sidecar) { l.Cluster, s.Cluster = "east", "east" },
			failures: []string{"west is unreachable", unread},
			warnings: []string{`(w0): it answers as cluster "east"`, `(w1): it answers as cluster "east"`},
		},
		"a wrong replica": {
			change: func(_ []Answer, _, s *status.Sidecar) { s.Replica = 0 },
			leader: "w0", warnings: []string{"(w1) answers as replica 0"},
		},
		"the one further on leads": {
			change: func(_ []Answer, l, s *status.Sidecar) { s.Role, s.Log.Sequence, s.Links = status.Leader, 9, l.Links },
			leader: "w1", warnings: []string{"(w0) also claims to lead"},
		},
		"a link that is down": {
			change: func(_ []Answer, l, _ *status.Sidecar) { l.Links[0].State = status.Down },
			leader: "w0", failures: []string{unread},
		},
		"a stopped link": {
			change: func(_ []Answer, l, _ *status.Sidecar) { l.Links[0].State = status.Stopped },
			leader: "w0", failures: []string{"east:west is stopped"},
		},
		"a connecting link": {
			change: func(_ []Answer, l, _ *status.Sidecar) { l.Links[0].State = status.Connecting },
			leader: "w0", failures: []string{"east:west is connecting"},
		},
		"a leader that runs another file": {
			change: func(_ []Answer, l, _ *status.Sidecar) { l.Links[0].From = "old" },
			leader: "w0", failures: []string{unread}, warnings: []string{"reads from old"},
		},
		"what sidecars say is passed on": {
			change: func(_ []Answer, l, _ *status.Sidecar) {
				l.Warnings, l.Problems = []string{"careful"}, []status.Problem{{Key: "/k", Reason: "too big"}}
			},
			leader: "w0", warnings: []string{"(w0): careful", "west: /k: too big"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			east := []Answer{{API: "e0", Status: &status.Sidecar{Cluster: "east", Role: status.Leader, Ready: true}}}
			leader := &status.Sidecar{
				Cluster: "west", Role: status.Leader, Ready: true,
				Links: []status.Link{{From: "east", To: "west", State: status.Up}},
			}
			standby := &status.Sidecar{Cluster: "west", Replica: 1, Role: status.Standby, Ready: true}
			west := []Answer{{API: "w0", Status: leader}, {API: "w1", Status: standby}}
			c.change(west, leader, standby)

			r := Judge([]Cluster{{Name: "east", Sidecars: east}, {Name: "west", Sidecars: west}}, cluster.Graph{{From: "east", To: "west"}})
			if r.Healthy != (c.failures == nil) || r.Clusters[1].Leader != c.leader || len(r.Links) != 1 {
				t.Errorf("got %+v", r)
			}
			expectLines(t, r.Failures, c.failures)
			expectLines(t, r.Warnings, c.warnings)
		})
	}
}

func expectLines(t *testing.T, got, want []string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	for i := range want {
		if !strings.Contains(got[i], want[i]) {
			t.Errorf("got %q, want %q in it", got[i], want[i])
		}
	}
}
