//go:build integration && oxia

package oxia_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/internal/store/oxia/wire"
)

const orders = "/admin/policies/acme/orders"

// West keeps only its configuration in Oxia, which soon forgets its notifications.
func TestABrokerStaysCurrent(t *testing.T) {
	p := newPair(t, lab.ClusterOptions{SeparateLocalStore: true})
	p.west.Oxia.Servers[0].Args = []string{"--notifications-retention-time", "2s"}
	p.start(t)
	expect.Call(t, p.west, put, "tenants/acme", everywhere)
	expect.Call(t, p.west, put, "namespaces/acme/orders", `{"replication_clusters":["west"],"max_producers_per_topic":5}`)
	t.Run("after its notifications were trimmed", p.trimmed)
	t.Run("after a wipe", p.wiped)
	t.Run("init describes it", func(t *testing.T) {
		p.comes(t, 0, "init "+p.west.AdminURL(), "store: "+p.west.GatewayURL(), "name Oxia itself", "ledgerStore: zk:"+p.west.LocalZooKeeper.Hosts())
	})
}

func (p pair) trimmed(t *testing.T) {
	client := expect.Client(t, p.west)
	options := pulsar.ProducerOptions{Topic: "persistent://acme/orders/loaded"}
	first, err := client.CreateProducer(options)
	lab.Must(t, err)
	defer first.Close()
	expect.Answers(t, p.west, "tenants", "acme") // which it then has cached
	sidecar := p.west.Sidecars[0]
	sidecar.Kill()
	data, err := p.west.Store.Get(orders)
	lab.Must(t, err)
	lab.Must(t, p.west.Store.Put(orders, []byte(strings.Replace(string(data), `"max_producers_per_topic":5`, `"max_producers_per_topic":1`, 1))))
	lab.Must(t, p.west.Store.Put("/admin/policies/unheard", []byte(everywhere)))
	expect.Soon(t, "Oxia has trimmed those changes", func() error { return p.hasTrimmed(t.Context()) })

	lab.Must(t, sidecar.Start())
	expect.Answers(t, p.west, "tenants", "unheard")
	expect.Answers(t, p.west, "namespaces/acme/orders/maxProducersPerTopic", "1")
	expect.Soon(t, "the loaded topic obeys the new limit", func() error {
		second, err := client.CreateProducer(options)
		if err == nil {
			second.Close()
			return errors.New("it takes a second producer")
		}
		if !strings.Contains(err.Error(), "max producers") {
			return err
		}
		return nil
	})
	expect.Status(t, p.west, "no broker had to be refreshed", func(s status.Sidecar) bool { return s.Ready && len(s.Stale)+len(s.Watchless) == 0 })
}

// hasTrimmed fails while a shard still has a notification under /admin.
func (p pair) hasTrimmed(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client := wire.NewClient(p.west.Oxia.Servers[0].Options())
	defer client.Close()
	layout, err := client.Layout(ctx)
	if err != nil {
		return err
	}
	for _, shard := range layout {
		last := layout.KeyOn(shard.Id, "/last")
		if err := p.west.Store.Put(last, nil); err != nil {
			return err
		}
		stream, err := client.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: shard.Id, After: new(int64(-1))})
		if err != nil {
			return err
		}
		oldest, err := stream.Next()
		if err != nil {
			return err
		}
		if changes := oldest.(*wire.Changes).Changes; len(changes) != 1 || changes[0].GetKey() != last {
			return fmt.Errorf("shard %d still has %v", shard.Id, changes)
		}
	}
	return nil
}

func (p pair) wiped(t *testing.T) {
	expect.Quiet(t, p.east, p.west)
	records, err := p.west.Store.Dump("/admin/clusters")
	lab.Must(t, err)
	lab.Must(t, p.west.Oxia.Wipe())
	lab.Must(t, p.west.Oxia.Start(t.Context()))
	for _, name := range []string{"east", "west"} {
		lab.Must(t, p.west.Store.Put("/admin/clusters/"+name, records["/admin/clusters/"+name]))
	}
	expect.Call(t, p.east, post, "namespaces/acme/orders/maxProducersPerTopic", "9")
	expect.Answers(t, p.west, "namespaces/acme/orders/maxProducersPerTopic", "9")
	expect.Call(t, p.west, post, "namespaces/acme/orders/messageTTL", "600")
	expect.Answers(t, p.east, "namespaces/acme/orders/messageTTL", "600")
	expect.Equal(t, p.east, p.west, "")
}

func TestDoctorFindsALocalStoreOnTheGateway(t *testing.T) {
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "west", Oxia: true}}})
	lab.Must(t, err)
	p := pair{Federation: f, west: f.Cluster("west")}
	p.west.Set("metadataStoreUrl", p.west.GatewayURL())
	lab.Must(t, f.Start(t.Context()))
	p.comes(t, 1, "doctor", "keeps its locks on the gateway", "set its metadataStoreUrl to Oxia itself")
}
