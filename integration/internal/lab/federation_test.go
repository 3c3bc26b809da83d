//go:build integration && slow

package lab

import (
	"context"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
)

func TestACutCutsPulsarClientsAndNothingIsLeftRunning(t *testing.T) {
	ctx, l := t.Context(), ForTest(t)
	f, err := l.NewFederation(ctx, FederationOptions{})
	Must(t, err)
	west, route := f.Cluster("west"), f.Route("east", "west")
	bootWithoutSidecars(t, west)

	fromEast := newProducer(t, route.ServiceURL(), route.ListenerName)
	local := newProducer(t, west.ServiceURL(), "")
	Must(t, publish(ctx, fromEast, time.Minute))

	for name, partition := range map[string]func(){
		"cut":        func() { f.Cut("east", "west") },
		"black hole": func() { Must(t, f.Blackhole("west", "east")) },
	} {
		partition()
		if publish(ctx, fromEast, time.Second) == nil {
			t.Fatalf("a message crossed a %s", name)
		}
		Must(t, publish(ctx, local, time.Minute))
		Must(t, f.Heal("east", "west"))
		Must(t, publish(ctx, fromEast, time.Minute))
	}
	viaProxy := newAdmin(route.AdminURL(), func(string) bool { return false })
	Must(t, viaProxy.Call(ctx, http.MethodGet, "/admin/v2/clusters/west", nil, nil))

	fromEast.Close()
	local.Close()
	l.Close()
	for _, p := range []*Process{west.Brokers[0].Process, west.ZooKeeper.Members[0].Process} {
		if syscall.Kill(p.PID(), 0) == nil {
			t.Errorf("%s is still running", p.Name)
		}
	}
}

func bootWithoutSidecars(t *testing.T, c *Cluster) {
	t.Helper()
	c.UseGateway(false)
	Must(t, c.Init(t.Context()))
	Must(t, c.StartBrokers())
	Must(t, c.WaitReady(t.Context()))
}

func newProducer(t *testing.T, url, listenerName string) pulsar.Producer {
	t.Helper()
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: url, ListenerName: listenerName, Logger: pulsarlog.DefaultNopLogger()})
	Must(t, err)
	t.Cleanup(client.Close)
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "probe", DisableBatching: true, SendTimeout: -1})
	Must(t, err)
	return producer
}

// publish keeps its own deadline, which the client does not while it is disconnected.
func publish(ctx context.Context, producer pulsar.Producer, timeout time.Duration) error {
	done := make(chan error, 1)
	producer.SendAsync(ctx, &pulsar.ProducerMessage{Payload: []byte("x")},
		func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { done <- err })
	select {
	case err := <-done:
		return err
	case <-time.After(timeout):
		return context.DeadlineExceeded
	}
}
