//go:build integration && slow

package graphs_test

import (
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// The steps are those of docs/rollout.md.
func TestRollOutAndBack(t *testing.T) {
	f := newFederation(t, lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east", Brokers: 2}, {Name: "west"}}})
	east, west := f.Cluster("east"), f.Cluster("west")
	for _, c := range f.Clusters {
		c.UseGateway(false)
		lab.Must(t, c.Init(t.Context()))
		lab.Must(t, c.StartBrokers())
	}
	for _, c := range f.Clusters {
		lab.Must(t, c.WaitReady(t.Context()))
	}
	lab.Must(t, f.RegisterClusters(t.Context()))
	expect.Call(t, east, put, "tenants/shared", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, east, put, "namespaces/shared/orders", "{}")

	both := links("east <-> west")
	watching, trusting := both, both
	watching.watchOnly = true
	trusting.keys = map[string]string{"east": "drift: {deletes: trust}", "west": "drift: {deletes: trust}"}
	admins := startTraffic(t, f.Clusters)
	step := func(name string, do func()) {
		do()
		admins.awaitRounds(t)
		t.Logf("%s: %s", name, admins)
	}
	moveBrokers := func(toGateway bool) {
		for _, c := range f.Clusters {
			c.UseGateway(toGateway)
			for _, broker := range c.Brokers {
				step("moved "+broker.Name, func() {
					lab.Must(t, broker.Stop())
					lab.Must(t, broker.Start())
					lab.Must(t, broker.WaitReady(t.Context()))
					lab.Must(t, c.Sidecars[0].WaitReady(t.Context()))
				})
			}
		}
	}
	sessions := func(c *lab.Cluster, count int) {
		metricIs(t, c.Sidecars[0], "geosync_gateway_sessions", float64(count))
	}

	step("watching", func() {
		f.write(t, watching)
		admins.withoutDeletes(func() {
			lab.Must(t, f.StartSidecars())
			lab.Must(t, f.WaitReady(t.Context()))
			expect.Answers(t, west, "namespaces/shared", "shared/orders")
		})
	})
	step("the gateways are open", func() {
		f.write(t, trusting)
		admins.withoutDeletes(func() { restart(t, east, west) })
	})
	moveBrokers(true)
	sessions(east, 2)
	sessions(west, 1)
	step("rolled out", func() { f.reload(t, both) })
	f.run(t, 0, "verify", "No differences.")

	step("rolling back", func() { f.reload(t, trusting) })
	moveBrokers(false)
	sessions(east, 0)
	sessions(west, 0)

	admins.stop()
	expect.Equal(t, east, west, "/")
	expect.Quiet(t, east, west)
	f.run(t, 0, "verify", "No differences.")
	for _, c := range f.Clusters {
		lab.Must(t, c.Sidecars[0].Stop())
		admins.check(t, c)
		expect.Call(t, c, put, "tenants/without-geosync", `{"allowedClusters":["east","west"]}`)
	}
}
