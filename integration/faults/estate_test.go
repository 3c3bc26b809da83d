//go:build integration && slow

package faults_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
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
		r.round(round, r.everyLane(), [][]fault{{r.plan(allDownKind, f.Clusters[0])}})
		s.awaitCollection()
		stop()
		s.judge()
		t.Logf("applications after round %d: %v", round+1, s)
	}
	t.Logf("the rounds took %v", time.Since(began).Round(time.Second))
	r.report(slices.Concat(processKinds, bookieKinds, otherKinds, []kind{linkKind, clockKind, allDownKind}))
	for _, c := range f.Clusters {
		expect.Holds(t, c, 0)
	}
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
