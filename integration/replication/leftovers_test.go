//go:build integration

package replication_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/admin"
)

func (p pair) inheritsNothing(t *testing.T) {
	t.Run("a namespace", p.namespaceMadeAgain)
	t.Run("a namespace that does not list the cluster", p.unlistedNamespace)
	t.Run("a partitioned topic", p.topicsMadeAgain)
	t.Run("a geo-replicated topic", p.replicatedTopicMadeAgain)
	t.Run("a plain topic that looks like a partition", p.lookAlikeStays)
}

// hasLocalPolicies gives west's copy of a namespace local policies.
func (p pair) hasLocalPolicies(t *testing.T, name string) {
	t.Helper()
	expect.Call(t, p.west, post, "namespaces/"+name+"/antiAffinity", "old")
	_, err := p.west.LocalStore.Get("/admin/local-policies/" + name)
	lab.Must(t, err)
}

// forgets waits until no znode of west's local store says anything of a tenant.
func (p pair) forgets(t *testing.T, tenant string) {
	t.Helper()
	expect.Soon(t, "west forgets "+tenant, func() error {
		znodes, err := p.west.LocalStore.Dump("/")
		for path, data := range znodes {
			if strings.Contains(path+"/", "/"+tenant+"/") && len(data) > 0 {
				return fmt.Errorf("it has %s: %s", path, data)
			}
		}
		return err
	})
}

func (p pair) namespaceMadeAgain(t *testing.T) {
	const name = "remaking/orders"
	namespace := p.namespace(t, name, standby+`,"bundles":{"numBundles":4}`)
	expect.Call(t, p.west, get, "non-persistent/"+name, nil) // its first use
	p.hasLocalPolicies(t, name)
	p.deleteOnEast(t, name)
	p.hearsNothing(t, func() { expect.Gone(t, p.west, namespace) })

	p.namespace(t, name, standby+`,"bundles":{"numBundles":16}`)
	expect.Answers(t, p.west, namespace+"/bundles", `"numBundles":16`)
}

func (p pair) unlistedNamespace(t *testing.T) {
	const name = "unlisted/orders"
	expect.Call(t, p.east, put, "tenants/unlisted", `{"allowedClusters":["east"]}`)
	namespace := p.namespace(t, name, `"replication_clusters":["east"]`)
	p.hasLocalPolicies(t, name)
	expect.Call(t, p.east, del, namespace, nil)
	expect.Call(t, p.east, del, "tenants/unlisted", nil)
	p.hearsNothing(t, func() {
		expect.Gone(t, p.west, "tenants/unlisted")
		p.forgets(t, "unlisted")
	})
	p.held(t, p.west, "unlisted")
}

// unset waits until west answers a GET with nothing.
func (p pair) unset(t *testing.T, path string) {
	t.Helper()
	expect.Soon(t, "west has no "+path, func() error {
		code, reply, err := p.west.Admin.Do(t.Context(), get, "/admin/v2/"+path, nil)
		if err == nil && code != http.StatusNotFound && (code/100 != 2 || len(reply) > 0) {
			err = fmt.Errorf("%d %s", code, reply)
		}
		return err
	})
}

// topicMadeAgain gives a topic a schema and a policy on west, and has east delete it and make it again.
func (p pair) topicMadeAgain(t *testing.T, topic string, beforeDelete func()) {
	t.Helper()
	domain, name, _ := strings.Cut(topic, "://")
	schema, policy := "schemas/"+name+"/schema", rest(topic)+"/maxProducers"
	create := func() {
		expect.Call(t, p.east, put, rest(topic)+"/partitions?createLocalTopicOnly=true", 1)
		expect.Answers(t, p.west, rest(topic)+"/partitions", `"partitions":1`)
		if domain == "persistent" {
			hasPartitions(t, p.west, topic, 1)
		}
	}
	create()
	expect.Call(t, p.west, post, schema, `{"type":"STRING","schema":"","properties":{}}`)
	expect.Call(t, p.west, post, policy, 7)
	expect.Answers(t, p.west, policy, "7")
	beforeDelete()
	expect.Call(t, p.east, del, rest(topic)+"/partitions", nil)
	expect.Quiet(t, p.east, p.west)
	p.held(t, p.west, topic)

	create()
	p.unset(t, schema)
	p.unset(t, policy)
}

// collectedTopicMadeAgain has west lose the partition first, as it does an inactive one.
func (p pair) collectedTopicMadeAgain(t *testing.T, topic string) {
	t.Helper()
	p.topicMadeAgain(t, topic, func() { expect.Call(t, p.west, del, rest(topic)+"-partition-0", nil) })
}

func (p pair) topicsMadeAgain(t *testing.T) {
	p.namespace(t, "reusing/standby", standby)
	p.topicMadeAgain(t, "persistent://reusing/standby/swept", func() {})
	p.collectedTopicMadeAgain(t, "persistent://reusing/standby/collected")
	if !strings.HasPrefix(p.west.Release, "3.0.") { // it takes no policy for a topic without partitions
		p.topicMadeAgain(t, "non-persistent://reusing/standby/fleeting", func() {})
	}
}

func (p pair) replicatedTopicMadeAgain(t *testing.T) {
	const name, topic = "reusing/replicated", "persistent/reusing/replicated/collected"
	p.namespace(t, name, `"replication_clusters":["east","west"]`)
	p.collectedTopicMadeAgain(t, "persistent://"+name+"/collected")
	if strings.HasPrefix(p.west.Release, "3.0.") {
		return // it keeps both scopes under one key
	}
	// The new topic's global policies can reach west before the old one is swept.
	expect.Call(t, p.west, post, topic+"/maxProducers?isGlobal=true", 8)
	expect.Call(t, p.west, post, topic+"/maxProducers", 7)
	expect.Answers(t, p.west, topic+"/maxProducers", "7")
	lab.Must(t, admin.New(p.west.Admin.URL, "west", nil).DeleteTopicPolicies(t.Context(), admin.PersistentTopic(name, "collected")))
	p.unset(t, topic+"/maxProducers")
	expect.Answers(t, p.west, topic+"/maxProducers?isGlobal=true", "8")
}

func (p pair) lookAlikeStays(t *testing.T) {
	const topic = "persistent://resembling/orders/t"
	p.namespace(t, "resembling/orders", standby)
	p.partitioned(t, topic, 2)
	expect.Call(t, p.west, put, rest(topic)+"-partition-01/subscription/keep", nil)
	expect.Call(t, p.east, del, rest(topic)+"/partitions", nil)
	expect.Quiet(t, p.east, p.west)
	p.held(t, p.west, topic)
	expect.Answers(t, p.west, rest(topic)+"-partition-01/subscriptions", "keep")
}
