//go:build integration && slow

package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

func TestRecordsListsAndTopicPoliciesAreRefreshed(t *testing.T) {
	const (
		topic      = "persistent/acme/orders/parts"
		policies   = "/admin/topic-policies/global/acme/orders/persistent/parts"
		partitions = 8 // so that both brokers serve some
	)
	o := startOutagesWith(t, lab.ClusterOptions{Release: lab.DefaultRelease, Brokers: 2, Settings: map[string]string{
		"topicPoliciesServiceClassName": "org.apache.pulsar.broker.service.MetadataStoreTopicPoliciesService",
	}}, 10*time.Second, "replicate: [/admin/clusters]")
	expect.Call(t, o.Cluster, http.MethodPut, topic+"/partitions", partitions)
	expect.Call(t, o.Cluster, http.MethodPut, topic+"/subscription/app", nil)
	expect.Call(t, o.Cluster, http.MethodPost, topic+"/maxSubscriptionsPerTopic?isGlobal=true", 1)
	o.write(t, "/admin/clusters/north", `{"serviceUrl":"http://before.invalid"}`)
	o.write(t, "gone", `{"allowedClusters":["east"]}`)
	o.succeeds(t, "", "sync", "--cluster", "east")
	for path, text := range map[string]string{"clusters/north": "before", "clusters/south": "404", "clusters": "north", "tenants": "gone"} {
		o.everyBroker(t, path, text) // so that each is cached
	}
	subscribe := func(partition int) error {
		return o.Admin.Call(t.Context(), http.MethodPut, fmt.Sprint("/admin/v2/", topic, "-partition-", partition, "/subscription/second"), nil, nil)
	}
	for i := range partitions {
		if subscribe(i) == nil {
			t.Fatalf("partition %d takes a second subscription under a limit of one", i)
		}
	}

	o.crashBoth(t)
	o.write(t, policies, `{"isGlobal":true,"maxSubscriptionsPerTopic":2}`)
	o.write(t, "/admin/clusters/north", `{"serviceUrl":"http://after.invalid"}`)
	o.write(t, "/admin/clusters/south", `{"serviceUrl":"http://new.invalid"}`)
	o.succeeds(t, "", "delete", "gone", "--cluster", "east", "--yes")
	o.succeeds(t, "", "sync", "--cluster", "east", "--timeout", promised.String())
	for path, text := range map[string]string{"clusters/north": "after", "clusters/south": "new", "clusters": "south", "tenants": `"acme","geosync"`} {
		o.everyBroker(t, path, text)
	}
	for _, b := range o.Brokers {
		_, list, err := b.Admin.Do(t.Context(), http.MethodGet, "/admin/v2/tenants", nil)
		lab.Must(t, err)
		if strings.Contains(string(list), "gone") {
			t.Errorf("%s lists %s", b.Name, list)
		}
	}
	for i := range partitions {
		lab.Must(t, subscribe(i))
	}
	if s := o.recovered(t); len(s.Watchless) != len(o.Brokers) {
		t.Errorf("only these lost their watch: %v", s.Watchless)
	}
	o.storesNoMark(t)
}

func TestABrokerOffTheGatewayIsRefreshed(t *testing.T) {
	o := startOutages(t, lab.DefaultRelease, 1, 10*time.Second)
	o.UseGateway(false)
	lab.Must(t, o.Brokers[0].Stop())
	lab.Must(t, o.Brokers[0].Start())
	lab.Must(t, o.Brokers[0].WaitReady(t.Context()))
	expect.Status(t, o.Cluster, "a leader", func(s status.Sidecar) bool { return s.Ready })
	o.write(t, "acme/orders", `{"replication_clusters":["east"],"auth_policies":{"namespace_auth":{"app":["produce"]}}}`)
	o.succeeds(t, "", "sync", "--cluster", "east")
	o.everyBroker(t, "namespaces/acme/orders/permissions", "app")

	o.ZooKeeper.Members[0].Kill()
	time.Sleep(past(o.session))
	lab.Must(t, o.ZooKeeper.Members[0].Start())
	expect.Status(t, o.Cluster, "a broker with no watch", func(s status.Sidecar) bool { return s.Ready && len(s.Watchless) == 1 })
	o.recovered(t)
	o.write(t, "acme/orders", `{"replication_clusters":["east"]}`)
	o.succeeds(t, "", "sync", "--cluster", "east", "--timeout", promised.String())
	o.everyBroker(t, "namespaces/acme/orders/permissions", "200 {}")
	o.storesNoMark(t)
}
