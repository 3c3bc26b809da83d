//go:build integration

package replication_test

import (
	"bytes"
	"fmt"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/policy/hold"
)

func (p pair) merges(t *testing.T) {
	t.Run("an offload's bucket keeps its secret", p.offloadStaysWhole)
	t.Run("a field that is newer than the broker stays", p.unknownFieldStays)
	t.Run("an explicit default arrives", p.explicitDefault)
	t.Run("bundle splits are no conflict", p.bundleSplits)
}

func offloadTo(bucket, key string) string {
	return fmt.Sprintf(`{"managedLedgerOffloadDriver":"aws-s3","s3ManagedLedgerOffloadRegion":"nowhere-1","s3ManagedLedgerOffloadBucket":%q,`+
		`"s3ManagedLedgerOffloadCredentialId":"id","s3ManagedLedgerOffloadCredentialSecret":"%s-%s"}`, bucket, secret, key)
}

func (p pair) offloadStaysWhole(t *testing.T) {
	const name = "merging/offload"
	namespace := p.namespace(t, name, standby+`,"offload_policies":`+offloadTo("old-bucket", "old"))
	p.apart(t, func() {
		expect.Call(t, p.east, post, namespace+"/offloadPolicies", offloadTo("old-bucket", "rotated"))
		expect.Call(t, p.west, post, namespace+"/offloadPolicies", offloadTo("new-bucket", "old"))
	})
	for _, c := range p.Clusters {
		expect.Answers(t, c, namespace+"/offloadPolicies", "new-bucket")
		expect.Answers(t, c, namespace+"/offloadPolicies", secret+"-old")
	}
	expect.Says(t, p.run(t, 0, "conflicts", name), "s3ManagedLedgerOffloadCredentialSecret")
}

func (p pair) unknownFieldStays(t *testing.T) {
	const path, field = "/admin/policies/merging/newer", `"field_of_a_later_release":{"kept":true}`
	namespace := p.namespace(t, "merging/newer", standby)
	doc, err := p.east.Store.Get(path)
	lab.Must(t, err)
	lab.Must(t, p.east.Store.Put(path, bytes.Replace(doc, []byte("{"), []byte("{"+field+","), 1)))
	expect.Quiet(t, p.east, p.west)

	expect.Call(t, p.west, post, namespace+"/maxProducersPerTopic", 77)
	expect.Answers(t, p.east, namespace+"/maxProducersPerTopic", "77")
	for _, c := range p.Clusters {
		doc, err := c.Store.Get(path)
		lab.Must(t, err)
		expect.Says(t, string(doc), field)
	}
}

func (p pair) explicitDefault(t *testing.T) {
	const path = "/admin/policies/merging/schemas"
	namespace := p.namespace(t, "merging/schemas", standby)
	p.apart(t, func() {
		expect.Call(t, p.west, post, namespace+"/isAllowAutoUpdateSchema", false)
		expect.Call(t, p.east, post, namespace+"/isAllowAutoUpdateSchema", true)
	})
	for _, c := range p.Clusters {
		doc, err := c.Store.Get(path)
		lab.Must(t, err)
		expect.Says(t, string(doc), `"is_allow_auto_update_schema":true`)
	}
}

func (p pair) bundleSplits(t *testing.T) {
	const name = "merging/bundles"
	namespace := p.namespace(t, name, standby+`,"bundles":{"numBundles":2}`)
	p.apart(t, func() {
		for i, c := range p.Clusters {
			expect.Call(t, c, get, "non-persistent/"+name, nil) // so that the bundles have an owner
			expect.Call(t, c, put, namespace+[]string{"/0x00000000_0x80000000", "/0x80000000_0xffffffff"}[i]+"/split", nil)
		}
	})
	expect.Says(t, p.run(t, 0, "conflicts", name, "--output", "json"), `"conflicts":[]`)
	expect.Answers(t, p.east, namespace+"/bundles", "0x40000000")
	expect.Answers(t, p.west, namespace+"/bundles", "0xbfffffff")
}

func (p pair) references(t *testing.T) {
	t.Run("a cluster's record", p.missingRecord)
	t.Run("an entry filter and bookies", p.missingFilterAndBookies)
	t.Run("a namespace with allowed clusters alone", p.allowedAlone)
}

func (p pair) missingRecord(t *testing.T) {
	const name, topic = "referring/orders", "persistent://referring/orders/invoices"
	namespace := p.namespace(t, name, `"replication_clusters":["east","west"]`)
	expect.Store(t, p.west, topic, "precious")
	// Its address is a loopback port of the lab's, on which nothing listens.
	addr, err := lab.FreeAddr()
	lab.Must(t, err)
	record := fmt.Sprintf(`{"serviceUrl":"http://%s","brokerServiceUrl":"pulsar://%s"}`, addr, addr)
	expect.Call(t, p.east, put, "clusters/north", record)
	expect.Call(t, p.east, post, "tenants/referring", `{"allowedClusters":["east","west","north"]}`)
	expect.Call(t, p.east, post, namespace+"/replication", `["east","west","north"]`)

	p.held(t, p.west, name, hold.Missing)
	p.held(t, p.west, "referring", hold.Missing)
	lacks(t, p.west, "tenants/referring", "north") // or its broker would refuse to revoke an admin
	expect.Says(t, p.run(t, 0, "holds", name, "--cluster", "west"), "pulsar-admin clusters create north")
	expect.Call(t, p.west, put, rest(topic)+"/unload", nil)
	expect.Stored(t, p.west, topic, "precious")

	expect.Call(t, p.west, put, "clusters/north", record)
	expect.Answers(t, p.west, namespace+"/replication", "north")
	expect.Call(t, p.east, post, namespace+"/replication", `["east","west"]`)
	p.held(t, p.west, name)
}

func (p pair) missingFilterAndBookies(t *testing.T) {
	const name, topic, path = "referring/equipped", "persistent://referring/equipped/invoices", "/admin/policies/referring/equipped"
	p.namespace(t, name, standby)
	doc, err := p.east.Store.Get(path)
	lab.Must(t, err)
	needs := `{"entryFilters":{"entryFilterNames":"jms"},"persistence":{"bookkeeperEnsemble":3,"bookkeeperWriteQuorum":2,"bookkeeperAckQuorum":2,` +
		`"managedLedgerStorageClassName":"cold"},`
	lab.Must(t, p.east.Store.Put(path, bytes.Replace(doc, []byte("{"), []byte(needs), 1)))

	expect.Says(t, p.held(t, p.west, name, hold.Missing).Holds[0].Effect, "the entry filter jms", "3 bookies", "the storage class cold")
	expect.Store(t, p.west, topic, "precious")
	lab.Must(t, p.east.Store.Put(path, doc))
	p.held(t, p.west, name)
}

func (p pair) allowedAlone(t *testing.T) {
	const name, topic = "referring/allowed", "persistent://referring/allowed/invoices"
	p.namespace(t, name, `"allowed_clusters":["east","west"]`)
	p.held(t, p.west, name)
	expect.Store(t, p.west, topic, "precious")
}
