//go:build integration

package logs_test

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// withoutLeader sends messages to east's log during a bypass, when no leader holds it.
func (p federation) withoutLeader(t *testing.T, messages ...*pulsar.ProducerMessage) {
	p.run(t, 0, []string{"bypass", "on", "--cluster", "east", "--yes"})
	client := expect.Client(t, p.east)
	for _, message := range messages {
		expect.Soon(t, "the message is stored", func() error {
			producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "persistent://geosync/wal/east"})
			if err == nil {
				defer producer.Close()
				_, err = producer.Send(t.Context(), message)
			}
			return err
		})
	}
}

// A broker's own slip is a rare race. Empty messages, which sidecars pass over, have its compaction drop keys at will.
func (p federation) faultyCompaction(t *testing.T) {
	const tenant = "/admin/policies/dropped"
	expect.Call(t, p.east, put, "tenants/dropped", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, p.east, put, "namespaces/dropped/gone", nil)
	expect.Answers(t, p.west, "namespaces/dropped/gone", "replication_clusters")
	expect.Quiet(t, p.east, p.west)
	p.Cut("east", "west")
	expect.Call(t, p.east, del, "namespaces/dropped/gone", nil)
	expect.Call(t, p.east, put, "namespaces/dropped/new", nil)
	p.withoutLeader(t, &pulsar.ProducerMessage{Key: tenant}, &pulsar.ProducerMessage{Key: tenant + "/gone"}, &pulsar.ProducerMessage{Key: tenant + "/new"})
	p.run(t, 0, []string{"bypass", "off", "--cluster", "east"})
	expect.Call(t, p.east, put, "namespaces/dropped/later", nil)

	p.run(t, 0, []string{"log", "compact", "--cluster", "east"}, "its checksum is right", "The broker had dropped 3 records")
	if mended := metric(t, p.east, "geosync_log_mended_records_total"); mended != 3 {
		t.Errorf("the leader appended %v records again", mended)
	}
	lab.Must(t, p.Heal("east", "west"))
	expect.Answers(t, p.west, "namespaces/dropped/new", "replication_clusters")
	expect.Gone(t, p.west, "namespaces/dropped/gone")

	// Sidecars with no memory take the log for whole.
	for _, sidecar := range p.east.Sidecars {
		sidecar.Kill()
	}
	lab.Must(t, p.east.StartSidecars())
	lab.Must(t, p.WaitReady(t.Context()))
	expect.Soon(t, "east takes a write", func() error {
		return p.east.Admin.Call(t.Context(), post, "/admin/v2/namespaces/dropped/new/messageTTL", 60, nil)
	})
	expect.Answers(t, p.west, "namespaces/dropped/new/messageTTL", "60")
	p.doctor(t, 0, "No findings.")
}
