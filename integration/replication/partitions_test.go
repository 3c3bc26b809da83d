//go:build integration

package replication_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const noAutoCreation = `,"autoTopicCreationOverride":{"allowAutoTopicCreation":false}`

func subscribe(t *testing.T, c *lab.Cluster, topic string) pulsar.Consumer {
	t.Helper()
	consumer, err := expect.Client(t, c).Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "keep"})
	lab.Must(t, err)
	return consumer
}

// missesNothing sends a message to each partition while the consumer is away.
// It subscribes at the latest message, so only a subscription that was there
// before gets them.
func missesNothing(t *testing.T, c *lab.Cluster, topic string, count int) {
	t.Helper()
	for i := range count {
		expect.Answers(t, c, fmt.Sprintf("%s-partition-%d/internal-info", rest(topic), i), `"keep"`)
	}
	producer, err := expect.Client(t, c).CreateProducer(pulsar.ProducerOptions{
		Topic: topic, MessageRouter: func(m *pulsar.ProducerMessage, _ pulsar.TopicMetadata) int { return int(m.Payload[0]) },
	})
	lab.Must(t, err)
	defer producer.Close()
	missing := map[byte]bool{}
	for i := range byte(count) {
		_, err := producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte{i}})
		lab.Must(t, err)
		missing[i] = true
	}
	consumer := subscribe(t, c, topic)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), expect.Patience)
	defer cancel()
	for len(missing) > 0 {
		message, err := consumer.Receive(ctx)
		if err != nil {
			t.Fatalf("the messages of partitions %v never came: %v", missing, err)
		}
		delete(missing, message.Payload()[0])
	}
}

func (p pair) partitionsGrow(t *testing.T) {
	const topic = "persistent://growing/orders/invoices"
	p.namespace(t, "growing/orders", standby+noAutoCreation)
	p.partitioned(t, topic, 2)
	subscribe(t, p.west, topic).Close()

	expect.Call(t, p.east, post, rest(topic)+"/partitions", 4)
	missesNothing(t, p.west, topic, 4)

	// No broker acts on an operator's own write either.
	p.feed(t, 0, `{"partitions":5}`, "put", topic, "--cluster", "west", "--yes")
	missesNothing(t, p.west, topic, 5)
	hasPartitions(t, p.east, topic, 5)
	metric(t, p.west, "geosync_reconcile_pending_keys 0")
}
