//go:build integration && slow

package replication_test

import (
	"path/filepath"
	"testing"
	"time"

	"geosync/compaction"
	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/admin"
	"geosync/internal/secret/secrettest"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/breakglass"
	"geosync/wal"
	"geosync/wal/follow"
	"geosync/wal/topic"
)

// TestStrictBrokers has brokers whose defaults would each break a log that took them, and an API that names its callers.
func TestStrictBrokers(t *testing.T) {
	settings := map[string]string{
		"maxMessageSize": "1048576", "replicatorPrefix": "copy",
		"compactionServiceFactoryClassName": "org.apache.pulsar.compaction.EventTimeCompactionServiceFactory",
		"topicPoliciesServiceClassName":     "org.apache.pulsar.broker.service.MetadataStoreTopicPoliciesService",
		"subscriptionTypesEnabled":          "Shared", "maxConsumersPerTopic": "1", "maxSubscriptionsPerTopic": "1",
		"maxPublishRatePerTopicInBytes": "1000", "dispatchThrottlingRatePerTopicInByte": "1000", "dispatchThrottlingRatePerSubscriptionInMsg": "1",
	}
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east", Settings: settings}, {Name: "west", Settings: settings}}, Links: []string{"east <-> west"},
		ExtraConfig: "access: [{name: ci, role: reader, token: {file: ci.token}}, {name: ops, role: operator, token: {file: ops.token}}]",
	})
	lab.Must(t, err)
	for _, name := range []string{"ci", "ops"} {
		secrettest.Write(t, filepath.Join(filepath.Dir(f.OperatorFile()), name+".token"), name)
	}
	t.Setenv("GEOSYNC_TOKEN", "ops")
	lab.Must(t, f.Start(t.Context()))
	lab.Must(t, f.RegisterClusters(t.Context()))
	p := pair{f, f.Cluster("east"), f.Cluster("west")}
	expect.Quiet(t, p.east, p.west)

	t.Run("sidecars prove themselves, and a reader sees no secret", p.callers)
	t.Run("a large namespace", p.largeNamespace)
	t.Run("two halves merge", p.halves)
	t.Run("compaction keeps the latest records whole", p.compactionKeepsTheLatest)
	t.Run("global topic policies", p.topicPolicies)
	t.Run("Pulsar's read-only flag", p.readOnlyFlag)
	t.Run("a write from the future waits alone", p.futureWrite)
	t.Run("a replicator's cursor is no subscription", p.replicatorsCursor)
}

func (p pair) callers(t *testing.T) {
	namespace := p.namespace(t, "private/orders", standby)
	expect.Call(t, p.east, put, namespace+"/property/harmless/"+secret, nil)
	t.Setenv("GEOSYNC_TOKEN", "ci")
	p.run(t, 0, "sync", "--cluster", "west")
	p.run(t, 0, "verify")
	expect.Says(t, p.run(t, 0, "get", "private/orders", "--cluster", "west"), "harmless", "allowed_clusters")
	p.run(t, 0, "history", "private/orders", "--cluster", "west")
	p.run(t, 0, "log", "dump", "--cluster", "west")

	t.Setenv("GEOSYNC_TOKEN", "")
	p.run(t, 0, "status")
	expect.Says(t, p.run(t, 1, "verify"), "GEOSYNC_TOKEN")
	expect.Says(t, p.run(t, 1, "sync", "--cluster", "west"), "GEOSYNC_TOKEN")
}

// compactionKeepsTheLatest has each sidecar fold its compacted log afresh.
func (p pair) compactionKeepsTheLatest(t *testing.T) {
	for _, c := range p.Clusters {
		expect.Says(t, p.run(t, 0, "log", "compact", "--cluster", c.Name), "its checksum is right")
	}
	lab.Must(t, p.RestartSidecars(t.Context()))
	expect.Quiet(t, p.east, p.west)
	p.run(t, 0, "verify")
	expect.Call(t, p.west, post, "namespaces/large/orders/maxProducersPerTopic", 77)
	expect.Answers(t, p.east, "namespaces/large/orders/maxProducersPerTopic", "77")
}

