//go:build integration && slow

package faults_test

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/policy/hold"
)

var soak = flag.Duration("soak", 0, "repeat rounds of faults on the estate for this long")

// TestAnEstate breaks what operators have: three clusters that check grants and keep house as by default.
// East has two brokers, and west keeps both stores at the root of one ZooKeeper.
func TestAnEstate(t *testing.T) {
	key := lab.NewKey()
	l := lab.ForTest(t)
	l.Lifetime += *soak
	f, err := l.NewFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{
			{Name: "east", Sidecars: 2, Settings: key.Settings(), Brokers: 2, SeparateLocalStore: true},
			{Name: "west", Sidecars: 2, Settings: key.Settings(), Chroot: "/", SharedRoot: true},
			{Name: "north", Sidecars: 2, Settings: key.Settings()},
		},
		Links:          []string{"east <-> west", "west <-> north", "north <-> east"},
		SessionTimeout: sessionTimeout,
		ExtraConfig:    "mirror: [{namespaces: [" + mirrored + "]}]",
		ClusterConfig:  approval,
		Flavour:        lab.Shifty,
	})
	lab.Must(t, err)
	for _, c := range f.Clusters {
		lab.Must(t, c.Brokers[0].ServeBookieAPI())
	}
	lab.Must(t, f.Start(t.Context()))
	lab.Must(t, f.RegisterClusters(t.Context()))
	s := openShop(t, key, f.Clusters)
	s.idle = f.Clusters[1:]
	r := newRun(t, f, f.Clusters...)

	began := time.Now()
	for round := 0; round == 0 || time.Since(began) < *soak && !t.Failed(); round++ {
		stop := s.start(r.rng)
		r.round(round, func() {
			r.sideBySide(r.everyLane()...)
			r.duringHousekeeping(s)
			r.outages(s)
		})
		stop()
		r.keepGrants()
		s.judge()
		r.restartWatchless()
		t.Logf("applications after round %d: %v", round+1, s)
	}
	t.Logf("the rounds took %v", time.Since(began).Round(time.Second))
	r.report(slices.Concat(processKinds, bookieKinds, otherKinds, []kind{linkKind, clockKind, allDownKind}))
	expect.Soon(t, "verify passes", func() error { return succeeds(t, f, "verify", "") })
}

// everyLane has each kind on each cluster.
func (r *run) everyLane() (lanes [][]fault) {
	for _, c := range r.clusters {
		lanes = append(lanes, r.deal(slices.Concat(processKinds, bookieKinds), c))
	}
	for _, kinds := range [][]kind{otherKinds, {linkKind}, {clockKind}} {
		lanes = append(lanes, r.deal(kinds, r.clusters...))
	}
	return lanes
}

// duringHousekeeping spares the brokers until one has collected an idle topic, which takes two minutes from its start.
func (r *run) duringHousekeeping(s *shop) {
	const patience = 6 * time.Minute
	before := s.collected()
	for began := time.Now(); s.collected() == before; {
		if time.Since(began) > patience {
			r.t.Fatal("no broker collects an idle topic")
		}
		var lanes [][]fault
		for _, c := range r.clusters {
			lanes = append(lanes, r.deal(sidecarKinds, c))
		}
		r.sideBySide(lanes...)
	}
}

// outages takes every sidecar down: first within a broker's session, and then beyond it.
func (r *run) outages(s *shop) {
	short, long := r.plan(allDownKind, r.clusters[0]), r.plan(allDownKind, r.clusters[0])
	long.hold = 45 * time.Second
	r.sideBySide([]fault{short})
	s.withoutStore(func() { r.sideBySide([]fault{long}) })
}

// keepGrants answers as an operator does when a fault has hidden whether a topic was collected or its last role revoked.
func (r *run) keepGrants() {
	for _, c := range r.clusters {
		expect.Soon(r.t, c.Name+" holds nothing", func() error {
			result, err := r.Run(r.t.Context(), "holds", "--cluster", c.Name)
			if err != nil || result.Status == 0 && !strings.Contains(result.Stdout, "held for") {
				return err
			}
			if strings.Contains(result.Stdout, "held for "+hold.Revocation) {
				r.t.Logf("%s asks its operator:\n%s", c.Name, result.Stdout)
				err = succeeds(r.t, r.Federation, "holds reject "+unmirrored+" --yes --cluster "+c.Name, "")
			}
			return errors.Join(errors.New(result.String()), err)
		})
	}
}

// restartWatchless does what `status` asks for after a long outage.
func (r *run) restartWatchless() {
	for _, c := range r.clusters {
		s := expect.Status(r.t, c, "it has checked its brokers", func(s status.Sidecar) bool { return !s.Checking })
		for _, b := range c.Brokers {
			if slices.Contains(s.Watchless, b.WebAddr) {
				r.t.Logf("%s has lost its watch", b.Name)
				lab.Must(r.t, errors.Join(b.Stop(), b.Start(), b.WaitReady(r.t.Context())))
			}
		}
	}
	settle(r.t, r.clusters...)
}
