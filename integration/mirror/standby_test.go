//go:build integration && slow

package mirror_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/dr/failover"
	"geosync/internal/status"
)

const shop = "persistent/acme/shop/"

// application is Shop.java, and the clusters that it runs on.
type application struct {
	pair
	*lab.Process
	topics []string
}

// West starts as a cold standby, which no list allows.
func TestAnApplicationFailsOver(t *testing.T) {
	l, key := lab.ForTest(t), lab.NewKey()
	settings := key.Settings()
	// The default is the number of cores. Pulsar 3.0 blocks a thread for each bundle that it unloads, and then needs another.
	settings["numExecutorThreadPoolSize"] = "8"
	f, err := l.StartFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east", Settings: settings}, {Name: "west", Settings: settings, Brokers: 2}},
		Links:    []string{"east <-> west"},
	})
	lab.Must(t, err)
	a := application{pair: pair{f, f.Cluster("east"), f.Cluster("west")}, topics: []string{shop + "orders", shop + "payments"}}
	lab.Must(t, f.RegisterClusters(t.Context()))
	a.setUp(t)
	lab.Must(t, f.SetExtraConfig(fmt.Sprintf("failover: {shop: {clusters: [east, west], namespaces: [acme], serviceUrls: {east: %q, west: %q}}}",
		a.east.ServiceURL(), a.west.ServiceURL())))
	lab.Must(t, f.RestartSidecars(t.Context()))
	a.Process, err = l.JavaClient(t.Context(), "Shop.java", func() []string {
		return []string{
			a.east.ServiceURL(), a.west.Sidecars[0].API.URL + "/v1/failover/shop", key.Token("shop", time.Hour),
			record(id)["schema"].(string), record(id, note)["schema"].(string), urlOf(a.topics[0]), urlOf(a.topics[1]),
		}
	})
	lab.Must(t, err)
	lab.Must(t, a.Start())
	a.works(t, a.east)
	expect.Quiet(t, a.Clusters...)
	expect.Step(t, "it goes on at west", a.goesOn)
	expect.Step(t, "it fails back", a.failsBack)
}

func (a application) setUp(t *testing.T) {
	expect.Call(t, a.east, put, "tenants/acme", `{"allowedClusters":["east"]}`)
	expect.Call(t, a.east, put, "namespaces/acme/shop", `{"replication_clusters":["east"],
		"is_allow_auto_update_schema":false, "schema_validation_enforced":true,
		"autoTopicCreationOverride":{"allowAutoTopicCreation":false},
		"autoSubscriptionCreationOverride":{"allowAutoSubscriptionCreation":false}}`)
	expect.Call(t, a.east, put, shop+"orders", nil)
	expect.Call(t, a.east, put, shop+"payments/partitions", 2)
	for _, topic := range a.topics {
		expect.Call(t, a.east, post, topic+"/permissions/shop", []string{"produce", "consume"})
		expect.Call(t, a.east, post, schemasOf(topic)+"/schema", record(id))
		expect.Call(t, a.east, post, schemasOf(topic)+"/schema", record(id, note))
		expect.Call(t, a.east, put, topic+"/subscription/billing", nil)
		expect.Call(t, a.east, post, topic+"/retention", `{"retentionTimeInMinutes":600,"retentionSizeInMB":100}`)
		expect.Answers(t, a.east, topic+"/retention", "600")
		expect.Call(t, a.east, post, topic+"/deduplicationEnabled", true)
		expect.Answers(t, a.east, topic+"/deduplicationEnabled", "true")
	}
	expect.Call(t, a.east, put, shop+"orders/subscription/audit", nil)
}

// said returns the application's lines that start with a word and a topic, without the word.
func (a application) said(t *testing.T, word, topic string) (orders []string) {
	output, err := os.ReadFile(a.LogFile())
	lab.Must(t, err)
	for line := range strings.Lines(string(output)) {
		if order, ok := strings.CutPrefix(line, word+" "+urlOf(topic)+" "); ok {
			orders = append(orders, strings.TrimSpace(order))
		}
	}
	return orders
}

// works waits until the application is on a cluster, and has read there all of ten orders that it then sent.
func (a application) works(t *testing.T, c *lab.Cluster) {
	t.Helper()
	expect.Answers(t, c, shop+"orders/stats", "producerName")
	expect.Answers(t, c, shop+"payments/partitioned-stats", "producerName")
	for _, topic := range a.topics {
		a.reads(t, topic, len(a.said(t, "sent", topic))+1)
	}
}

