//go:build integration && slow

// Package migrate_test moves namespaces between real clusters, under traffic.
package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/dr/migrate"
	"geosync/internal/pulsar/admin"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost
	del  = http.MethodDelete

	plain    = "persistent://acme/orders/plain"
	parts    = "persistent://acme/orders/parts"
	typed    = "persistent://acme/orders/typed"
	late     = "persistent://acme/orders/late"
	unloaded = "persistent://acme/billing/unloaded"

	// idle has no consumer until the end, and a name that needs escaping.
	idle     = "idle 100%+"
	earliest = `{"ledgerId":-1,"entryId":-1,"partitionIndex":-1,"properties":{"owner":"audit"}}`
)

var eastToWest = []string{"migrate", "--from", "east", "--to", "west"}

func both(flags ...string) []string {
	return slices.Concat(eastToWest, []string{"--namespace", "acme/orders", "--namespace", "acme/b*"}, flags)
}

type pair struct {
	*lab.Federation
	lab        *lab.Lab
	east, west *lab.Cluster
}

// The steps build on each other.
func TestMigration(t *testing.T) {
	p := start(t)
	tr := newTraffic(t, p.east, p.west)
	p.populate(t)
	stop := tr.produce(t, unloaded)
	tr.sends(t, unloaded, 10)
	stop()
	// It is attached throughout, and reads nothing until the producers have moved.
	slow := tr.subscribe(t, plain, "slow", pulsar.SubscriptionPositionLatest)
	var stops []func()
	for _, topic := range []string{plain, parts} {
		tr.consume(t, topic, "live")
		stops = append(stops, tr.produce(t, topic))
	}

	p.refusals(t)
	p.prepare(t)
	p.blockedByHold(t)

	// These come after the preparation, and the broker lets go of a backlog.
	expect.Call(t, p.east, put, rest(late), nil)
	p.subscribe(t, late, idle)
	tr.consume(t, late, "live")
	// Its connection is its own: blue can drop a busy producer's in the middle of the switch, and then redirects none on it.
	quiet := producerOf(t, newClient(t, p.east), late, expect.Patience)
	expect.Call(t, p.east, put, "namespaces/acme/billing/unload", nil)

	first := p.background(t, "migrate-killed", both("--yes")...)
	expect.Answers(t, p.east, "namespaces/acme/orders", `"migrated":true`)
	first.Kill()

	second := p.background(t, "migrate-resumed", both("--yes")...)
	says(t, second, "acme/billing: draining")
	expect.Answers(t, p.west, rest(late)+"/subscriptions", idle)
	lab.Must(t, tr.send(t.Context(), quiet, 0))
	expect.Answers(t, p.west, rest(late)+"/stats", `"producerName"`)
	p.producersMove(t, tr)

	// Blue can still get a subscription, and loads no topic by itself once it is marked.
	p.consumerOvertakesItsCopy(t, tr, second)
	p.unloadUnderConsumer(t, tr, second)
	expect.Call(t, p.east, post, "namespaces/acme/orders/migration", false)
	says(t, second, "the mark of acme/orders, so it was set again")
	expect.Answers(t, p.east, "namespaces/acme/orders", `"migrated":true`)

	report := p.report(t, 1, both("--wait", "3s")...)
	if billing := report.Namespaces[1]; report.Done || billing.Stage != migrate.Draining ||
		!slices.Equal(billing.Waiting, []migrate.Backlog{{Topic: unloaded, Subscription: idle, Entries: int64(tr.count(unloaded))}}) {
		t.Errorf("with backlogs left, the report is %+v", report)
	}

	if !slices.ContainsFunc(report.Namespaces[0].Waiting, func(b migrate.Backlog) bool { return b.Subscription == "slow" }) {
		t.Errorf("the slow consumer has no backlog in %+v", report)
	}

	tr.read(t, plain, slow)
	readers := [][2]string{{plain, idle}, {parts, idle}, {unloaded, idle}}
	for _, reader := range readers {
		tr.consume(t, reader[0], reader[1])
	}
	ctx, cancel := context.WithTimeout(t.Context(), expect.Patience)
	defer cancel()
	if status, err := second.Wait(ctx); status != 0 || err != nil {
		t.Fatalf("the resumed migration ends with %d, %v:\n%s", status, err, second.Log())
	}
	t.Log(second.Log())
	for _, stop := range stops {
		stop()
	}
	for _, reader := range append(readers, [][2]string{{plain, "latecomer"}, {plain, "slow"}, {plain, "live"}, {parts, "live"}, {late, "live"}}...) {
		tr.complete(t, reader[0], reader[1])
	}
	p.afterwards(t)
	p.keepsGrants(t)
}

