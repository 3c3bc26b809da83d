//go:build integration

package mirror_test

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (p pair) everyKind(t *testing.T) {
	in := p.namespace(t, "kinds", standby)
	plain, parts := in+"plain", in+"parts"
	expect.Call(t, p.east, put, plain, `{"owner":"billing","gone":"soon"}`)
	expect.Call(t, p.east, put, plain+"/subscription/audit", `{"ledgerId":-1,"entryId":-1,"properties":{"tier":"gold"}}`)
	expect.Call(t, p.east, put, parts+"/partitions", 2)
	expect.Call(t, p.east, put, parts+"/subscription/billing", nil)
	versions := []map[string]any{record(id), record(id, note), record(id, note, price)}
	for _, version := range versions {
		for _, topic := range []string{plain, parts, in + "not-yet"} {
			expect.Call(t, p.east, post, schemasOf(topic)+"/schema", version)
		}
	}

	for _, topic := range []string{plain, parts, in + "not-yet"} {
		hasSchemas(t, p.west, topic, versions...)
	}
	expect.Answers(t, p.west, plain+"/internal-info", "audit")
	expect.Answers(t, p.west, plain+"/properties", `"owner":"billing"`)
	expect.Answers(t, p.west, plain+"/subscription/audit/properties", `"tier":"gold"`)
	expect.Answers(t, p.west, parts+"-partition-1/internal-info", "billing")

	// Edits of a copy travel too.
	expect.Call(t, p.west, put, plain+"/properties", `{"owner":"sales"}`)
	expect.Call(t, p.west, put, plain+"/subscription/audit/properties", `{"tier":"silver"}`)
	expect.Call(t, p.west, put, plain+"/subscription/west-only", nil)
	expect.Call(t, p.east, del, plain+"/properties?key=gone", nil)
	expect.Answers(t, p.east, plain+"/properties", `"owner":"sales"`)
	expect.Answers(t, p.east, plain+"/subscription/audit/properties", `"tier":"silver"`)
	expect.Answers(t, p.east, plain+"/subscriptions", "west-only")
	expect.Omits(t, p.west, plain+"/properties", "gone")
	p.run(t, 0, "get topic:"+urlOf(plain)+" --cluster west", "sales")
	p.run(t, 0, "history topic:"+urlOf(plain)+" --cluster east", "sales")
}

func (p pair) everyPolicy(t *testing.T) {
	topic := p.namespace(t, "policies", standby) + "t"
	expect.Call(t, p.east, put, topic+"/partitions", 1)
	const rate = `{"dispatchThrottlingRateInMsg":77,"dispatchThrottlingRateInByte":-1,"ratePeriodInSecond":1}`
	policies := []struct{ set, body, read, shows string }{
		{"retention", `{"retentionTimeInMinutes":600,"retentionSizeInMB":100}`, "", "600"},
		{"backlogQuota?backlogQuotaType=destination_storage", `{"limitSize":7777,"limitTime":-1,"policy":"producer_exception"}`, "backlogQuotaMap", "7777"},
		{"messageTTL?messageTTL=86400", "", "messageTTL", "86400"},
		{"deduplicationEnabled", "true", "", "true"},
		{"delayedDelivery", `{"active":true,"tickTime":1500}`, "", "1500"},
		{"maxProducers", "7", "", "7"},
		{"maxConsumers?isGlobal=true", "8", "", "8"},
		{"dispatchRate", rate, "", "77"},
		{"a%2Bb/dispatchRate", rate, "", "77"},
		{"publishRate", `{"publishThrottlingRateInMsg":66,"publishThrottlingRateInByte":-1}`, "", "66"},
		{"subscriptionTypesEnabled", `["Shared","Failover"]`, "", "Failover"},
		{"autoSubscriptionCreation", `{"allowAutoSubscriptionCreation":false}`, "", "false"},
	}
	for _, policy := range policies {
		expect.Call(t, p.east, post, topic+"/"+policy.set, policy.body)
		expect.Answers(t, p.west, topic+"/"+cmp.Or(policy.read, policy.set), policy.shows) // one by one, or Pulsar 3.0 itself would lose some
	}
	expect.Call(t, p.west, post, topic+"/maxProducers", 9)
	expect.Answers(t, p.east, topic+"/maxProducers", "9")
	expect.Call(t, p.west, del, topic+"/dispatchRate", nil)
	expect.Omits(t, p.east, topic+"/dispatchRate", "77")
	expect.Answers(t, p.east, topic+"/a%2Bb/dispatchRate", "77")
}

