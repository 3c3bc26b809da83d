//go:build integration && slow

package replication_test

import (
	"fmt"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/admin"
	"geosync/policy/hold"
)

func TestPulsar5(t *testing.T) {
	expect.WithScalableTopics(t)
	p := start(t, lab.FederationOptions{ExtraConfig: `failover:
  scaling:
    clusters: [east, west]
    serviceUrls: {east: "pulsar://127.0.0.1:1", west: "pulsar://127.0.0.1:2"}
    namespaces: [failing/*]`})
	t.Run("a scalable topic is at stake", p.scalableAtStake)
	t.Run("an unused scalable topic is swept", p.scalableSwept)
	t.Run("a migration mark does not stop a clean-up", p.scalableShut)
	t.Run("a failover needs a scalable topic's subscriptions", p.scalableFailover)
	t.Run("a key that is made again inherits nothing", p.inheritsNothing)
}

func TestNothingIsInheritedOn30(t *testing.T) { startMixed(t, "4.2.4").inheritsNothing(t) }

func (p pair) scalableAtStake(t *testing.T) {
	const name, topic = "scaling/orders", "scalable/scaling/orders/a+b"
	namespace := p.namespace(t, name, standby)
	expect.Call(t, p.west, put, "scalable/"+name+"/a%2Bb?numInitialSegments=1", nil)
	expect.Call(t, p.west, put, "scalable/"+name+"/invoices?numInitialSegments=2", nil)
	expect.Call(t, p.west, post, "scalable/"+name+"/invoices/permissions/alice", `["consume"]`)
	expect.StoreScalable(t, p.west, "topic://"+name+"/invoices")
	expect.Answers(t, p.east, namespace, "alice")
	segments, err := admin.New(p.west.Admin.URL, "west", nil).Segments(t.Context(), name)
	if len(segments) != 3 || err != nil {
		t.Errorf("the segments are %v, %v", segments, err)
	}

	p.deleteOnEast(t, name)
	list := p.held(t, p.west, name, hold.Delete)
	if usage := list.Holds[0].Usage; usage == nil || usage.Topics != 2 || usage.Bytes == 0 || usage.Partial {
		t.Errorf("the usage is %+v", usage)
	}
	expect.Answers(t, p.west, topic, "segments")
	p.approveAndForget(t, name)
}

// approveAndForget approves a namespace's delete, and waits until no ledger, schema or layout is left.
func (p pair) approveAndForget(t *testing.T, name string) {
	t.Helper()
	p.hearsNothing(t, func() {
		p.approve(t, name)
		expect.Gone(t, p.west, "namespaces/"+name)
		p.forgetsScalable(t, name)
	})
}

func (p pair) forgetsScalable(t *testing.T, name string) {
	t.Helper()
	tenant, _, _ := strings.Cut(name, "/")
	expect.Soon(t, "nothing is left of "+name, func() error {
		znodes, err := p.west.LocalStore.Dump("/")
		for path := range znodes {
			for _, root := range []string{"/topics/", "/managed-ledgers/", "/schemas/"} {
				if strings.HasPrefix(path, root+name+"/") {
					return fmt.Errorf("west has %s", path)
				}
			}
		}
		return err
	})
	p.held(t, p.west, tenant+"/*")
}

func (p pair) scalableSwept(t *testing.T) {
	const name = "scaling/unused"
	namespace := p.namespace(t, name, standby)
	expect.Call(t, p.west, put, "scalable/"+name+"/empty?numInitialSegments=2", nil)
	// A first report that lands just after the delete leaves a topic that no call can read or delete.
	for segment := range 2 {
		expect.Soon(t, "the segment has reported its load", func() error {
			_, err := p.west.LocalStore.Get(fmt.Sprintf("/topics/%s/empty/segments/%d/load", name, segment))
			return err
		})
	}
	p.deleteOnEast(t, name)
	expect.Gone(t, p.west, namespace)
	p.forgetsScalable(t, name)
}

// scalableShut has a topic that the broker will not load, and whose statistics then show nothing.
func (p pair) scalableShut(t *testing.T) {
	const name = "scaling/migrated"
	namespace := p.namespace(t, name, standby)
	expect.Call(t, p.west, put, "scalable/"+name+"/shut?numInitialSegments=1", nil)
	expect.Call(t, p.west, post, "clusters/west/migrate?migrated=false", map[string]string{"brokerServiceUrl": p.east.ServiceURL()})
	expect.Call(t, p.west, post, namespace+"/migration", true)
	expect.Call(t, p.west, put, namespace+"/unload", nil)
	p.deleteOnEast(t, name)
	p.held(t, p.west, name, hold.Delete)
	p.approveAndForget(t, name)
}

func (p pair) scalableFailover(t *testing.T) {
	const topic = "scalable/failing/orders/invoices"
	p.namespace(t, "failing/orders", standby)
	create := func(c *lab.Cluster) {
		expect.Call(t, c, put, topic+"?numInitialSegments=1", nil)
		expect.Call(t, c, put, topic+"/subscriptions/billing", nil)
	}
	create(p.east)
	expect.Says(t, p.run(t, 1, "failover", "check", "west"), "topic://failing/orders/invoices lacks subscriptions", "billing", "PUT /admin/v2/"+topic)
	create(p.west)
	p.run(t, 0, "failover", "check", "west")
}
