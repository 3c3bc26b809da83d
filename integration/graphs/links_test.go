//go:build integration

package graphs_test

import (
	"maps"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

func (w trio) ring(t *testing.T) {
	const path = policies + "ring/orders"
	w.reload(t, links("east -> west", "west -> hub", "hub -> east"))
	newNamespaces(t, w.east, "ring", []string{"orders"}, w.west, w.hub)
	// Or hub's broker would fill in this default, and its sidecar take that out by a second write.
	expect.Call(t, w.east, post, "namespaces/ring/orders/isAllowAutoUpdateSchema", true)
	for i, origin := range w.Clusters {
		want, versions := expect.Quiet(t, w.Clusters...), map[string]int32{}
		for _, c := range w.Clusters {
			want[c.Name]++
			versions[c.Name] = stat(t, c, path).Version + 1
		}
		ttl := strings.Repeat("7", i+2)
		expect.Call(t, origin, post, "namespaces/ring/orders/messageTTL", ttl)
		for _, c := range w.Clusters {
			expect.Answers(t, c, "namespaces/ring/orders/messageTTL", ttl)
		}
		if got := expect.Quiet(t, w.Clusters...); !maps.Equal(got, want) {
			t.Errorf("after a write on %s the logs have %v records, want %v", origin.Name, got, want)
		}
		for _, c := range w.Clusters {
			if got := stat(t, c, path).Version; got != versions[c.Name] {
				t.Errorf("after a write on %s the znode of %s has version %d, want %d", origin.Name, c.Name, got, versions[c.Name])
			}
		}
	}
}

func (w trio) filters(t *testing.T) {
	const topic = "/admin/partitioned-topics/shop/orders/persistent/invoices"
	narrow := links("{link: east -> west, include: [shop/*], exclude: [shop/scratch-*], excludeKinds: [partitionedTopics]}", "west -> hub")
	w.reload(t, narrow)
	newNamespaces(t, w.east, "private", []string{"kept", "dropped"})
	newNamespaces(t, w.east, "shop", []string{"scratch-1", "orders"})
	expect.Call(t, w.east, put, "persistent/shop/orders/invoices/partitions", "2")
	expect.Answers(t, w.hub, "namespaces/shop", "shop/orders") // with its tenant, and by relay
	expect.Quiet(t, w.Clusters...)
	for _, c := range []*lab.Cluster{w.west, w.hub} {
		for _, path := range []string{policies + "private", policies + "shop/scratch-1", topic} {
			absent(t, c, path)
		}
	}
	w.run(t, 0, "verify", "No differences.")

	w.reload(t, links("east -> west", "west -> hub"))
	expect.Equal(t, w.east, w.hub, "/private")
	expect.Equal(t, w.east, w.hub, "/shop")

	before := expect.Quiet(t, w.Clusters...)
	w.reload(t, narrow)
	expect.Call(t, w.east, post, "namespaces/private/kept/messageTTL", "55")
	expect.Call(t, w.east, del, "namespaces/private/dropped", nil)
	if after := expect.Quiet(t, w.Clusters...); after["west"] != before["west"] {
		t.Errorf("narrowing took west's log from %d records to %d", before["west"], after["west"])
	}
	stores(t, w.west, policies+"private/dropped", "replication_clusters")
	stores(t, w.west, topic, "partitions")

	w.reload(t, links("east -> west", "west -> hub"))
	expect.Answers(t, w.hub, "namespaces/private/kept/messageTTL", "55")
	expect.Gone(t, w.hub, "namespaces/private/dropped")
}

func (w trio) badFile(t *testing.T) {
	const reloaded = "geosync_config_last_reload_successful"
	good, sidecar := links("east -> west"), w.west.Sidecars[0]
	for tenant, bad := range map[string]struct {
		layout
		reason string
	}{
		"typo":    {links("hub -> west", "esat -> west"), `unknown cluster "esat"`},
		"restart": {layout{keys: map[string]string{"west": "rateLimitsFrom: hub"}, links: []string{"hub -> west"}}, "takes a restart"},
	} {
		w.reload(t, good)
		metricIs(t, sidecar, reloaded, 1)
		w.write(t, bad.layout)
		hangUp(t, sidecar, func(s status.Sidecar) bool { return strings.Contains(s.ConfigError, bad.reason) })
		metricIs(t, sidecar, reloaded, 0)
		w.write(t, good) // for the command
		newNamespaces(t, w.east, tenant, nil, w.west)
		if s := expect.Status(t, w.west, "leads", func(status.Sidecar) bool { return true }); len(s.Links) != 1 || s.Links[0].From != "east" {
			t.Errorf("the links after a bad file: %+v", s.Links)
		}
		w.run(t, 0, "status", bad.reason)
	}
}

func (w trio) leaveAndJoin(t *testing.T) {
	const terms = "geosync_terms_total"
	w.reload(t, links("east <-> west", "west <-> hub"))
	newNamespaces(t, w.hub, "leaver", nil, w.east)
	leaders := map[*lab.Sidecar]float64{}
	for _, c := range []*lab.Cluster{w.east, w.west} {
		count, err := metric(t, leaderOf(t, c), terms)
		lab.Must(t, err)
		leaders[leaderOf(t, c)] = count
	}

	lab.Must(t, w.hub.Sidecars[0].Stop())
	w.reload(t, layout{links: []string{"east <-> west"}, without: "hub"})
	newNamespaces(t, w.east, "meanwhile", []string{"orders"}, w.west)
	expect.Quiet(t, w.east, w.west)
	if out := w.run(t, 0, "status"); strings.Contains(out, "hub") {
		t.Errorf("status still names the hub:\n%s", out)
	}
	stores(t, w.east, policies+"leaver", "allowedClusters")

	w.reload(t, links("east <-> west", "east <-> hub"))
	lab.Must(t, w.hub.StartSidecars())
	expect.Equal(t, w.east, w.hub, "/meanwhile")
	lab.Must(t, w.hub.Sidecars[0].WaitReady(t.Context()))
	newNamespaces(t, w.hub, "joiner", nil, w.west)
	for sidecar, count := range leaders {
		metricIs(t, sidecar, terms, count)
		metricIs(t, sidecar, "geosync_leader", 1)
	}
}

func (w trio) deadHub(t *testing.T) {
	spokes := []string{"east <-> hub", "west <-> hub"}
	w.reload(t, links(spokes...))
	newNamespaces(t, w.east, "spokes", []string{"orders"}, w.west)
	w.Cut("west", "hub")
	newNamespaces(t, w.hub, "last-words", nil, w.east)
	w.hub.Sidecars[0].Kill()
	w.hub.Brokers[0].Kill()
	w.hub.ZooKeeper.Kill()

	expect.Call(t, w.east, post, "namespaces/spokes/orders/messageTTL", "61")
	expect.Call(t, w.west, post, "namespaces/spokes/orders/maxProducersPerTopic", "62")
	absent(t, w.west, policies+"last-words")
	w.reload(t, links(append(spokes, "east <-> west")...))
	expect.Answers(t, w.west, "namespaces/spokes/orders/messageTTL", "61")
	expect.Answers(t, w.east, "namespaces/spokes/orders/maxProducersPerTopic", "62")
	expect.Answers(t, w.west, "tenants", "last-words")
	expect.Quiet(t, w.east, w.west)
	w.run(t, 1, "verify", "cannot compare link hub:east: cluster hub is unreachable")
}
