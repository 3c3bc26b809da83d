//go:build integration

package mirror_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/dr/failover"
)

// furnish makes a topic with one thing of each kind on east, and waits until west has all.
func (p pair) furnish(t *testing.T, topic string) {
	t.Helper()
	expect.Call(t, p.east, put, topic, nil)
	expect.Call(t, p.east, put, topic+"/subscription/keep", nil)
	expect.Call(t, p.east, post, schemasOf(topic)+"/schema", record(id))
	expect.Call(t, p.east, post, topic+"/maxProducers", 7)
	isFurnished(t, p.west, topic)
}

func isFurnished(t *testing.T, c *lab.Cluster, topic string) {
	t.Helper()
	expect.Answers(t, c, topic+"/internal-info", "keep")
	hasSchemas(t, c, topic, record(id))
	expect.Answers(t, c, topic+"/maxProducers", "7")
}

func (p pair) unusedCopiesGo(t *testing.T) {
	in := p.namespace(t, "unused", standby)
	p.furnish(t, in+"t")
	expect.Call(t, p.east, put, in+"t/subscription/brief", nil)
	expect.Answers(t, p.west, in+"t/internal-info", "brief")
	expect.Call(t, p.east, del, in+"t/subscription/brief", nil)
	expect.Omits(t, p.west, in+"t/internal-info", "brief")

	expect.Call(t, p.east, del, in+"t?force=true", nil)
	expect.Gone(t, p.west, in+"t/partitions")
	expect.Gone(t, p.west, schemasOf(in)+"t/schema")
	p.held(t, p.west, "acme/unused*")

	// A topic of the same name inherits nothing.
	expect.Call(t, p.east, put, in+"t", nil)
	expect.Call(t, p.east, post, schemasOf(in)+"t/schema", record(note))
	hasSchemas(t, p.west, in+"t", record(note))
	expect.Omits(t, p.west, in+"t/maxProducers", "7")
}

func (p pair) madeAgainAtOnce(t *testing.T) {
	in := p.namespace(t, "again", standby)
	for topic, partitions := range map[string]any{"plain": nil, "parts": 2} {
		t.Run(topic, func(t *testing.T) {
			t.Parallel()
			whole, first := in+topic, in+topic
			if partitions != nil {
				whole, first = whole+"/partitions", first+"-partition-0"
			}
			expect.Call(t, p.east, put, whole, partitions)
			expect.Call(t, p.east, put, in+topic+"/subscription/old", nil)
			expect.Call(t, p.east, post, schemasOf(in)+topic+"/schema", record(id))
			expect.Call(t, p.east, post, in+topic+"/maxProducers", 7)
			expect.Answers(t, p.west, first+"/internal-info", "old")
			hasSchemas(t, p.west, in+topic, record(id))
			expect.Answers(t, p.west, in+topic+"/maxProducers", "7")

			other := record(`{"name":"id","type":"string"}`)
			expect.Call(t, p.east, del, whole+"?force=true", nil)
			expect.Call(t, p.east, put, whole, partitions)
			expect.Call(t, p.east, put, in+topic+"/subscription/new", nil)
			expect.Call(t, p.east, post, schemasOf(in)+topic+"/schema", other)
			for _, c := range []*lab.Cluster{p.west, p.east} {
				hasSchemas(t, c, in+topic, other)
				expect.Answers(t, c, first+"/internal-info", `"new"`)
				expect.Omits(t, c, first+"/internal-info", `"old"`)
				expect.Omits(t, c, in+topic+"/maxProducers", "7")
				p.held(t, c, urlOf(in)+topic)
			}
		})
	}
}

func (p pair) usedCopyIsHeld(t *testing.T) {
	in := p.namespace(t, "used", standby)
	for _, topic := range []string{in + "kept", in + "given-up"} {
		p.furnish(t, topic)
		expect.Store(t, p.west, urlOf(topic), "precious")
		expect.Call(t, p.east, del, topic+"?force=true", nil)
		p.held(t, p.west, urlOf(topic), "topic delete", "policies delete", "schemas delete", "subscription delete")
		expect.Stored(t, p.west, urlOf(topic), "precious")
	}
	p.run(t, 0, "holds reject topic:"+urlOf(in)+"kept --cluster west --yes")
	isFurnished(t, p.east, in+"kept")
	expect.Stored(t, p.west, urlOf(in)+"kept", "precious")

	p.run(t, 0, "holds approve "+urlOf(in)+"given-up --cluster west --yes", "has a backlog or a consumer")
	expect.Gone(t, p.west, in+"given-up/partitions")
	p.held(t, p.west, "acme/used*")
}

