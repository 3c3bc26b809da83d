//go:build integration && slow

package graphs_test

import (
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (w trio) scopes(t *testing.T) {
	w.reload(t, links("east <-> west", "east -> hub"))
	expect.Call(t, w.east, put, "clusters/far", `{"serviceUrl":"http://127.0.0.1:1"}`)
	expect.Call(t, w.east, put, "namespaces/public/functions", "{}")
	newNamespaces(t, w.east, "scoped", []string{"disks", "limits"}, w.west, w.hub)
	expect.Call(t, w.east, post, "namespaces/scoped/limits/publishRate", `{"publishThrottlingRateInMsg":91}`)
	expect.Quiet(t, w.Clusters...)
	absent(t, w.west, "/admin/clusters/far")
	absent(t, w.west, policies+"public/functions")

	w.write(t, layout{
		links: []string{"east <-> west", "east -> hub"},
		keys:  map[string]string{"hub": "rateLimitsFrom: east"},
		top: `replicate: [/admin/clusters, /admin/policies/public/functions]
local:
  - {namespaces: [scoped/disks], fields: [persistence], clusters: [west]}
  - {namespaces: [scoped/lists], fields: [replication_clusters, allowed_clusters]}`,
	})
	restart(t, w.Clusters...)
	defer func() {
		w.write(t, layout{})
		restart(t, w.Clusters...)
	}()

	t.Run("opt-in", func(t *testing.T) {
		expect.Answers(t, w.west, "clusters/far", "127.0.0.1:1")
		expect.Answers(t, w.hub, "namespaces/public/functions/replication", `["hub"]`)
	})
	t.Run("a local field neither enters nor leaves", func(t *testing.T) {
		const disks = "namespaces/scoped/disks"
		persistence := func(c *lab.Cluster, rate string) {
			expect.Call(t, c, post, disks+"/persistence", `{"bookkeeperEnsemble":1,"bookkeeperWriteQuorum":1,"bookkeeperAckQuorum":1,"managedLedgerMaxMarkDeleteRate":`+rate+`}`)
		}
		persistence(w.west, "92")
		persistence(w.east, "93")
		expect.Call(t, w.west, post, disks+"/messageTTL", "94")
		expect.Call(t, w.east, post, disks+"/maxProducersPerTopic", "95")
		expect.Quiet(t, w.Clusters...)
		for c, rate := range map[*lab.Cluster]string{w.west: "92", w.east: "93", w.hub: "93"} {
			expect.Answers(t, c, disks+"/messageTTL", "94")
			expect.Answers(t, c, disks+"/maxProducersPerTopic", "95")
			expect.Answers(t, c, disks+"/persistence", rate)
		}
	})
	t.Run("local cluster lists", func(t *testing.T) {
		const lists = "namespaces/scoped/lists"
		expect.Call(t, w.east, put, lists, `{"replication_clusters":["east","west"]}`)
		expect.Call(t, w.east, post, lists+"/messageTTL", "96")
		expect.Answers(t, w.west, lists+"/messageTTL", "96")
		expect.Call(t, w.west, post, lists+"/maxProducersPerTopic", "97")
		expect.Answers(t, w.east, lists+"/maxProducersPerTopic", "97")
		expect.Answers(t, w.west, lists+"/replication", `["west"]`)
		expect.Answers(t, w.hub, lists+"/replication", `["hub"]`)
		expect.Answers(t, w.east, lists+"/replication", `"west"`)
		expect.Answers(t, w.east, lists+"/replication", `"east"`)
	})
	t.Run("a standby borrows rate limits", func(t *testing.T) {
		const rate = "namespaces/scoped/limits/publishRate"
		expect.Answers(t, w.hub, rate, ":91") // set before the option was
		expect.Call(t, w.east, post, rate, `{"publishThrottlingRateInMsg":98}`)
		expect.Answers(t, w.hub, rate, ":98")
		expect.Call(t, w.hub, post, rate, `{"publishThrottlingRateInMsg":99}`)
		expect.Call(t, w.east, post, rate, `{"publishThrottlingRateInMsg":100}`)
		stores(t, w.hub, policies+"scoped/limits", ":100")
		expect.Answers(t, w.hub, rate, ":99")
		expect.Quiet(t, w.Clusters...)
		if doc := read(t, w.west, policies+"scoped/limits"); strings.Count(doc, "publishThrottlingRateInMsg") != 1 {
			t.Errorf("west, which borrows nothing, has %s", doc)
		}
	})
	w.run(t, 0, "verify", "No differences.")
}
