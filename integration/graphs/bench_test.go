//go:build integration

package graphs_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	peerDelay = 200 * time.Millisecond
	// Writes start at a fixed rate, so that slow ones do not thin out the load.
	writeInterval = 10 * time.Millisecond
	writesPerTurn = 250
	sessions      = 64
)

// BenchmarkConcerns times writes through west's gateway under each concern, with
// and without a delay to one of its two peers. Each iteration gives all a turn.
func BenchmarkConcerns(b *testing.B) {
	concerns, rules := []string{"local", "1", "majority", "all"}, "writeConcern:"
	var tenants []string
	for _, peers := range concerns {
		tenants = append(tenants, "peers-"+peers)
		rules += fmt.Sprintf("\n  - {namespaces: [peers-%s/*], peers: %[1]s, clusters: [west]}", peers)
	}
	l := lab.ForTest(b)
	l.FullJIT = true
	c, err := l.StartFederation(b.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east", Sidecars: 2}, {Name: "west"}, {Name: "hub"}},
		Links:    []string{"west -> east", "west -> hub"}, ExtraConfig: rules,
	})
	lab.Must(b, err)
	lab.Must(b, c.RegisterClusters(b.Context()))
	west := c.Cluster("west")
	for _, tenant := range tenants {
		expect.Call(b, west, put, "tenants/"+tenant, everywhere)
	}
	inSync(b, west, "east", "hub")
	conns := make([]*zk.Conn, sessions)
	for i := range conns {
		conns[i] = expect.Gateway(b, west)
	}
	made := 0
	turn := func(tenant string, count int) []time.Duration {
		took := make([]time.Duration, count)
		var writes sync.WaitGroup
		tick := time.NewTicker(writeInterval)
		defer tick.Stop()
		for i := range took {
			<-tick.C
			made++
			create := &zk.CreateRequest{Path: fmt.Sprint(west.Store.Chroot(), "/admin/policies/", tenant, "/n", made), Data: []byte(onAll), Acl: zk.WorldACL(zk.PermAll)}
			writes.Go(func() {
				began := time.Now()
				if err := expect.Multi(conns[i%sessions], create); err != nil {
					b.Error(err)
				}
				took[i] = time.Since(began)
			})
		}
		writes.Wait()
		return took
	}
	turn("peers-all", 12*writesPerTurn) // for the JIT

	took := map[string][2][]time.Duration{}
	for b.Loop() {
		for _, tenant := range tenants {
			for i, delay := range []time.Duration{0, peerDelay} {
				c.SetDelay("west", "hub", delay)
				both := took[tenant]
				both[i] = append(both[i], turn(tenant, writesPerTurn)...)
				took[tenant] = both
				expect.Quiet(b, c.Clusters...)
			}
		}
	}
	for _, tenant := range tenants {
		near, delayed := took[tenant][0], took[tenant][1]
		b.Logf("%s: %d writes each; p50, p99, p99.9: %v undelayed, %v delayed; p99 ratio %.2f",
			tenant, len(near), quantiles(near), quantiles(delayed), float64(quantiles(delayed)[1])/float64(quantiles(near)[1]))
	}
}

func quantiles(samples []time.Duration) (found []time.Duration) {
	slices.Sort(samples)
	for _, q := range []float64{0.5, 0.99, 0.999} {
		found = append(found, samples[int(q*float64(len(samples)-1))].Round(10*time.Microsecond))
	}
	return found
}
