package expect

import (
	"context"
	"io"
	"log"
	"slices"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"google.golang.org/protobuf/proto"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
)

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

// Write makes one change through a cluster's first gateway, on a connection that ends with it.
func Write(t testing.TB, c *lab.Cluster, verb store.Verb, path string, data []byte) error {
	t.Helper()
	write, hangUp := connect(t, c, 0)
	defer hangUp()
	return write(verb, path, data)
}

// NewWriter connects to one sidecar's gateway, until the test ends.
func NewWriter(t testing.TB, c *lab.Cluster, replica int) Writer {
	t.Helper()
	write, hangUp := connect(t, c, replica)
	t.Cleanup(hangUp)
	return write
}

func connect(t testing.TB, c *lab.Cluster, replica int) (write Writer, hangUp func()) {
	t.Helper()
	if c.Oxia != nil {
		client := wire.NewClient(wire.Options{Address: c.GatewayAddrs[replica], Namespace: store.DefaultNamespace})
		return func(verb store.Verb, path string, data []byte) error {
			return writeOxia(t.Context(), client, verb, path, data)
		}, client.Close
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
	}, conn.Close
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
		request.Puts[0].Expected = new(int64(wire.Absent))
		failure = zk.ErrNodeExists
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
