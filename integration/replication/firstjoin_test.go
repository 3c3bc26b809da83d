//go:build integration && slow

package replication_test

import (
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

// The brokers write straight to their stores, from before any sidecar runs.
func TestFirstJoinWithRelay(t *testing.T) {
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{
		Clusters:  []lab.ClusterOptions{{Name: "east"}, {Name: "west"}, {Name: "dr"}},
		WatchOnly: []string{"east", "west", "dr"},
		Links:     []string{"east <-> west", "{link: west -> dr, exclude: [private]}"},
	})
	lab.Must(t, err)
	east, west, dr := f.Cluster("east"), f.Cluster("west"), f.Cluster("dr")
	for _, c := range f.Clusters {
		lab.Must(t, c.Init(t.Context()))
		lab.Must(t, c.StartBrokers())
	}
	for _, c := range f.Clusters {
		lab.Must(t, c.WaitReady(t.Context()))
	}
	lab.Must(t, f.RegisterClusters(t.Context()))
	topics := []string{"persistent://acme/orders/invoices", "persistent://public/default/events"}
	for _, c := range []*lab.Cluster{east, west} {
		expect.Call(t, c, put, "tenants/acme", map[string]any{"allowedClusters": []string{c.Name}})
		expect.Call(t, c, put, "namespaces/acme/orders", "{}")
		expect.Call(t, c, put, "namespaces/acme/only-"+c.Name, "{}")
		expect.Call(t, c, put, "persistent/acme/only-"+c.Name+"/parts/partitions", "2")
		for _, topic := range topics {
			expect.Store(t, c, topic, "from "+c.Name)
		}
	}
	expect.Call(t, east, post, "namespaces/acme/orders/messageTTL", "86400")
	// West's is the older, though east's sidecar is to start first.
	expect.Call(t, west, put, "tenants/twins", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, east, put, "tenants/twins", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, west, put, "namespaces/twins/orders", `{"replication_clusters":["east"],"allowed_clusters":["east","west"],"max_producers_per_topic":11}`)
	expect.Call(t, east, put, "namespaces/twins/orders", `{"replication_clusters":["east"],"allowed_clusters":["east","west"],"max_producers_per_topic":10}`)
	expect.Call(t, east, put, "tenants/private", `{"allowedClusters":["east"]}`)
	expect.Call(t, dr, put, "tenants/dr-only", `{"allowedClusters":["dr"]}`)
	own, err := west.Store.Get("/admin/policies/acme/orders")
	lab.Must(t, err)

	plans(t, f, "west", "+ create acme/only-east", "+ create persistent://acme/only-east/parts", "! hold acme/orders: held for join", "where it has 1 topic")
	plans(t, f, "east", "max_producers_per_topic: 10 -> 11")
	if znodes, err := west.Store.Dump("/geosync"); err != nil || len(znodes) > 0 {
		t.Errorf("the plan wrote %q, %v", znodes, err)
	}

	lab.Must(t, east.StartSidecars())
	expect.Status(t, east, "it has logged its keys", func(s status.Sidecar) bool { return s.Log.Keys > 5 })
	lab.Must(t, f.Start(t.Context()))
	for _, c := range []*lab.Cluster{east, west} {
		expect.Answers(t, c, "namespaces/twins/orders/maxProducersPerTopic", "11")
	}
	expect.Answers(t, west, "namespaces/acme", "acme/only-east")
	expect.Answers(t, east, "namespaces/acme", "acme/only-west")
	expect.Answers(t, west, "tenants", "private")
	expect.Equal(t, east, west, "/only-")
	expect.Equal(t, east, dr, "/only-") // by relay
	for _, c := range []*lab.Cluster{east, west} {
		expect.Holds(t, c, 1) // acme/orders was made on both, and has topics on both
		for _, topic := range topics {
			expect.Stored(t, c, topic, "from "+c.Name)
		}
	}
	expect.Quiet(t, f.Clusters...)
	arrives(t, west, "/admin/policies/acme/orders", own)
	expect.Gone(t, dr, "tenants/private")
	expect.Gone(t, west, "tenants/dr-only")

	// With no gateway, a delete that the watch sees is the only kind there is.
	expect.Call(t, east, del, "persistent/acme/only-east/parts/partitions", nil)
	expect.Call(t, east, del, "namespaces/acme/only-east", nil)
	expect.Gone(t, dr, "namespaces/acme/only-east")
	expect.Quiet(t, f.Clusters...)
	expect.Gone(t, east, "namespaces/acme/only-east")

	// With logs, a plan shows only what a new link would bring.
	lab.Must(t, f.SetLinks("east <-> west", "west -> dr"))
	plans(t, f, "dr", "+ create private", "1 to create")
}