// reads waits until ten orders are sent after so many, and all that were sent since are read.
func (a application) reads(t *testing.T, topic string, after int) {
	t.Helper()
	var sent []string
	expect.Soon(t, "the application sends to "+topic, func() error {
		sent = a.said(t, "sent", topic)
		if len(sent) < after+10 {
			return fmt.Errorf("it has sent %d orders since", len(sent)-after)
		}
		return nil
	})
	expect.Soon(t, "the application reads "+topic, func() error {
		read := a.said(t, "read", topic)
		if at := slices.IndexFunc(sent[after:], func(order string) bool { return !slices.Contains(read, order) }); at >= 0 {
			return fmt.Errorf("it has not read order %s", sent[after+at])
		}
		return nil
	})
}

func (a application) goesOn(t *testing.T) {
	a.east.Brokers[0].Kill()
	a.east.Sidecars[0].Kill()
	killed := time.Now()
	before := map[string]int{}
	for _, topic := range a.topics {
		before[topic] = len(a.said(t, "sent", topic)) + 1 // one may yet be printed
	}
	a.run(t, 0, "failover to west --yes")
	t.Log("the command ended after", time.Since(killed))
	for _, topic := range a.topics {
		a.reads(t, topic, before[topic])
		expect.Answers(t, a.west, topic+"/retention", "600")
		expect.Answers(t, a.west, topic+"/deduplicationEnabled", "true")
		hasSchemas(t, a.west, topic, record(id), record(id, note))
	}
	// With east dead, new topics work, and a change of policies unloads nothing.
	expect.Call(t, a.west, put, shop+"refunds", nil)
	expect.Call(t, a.west, post, schemasOf(shop)+"refunds/schema", record(id))
	expect.Call(t, a.west, put, shop+"refunds/subscription/billing", nil)
	connected := func() string {
		var stats struct {
			Publishers []struct{ ConnectedSince string }
		}
		lab.Must(t, a.west.Admin.Call(t.Context(), get, "/admin/v2/"+shop+"orders/stats", nil, &stats))
		return fmt.Sprint(stats.Publishers)
	}
	since := connected()
	expect.Call(t, a.west, post, "namespaces/acme/shop/maxProducersPerTopic", 20)
	expect.Answers(t, a.west, shop+"orders/maxProducers?applied=true", "20")
	a.works(t, a.west)
	if now := connected(); now != since {
		t.Errorf("the producer was connected since %s, and is since %s", since, now)
	}
}

func (a application) failsBack(t *testing.T) {
	expect.Soon(t, "the dead bookie's session ends, which a new one of Pulsar 3.0 does not wait for", func() error {
		stat, err := a.east.LocalStore.Stat("/ledgers/available")
		if err == nil && stat.NumChildren > 1 { // one is the folder of read-only bookies
			err = errors.New("it is still registered")
		}
		return err
	})
	lab.Must(t, a.east.StartSidecars())
	lab.Must(t, a.east.StartBrokers())
	lab.Must(t, a.WaitReady(t.Context()))
	expect.Answers(t, a.east, shop+"refunds/internal-info", "billing")
	hasSchemas(t, a.east, shop+"refunds", record(id))
	a.leftUnread(t, a.east, true)

	moved := decode[failover.Moved](t, a.run(t, 0, "failover to east --yes --output json"))
	if !slices.ContainsFunc(moved.Backlogs, isAudit) {
		t.Errorf("the backlogs are %+v, and uncounted are %v", moved.Backlogs, moved.Uncounted)
	}
	a.works(t, a.east)
	a.leftUnread(t, a.west, true)
	a.run(t, 0, "status", "audit has a backlog of", "on west, in persistent://acme/shop/orders")
	expect.Call(t, a.west, post, shop+"orders/subscription/audit/skip_all", nil)
	a.leftUnread(t, a.west, false)
}

func isAudit(b status.Backlog) bool { return b.Subscription == "audit" && b.Entries > 0 }

func (a application) leftUnread(t *testing.T, c *lab.Cluster, want bool) {
	t.Helper()
	expect.Status(t, c, fmt.Sprint("whether it shows a backlog is ", want), func(s status.Sidecar) bool {
		return len(s.Failover) == 1 && len(s.Failover[0].Clusters) == 1 && slices.ContainsFunc(s.Failover[0].Clusters[0].Backlogs, isAudit) == want
	})
}
