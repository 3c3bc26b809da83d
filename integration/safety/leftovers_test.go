//go:build integration

package safety_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/admin"
)

func (p pair) inheritsNothing(t *testing.T) {
	t.Run("a namespace", p.namespaceMadeAgain)
	t.Run("a namespace that does not list the cluster", p.unlistedNamespace)
	t.Run("a partitioned topic", func(t *testing.T) { p.topicsMadeAgain(t, "reusing/standby", standby) })
	t.Run("a geo-replicated topic", p.replicatedTopicsMadeAgain)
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

// topicsMadeAgain has one topic whose partitions are swept, and two with none on west.
func (p pair) topicsMadeAgain(t *testing.T, name, lists string) {
	p.namespace(t, name, lists)
	swept, collected := "persistent://"+name+"/swept", "persistent://"+name+"/collected"
	topics := []string{swept, collected, "non-persistent://" + name + "/fleeting"}
	schemaOf := func(topic string) string {
		_, path, _ := strings.Cut(topic, "://")
		return "schemas/" + path + "/schema"
	}
	create := func(topic string) {
		expect.Call(t, p.east, put, rest(topic)+"/partitions?createLocalTopicOnly=true", 1)
		expect.Answers(t, p.west, rest(topic)+"/partitions", `"partitions":1`)
	}
	for _, topic := range topics {
		create(topic)
		expect.Call(t, p.west, post, schemaOf(topic), `{"type":"STRING","schema":"","properties":{}}`)
	}
	hasPartitions(t, p.west, swept, 1)
	hasPartitions(t, p.west, collected, 1)
	expect.Call(t, p.west, del, rest(collected)+"-partition-0", nil)
	for _, topic := range topics {
		expect.Call(t, p.west, post, rest(topic)+"/maxProducers", 7)
		expect.Answers(t, p.west, rest(topic)+"/maxProducers", "7")
		expect.Call(t, p.east, del, rest(topic)+"/partitions?force=true", nil)
	}
	expect.Quiet(t, p.east, p.west)
	p.held(t, p.west, "reusing/*")
	for _, topic := range topics {
		create(topic)
		p.unset(t, schemaOf(topic))
		p.unset(t, rest(topic)+"/maxProducers")
	}
}

func (p pair) replicatedTopicsMadeAgain(t *testing.T) {
	const name, topic = "reusing/replicated", "persistent/reusing/replicated/swept"
	p.topicsMadeAgain(t, name, `"replication_clusters":["east","west"]`)
	if strings.HasPrefix(p.west.Release, "3.0.") {
		return // it keeps both scopes under one key
	}
	// The new topic's global policies can reach west before the old one is swept.
	expect.Call(t, p.west, post, topic+"/maxProducers?isGlobal=true", 8)
	expect.Call(t, p.west, post, topic+"/maxProducers", 7)
	expect.Answers(t, p.west, topic+"/maxProducers", "7")
	lab.Must(t, admin.New(p.west.Admin.URL, "west", nil).DeleteTopicPolicies(t.Context(), admin.PersistentTopic(name, "swept")))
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
