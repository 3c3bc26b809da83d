//go:build integration && slow

package mirror_test

import (
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// West keeps topic policies in its stores, and east in a topic.
func TestPoliciesCrossBetweenPulsarsTwoServices(t *testing.T) {
	f, err := lab.ForTest(t).StartFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east"}, {Name: "west", Release: lab.DefaultRelease, Settings: map[string]string{
			"topicPoliciesServiceClassName": "org.apache.pulsar.broker.service.MetadataStoreTopicPoliciesService",
		}}},
		Links: []string{"east <-> west"}, ExtraConfig: "failover: {g: {clusters: [east, west], namespaces: [acme]}}",
	})
	lab.Must(t, err)
	p := pair{f, f.Cluster("east"), f.Cluster("west")}
	lab.Must(t, f.RegisterClusters(t.Context()))
	expect.Call(t, p.east, put, "tenants/acme", `{"allowedClusters":["east","west"]}`)
	in := p.namespace(t, "stored", standby)
	p.furnish(t, in+"t")
	expect.Call(t, p.west, post, in+"t/maxProducers", 9)
	expect.Answers(t, p.east, in+"t/maxProducers", "9")
	expect.Call(t, p.east, post, in+"t/maxConsumers?isGlobal=true", 8)
	expect.Answers(t, p.west, in+"t/maxConsumers?isGlobal=true", "8")
	expect.Quiet(t, p.Clusters...)
	p.run(t, 0, "failover check west")
	p.run(t, 0, "failover check east")

	expect.Call(t, p.west, put, in+"u", nil)
	expect.Call(t, p.west, post, in+"u/maxConsumers?isGlobal=true", 6)
	expect.Quiet(t, p.Clusters...)
	p.run(t, 1, "failover check east", "do not read the global topic policies")
}
