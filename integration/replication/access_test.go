//go:build integration && slow

package replication_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/policy/hold"
)

// collectionTime is above what a broker with default settings takes to delete an idle topic.
const collectionTime = 4 * time.Minute

// guarded is a pair whose brokers check grants, and keep house as they do by default.
type guarded struct {
	pair
	key lab.Key
}

func TestAccess(t *testing.T) {
	key := lab.NewKey()
	clusters := []lab.ClusterOptions{{Name: "east", Settings: key.Settings()}, {Name: "west", Settings: key.Settings()}}
	g := guarded{start(t, lab.FederationOptions{Clusters: clusters}), key}
	collected, collectedMany := g.leaveIdle(t), g.leaveManyIdle(t)
	t.Run("a topic's last role is revoked everywhere", g.lastRole)
	t.Run("so it is when the topic is deleted next", g.revokeThenDelete)
	t.Run("and just after a delete that was refused", g.revokeAfterRefusal)
	t.Run("a topic that is deleted twice keeps its grants elsewhere", g.deleteTwice)
	t.Run("a held delete keeps its topic's grants", g.heldTopicDelete)
	t.Run("a swept topic leaves no grants", g.sweptTopics)
	t.Run("access is revoked while a delete is held", g.revokeUnderHold)
	t.Run("a revocation outlasts many others", g.manyRevocations)
	t.Run("a cluster that has left the lists can revoke", g.revokeAfterLeave)
	t.Run("a namesake's admins get no access", g.tenantNamesakes)
	t.Run("a topic keeps its grants where it lives on", collected)
	t.Run("so do many that are deleted at once", collectedMany)
}

// produce reports what a role gets when it connects anew and sends.
func (g guarded) produce(t *testing.T, c *lab.Cluster, role, topic string) error {
	client := expect.ClientWith(t, c, pulsar.NewAuthenticationToken(g.key.Token(role, time.Hour)))
	defer client.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic})
	if err != nil {
		return err
	}
	_, err = producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("from " + role)})
	return err
}

func (g guarded) admits(t *testing.T, c *lab.Cluster, role, topic string) {
	t.Helper()
	expect.Soon(t, fmt.Sprintf("%s lets %s produce to %s", c.Name, role, topic), func() error { return g.produce(t, c, role, topic) })
}

func (g guarded) refuses(t *testing.T, c *lab.Cluster, role, topic string) {
	t.Helper()
	expect.Soon(t, fmt.Sprintf("%s keeps %s from %s", c.Name, role, topic), func() error {
		switch err := g.produce(t, c, role, topic); {
		case err == nil:
			return errors.New("it produced")
		case strings.Contains(strings.ToLower(err.Error()), "authoriz"):
			return nil
		default:
			return err
		}
	})
}

// granted gives both clusters a message in a topic, and app the right to produce to it.
func (g guarded) granted(t *testing.T, topic string) {
	t.Helper()
	for _, c := range g.Clusters {
		expect.Store(t, c, topic, "precious")
	}
	expect.Call(t, g.east, post, rest(topic)+"/permissions/app", `["produce"]`)
	g.admits(t, g.west, "app", topic)
}

func collects(t *testing.T, c *lab.Cluster, topic string) {
	t.Helper()
	lab.Eventually(t, collectionTime, c.Name+" deletes "+topic, func() error {
		var topics []string
		err := c.Admin.Call(t.Context(), get, "/admin/v2/"+rest(topic[:strings.LastIndex(topic, "/")]), nil, &topics)
		if strings.Contains(strings.Join(topics, " ")+" ", topic+" ") {
			return errors.New("it is still there")
		}
		return err
	})
}

// forgetsGrants asks for the namespace, since a producer would make the topic again.
func forgetsGrants(t *testing.T, c *lab.Cluster, namespace, topic string) {
	t.Helper()
	expect.Soon(t, c.Name+" has no grant on "+topic, func() error {
		var reply json.RawMessage
		err := c.Admin.Call(t.Context(), get, "/admin/v2/"+namespace, nil, &reply)
		if strings.Contains(string(reply), topic) {
			return errors.New(string(reply))
		}
		return err
	})
}

// leaveIdle has one topic idle on west alone and one on both, and returns the test of what comes of that.
func (g guarded) leaveIdle(t *testing.T) func(*testing.T) {
	const busy, idle = "persistent://keeping/orders/busy", "persistent://keeping/orders/idle"
	namespace := g.namespace(t, "keeping/orders", standby)
	expect.Store(t, g.east, busy, "precious")
	expect.Call(t, g.east, put, rest(idle), nil)
	for _, topic := range []string{busy, idle} {
		expect.Call(t, g.east, post, rest(topic)+"/permissions/app", `["produce"]`)
		g.admits(t, g.west, "app", topic)
	}
	return func(t *testing.T) {
		collects(t, g.west, busy)
		collects(t, g.west, idle)
		collects(t, g.east, idle)
		g.held(t, g.west, "keeping/*")
		expect.Quiet(t, g.east, g.west)
		lab.Must(t, g.produce(t, g.east, "app", busy))
		g.admits(t, g.west, "app", busy) // as after a failover
		for _, c := range g.Clusters {
			forgetsGrants(t, c, namespace, idle)
		}
		g.refuses(t, g.east, "app", idle)
	}
}

