//go:build integration && slow

package migrate_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	// redirectTime is the clients' operation timeout. A broker redirects a Go
	// client without answering its request, so the client moves only after this.
	redirectTime = 4 * time.Second
	sendPause    = 20 * time.Millisecond
)

// traffic is applications that start with blue's URL.
type traffic struct {
	blue, green pulsar.Client
	mu          sync.Mutex
	acked       map[string][]string        // by topic
	got         map[string]map[string]bool // by topic and subscription
}

func newClient(t *testing.T, c *lab.Cluster) pulsar.Client {
	t.Helper()
	options := expect.ClientOptions(c, nil)
	options.OperationTimeout = redirectTime
	client, err := pulsar.NewClient(options)
	lab.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func newTraffic(t *testing.T, blue, green *lab.Cluster) *traffic {
	t.Helper()
	return &traffic{blue: newClient(t, blue), green: expect.Client(t, green), acked: map[string][]string{}, got: map[string]map[string]bool{}}
}

func producerOf(t *testing.T, client pulsar.Client, topic string, patience time.Duration) (producer pulsar.Producer) {
	t.Helper()
	expect.Soon(t, "a producer of "+topic, func() (err error) {
		producer, err = client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, SendTimeout: patience})
		return err
	})
	return producer
}

func (tr *traffic) send(ctx context.Context, producer pulsar.Producer, n int) error {
	text := fmt.Sprint(n)
	_, err := producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte(text)})
	if err == nil {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.acked[producer.Topic()] = append(tr.acked[producer.Topic()], text)
	}
	return err
}

// produce sends until stop is called. A broker that is in the middle of
// terminating a topic ends a busy producer instead of redirecting it, so
// this application goes to green by itself once a send fails.
func (tr *traffic) produce(t *testing.T, topic string) (stop func()) {
	t.Helper()
	producer := producerOf(t, tr.blue, topic, 4*redirectTime)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		pace := time.NewTicker(sendPause)
		defer pace.Stop()
		for n := 0; ctx.Err() == nil; n++ {
			<-pace.C
			if err := tr.send(t.Context(), producer, n); err != nil && ctx.Err() == nil {
				t.Logf("message %d of %s was not acknowledged: %v", n, topic, err)
				producer, err = tr.green.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
				if err != nil {
					t.Errorf("a producer of %s on green: %v", topic, err)
					return
				}
			}
		}
		producer.Close()
	})
	t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

func (tr *traffic) subscribe(t *testing.T, topic, name string, from pulsar.SubscriptionInitialPosition) (consumer pulsar.Consumer) {
	t.Helper()
	expect.Soon(t, "a consumer of "+topic, func() (err error) {
		consumer, err = tr.blue.Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: name, SubscriptionInitialPosition: from})
		return err
	})
	return consumer
}

// consume asks for the latest position, as applications do by default. So it
// misses messages on a cluster that does not have its subscription yet.
func (tr *traffic) consume(t *testing.T, topic, subscription string) {
	t.Helper()
	tr.read(t, topic, tr.subscribe(t, topic, subscription, pulsar.SubscriptionPositionLatest))
}

// read receives and acknowledges until the test ends.
func (tr *traffic) read(t *testing.T, topic string, consumer pulsar.Consumer) {
	got := map[string]bool{}
	tr.got[topic+" "+consumer.Subscription()] = got
	go func() {
		for {
			message, err := consumer.Receive(t.Context())
			if err != nil {
				return
			}
			tr.mu.Lock()
			got[string(message.Payload())] = true
			tr.mu.Unlock()
			_ = consumer.Ack(message) // a lost one shows as a backlog
		}
	}()
}

func (tr *traffic) count(topic string) int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return len(tr.acked[topic])
}

// sends waits until a topic has taken this many more messages.
func (tr *traffic) sends(t *testing.T, topic string, more int) {
	t.Helper()
	want := tr.count(topic) + more
	expect.Soon(t, topic+" takes messages", func() error {
		if got := tr.count(topic); got < want {
			return fmt.Errorf("%d of %d", got, want)
		}
		return nil
	})
}

// complete waits until a subscription has got every acknowledged message.
func (tr *traffic) complete(t *testing.T, topic, subscription string) {
	t.Helper()
	expect.Soon(t, subscription+" gets all of "+topic, func() error {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		var lost []string
		for _, text := range tr.acked[topic] {
			if !tr.got[topic+" "+subscription][text] {
				lost = append(lost, text)
			}
		}
		if len(lost) > 0 {
			return fmt.Errorf("it lacks %d of %d, from %s on", len(lost), len(tr.acked[topic]), lost[0])
		}
		return nil
	})
	t.Logf("%q got all %d messages of %s", subscription, tr.count(topic), topic)
}
