package expect

import (
	"context"
	"log/slog"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"geosync/integration/internal/lab"
)

// Client returns a Pulsar client that ends with the test.
func Client(t testing.TB, c *lab.Cluster) pulsar.Client {
	t.Helper()
	return ClientWith(t, c, nil)
}

// ClientWith is Client with credentials.
func ClientWith(t testing.TB, c *lab.Cluster, credentials pulsar.Authentication) pulsar.Client {
	t.Helper()
	client, err := pulsar.NewClient(ClientOptions(c, credentials))
	lab.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

// ClientOptions are those of a quiet, patient client.
func ClientOptions(c *lab.Cluster, credentials pulsar.Authentication) pulsar.ClientOptions {
	return pulsar.ClientOptions{
		URL: c.ServiceURL(), Authentication: credentials, OperationTimeout: Patience, MetricsRegisterer: prometheus.NewRegistry(),
		Logger: pulsarlog.NewLoggerWithSlog(slog.New(slog.DiscardHandler)),
	}
}

// Store leaves a message in a topic, behind the subscription "keep".
func Store(t testing.TB, c *lab.Cluster, topic, text string) {
	t.Helper()
	client := Client(t, c)
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "keep"})
	lab.Must(t, err)
	consumer.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic})
	lab.Must(t, err)
	defer producer.Close()
	_, err = producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte(text)})
	lab.Must(t, err)
}

// Stored ends the test unless the message that Store left is still there.
func Stored(t testing.TB, c *lab.Cluster, topic, text string) {
	t.Helper()
	consumer, err := Client(t, c).Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "keep"})
	lab.Must(t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	message, err := consumer.Receive(ctx)
	lab.Must(t, err)
	if got := string(message.Payload()); got != text {
		t.Fatalf("%s on %s holds %q, want %q", topic, c.Name, got, text)
	}
}