// leaveManyIdle has west's broker delete many topics of one namespace in one round.
func (g guarded) leaveManyIdle(t *testing.T) func(*testing.T) {
	const count = 60
	var topics, grants []string
	for i := range count {
		topics = append(topics, fmt.Sprint("persistent://crowding/orders/t", i))
		grants = append(grants, fmt.Sprintf(`%q:{"app":["produce"]}`, topics[i]))
	}
	namespace := g.namespace(t, "crowding/orders", standby+`,"auth_policies":{"destination_auth":{`+strings.Join(grants, ",")+`}}`)
	for _, topic := range topics {
		expect.Call(t, g.east, put, rest(topic)+"/subscription/keep", nil)
		expect.Call(t, g.west, put, rest(topic), nil)
	}
	return func(t *testing.T) {
		for _, topic := range topics {
			collects(t, g.west, topic)
		}
		g.held(t, g.west, "crowding/*")
		expect.Quiet(t, g.east, g.west)
		for _, topic := range topics {
			expect.Answers(t, g.east, namespace, `"`+topic+`"`)
		}
	}
}

func (g guarded) lastRole(t *testing.T) {
	const topic = "persistent://revoking/orders/invoices"
	g.namespace(t, "revoking/orders", standby)
	g.granted(t, topic)
	began := time.Now()
	expect.Call(t, g.east, del, rest(topic)+"/permissions/app", nil)
	g.refuses(t, g.east, "app", topic)
	g.refuses(t, g.west, "app", topic)
	t.Logf("west refuses after %v", time.Since(began))
	g.held(t, g.west, "revoking/*")
	expect.Equal(t, g.east, g.west, "/revoking")
}

func (g guarded) revokeThenDelete(t *testing.T) {
	const plain, parted, kept = "persistent://retiring/orders/plain", "persistent://retiring/orders/parted", "persistent://retiring/orders/kept"
	namespace := g.namespace(t, "retiring/orders", standby)
	g.partitioned(t, parted, 2)
	for _, topic := range []string{plain, parted, kept} {
		g.granted(t, topic)
	}
	expect.Call(t, g.east, del, rest(kept)+"?force=true", nil)
	for topic, route := range map[string]string{plain: "", parted: "/partitions"} {
		expect.Call(t, g.east, del, rest(topic)+"/permissions/app", nil)
		expect.Call(t, g.east, del, rest(topic)+route+"?force=true", nil)
		g.refuses(t, g.west, "app", topic)
		forgetsGrants(t, g.east, namespace, topic)
	}
	g.held(t, g.west, "retiring/*", hold.Delete)
	lab.Must(t, g.produce(t, g.west, "app", kept))
}

func (g guarded) revokeAfterRefusal(t *testing.T) {
	const topic = "persistent://refusing/orders/invoices"
	g.namespace(t, "refusing/orders", standby)
	g.partitioned(t, topic, 2)
	g.granted(t, topic)
	producer, err := expect.Client(t, g.east).CreateProducer(pulsar.ProducerOptions{Topic: topic})
	lab.Must(t, err)
	defer producer.Close()
	if g.east.Admin.Call(t.Context(), del, "/admin/v2/"+rest(topic)+"/partitions", nil, nil) == nil {
		t.Fatal("a topic with a producer was deleted")
	}
	// Pulsar 3.0 refuses until the grant is back.
	expect.Soon(t, "the revocation is acknowledged", func() error {
		return g.east.Admin.Call(t.Context(), del, "/admin/v2/"+rest(topic)+"/permissions/app", nil, nil)
	})
	g.refuses(t, g.west, "app", topic)
}

func (g guarded) deleteTwice(t *testing.T) {
	const topic = "persistent://repeating/orders/invoices"
	g.namespace(t, "repeating/orders", standby)
	g.granted(t, topic)
	expect.Call(t, g.east, del, rest(topic)+"?force=true", nil)
	expect.Call(t, g.east, put, rest(topic), nil)
	expect.Call(t, g.east, del, rest(topic), nil)
	_, _, err := g.east.Admin.Do(t.Context(), del, "/admin/v2/"+rest(topic), nil)
	lab.Must(t, err)
	g.held(t, g.east, "repeating/*")
	expect.Quiet(t, g.east, g.west)
	lab.Must(t, g.produce(t, g.west, "app", topic))
}

