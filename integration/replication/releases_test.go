//go:build integration && slow

package replication_test

import (
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

var fieldsOf42 = []string{`"dispatcherPauseOnAckStatePersistentEnabled":true`, `"allowed_topic_property_keys_for_metrics":["owner"]`}

func startMixed(t *testing.T, east string) pair {
	return start(t, lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east", Release: east}, {Name: "west", Release: "3.0.7"}}})
}

func TestMixed42And30(t *testing.T) {
	p := startMixed(t, "4.2.4")
	t.Run("fields", func(t *testing.T) { p.keepsFields(t, fieldsOf42) })
	t.Run("partitions", p.partitionsGrow)
	t.Run("a clean-up", p.approvedDelete)
	t.Run("a sweep", p.sweep)
}

func TestMixed50And30(t *testing.T) {
	startMixed(t, "5.0.1").keepsFields(t, append(fieldsOf42, `"is_allow_auto_update_schema_with_replicator":false`))
}

// keepsFields has east set what west's broker does not know.
func (p pair) keepsFields(t *testing.T, fields []string) {
	const nested = `"maxDeliveryDelayInMillis":3600000`
	namespace := p.namespace(t, "mixing/orders",
		standby+`,"message_ttl_in_seconds":1234,"delayed_delivery_policies":{"tickTime":1000,"active":true,`+nested+`},`+strings.Join(fields, ","))

	expect.Call(t, p.west, del, namespace+"/messageTTL", nil)
	expect.Call(t, p.west, post, namespace+"/maxProducersPerTopic", 77)
	expect.Answers(t, p.east, namespace+"/maxProducersPerTopic", "77")
	doc := func(c *lab.Cluster) string {
		data, err := c.Store.Get("/admin/policies/mixing/orders")
		lab.Must(t, err)
		return string(data)
	}
	for _, c := range []*lab.Cluster{p.east, p.west} {
		expect.Says(t, doc(c), append(fields, nested)...)
		if strings.Contains(doc(c), "1234") {
			t.Errorf("the old broker's removal did not reach %s: %s", c.Name, doc(c))
		}
	}

	// A broker that knows a field can remove it.
	expect.Call(t, p.east, del, namespace+"/dispatcherPauseOnAckStatePersistent", nil)
	expect.Call(t, p.east, post, namespace+"/maxProducersPerTopic", 88)
	expect.Answers(t, p.west, namespace+"/maxProducersPerTopic", "88")
	if strings.Contains(doc(p.west), fields[0]) {
		t.Errorf("the new broker's removal did not arrive: %s", doc(p.west))
	}
}

func TestNothingIsTakenBesideAnUnfitBroker(t *testing.T) {
	clusters := []lab.ClusterOptions{{Name: "east"}, {Name: "west", Release: lab.UnfitRelease}}
	f, err := lab.ForTest(t).StartFederation(t.Context(), lab.FederationOptions{Clusters: clusters, Links: []string{"east <-> west"}})
	lab.Must(t, err)
	p := pair{f, f.Cluster("east"), f.Cluster("west")}
	expect.Call(t, p.east, put, "tenants/from-east", `{"allowedClusters":["east"]}`)
	expect.Call(t, p.west, put, "tenants/from-west", `{"allowedClusters":["west"]}`)

	expect.Answers(t, p.east, "tenants", "from-west")
	expect.Status(t, p.west, "its link stops", func(s status.Sidecar) bool { return s.Links[0].State == status.Stopped })
	expect.Says(t, p.run(t, 1, "status"), "Pulsar "+lab.UnfitRelease, "allowed_clusters")
	lacks(t, p.west, "tenants", "from-east")
}
