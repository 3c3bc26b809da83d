//go:build integration && slow

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

const (
	heldTopic = "persistent://old/held/precious"
	contested = "namespaces/old/contested"
)

// upgrade is a pair that the last release has run.
type upgrade struct {
	pair
	t       *testing.T
	backups string
}

// TestTheUpgrade follows the steps of CHANGELOG.md, under traffic.
func TestTheUpgrade(t *testing.T) {
	key := lab.NewKey()
	f, err := lab.ForTest(t).StartFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{
			{Name: "east", Sidecars: 2, Settings: key.Settings()}, {Name: "west", Sidecars: 2, Settings: key.Settings()},
		},
		Links:         []string{"east <-> west"},
		ExtraConfig:   "failover: {shop: {clusters: [east, west], namespaces: [" + mirrored + "]}}",
		ClusterConfig: approval,
		Flavour:       lab.Released,
	})
	lab.Must(t, err)
	lab.Must(t, f.RegisterClusters(t.Context()))
	_, err = lab.Build(t.Context(), expect.Flavour) // so that no sidecar is down for that long
	lab.Must(t, err)
	u := upgrade{pair{f, f.Cluster("east"), f.Cluster("west")}, t, t.TempDir()}
	s := openShop(t, key, f.Clusters)
	u.makeHistory()
	u.showsHistory()
	for _, c := range f.Clusters {
		u.prints("backup "+u.backupOf(c)+" --cluster "+c.Name, "")
	}

	r := newRun(t, f, f.Clusters...)
	stop := s.start(r.rng)
	var steps []fault
	for _, c := range f.Clusters {
		steps = append(steps, r.plan(kind{"replace standby", fault.replaceStandby}, c), r.plan(kind{"replace leader", fault.replaceLeader}, c))
	}
	r.round(0, func() { r.sideBySide(steps) })
	stop()
	f.Flavour = expect.Flavour
	s.judge()
	t.Logf("applications: %v", s)
	u.showsHistory()
	u.prints("verify", "")
	u.answersTheHold()
	u.restores()
}

func (u upgrade) backupOf(c *lab.Cluster) string { return filepath.Join(u.backups, c.Name+".backup") }

// prints waits until a command succeeds with this text.
func (u upgrade) prints(command, text string) {
	u.t.Helper()
	expect.Soon(u.t, command, func() error { return succeeds(u.t, u.Federation, command, text) })
}

// makeHistory leaves a hold, a conflict, a tombstone, a failover decision and compacted logs.
func (u upgrade) makeHistory() {
	t := u.t
	expect.Call(t, u.east, put, "tenants/old", `{"allowedClusters":["east","west"]}`)
	for _, name := range []string{"held", "contested", "deleted", "restored"} {
		expect.Call(t, u.east, put, "namespaces/old/"+name, `{"replication_clusters":["east"]}`)
	}
	expect.Call(t, u.east, post, "namespaces/old/held/allowedClusters", `["east","west"]`)
	expect.Answers(t, u.west, "namespaces/old/held/allowedClusters", "west")
	expect.Call(t, u.east, put, propertyPath("old/restored", "owner")+"/billing", nil)
	expect.Store(t, u.west, heldTopic, "precious")
	expect.Call(t, u.east, post, "namespaces/old/held/allowedClusters", `["east"]`)
	expect.Call(t, u.east, del, "namespaces/old/held", nil)
	expect.Call(t, u.east, del, "namespaces/old/deleted", nil)
	u.settle(t)

	u.Cut("east", "west")
	expect.Call(t, u.east, post, contested+"/maxProducersPerTopic", "111")
	expect.Call(t, u.west, post, contested+"/maxProducersPerTopic", "222")
	lab.Must(t, u.Heal("east", "west"))
	u.settle(t)

	u.prints("failover to west --yes", "")
	for _, c := range u.Clusters {
		u.prints("log compact --cluster "+c.Name, "")
	}
}

func (u upgrade) showsHistory() {
	u.prints("holds --cluster west", "old/held")
	u.prints("conflicts --cluster east", "111")
	for _, c := range u.Clusters {
		expect.Answers(u.t, c, contested+"/maxProducersPerTopic", "222")
		expect.Gone(u.t, c, "namespaces/old/deleted")
		expect.Status(u.t, c, "clients are on west", func(s status.Sidecar) bool { return len(s.Failover) == 1 && s.Failover[0].Cluster == "west" })
	}
	expect.Gone(u.t, u.east, "namespaces/old/held")
}

func (u upgrade) answersTheHold() {
	expect.Stored(u.t, u.west, heldTopic, "precious")
	u.prints("holds reject old/held --cluster west --yes", "")
	expect.Answers(u.t, u.east, "namespaces/old/held", "allowed_clusters")
	for _, c := range u.Clusters {
		expect.Holds(u.t, c, 0)
	}
}

func (u upgrade) restores() {
	expect.Call(u.t, u.east, del, "namespaces/old/restored", nil)
	expect.Gone(u.t, u.west, "namespaces/old/restored")
	u.prints("restore "+u.backupOf(u.east)+" --cluster east --only old/restored --yes", "old/restored")
	for _, c := range u.Clusters {
		expect.Answers(u.t, c, "namespaces/old/restored/properties", `"owner":"billing"`)
	}
}

func (f fault) replaceStandby(ctx context.Context) error {
	standby, err := f.standby(ctx)
	if err != nil {
		return err
	}
	return f.replace(ctx, standby)
}

func (f fault) replaceLeader(ctx context.Context) error {
	leader, err := f.leader(ctx, nil)
	if err != nil {
		return err
	}
	return f.replace(ctx, leader)
}

// replace lasts until the new one has read the log. It is not ready while an older one leads.
func (f fault) replace(ctx context.Context, s *lab.Sidecar) error {
	if s.Flavour != lab.Released {
		return fmt.Errorf("%s was replaced already", s.Name)
	}
	s.Flavour = expect.Flavour
	if err := errors.Join(s.Stop(), s.Start()); err != nil {
		return err
	}
	return until(ctx, s.Name+" reads the log", func(ctx context.Context) error {
		var got status.Sidecar
		err := s.API.Call(ctx, get, "/v1/status", nil, &got)
		if err == nil && (got.Role == status.Starting || got.Log.Keys == 0) {
			err = fmt.Errorf("%+v", got)
		}
		return err
	})
}
