//go:build integration

package replication_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

func (p pair) killBeforeApply(t *testing.T) {
	const path = "/admin/policies/half-way"
	sidecar, tap := p.east.Sidecars[0], expect.TapStore(t, p.Federation, p.east)
	tap.LoseApplies(t, path)
	lab.Must(t, sidecar.Stop())
	if code, err := sidecar.Wait(t.Context()); code != 0 {
		t.Errorf("after SIGTERM: exit status %d, %v", code, err)
	}
	lab.Must(t, sidecar.Start())
	lab.Must(t, sidecar.WaitReady(t.Context()))

	data := []byte(`{"allowedClusters":["east"]}`)
	conn := expect.Gateway(t, p.east)
	go func() { _, _ = conn.Multi(create(p.east.Store.Chroot()+path, data)) }()
	tap.AwaitLoss(t)
	sidecar.Kill()

	// The record is in the log, and spreads while its sidecar is dead.
	arrives(t, p.west, path, data)
	if _, err := p.east.Store.Get(path); !errors.Is(err, zk.ErrNoNode) {
		t.Fatalf("east's store before the restart: %v, want %v", err, zk.ErrNoNode)
	}
	p.Cut("east", "west")                    // so that only east's own log can bring it back
	lab.Must(t, p.SetLinks("east <-> west")) // which takes the tap out
	lab.Must(t, sidecar.Start())
	arrives(t, p.east, path, data)
	expect.Answers(t, p.east, "tenants", "half-way")
	lab.Must(t, p.Heal("east", "west"))
	expect.Quiet(t, p.east, p.west)
}

func (p pair) unloadAndRestart(t *testing.T) {
	namespace := newNamespace(t, p.east, p.west, "outage", "{}")
	for i := range 3 {
		expect.Call(t, p.east, put, "persistent/geosync/wal/east/unload", nil)
		expect.Call(t, p.east, post, namespace+"/messageTTL", fmt.Sprint(100+i))
	}
	expect.Answers(t, p.west, namespace+"/messageTTL", "102")

	lab.Must(t, p.east.Brokers[0].Stop())
	expect.Call(t, p.west, post, namespace+"/maxProducersPerTopic", "9")
	lab.Must(t, p.east.StartBrokers())
	lab.Must(t, p.east.WaitReady(t.Context()))
	expect.Call(t, p.east, post, namespace+"/messageTTL", "200")
	expect.Answers(t, p.west, namespace+"/messageTTL", "200")
	expect.Answers(t, p.east, namespace+"/maxProducersPerTopic", "9")
	expect.Quiet(t, p.east, p.west)
	expect.Equal(t, p.east, p.west, "/outage")
}

func (p pair) unreadableRecord(t *testing.T) {
	const log = "persistent://geosync/wal/east"
	sidecar := p.east.Sidecars[0]
	before := expect.Quiet(t, p.east, p.west)["east"]
	lab.Must(t, sidecar.Stop())
	client := expect.Client(t, p.east)
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: log})
	lab.Must(t, err)
	_, err = producer.Send(t.Context(), &pulsar.ProducerMessage{Key: "/admin/policies/future", Payload: []byte("GSYN\x03 from a later release")})
	lab.Must(t, err)
	producer.Close()

	s := expect.Status(t, p.west, "the link stops", func(s status.Sidecar) bool { return s.Links[0].State == status.Stopped })
	if link := s.Links[0]; !strings.Contains(link.Error, "format 3") || link.Sequence != before || !s.Ready {
		t.Errorf("%+v; want it stopped at %d for format 3, with writes still taken", s, before)
	}
	lab.Must(t, sidecar.Start())
	notReady(t, sidecar, "format 3")
}

func notReady(t *testing.T, sidecar *lab.Sidecar, reason string) {
	t.Helper()
	expect.Soon(t, sidecar.Name+" is not ready: "+reason, func() error {
		if err := sidecar.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), reason) {
			return fmt.Errorf("readyz: %w", err)
		}
		return nil
	})
}

func (p pair) logIsGone(t *testing.T) {
	namespace := "namespaces/outage/orders"
	expect.Call(t, p.west, del, "persistent/geosync/wal/west?force=true", nil)
	for range 2 { // before and after the sidecar has noticed
		code, reply, err := p.west.Admin.Do(t.Context(), post, "/admin/v2/"+namespace+"/messageTTL", "300")
		if err != nil || code != http.StatusInternalServerError {
			t.Errorf("a write with no log: %d %s, %v; want 500", code, reply, err)
		}
		notReady(t, p.west.Sidecars[0], "the log is lost")
	}
	expect.Answers(t, p.west, namespace+"/messageTTL", "200")
	expect.Gone(t, p.west, "persistent/geosync/wal/west/stats")

	// Reads need no log, even for a broker that boots.
	p.west.Brokers[0].Kill()
	lab.Must(t, p.west.StartBrokers())
	lab.Must(t, p.west.WaitReady(t.Context()))
	expect.Answers(t, p.west, namespace+"/messageTTL", "200")
}