func (p pair) copyOutlives(t *testing.T) {
	in := p.namespace(t, "idle", standby)
	expect.Call(t, p.east, put, in+"t", nil)
	expect.Answers(t, p.west, in+"t/inactiveTopicPolicies", `"deleteWhileInactive":false`)
	made := func() int64 {
		stat, err := p.west.LocalStore.Stat("/managed-ledgers/acme/idle/persistent/t")
		lab.Must(t, err)
		return stat.Czxid
	}
	// West's own topic goes, and then so would the copy have, which is loaded too.
	expect.Answers(t, p.west, in+"t/stats", "storageSize")
	first := made()
	expect.Call(t, p.west, put, in+"witness", nil)
	expect.Gone(t, p.west, in+"witness/partitions")
	expect.Gone(t, p.east, in+"witness/partitions")
	p.held(t, p.east, urlOf(in)+"witness")
	if made() != first {
		t.Error("the copy was collected, and made again")
	}
	expect.Omits(t, p.east, in+"t/inactiveTopicPolicies", "deleteWhileInactive")

	// A copy that is lost all the same costs the original nothing.
	p.furnish(t, in+"lost")
	expect.Call(t, p.east, put, in+"lost/properties", `{"owner":"billing"}`)
	expect.Answers(t, p.west, in+"lost/properties", "billing")
	expect.Call(t, p.west, del, in+"lost?force=true", nil)
	expect.Store(t, p.west, urlOf(in)+"lost", "a client makes it again, with nothing")
	isFurnished(t, p.west, in+"lost")
	expect.Answers(t, p.west, in+"lost/properties", "billing")
	isFurnished(t, p.east, in+"lost")

	// So the way to be rid of one is through the log.
	expect.Call(t, p.east, put, in+"lost/subscription/unwanted", nil)
	expect.Answers(t, p.west, in+"lost/internal-info", "unwanted")
	// A broker makes it at the end, and refuses a skip until it has rewound it.
	expect.Answers(t, p.west, in+"lost/subscription/unwanted/position/1", "a client makes it again")
	expect.Call(t, p.west, post, in+"lost/subscription/unwanted/skip_all", nil)
	p.run(t, 0, "delete subscription:"+urlOf(in)+"lost/unwanted --cluster west --yes")
	for _, c := range p.Clusters {
		expect.Omits(t, c, in+"lost/internal-info", "unwanted")
	}
}

func (p pair) incompatibleSchema(t *testing.T) {
	topic := p.namespace(t, "schemas", standby) + "t"
	p.furnish(t, topic)
	other := record(`{"name":"id","type":"string"}`)
	// East starts over, which west cannot do over a message.
	expect.Store(t, p.west, urlOf(topic), "precious")
	expect.Call(t, p.east, del, schemasOf(topic)+"/schema", nil)
	expect.Call(t, p.east, post, schemasOf(topic)+"/schema", other)
	p.held(t, p.west, urlOf(topic), "schemas schema")
	hasSchemas(t, p.west, topic, record(id))

	p.run(t, 1, "holds reject "+urlOf(topic)+" --cluster west --yes", "takes a single version back")
	p.run(t, 0, "holds approve "+urlOf(topic)+" --cluster west --yes", "refuses as incompatible")
	hasSchemas(t, p.west, topic, record(id), other)
	p.held(t, p.west, urlOf(topic))
	for _, c := range p.Clusters {
		expect.Omits(t, c, topic+"/schemaCompatibilityStrategy", "ALWAYS_COMPATIBLE")
	}
	hasSchemas(t, p.east, topic, other)
}

