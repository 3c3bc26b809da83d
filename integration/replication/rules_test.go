//go:build integration && slow

package replication_test

import (
	"fmt"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/policy/hold"
)

func TestEveryHold(t *testing.T) {
	settings := map[string]string{
		"maxNumPartitionsPerPartitionedTopic": "8",
		// Or west's replicator makes a topic again as soon as east has deleted it.
		"createTopicToRemoteClusterForReplication": "false",
	}
	p := start(t, lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east"}, {Name: "west", Sidecars: 2, Settings: settings}}})
	p.configureWest(t, "{approve: [{namespaces: [ci/*], reasons: [delete, leave]}], retention: true}")
	t.Run("first joins", p.firstJoins)
	t.Run("a union of lists", p.union)
	t.Run("fewer partitions", p.fewerPartitions)
	t.Run("partitions over a plain topic", p.plainTopic)
	t.Run("lists that stop service", p.invalidLists)
	t.Run("a document that is not JSON", p.notJSON)
	t.Run("lower retention", p.retention)
	t.Run("approval in advance", p.inAdvance)
	t.Run("a topic deleted after a leave", p.leftFirst)
	t.Run("a clean-up under connected producers", p.busyCleanUp)
	t.Run("a geo-replicated topic is swept", p.replicatedSweep)
	t.Run("unfit policies and lasting failures", p.warnings)
	t.Run("a takeover and a restart", p.takeover)
	t.Run("the brake", p.brake)
	t.Run("no credential shows", p.noCredentialShows)
}

// configureWest has west's sidecars reload with these settings for holds.
func (p pair) configureWest(t *testing.T, holds string) {
	t.Helper()
	lab.Must(t, p.SetLinks("east <-> west"))
	for _, file := range []string{p.ConfigFile("east"), p.ConfigFile("west"), p.OperatorFile()} {
		expect.Edit(t, file, func(text string) string {
			return strings.Replace(text, "  west:\n", "  west:\n    holds: "+holds+"\n", 1)
		})
	}
	for _, sidecar := range p.west.Sidecars {
		expect.Reload(t, sidecar)
	}
}

func (p pair) firstJoins(t *testing.T) {
	p.namespace(t, "joining/other", standby)
	names := []string{"joining/a", "joining/b", "joining/c"}
	p.apart(t, func() {
		for _, name := range names {
			for i, c := range p.Clusters {
				expect.Call(t, c, put, "namespaces/"+name,
					fmt.Sprintf(`{%s,"max_producers_per_topic":%d,"properties":{"db-password":"%s-%d"}}`, standby, 10+i, secret, i))
			}
			expect.Store(t, p.west, "persistent://"+name+"/invoices", "precious")
		}
	})
	all := p.held(t, p.west, "joining/*", hold.Join, hold.Join, hold.Join)
	expect.Says(t, p.run(t, 0, "holds", "joining/a", "--cluster", "west"), "would merge it", "max_producers_per_topic", "<redacted>")
	expect.Answers(t, p.west, "namespaces/joining/a/maxProducersPerTopic", "11")

	p.approve(t, "joining/a") // the older values win
	expect.Says(t, p.run(t, 1, "holds", "approve", "joining/*", "--cluster", "west", "--yes", "--seen", all.Seen), "has moved on")
	p.approve(t, "joining/*", "--prefer", "west", "--seen", p.held(t, p.west, "joining/*", hold.Join, hold.Join).Seen)
	p.held(t, p.west, "joining/*")
	expect.Equal(t, p.east, p.west, "/joining")
	for i, name := range names {
		expect.Answers(t, p.west, "namespaces/"+name+"/maxProducersPerTopic", []string{"10", "11", "11"}[i])
		expect.Stored(t, p.west, "persistent://"+name+"/invoices", "precious")
	}
}

func (p pair) union(t *testing.T) {
	const name, topic = "uniting/orders", "persistent://uniting/orders/invoices"
	p.namespace(t, "uniting/other", standby)
	p.apart(t, func() {
		for _, c := range p.Clusters {
			expect.Call(t, c, put, "namespaces/"+name, "{}")
		}
		expect.Store(t, p.west, topic, "precious")
	})
	p.held(t, p.east, name, hold.Union)
	expect.Says(t, p.held(t, p.west, name, hold.Join).Holds[0].Effect, "start geo-replication to east")
	expect.Answers(t, p.east, "namespaces/"+name+"/replication", `["east"]`)
	expect.Stored(t, p.west, topic, "precious")

	p.run(t, 0, "holds", "approve", name, "--cluster", "east", "--yes")
	p.approve(t, name)
	expect.Equal(t, p.east, p.west, "/uniting")
	expect.Answers(t, p.west, "namespaces/"+name+"/replication", "east")
	expect.Stored(t, p.west, topic, "precious")
}

func (p pair) fewerPartitions(t *testing.T) {
	const topic = "persistent://shrinking/orders/invoices"
	p.namespace(t, "shrinking/orders", standby)
	p.partitioned(t, topic, 3)
	expect.Store(t, p.west, topic+"-partition-2", "precious")
	p.apart(t, func() {
		expect.Call(t, p.east, del, rest(topic)+"/partitions", nil)
		expect.Call(t, p.east, put, rest(topic)+"/partitions", 1)
	})
	expect.Says(t, p.held(t, p.west, topic, hold.Partitions).Holds[0].Effect, "would hide partitions of 1 topic")
	expect.Stored(t, p.west, topic, "precious")

	p.reject(t, topic)
	hasPartitions(t, p.east, topic, 3)
	p.held(t, p.west, topic)
	expect.Stored(t, p.west, topic, "precious")
}

func (p pair) plainTopic(t *testing.T) {
	const topic = "persistent://hiding/orders/invoices"
	p.namespace(t, "hiding/orders", standby)
	expect.Store(t, p.west, topic, "precious")
	expect.Call(t, p.east, put, rest(topic)+"/partitions", 2)
	expect.Says(t, p.held(t, p.west, topic, hold.Shadow).Holds[0].Effect, "would hide the messages of 1 topic")
	expect.Stored(t, p.west, topic, "precious")

	expect.Call(t, p.west, del, rest(topic)+"?force=true", nil)
	hasPartitions(t, p.west, topic, 2)
}

func (p pair) invalidLists(t *testing.T) {
	const name, topic = "stopping/orders", "persistent://stopping/orders/invoices"
	namespace := p.namespace(t, name, standby)
	expect.Store(t, p.west, topic, "precious")
	p.apart(t, func() {
		expect.Call(t, p.east, post, namespace+"/allowedClusters", `["east"]`)
		expect.Call(t, p.west, post, namespace+"/replication", `["west"]`)
	})
	p.held(t, p.west, name, hold.Invalid)
	expect.Says(t, p.run(t, 1, "holds", "approve", name, "--cluster", "west", "--yes"), "no approval ends this hold")
	expect.Stored(t, p.west, topic, "precious")

	p.reject(t, name)
	expect.Equal(t, p.east, p.west, "/stopping")
	expect.Stored(t, p.west, topic, "precious")
}

func (p pair) notJSON(t *testing.T) {
	const name, topic = "garbling/orders", "persistent://garbling/orders/invoices"
	p.namespace(t, name, standby)
	expect.Store(t, p.west, topic, "precious")
	lab.Must(t, p.east.Store.Put("/admin/policies/"+name, []byte("password="+secret)))
	p.held(t, p.west, name, hold.Opaque)
	expect.Stored(t, p.west, topic, "precious")

	// East's broker cannot read the namespace, so it cannot say what is at stake.
	p.reject(t, name)
	p.held(t, p.east, name, hold.Opaque)
	p.run(t, 0, "holds", "approve", name, "--cluster", "east", "--yes")
	expect.Equal(t, p.east, p.west, "/garbling")
}

func (p pair) retention(t *testing.T) {
	const name, topic = "expiring/orders", "persistent://expiring/orders/invoices"
	namespace := p.namespace(t, name, standby+`,"message_ttl_in_seconds":9000,"retention_policies":{"retentionTimeInMinutes":600,"retentionSizeInMB":600}`)
	expect.Store(t, p.west, topic, "precious")
	expect.Call(t, p.east, post, namespace+"/messageTTL", 1)
	expect.Call(t, p.east, post, namespace+"/retention", `{"retentionTimeInMinutes":5,"retentionSizeInMB":600}`)
	expect.Call(t, p.east, post, namespace+"/permissions/alice", `["consume"]`)
	expect.Answers(t, p.west, namespace+"/permissions", "alice")
	if fields := p.held(t, p.west, name, hold.Retention).Holds[0].Fields; len(fields) != 2 {
		t.Errorf("held %+v, want the TTL and the retention", fields)
	}
	expect.Answers(t, p.west, namespace+"/messageTTL", "9000")
	expect.Stored(t, p.west, topic, "precious")

	expect.Call(t, p.east, post, namespace+"/messageTTL", 9999)
	expect.Answers(t, p.west, namespace+"/messageTTL", "9999")
	p.approve(t, name)
	expect.Answers(t, p.west, namespace+"/retention", `"retentionTimeInMinutes":5,`)
}

func (p pair) inAdvance(t *testing.T) {
	for _, name := range []string{"ci/build", "production/orders"} {
		topic := "persistent://" + name + "/invoices"
		p.namespace(t, name, standby)
		p.partitioned(t, topic, 2)
		storeTyped(t, p.west, topic).Close()
		storeTyped(t, p.west, topic+"-plain").Close()
		expect.Call(t, p.east, del, rest(topic)+"/partitions", nil)
		p.deleteOnEast(t, name)
	}
	expect.Gone(t, p.west, "namespaces/ci/build")
	leavesNothing(t, p.west, "ci/build", "")
	p.held(t, p.west, "ci/*")
	p.held(t, p.west, "production/*", hold.Delete, hold.Delete)
	expect.Stored(t, p.west, "persistent://production/orders/invoices", "precious")

	p.approve(t, "production/*")
	p.held(t, p.west, "production/*")
	leavesNothing(t, p.west, "production/orders", "")
}

// leftFirst deletes a topic while west does not serve its namespace, and so cannot delete its schema.
func (p pair) leftFirst(t *testing.T) {
	const name, topic = "ci/left", "persistent://ci/left/invoices"
	namespace := p.namespace(t, name, standby)
	p.partitioned(t, topic, 1)
	expect.Call(t, p.west, post, "schemas/"+name+"/invoices/schema", `{"type":"STRING","schema":"","properties":{}}`)
	expect.Call(t, p.west, del, rest(topic)+"-partition-0", nil) // as the broker does if it is loaded at the leave
	expect.Call(t, p.east, post, namespace+"/allowedClusters", `["east"]`)
	expect.Answers(t, p.west, namespace+"/allowedClusters", `["east"]`)
	expect.Call(t, p.east, del, rest(topic)+"/partitions", nil)
	expect.Equal(t, p.east, p.west, "/"+name)
	expect.Call(t, p.east, del, namespace, nil)
	expect.Gone(t, p.west, namespace)
	leavesNothing(t, p.west, name, "")
}

func (p pair) takeover(t *testing.T) {
	const name, prefix = "lasting/orders", "persistent://lasting/orders/"
	p.namespace(t, name, standby+noAutoCreation)
	p.partitioned(t, prefix+"held", 1)
	expect.Store(t, p.west, prefix+"held", "precious")
	expect.Call(t, p.east, del, rest(prefix)+"held/partitions", nil)
	before := p.held(t, p.west, "lasting/*", hold.Delete)

	// As if the leader had died before it made a peer's last partition.
	p.partitioned(t, prefix+"theirs", 2)
	expect.Call(t, p.west, put, rest(prefix)+"ours/partitions", 2)
	subscribe(t, p.west, prefix+"theirs").Close()
	metric(t, p.west, "geosync_reconcile_pending_keys 0")
	for _, topic := range []string{"theirs", "ours"} {
		expect.Call(t, p.west, del, rest(prefix)+topic+"-partition-1?force=true", nil)
	}
	leader, _, err := expect.Leader(t.Context(), p.west)
	lab.Must(t, err)
	leader.Kill()
	missesNothing(t, p.west, prefix+"theirs", 2)
	metric(t, p.west, "geosync_reconcile_pending_keys 0")
	if made := traces(t, p.west, name, "ours-partition-1"); len(made) > 0 {
		t.Errorf("a partition of west's own topic came back: %q", made)
	}
	if after := p.held(t, p.west, "lasting/*", hold.Delete); after.Seen != before.Seen {
		t.Errorf("after a takeover the hold is %+v, and it was %+v", after, before)
	}

	for _, sidecar := range p.west.Sidecars {
		sidecar.Kill()
	}
	lab.Must(t, p.Start(t.Context()))
	expect.Stored(t, p.west, prefix+"held", "precious")
	p.approve(t, prefix+"held", "--seen", before.Seen)
	leavesNothing(t, p.west, name, "held")
	p.held(t, p.west, "lasting/*")
}

// brake follows a restart, so no earlier delete counts.
func (p pair) brake(t *testing.T) {
	const topic = "persistent://braking/n1/invoices"
	p.configureWest(t, "{brake: {count: 3, share: 0.01}}")
	for i := range 6 {
		policies := `"replication_clusters":["east"]`
		if i == 1 {
			policies = standby
		}
		p.namespace(t, fmt.Sprint("braking/n", i), policies)
	}
	expect.Store(t, p.west, topic, "precious")
	p.deleteOnEast(t, "braking/n0")
	expect.Gone(t, p.west, "namespaces/braking/n0")

	p.apart(t, func() {
		for i := 1; i < 6; i++ {
			p.deleteOnEast(t, fmt.Sprint("braking/n", i))
		}
	})
	list := p.held(t, p.west, "braking/*", hold.Brake, hold.Brake, hold.Brake, hold.Brake, hold.Brake)
	expect.Says(t, list.Holds[0].Effect, "would delete 1 topic")
	expect.Stored(t, p.west, topic, "precious")

	p.reject(t, "braking/n1")
	p.approve(t, "braking/*")
	p.held(t, p.west, "braking/*")
	for _, c := range p.Clusters {
		expect.Answers(t, c, "namespaces/braking", `["braking/n1"]`)
	}
	expect.Stored(t, p.west, topic, "precious")
}
