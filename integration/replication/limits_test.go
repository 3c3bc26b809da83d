//go:build integration

package replication_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/policy"
	"geosync/policy/hold"
)

const (
	backlog = 200
	week    = 7 * 24 * 3600
	// retained keeps acknowledged messages for a week.
	retained = standby + `,"retention_policies":{"retentionTimeInMinutes":10080,"retentionSizeInMB":-1}`
)

// fill sends messages to a topic on west, one to an entry.
func (p pair) fill(t *testing.T, topic string) {
	t.Helper()
	producer, err := expect.Client(t, p.west).CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	lab.Must(t, err)
	defer producer.Close()
	for i := range backlog {
		producer.SendAsync(t.Context(), &pulsar.ProducerMessage{Payload: fmt.Appendf(nil, "%0100d", i)}, func(pulsar.MessageID, *pulsar.ProducerMessage, error) {})
	}
	lab.Must(t, producer.FlushWithCtx(t.Context()))
}

func (p pair) withBacklog(t *testing.T, topic string) {
	t.Helper()
	expect.Call(t, p.west, put, rest(topic)+"/subscription/keep", nil)
	p.fill(t, topic)
	expect.Answers(t, p.west, rest(topic)+"/stats", fmt.Sprintf(`"msgBacklog":%d,`, backlog))
}

func (p pair) destructiveSettings(t *testing.T) {
	unloaded := func(t *testing.T, topic string) {
		p.withBacklog(t, topic)
		expect.Call(t, p.west, put, rest(topic)+"/unload", nil)
	}
	// hung has a consumer that has just connected, read one message, and stopped.
	hung := func(t *testing.T, topic string) {
		expect.Call(t, p.west, put, rest(topic)+"/subscription/keep", nil)
		p.fill(t, topic)
		expect.Store(t, p.west, topic, "one more")
		consumer, err := expect.Client(t, p.west).Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "keep", AckWithResponse: true})
		lab.Must(t, err)
		message, err := consumer.Receive(t.Context())
		lab.Must(t, err)
		lab.Must(t, consumer.Ack(message))
	}
	subscribed := func(t *testing.T, topic string) { expect.Call(t, p.west, put, rest(topic)+"/subscription/keep", nil) }
	for i, c := range []struct {
		name, policies string
		prepare        func(t *testing.T, topic string)
		route, body    string
		want           policy.Loss
		says           string
	}{
		{"a TTL", standby, p.withBacklog, "messageTTL", "1", policy.Loss{Fields: []string{"message_ttl_in_seconds"}, Backlog: backlog}, "200 "},
		{"a TTL over a topic that is not loaded", standby, unloaded, "messageTTL", "1", policy.Loss{Fields: []string{"message_ttl_in_seconds"}, Backlog: backlog}, "200 "},
		{"a TTL over a consumer that hangs", standby, hung, "messageTTL", "60", policy.Loss{Fields: []string{"message_ttl_in_seconds"}, Backlog: backlog}, "200 "},
		{
			"expiry over a consumer that has just come", standby, hung, "subscriptionExpirationTime", "1",
			policy.Loss{Fields: []string{"subscription_expiration_time_minutes"}, Backlog: backlog, Subscriptions: 1}, "1 subscription",
		},
		{
			"an evicting quota", standby, p.withBacklog, "backlogQuota", `{"limitSize":1024,"limitTime":-1,"policy":"consumer_backlog_eviction"}`,
			policy.Loss{Fields: []string{"backlog_quota_map"}, Backlog: backlog}, "200 ",
		},
		{
			"no retention", retained, p.fill, "retention", `{"retentionTimeInMinutes":0,"retentionSizeInMB":0}`,
			policy.Loss{Fields: []string{"retention_policies"}, RetainedBytes: 1, Topics: 1}, "1 topic",
		},
		{
			"subscription expiry", standby, p.withBacklog, "subscriptionExpirationTime", "1",
			policy.Loss{Fields: []string{"subscription_expiration_time_minutes"}, Backlog: backlog, Subscriptions: 1}, "1 subscription",
		},
		{
			"deletion once caught up", standby, subscribed, "inactiveTopicPolicies",
			`{"deleteWhileInactive":true,"inactiveTopicDeleteMode":"delete_when_subscriptions_caught_up","maxInactiveDurationSeconds":1}`,
			policy.Loss{Fields: []string{"inactive_topic_policies"}, Topics: 1}, "1 topic",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			name := fmt.Sprint("destroying/n", i)
			namespace := p.namespace(t, name, c.policies)
			c.prepare(t, "persistent://"+name+"/invoices")
			expect.Call(t, p.east, post, namespace+"/"+c.route, c.body)
			expect.Call(t, p.east, post, namespace+"/maxProducersPerTopic", 77)
			expect.Answers(t, p.west, namespace+"/maxProducersPerTopic", "77")

			held := p.held(t, p.west, name, hold.Retention).Holds[0]
			if held.Loss == nil {
				t.Fatalf("the hold does not say what would be lost: %+v", held)
			}
			held.Loss.RetainedBytes = min(held.Loss.RetainedBytes, 1) // the bookies may not know of the last few
			expect.Says(t, held.Effect, c.says)
			if !reflect.DeepEqual(*held.Loss, c.want) {
				t.Errorf("it would lose %+v, want %+v", *held.Loss, c.want)
			}
			p.reject(t, name)
			expect.Equal(t, p.east, p.west, "/"+name)
		})
	}
}

func (p pair) harmlessSettings(t *testing.T) {
	const name, topic = "sparing/orders", "persistent://sparing/orders/invoices"
	namespace := p.namespace(t, name, standby)
	p.withBacklog(t, topic)
	expect.Call(t, p.east, post, namespace+"/messageTTL", week)
	expect.Answers(t, p.west, namespace+"/messageTTL", fmt.Sprint(week))
	expect.Call(t, p.east, post, namespace+"/backlogQuota", `{"limitSize":1024,"limitTime":-1,"policy":"producer_exception"}`)
	expect.Answers(t, p.west, namespace+"/backlogQuotaMap", "producer_exception")
	expect.Call(t, p.east, post, namespace+"/subscriptionExpirationTime", week/60)
	expect.Answers(t, p.west, namespace+"/subscriptionExpirationTime", fmt.Sprint(week/60))

	// A hold ends by itself once the backlog has been read.
	expect.Call(t, p.east, post, namespace+"/messageTTL", 60)
	p.held(t, p.west, name, hold.Retention)
	expect.Call(t, p.west, post, rest(topic)+"/subscription/keep/skip_all", nil)
	expect.Answers(t, p.west, namespace, `"message_ttl_in_seconds":60,`)

	// A topic's own TTL overrides its namespace's.
	const shielded = "persistent://sparing/shielded/invoices"
	namespace = p.namespace(t, "sparing/shielded", standby)
	p.withBacklog(t, shielded)
	expect.Call(t, p.west, post, rest(shielded)+fmt.Sprint("/messageTTL?messageTTL=", week), nil)
	expect.Answers(t, p.west, rest(shielded)+"/messageTTL", fmt.Sprint(week))
	expect.Call(t, p.east, post, namespace+"/messageTTL", 1)
	expect.Answers(t, p.west, namespace, `"message_ttl_in_seconds":1,`)
}