func (p pair) destructivePolicy(t *testing.T) {
	topic := p.namespace(t, "ttl", standby) + "t"
	p.furnish(t, topic)
	expect.Store(t, p.west, urlOf(topic), "precious")
	expect.Call(t, p.east, post, topic+"/messageTTL?messageTTL=61", nil)
	p.held(t, p.west, urlOf(topic), "policies retention")
	expect.Call(t, p.east, post, topic+"/maxConsumers", 5)
	expect.Answers(t, p.west, topic+"/maxConsumers", "5")
	expect.Omits(t, p.west, topic+"/messageTTL", "61")
	p.run(t, 0, "holds approve "+urlOf(topic)+" --cluster west --yes", "1 unread message")
	expect.Answers(t, p.west, topic+"/messageTTL", "61")
}

// burst has west ask what each TTL would destroy just as it makes a cursor. A broker that is asked in the wrong way deadlocks.
func (p pair) burst(t *testing.T) {
	in := p.namespace(t, "burst", standby)
	const count = 12
	for i := range count {
		topic := fmt.Sprint(in, i)
		expect.Call(t, p.east, put, topic, nil)
		expect.Call(t, p.east, post, schemasOf(topic)+"/schema", record(id))
		if i%2 == 0 {
			expect.Call(t, p.east, put, topic+"/subscription/s", nil)
		} else {
			expect.Call(t, p.east, post, topic+"/deduplicationEnabled", true)
			expect.Answers(t, p.east, topic+"/deduplicationEnabled", "true") // or Pulsar 3.0 itself would lose it
		}
		expect.Call(t, p.east, post, topic+"/messageTTL?messageTTL=3600", nil)
	}
	for i := range count {
		expect.Answers(t, p.west, fmt.Sprint(in, i, "/messageTTL"), "3600")
	}
	output, err := os.ReadFile(p.west.Brokers[0].LogFile())
	lab.Must(t, err)
	if regexp.MustCompile(`took too long \d{8}`).Match(output) {
		t.Error("a thread of west's broker was stuck")
	}
}

func (p pair) blockers(t *testing.T) (fixes map[string]string) {
	t.Helper()
	fixes = map[string]string{}
	for _, b := range decode[failover.Readiness](t, p.run(t, 1, "failover check west --output json")).Blockers {
		fixes[b.Check] = b.Fix
	}
	return fixes
}

func (p pair) geoReplicated(t *testing.T) {
	topic := p.namespace(t, "geo", replicated) + "t"
	expect.Store(t, p.east, urlOf(topic), "unread")
	expect.Soon(t, "west knows of the subscription", func() error {
		result, err := p.Run(t.Context(), "get", "subscription:"+urlOf(topic)+"/keep", "--cluster", "west")
		if err == nil && result.Status != 0 {
			err = errors.New(result.Stderr)
		}
		return err
	})
	fixes := p.blockers(t)
	// A copy that nobody reads would fill up, and then stop east's producers.
	expect.Omits(t, p.west, topic+"/internal-info", "keep")
	const fix = "pulsar-admin topics set-replicated-subscription-status persistent://acme/geo/t --subscription keep --enable"
	if !strings.HasSuffix(fixes["positions"], fix) || !strings.Contains(fixes["new-topics"], "createTopicToRemoteClusterForReplication=false") {
		t.Fatalf("the fixes are %q", fixes)
	}

	expect.Call(t, p.east, post, topic+"/subscription/keep/replicatedSubscriptionStatus", true)
	p.blockers(t) // which has east look
	expect.Answers(t, p.west, topic+"/subscription/keep/replicatedSubscriptionStatus", "true")
	if checks := slices.Sorted(maps.Keys(p.blockers(t))); slices.Contains(checks, "positions") {
		t.Errorf("after the fix, %v block", checks)
	}

	// A failover makes the others, and says that they skip. After the failback, Pulsar moves their cursors too.
	expect.Call(t, p.east, put, topic+"/subscription/loose", nil)
	p.blockers(t)
	p.run(t, 0, "sync --cluster west")
	p.run(t, 1, "failover to west --yes", "the consumers of loose would skip")
	expect.Answers(t, p.west, topic+"/internal-info", "loose")
	p.run(t, 0, "failover to east --yes")
	for _, c := range p.Clusters {
		expect.Answers(t, c, topic+"/subscription/loose/replicatedSubscriptionStatus", "true")
	}
}
