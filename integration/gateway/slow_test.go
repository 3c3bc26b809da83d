//go:build integration && slow

package gateway_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/store/zookeeper/gateway"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// past outlasts a session, and Java's client too, which expires itself after four thirds of its timeout.
func past(session time.Duration) time.Duration { return session * 3 / 2 }

// startRealSite starts one cluster with real sidecars, and the tenant acme.
func startRealSite(t *testing.T, opts lab.ClusterOptions, brokerSession time.Duration) *site {
	opts.Name = "east"
	opts.Settings = map[string]string{"metadataStoreSessionTimeoutMillis": strconv.FormatInt(brokerSession.Milliseconds(), 10)}
	federation, err := lab.ForTest(t).StartFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{opts}})
	lab.Must(t, err)
	s := &site{federation.Clusters[0], t}
	lab.Must(t, s.createTenant("acme"))
	return s
}

func TestNoReleaseGoesStale(t *testing.T) {
	const session = 10 * time.Second
	for _, release := range lab.Releases() {
		t.Run(release, func(t *testing.T) {
			s := startRealSite(t, lab.ClusterOptions{Release: release}, session)
			lab.Must(t, s.lifeOfANamespace("first"))
			s.missNothing("reconnect", 0)
			s.missNothing("expiry", past(session))
			want(t, "the session was replaced", strings.Contains(s.Sidecars[0].Log(), "gave a broker a fresh session"), true)
		})
	}
}

func TestTwoBrokersOnAnEnsemble(t *testing.T) {
	const session = 20 * time.Second
	s := startRealSite(t, lab.ClusterOptions{Brokers: 2, Ensemble: 3, Sidecars: 2}, session)
	step := func(name string, do func(*site)) { t.Run(name, func(t *testing.T) { do(&site{s.Cluster, t}) }) }
	step("same as ZooKeeper", func(s *site) {
		seed := expect.Seed(s.t)
		for i, address := range s.GatewayAddrs {
			compareWithZooKeeper(s.t, s.Cluster, address, seed+uint64(i), 200)
		}
	})
	step("rolling restart fails no admin call", func(s *site) { restartUnderLoad(s, 8) })
	step("no broker misses a change while it reconnects", func(s *site) { s.missNothing("reconnect", 0) })
	step("nor while each member of the ensemble dies", (*site).loseEachMember)
	step("nor while each sidecar is frozen", (*site).freezeEachSidecar)
}

// A frozen sidecar finds such a write in its socket. A follower would answer its sync as if nothing had happened.
func TestALateWriteOfASessionThatHasMovedIsDropped(t *testing.T) {
	const acme, session = "/root/admin/policies/acme", 8 * time.Second
	servers, err := lab.ForTest(t).StartZooKeeper(t.Context(), lab.ZooKeeperOptions{Members: 3})
	lab.Must(t, err)
	lab.Must(t, servers.Store("").Put(acme, []byte("0")))
	leader := newWriter(t, servers, "/root")
	for i := range servers.Members {
		g := serve(t, &lab.ZooKeeper{Members: servers.Members[i : i+1]}, leader, "", gateway.Options{})
		hello := zktest.Hello()
		hello.Timeout = session
		old := zktest.Dial(t, g.address, hello)
		want(t, "a write before the move", verdict(old.Insist(zktest.Set(acme, "before"))), wire.OK)
		silence := time.After(session * 2 / 3) // after which a client leaves
		moved := zktest.Dial(t, servers.Addrs()[(i+1)%3], old.Resume())
		want(t, "a write after it", verdict(moved.Multi(zktest.Set(acme, "after"))), wire.OK)
		<-silence

		old.Send(wire.OpMulti, wire.Multi(zktest.Set(acme, "late")))
		_, _ = wire.ReadFrame(old, wire.MaxReplyBytes) // a refusal, or the end of the connection
		moved.Do(wire.OpSync, wire.SyncRequest().Body)
		want(t, "the data", data(t, moved, acme), "after")
	}
}

// missNothing crashes every sidecar for so long, and changes the store meanwhile.
func (s *site) missNothing(name string, outage time.Duration) {
	// Through the log, so that the crash leaves no unapplied record to replace the next write.
	lab.Must(s.t, s.call(http.MethodPost, "tenants/acme", map[string][]string{"adminRoles": {"before-" + name}, "allowedClusters": {s.Name}}, nil))
	s.awaitRole("before-" + name)
	s.awaitTenant("acme")

	for _, sidecar := range s.Sidecars {
		sidecar.Kill()
	}
	over := time.After(outage)
	s.setRole("during-" + name)
	lab.Must(s.t, s.Store.Put("/admin/policies/"+name, []byte("{}")))
	<-over
	lab.Must(s.t, s.StartSidecars())

	s.awaitRole("during-" + name)
	s.awaitTenant(name)
	s.setRole("after-" + name)
	s.awaitRole("after-" + name)
	s.awaitSidecars()
	lab.Must(s.t, s.createTenant("after-"+name))
	s.awaitTenant("after-" + name)
}

func (s *site) awaitSidecars() {
	for _, sidecar := range s.Sidecars {
		lab.Must(s.t, sidecar.WaitReady(s.t.Context()))
	}
}

func (s *site) awaitTenant(name string) {
	s.t.Helper()
	for _, broker := range s.Brokers {
		lab.Eventually(s.t, zktest.Patience, broker.Name+" to list "+name, func() error {
			var tenants []string
			err := broker.Admin.Call(s.t.Context(), http.MethodGet, "/admin/v2/tenants", nil, &tenants)
			return errors.Join(err, unless(slices.Contains(tenants, name), fmt.Sprint("it lists ", tenants)))
		})
	}
}

func (s *site) loseEachMember() {
	for _, member := range s.ZooKeeper.Members {
		member.Kill()
		expect.Soon(s.t, "a quorum", func() error { return s.putRole(member.Name) })
		s.awaitRole(member.Name)
		lab.Must(s.t, member.Start())
		lab.Must(s.t, s.ZooKeeper.WaitReady(s.t.Context()))
		s.awaitSidecars()
	}
}

// freezeEachSidecar makes every broker leave a silent sidecar at least once.
func (s *site) freezeEachSidecar() {
	for _, sidecar := range s.Sidecars {
		lab.Must(s.t, sidecar.Freeze())
		s.setRole(sidecar.Name)
		s.awaitRole(sidecar.Name)
		lab.Must(s.t, sidecar.Thaw())
		s.awaitSidecars()
	}
}

// TestBrokerOutlivesALongOutage has Pulsar's own timeout, and a missed delete.
func TestBrokerOutlivesALongOutage(t *testing.T) {
	const pulsarDefault = 30 * time.Second
	startSoloSite(t, pulsarDefault).outage(past(pulsarDefault))
}