// start opts cluster records in, which must not carry blue's redirection to green.
func start(t *testing.T) pair {
	t.Helper()
	l := lab.ForTest(t)
	f, err := l.StartFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{
			{Name: "east", Settings: map[string]string{"clusterMigrationCheckDurationSeconds": "1"}},
			{Name: "west", Settings: map[string]string{"allowAutoTopicCreation": "false", "subscriptionExpirationTimeMinutes": "700"}},
		},
		Links: []string{"{link: east <-> west, exclude: [acme/private]}"}, ExtraConfig: "replicate: [/admin/clusters]",
	})
	lab.Must(t, err)
	p := pair{f, l, f.Cluster("east"), f.Cluster("west")}
	expect.Answers(t, p.east, "clusters", "west")
	expect.Answers(t, p.west, "clusters", "east")
	return p
}

func (p pair) populate(t *testing.T) {
	t.Helper()
	expect.Call(t, p.east, put, "tenants/acme", `{"allowedClusters":["east"]}`)
	for _, name := range []string{"orders", "billing", "private", "staying"} {
		expect.Call(t, p.east, put, "namespaces/acme/"+name, `{"replication_clusters":["east"]}`)
	}
	expect.Call(t, p.east, put, rest(parts)+"/partitions", 3)
	for _, topic := range []string{plain, typed, unloaded} {
		expect.Call(t, p.east, put, rest(topic), `{"team":"payments"}`)
	}
	for _, topic := range []string{plain, parts, unloaded} {
		p.subscribe(t, topic, idle)
	}
	for _, fields := range []string{``, `{"name":"note","type":"string","default":""}`} {
		expect.Call(t, p.east, post, "schemas/acme/orders/typed/schema", map[string]any{
			"type": "AVRO", "schema": `{"type":"record","name":"Order","fields":[` + fields + `]}`, "properties": map[string]string{},
		})
	}
	expect.Call(t, p.east, post, rest(typed)+"/maxProducers", 9)
	expect.Call(t, p.east, post, rest(plain)+"/permissions/app", `["produce"]`)
	expect.Call(t, p.east, post, "namespaces/acme/billing/subscriptionExpirationTime", 600)
}

func (p pair) refusals(t *testing.T) {
	t.Helper()
	expect.Quiet(t, p.east, p.west)
	p.run(t, 1, both("--yes"), "no consumer for 600 min", "no consumer for 700 min", "set-subscription-expiration-time acme/orders --time 0")
	for _, name := range []string{"orders", "billing", "staying"} {
		expect.Call(t, p.east, post, "namespaces/acme/"+name+"/subscriptionExpirationTime", 0)
	}
	before := expect.Quiet(t, p.east, p.west)
	p.run(t, 1, append(eastToWest, "--namespace", "acme", "--yes"), "no link carries acme/private from east to west")
	p.run(t, 1, []string{"migrate", "--from", "west", "--to", "east", "--namespace", "public/default", "--yes"}, "clusterMigrationCheckDurationSeconds")
	p.run(t, 1, both("--yes", "--url", p.east.ServiceURL()), "that of east itself")
	p.run(t, 2, both(), "nobody answered")
	plan := p.run(t, 0, both("--dry-run"), "CANNOT BE UNDONE", p.west.ServiceURL(), "no subscription, such as typed")
	if strings.Contains(plan, "acme/billing has") || strings.Contains(plan, "TLS") {
		t.Errorf("a warning has no cause:\n%s", plan)
	}
	t.Log(plan)
	p.refusesSwitch(t, "geosync/wal", p.west.ServiceURL(), "never migrated")
	if after := expect.Quiet(t, p.east, p.west); after["east"] != before["east"] {
		t.Errorf("the logs grew from %v to %v", before, after)
	}
	expect.Gone(t, p.east, "clusters/east/migrate")
}

// refusesSwitch shows that the sidecar has guards of its own.
func (p pair) refusesSwitch(t *testing.T, namespace, to, why string) {
	t.Helper()
	code, reply, err := p.east.Sidecars[0].API.Do(t.Context(), post, "/v1/migrate/switch", migrate.Switch{Namespace: namespace, To: admin.ClusterURLs{Broker: to}})
	if err != nil || code != http.StatusConflict || !strings.Contains(string(reply), why) {
		t.Fatalf("switching %s gives %d %s, %v", namespace, code, reply, err)
	}
}

func (p pair) prepare(t *testing.T) {
	t.Helper()
	p.run(t, 0, both("--prepare"), "west is prepared")
	expect.Answers(t, p.east, "namespaces/acme/orders", `"migrated":false`)
	expect.Answers(t, p.west, rest(plain)+"/properties", "payments")
	expect.Answers(t, p.west, rest(parts)+"-partition-2/stats", `"owner":"audit"`)
	expect.Answers(t, p.west, "schemas/acme/orders/typed/schema", `"version":1`)
	expect.Answers(t, p.west, "schemas/acme/orders/typed/schema", "note")
	expect.Answers(t, p.west, rest(typed)+"/maxProducers", "9")
}

func (p pair) blockedByHold(t *testing.T) {
	t.Helper()
	const clash = "persistent/acme/billing/clash"
	p.run(t, 0, []string{"pause", "west:east"}) // or the mirror would be first to take the name on east
	expect.Call(t, p.west, put, clash, nil)
	expect.Call(t, p.east, put, clash+"/partitions", 1)
	expect.Holds(t, p.west, 1)
	p.run(t, 1, both("--yes"), "west holds a change of persistent://acme/billing/clash", "Nothing was changed")
	expect.Call(t, p.east, del, clash+"/partitions", nil)
	expect.Holds(t, p.west, 0)
	p.run(t, 0, []string{"resume", "west:east"})
}