func (p pair) readOnlyFlag(t *testing.T) {
	namespace := p.namespace(t, "frozen/orders", standby)
	lab.Must(t, p.west.Store.Put(breakglass.ReadOnlyFlag, nil))
	expect.Status(t, p.west, "the link is paused", func(s status.Sidecar) bool { return s.Links[0].State == status.Paused })
	expect.Call(t, p.east, post, namespace+"/maxProducersPerTopic", 7)
	expect.Says(t, p.run(t, 1, "sync", "--cluster", "west"), "paused")
	expect.Says(t, p.run(t, 1, "doctor"), breakglass.ReadOnlyFlag)
	_, reply, err := p.west.Admin.Do(t.Context(), get, "/admin/v2/"+namespace+"/maxProducersPerTopic", nil)
	lab.Must(t, err)
	if string(reply) == "7" {
		t.Error("the change has landed")
	}
	lab.Must(t, p.west.Store.Delete(breakglass.ReadOnlyFlag))
	expect.Answers(t, p.west, namespace+"/maxProducersPerTopic", "7")
}

// logAt appends what east's sidecar would have, had its clock said this.
func (p pair) logAt(t *testing.T, at time.Time, name, document string) {
	log, err := topic.Open(topic.Options{Cluster: "east", URL: p.east.ServiceURL(), Admin: admin.New(p.east.AdminURL(), "east", nil)})
	lab.Must(t, err)
	defer log.Close()
	fold := compaction.NewSnapshot()
	_, err = follow.Scan(t.Context(), log, wal.Position{}, func(m wal.Message) bool {
		record, err := wal.Decode(m)
		lab.Must(t, err)
		fold.Add(record, m.Payload)
		return true
	})
	lab.Must(t, err)
	path, head := keyname.Path(name), fold.Head()
	record := fold.Get(path)
	place := policy.Place{Key: keyname.At(path), Cluster: "east"}
	record.Entry, err = place.Write(record.Entry, []byte(document), policy.Author{Stamp: merge.Stamp{Time: at.UnixMilli(), Actor: head.Term}, Operator: true})
	lab.Must(t, err)
	head.Seq, head.Time = head.Seq+1, at.UnixMilli()
	head.Checksum = fold.Checksum(head.Checksum, path, head.Seq)
	record.Header, record.Basis = head, nil
	writer, err := log.Acquire(t.Context(), false)
	lab.Must(t, err)
	defer writer.Close()
	lab.Must(t, writer.Append(t.Context(), []wal.Message{record.Encode()}))
}

func (p pair) futureWrite(t *testing.T) {
	namespace := p.namespace(t, "future/orders", standby)
	expect.Quiet(t, p.east, p.west)
	lab.Must(t, p.east.Sidecars[0].Stop())
	p.logAt(t, time.Now().AddDate(0, 0, 400), "future", `{"adminRoles":["early"],"allowedClusters":["east","west"]}`)
	lab.Must(t, p.east.Sidecars[0].Start())
	lab.Must(t, p.WaitReady(t.Context()))

	p.held(t, p.west, "future", "clock")
	expect.Call(t, p.east, post, namespace+"/maxProducersPerTopic", 7)
	expect.Answers(t, p.west, namespace+"/maxProducersPerTopic", "7")
	p.approve(t, "future")
	expect.Answers(t, p.west, "tenants/future", "early")
	expect.Call(t, p.east, post, "tenants/future", `{"adminRoles":["mended"],"allowedClusters":["east","west"]}`)
	expect.Answers(t, p.west, "tenants/future", `["mended"]`)
	expect.Says(t, p.run(t, 0, "log", "compact", "--cluster", "east"), "its checksum is right")
	expect.Holds(t, p.west, 0)
}

func (p pair) replicatorsCursor(t *testing.T) {
	p.namespace(t, "copied/orders", `"replication_clusters":["east","west"]`)
	const name = "persistent://copied/orders/empty"
	expect.Call(t, p.west, put, rest(name), nil)
	expect.Answers(t, p.west, rest(name)+"/internalStats", "copy.east")
	names, err := admin.New(p.west.AdminURL(), "west", nil).Subscriptions(t.Context(), admin.PersistentTopic("copied/orders", "empty"))
	if err != nil || len(names) > 0 {
		t.Errorf("the subscriptions are %q, %v", names, err)
	}
}