func (g guarded) heldTopicDelete(t *testing.T) {
	const topic = "persistent://undoing/orders/invoices"
	namespace := g.namespace(t, "undoing/orders", standby)
	g.partitioned(t, topic, 2)
	g.granted(t, topic)
	expect.Call(t, g.east, del, rest(topic)+"/partitions?force=true", nil)
	g.held(t, g.west, "undoing/*", hold.Delete)
	expect.Quiet(t, g.east, g.west)
	lab.Must(t, g.produce(t, g.west, "app", topic))

	g.reject(t, topic)
	hasPartitions(t, g.east, topic, 2)
	g.admits(t, g.east, "app", topic)

	expect.Call(t, g.east, del, rest(topic)+"/partitions?force=true", nil)
	g.held(t, g.west, "undoing/*", hold.Delete)
	g.approve(t, topic)
	for _, c := range g.Clusters {
		forgetsGrants(t, c, namespace, topic)
	}
	g.refuses(t, g.east, "app", topic)
}

// sweptTopics deletes several, since the sweep races the talk about the grants.
func (g guarded) sweptTopics(t *testing.T) {
	for i := range 6 {
		name := fmt.Sprint("sweeping/n", i)
		namespace, topic := g.namespace(t, name, standby), "persistent://"+name+"/invoices"
		g.partitioned(t, topic, 2)
		expect.Call(t, g.east, post, rest(topic)+"/permissions/app", `["produce"]`)
		expect.Answers(t, g.west, namespace, topic)
		expect.Call(t, g.east, del, rest(topic)+"/partitions", nil)
		forgetsGrants(t, g.west, namespace, topic)
		expect.Quiet(t, g.east, g.west)
		lacks(t, g.east, namespace, topic)
	}
}

func (g guarded) revokeUnderHold(t *testing.T) {
	const name, topic = "doomed/orders", "persistent://doomed/orders/invoices"
	namespace := g.namespace(t, name, standby+`,"auth_policies":{"namespace_auth":{"ops":["produce"]}}`)
	expect.Store(t, g.west, topic, "precious")
	expect.Call(t, g.west, post, rest(topic)+"/permissions/app", `["produce"]`)
	g.admits(t, g.west, "ops", topic)
	g.deleteOnEast(t, name)
	g.held(t, g.west, name, hold.Delete)

	expect.Call(t, g.west, del, namespace+"/permissions/ops", nil)
	expect.Call(t, g.west, del, rest(topic)+"/permissions/app", nil)
	g.refuses(t, g.west, "ops", topic)
	g.reject(t, name)
	expect.Answers(t, g.east, namespace, "replication_clusters")
	for _, c := range g.Clusters {
		g.refuses(t, c, "ops", topic)
		g.refuses(t, c, "app", topic)
	}
}

func (g guarded) manyRevocations(t *testing.T) {
	const name, topic, others = "crowded/orders", "persistent://crowded/orders/invoices", 300
	roles := `"app":["consume"]`
	for i := range others {
		roles += fmt.Sprintf(`,"role-%d":["consume"]`, i)
	}
	namespace := g.namespace(t, name, standby+`,"auth_policies":{"namespace_auth":{`+roles+`}}`)
	g.apart(t, func() {
		expect.Call(t, g.west, post, namespace+"/permissions/app", `["consume","produce"]`)
		expect.Call(t, g.east, del, namespace+"/permissions/app", nil)
		for i := range others {
			expect.Call(t, g.east, del, fmt.Sprint(namespace, "/permissions/role-", i), nil)
		}
	})
	for _, c := range g.Clusters {
		g.refuses(t, c, "app", topic)
	}
	expect.Says(t, g.run(t, 0, "conflicts", name), "namespace_auth/app")
}

func (g guarded) revokeAfterLeave(t *testing.T) {
	const name, topic = "left/orders", "persistent://left/orders/invoices"
	namespace := g.namespace(t, name, standby)
	g.partitioned(t, topic, 2) // a broker refuses to revoke on a plain topic that it has deleted
	g.granted(t, topic)
	expect.Call(t, g.east, post, namespace+"/allowedClusters", `["east"]`)
	g.held(t, g.west, name, hold.Leave)
	g.approve(t, name)
	g.held(t, g.west, name)
	expect.Quiet(t, g.east, g.west)

	lab.Must(t, g.produce(t, g.east, "app", topic))
	expect.Call(t, g.west, post, "namespaces/revokePermissionsOnTopics", `[{"topic":"`+topic+`","role":"app"}]`)
	g.refuses(t, g.east, "app", topic)
}

func (g guarded) tenantNamesakes(t *testing.T) {
	const topic = "persistent://shop/orders/invoices"
	g.apart(t, func() {
		for _, c := range g.Clusters {
			expect.Call(t, c, put, "tenants/shop", fmt.Sprintf(`{"adminRoles":["%s-admin"],"allowedClusters":[%q]}`, c.Name, c.Name))
		}
		expect.Call(t, g.west, put, "namespaces/shop/orders", "{}")
		expect.Store(t, g.west, topic, "precious")
	})
	expect.Says(t, g.held(t, g.west, "shop", hold.Join).Holds[0].Effect, "change who may use its topics")
	g.admits(t, g.west, "west-admin", topic)
	g.refuses(t, g.west, "east-admin", topic)
	lacks(t, g.east, "namespaces/shop", "orders")

	g.approve(t, "shop")
	g.admits(t, g.west, "east-admin", topic)
}