func (p pair) oddNames(t *testing.T) {
	in := p.namespace(t, "odd", `{"replication_clusters":["east"],"allowed_clusters":["east","west"],
		"autoTopicCreationOverride":{"allowAutoTopicCreation":true,"topicType":"partitioned","defaultNumPartitions":2}}`)
	for _, name := range []string{"a+b", "50%", "with space"} {
		expect.Call(t, p.east, put, in+url.QueryEscape(name), nil)
		expect.Call(t, p.east, put, in+url.QueryEscape(name)+"/subscription/"+twice(name), nil)
		expect.Call(t, p.east, post, schemasOf(in)+twice(name)+"/schema", record(id))
		hasSchemas(t, p.west, in+twice(name), record(id))
		expect.Answers(t, p.west, in+url.QueryEscape(name)+"/subscriptions", `"`+name+`"`)
	}
	// A partitioned topic can have this in its name only if it is made on demand.
	expect.Call(t, p.east, get, in+"by-partition-key/partitions?checkAllowAutoCreation=true", nil)
	expect.Answers(t, p.west, strings.TrimSuffix(in, "/"), "by-partition-key-partition-1")
}

// unloadAll also keeps a broker from deleting the topics as inactive, which the mirror would rightly log.
func unloadAll(t *testing.T, c *lab.Cluster) {
	var namespaces []string
	lab.Must(t, c.Admin.Call(t.Context(), get, "/admin/v2/namespaces/acme", nil, &namespaces))
	for _, namespace := range namespaces {
		var topics []string
		lab.Must(t, c.Admin.Call(t.Context(), get, "/admin/v2/persistent/"+namespace, nil, &topics))
		for _, topic := range topics {
			_, _, err := c.Admin.Do(t.Context(), put, "/admin/v2/persistent/"+namespace+"/"+url.QueryEscape(path.Base(topic))+"/unload", nil)
			lab.Must(t, err) // one may just have gone
		}
	}
}

// quiet restarts the sidecars, whose new leaders then compare everything.
func (p pair) quiet(t *testing.T) {
	before := map[string]int32{}
	versions := func(c *lab.Cluster) int32 {
		stat, err := c.LocalStore.Stat("/managed-ledgers/acme/kinds/persistent/plain")
		lab.Must(t, err)
		return stat.Version
	}
	for _, c := range p.Clusters {
		unloadAll(t, c)
		before[c.Name] = versions(c)
	}
	p.run(t, 0, "verify")
	lab.Must(t, p.RestartSidecars(t.Context()))
	expect.Still(t, p.Clusters...)
	for _, c := range p.Clusters {
		if t.Failed() {
			dump := p.run(t, 0, "log dump --cluster "+c.Name)
			t.Log(dump[max(len(dump)-1500, 0):])
		}
		if versions(c) != before[c.Name] {
			t.Errorf("%s has loaded an idle topic", c.Name)
		}
	}
	if out := p.run(t, 0, "status"); strings.Contains(out, "cannot mirror") {
		t.Error(out)
	}
}

func (p pair) plan(t *testing.T) {
	const topic = "persistent/later/on/t"
	expect.Call(t, p.east, put, "tenants/later", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, p.east, put, "namespaces/later/on", standby)
	expect.Call(t, p.east, put, topic, nil)
	expect.Call(t, p.east, put, topic+"/subscription/keep", nil)
	expect.Call(t, p.east, post, schemasOf(topic)+"/schema", record(id))
	expect.Call(t, p.east, post, topic+"/maxProducers", 7)
	text, err := os.ReadFile(p.OperatorFile())
	lab.Must(t, err)
	file := filepath.Join(filepath.Dir(p.OperatorFile()), "planned.yaml")
	lab.Must(t, os.WriteFile(file, []byte(strings.Replace(string(text), "namespaces: [acme]", "namespaces: [acme, later]", 1)), 0o600))
	p.run(t, 0, "plan --config "+file, "create topic:"+urlOf(topic), "create schemas:"+urlOf(topic), "create policies:"+urlOf(topic), "create subscription:"+urlOf(topic)+"/keep")
	expect.Gone(t, p.west, topic+"/partitions")
}
