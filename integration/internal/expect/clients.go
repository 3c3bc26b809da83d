package expect

import (
	"context"
	"io"
	"log"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/go-zookeeper/zk"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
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

// Gateway returns a ZooKeeper session through a cluster's gateways, which ends
// with the test. Its paths need the chroot.
func Gateway(t testing.TB, c *lab.Cluster) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect(c.GatewayAddrs, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	lab.Must(t, err)
	t.Cleanup(conn.Close)
	Soon(t, "a session through the gateway", func() error {
		_, _, err := conn.Exists("/")
		return err
	})
	return conn
}

// Multi sends one op as a broker does: in a multi, again for as long as it is bounced.
func Multi(conn *zk.Conn, op any) error {
	for deadline := time.Now().Add(Patience); ; {
		_, err := conn.Multi(op)
		if err == nil || err.Error() != bounced || time.Now().After(deadline) {
			return err
		}
	}
}

// bounced is how the library reports ConnectionLoss in a reply.
const bounced = "unknown error: -4"

// Writer makes one change at a time through a gateway as a broker would, on either store.
type Writer func(verb store.Verb, path string, data []byte) error

// Write makes one change through a cluster's first gateway.
func Write(t testing.TB, c *lab.Cluster, verb store.Verb, path string, data []byte) error {
	t.Helper()
	return NewWriter(t, c, 0)(verb, path, data)
}

// NewWriter connects to one sidecar's gateway, until the test ends.
func NewWriter(t testing.TB, c *lab.Cluster, replica int) Writer {
	t.Helper()
	if c.Oxia != nil {
		client := wire.NewClient(wire.Options{Address: c.GatewayAddrs[replica], Namespace: store.DefaultNamespace})
		t.Cleanup(func() { client.Close() })
		return func(verb store.Verb, path string, data []byte) error {
			return writeOxia(t.Context(), client, verb, path, data)
		}
	}
	conn := Gateway(t, &lab.Cluster{GatewayAddrs: c.GatewayAddrs[replica : replica+1]})
	return func(verb store.Verb, path string, data []byte) error {
		path = c.Store.Chroot() + path
		switch verb {
		case store.Create:
			return Multi(conn, &zk.CreateRequest{Path: path, Data: data, Acl: zk.WorldACL(zk.PermAll)})
		case store.Set:
			return Multi(conn, &zk.SetDataRequest{Path: path, Data: data, Version: -1})
		default:
			return Multi(conn, &zk.DeleteRequest{Path: path, Version: -1})
		}
	}
}

// writeOxia gives a verdict as ZooKeeper's library would.
func writeOxia(ctx context.Context, client *wire.Client, verb store.Verb, path string, data []byte) error {
	layout, err := client.Layout(ctx)
	if err != nil {
		return err
	}
	request := &wire.WriteRequest{Shard: new(layout.Of(path)), Puts: []*wire.Put{{Key: path, Value: data}}}
	failure := zk.ErrNoNode
	switch verb {
	case store.Create:
		request.Puts[0].Expected, failure = new(int64(wire.Absent)), zk.ErrNodeExists
	case store.Delete:
		request.Puts, request.Deletes = nil, []*wire.Delete{{Key: path}}
	}
	return client.Each(ctx, wire.Write, request, func(reply proto.Message) error {
		if verdicts := reply.(*wire.WriteReply); slices.Concat(verdicts.Puts, verdicts.Deletes)[0].Status != wire.Status_OK {
			return failure
		}
		return nil
	})
}
