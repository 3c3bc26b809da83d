//go:build integration

package faults_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost
	del  = http.MethodDelete

	sessionTimeout = 5 * time.Second // of the sidecars
)

// pair is east and west, linked both ways, with two sidecars each. East also
// reads a third cluster, which takes connections and never answers.
type pair struct {
	*lab.Federation
	east, west *lab.Cluster
}

func startPair(t testing.TB) pair {
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{
		// ZooKeeper's faults spare the local store, so that they are over soon.
		Clusters: []lab.ClusterOptions{
			{Name: "east", Sidecars: 2, SeparateLocalStore: true},
			{Name: "west", Sidecars: 2, SeparateLocalStore: true},
			{Name: "dead"},
		},
		Links:          []string{"east <-> west", "dead -> east"},
		SessionTimeout: sessionTimeout,
		ClusterConfig:  approval,
	})
	lab.Must(t, err)
	p := pair{f, f.Cluster("east"), f.Cluster("west")}
	lab.Must(t, f.Blackhole("east", "dead"))
	lab.Must(t, lab.StartClusters(t.Context(), p.east, p.west))
	p.settle(t)
	lab.Must(t, f.Register(t.Context(), p.east, p.west))
	lab.Must(t, f.Register(t.Context(), p.west, p.east))
	expect.Holds(t, p.east, 0)
	expect.Holds(t, p.west, 0)
	p.settle(t)
	return p
}

// The steps share one pair, since clusters are slow to boot. Each leaves it whole.
func TestFaults(t *testing.T) {
	p := startPair(t)
	t.Run("a standby forwards writes", p.standbyForwards)
	t.Run("takeover after a clean stop", func(t *testing.T) { p.takeOver(t, (*lab.Sidecar).Stop) })
	t.Run("takeover after a crash", func(t *testing.T) { p.takeOver(t, crash) })
	t.Run("a frozen leader is deposed and changes nothing", p.deposedLeader)
	if expect.Slow {
		t.Run("a dead peer and a silent link", p.silentLink)
	}
	if !p.west.Store.IsOxia() { // which has no ACLs
		t.Run("a key that cannot be applied", p.guardedKey)
	}
	t.Run("documents beyond the limits", p.oversizedDocuments)
	t.Run("random faults", p.randomFaults)
}

func (p pair) settle(t testing.TB) map[string]uint64 {
	t.Helper()
	return settle(t, p.east, p.west)
}

// settle waits until every sidecar is ready and the logs are quiet, and returns their lengths.
func settle(t testing.TB, clusters ...*lab.Cluster) map[string]uint64 {
	t.Helper()
	for _, c := range clusters {
		for _, sidecar := range c.Sidecars {
			lab.Must(t, sidecar.WaitReady(t.Context()))
		}
	}
	return expect.Quiet(t, clusters...)
}

// roles returns a cluster's leader and its standby, and the standby's gateway.
func roles(t testing.TB, c *lab.Cluster) (leader, standby *lab.Sidecar, gateway string) {
	t.Helper()
	expect.Soon(t, c.Name+" has a leader", func() (err error) {
		leader, _, err = expect.Leader(t.Context(), c)
		return err
	})
	if leader == c.Sidecars[0] {
		return leader, c.Sidecars[1], c.GatewayAddrs[1]
	}
	return leader, c.Sidecars[0], c.GatewayAddrs[0]
}

// dial opens a session that outlives every wait, though it sends no pings.
func dial(t testing.TB, gateway string) *zktest.Client {
	hello := zktest.Hello()
	hello.Timeout = time.Minute
	return zktest.Dial(t, gateway, hello)
}

func tenantPath(name string) string { return "/admin/policies/" + name }

func tenantWith(role string) string { return fmt.Sprintf(`{"adminRoles":[%q]}`, role) }

// verdictOf is the code of a reply to a multi, be it in the header or in the body.
func verdictOf(reply wire.Reply) wire.Code {
	if _, code, err := wire.ParseMultiFailure(reply.Body); err == nil {
		return code
	}
	return reply.Code
}

// commit makes a write as a broker would, and ends the test unless it succeeds.
func commit(t testing.TB, client *zktest.Client, w wire.Write) {
	t.Helper()
	if code := verdictOf(client.Insist(w)); code != wire.OK {
		t.Fatalf("the write of %s failed with error %d", w.Path, code)
	}
}

// shows waits until a cluster's store holds a tenant with just this role.
func shows(t testing.TB, c *lab.Cluster, tenant, role string) {
	t.Helper()
	expect.Soon(t, fmt.Sprintf("%s shows %s with the role %s", c.Name, tenant, role), func() error {
		data, err := c.Store.Get(tenantPath(tenant))
		if err == nil && string(data) != tenantWith(role) {
			err = fmt.Errorf("it holds %s", data)
		}
		return err
	})
}