// producersMove waits until green has messages that its idle subscriptions must keep.
func (p pair) producersMove(t *testing.T, tr *traffic) {
	t.Helper()
	for _, topic := range []string{plain, parts + "-partition-0", parts + "-partition-1", parts + "-partition-2"} {
		expect.Answers(t, p.west, rest(topic)+"/stats", `"producerName"`)
	}
	tr.sends(t, plain, 20)
	tr.sends(t, parts, 20)
}

// consumerOvertakesItsCopy has a consumer drain a new subscription on blue, and make it anew on green at the latest message.
func (p pair) consumerOvertakesItsCopy(t *testing.T, tr *traffic, command *lab.Process) {
	t.Helper()
	p.run(t, 0, []string{"pause", "east:west"})
	// The admin API would make it at the end and then rewind it, and blue deletes one that has no backlog.
	tr.subscribe(t, plain, "latecomer", pulsar.SubscriptionPositionEarliest).Close()
	expect.Soon(t, "east logs the subscription", func() error {
		result, err := p.Run(t.Context(), "get", "subscription:"+plain+"/latecomer", "--cluster", "east")
		if err == nil && result.Status != 0 {
			err = errors.New(result.Stderr)
		}
		return err
	})
	tr.consume(t, plain, "latecomer")
	expect.Answers(t, p.west, rest(plain)+"/subscriptions", "latecomer")
	p.run(t, 0, []string{"resume", "east:west"})
	says(t, command, "latecomer of "+plain+" came late")
}

// unloadUnderConsumer has blue send a consumer to green before it has read its backlog.
func (p pair) unloadUnderConsumer(t *testing.T, tr *traffic, command *lab.Process) {
	t.Helper()
	consumer := tr.subscribe(t, unloaded, idle, pulsar.SubscriptionPositionLatest)
	lab.Must(t, command.Freeze()) // else it may load the topic before the consumer is back
	expect.Call(t, p.east, put, rest(unloaded)+"/unload", nil)
	expect.Answers(t, p.west, rest(unloaded)+"/stats", `"consumerName"`)
	lab.Must(t, command.Thaw())
	says(t, command, "loading unloaded again")
	expect.Answers(t, p.east, rest(unloaded)+"/stats", idle)
	consumer.Close()
}

func (p pair) afterwards(t *testing.T) {
	t.Helper()
	if report := p.report(t, 0, both()...); !report.Done {
		t.Errorf("a repeat reports %+v", report)
	}
	p.run(t, 1, append(eastToWest, "--namespace", "acme/staying", "--dry-run", "--url", "pulsar://"+p.west.Brokers[0].WebAddr), "has one set of URLs")
	p.refusesSwitch(t, "acme/staying", "pulsar://"+p.west.Brokers[0].WebAddr, "has one set of URLs")

	expect.Call(t, p.east, post, "namespaces/acme/orders/maxConsumersPerTopic", 70)
	expect.Call(t, p.west, post, "namespaces/acme/billing/maxConsumersPerTopic", 80)
	expect.Answers(t, p.west, "namespaces/acme/orders/maxConsumersPerTopic", "70")
	expect.Answers(t, p.east, "namespaces/acme/billing/maxConsumersPerTopic", "80")
	p.run(t, 0, []string{"verify"}, "No differences")
	for c, marked := range map[*lab.Cluster]bool{p.east: true, p.west: false} {
		var got admin.Placement
		lab.Must(t, c.Admin.Call(t.Context(), get, "/admin/v2/namespaces/acme/orders", nil, &got))
		slices.Sort(got.Allowed)
		if fmt.Sprint(got.Replication, got.Allowed) != "[east] [east west]" || got.Migrated != marked {
			t.Errorf("%s has %+v", c.Name, got)
		}
	}
	expect.Gone(t, p.west, "clusters/east/migrate")
	expect.Answers(t, p.east, "namespaces/acme/staying", `"migrated":false`)
	expect.Store(t, p.east, "persistent://acme/staying/news", "still here")
	expect.Answers(t, p.east, "persistent/acme/staying/news/stats", `"msgInCounter":1`)
}

// keepsGrants waits for blue to delete a migrated topic, which takes its grants along there.
func (p pair) keepsGrants(t *testing.T) {
	t.Helper()
	lab.Eventually(t, 4*time.Minute, "blue deletes "+plain, func() error {
		var topics []string
		err := p.east.Admin.Call(t.Context(), get, "/admin/v2/persistent/acme/orders", nil, &topics)
		if slices.Contains(topics, plain) {
			return errors.New("it is still there")
		}
		return err
	})
	expect.Holds(t, p.east, 0)
	expect.Quiet(t, p.east, p.west)
	expect.Answers(t, p.west, rest(plain)+"/permissions", "app")
}
