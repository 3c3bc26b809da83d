//go:build integration

package graphs_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (w trio) bypass(t *testing.T) {
	const prefix, half = "namespaces/glass/", policies + "glass/half-way"
	w.reload(t, links("east <-> west"))
	newNamespaces(t, w.east, "glass", []string{"half-way", "edited", "deleted", "vanished"}, w.west)

	// The log goes down with one record in it that the store does not have.
	tap := w.taps[w.east]
	conn := expect.Gateway(t, w.east)
	data := withTTL(read(t, w.east, half), 51)
	tap.LoseApplies(t, half)
	go func() {
		_, _ = conn.Multi(&zk.SetDataRequest{Path: w.east.Store.Chroot() + half, Data: data, Version: -1})
	}()
	expect.Answers(t, w.west, prefix+"half-way/messageTTL", "51")
	log := w.eastsLog.Brokers[0]
	log.Cut()
	t.Cleanup(func() { lab.Must(t, log.Heal()) })
	for _, sidecar := range w.east.Sidecars {
		expect.Soon(t, sidecar.Name+" takes no writes", func() error {
			if sidecar.Ready(t.Context()) == nil {
				return errors.New("it is ready")
			}
			return nil
		})
	}

	w.run(t, 0, "bypass on --cluster east --dry-run", "will skip its log")
	absent(t, w.east, "/geosync/east/bypass")
	w.run(t, 0, "bypass on --cluster east --yes", "The bypass is on")
	tap.Heal()
	if strings.Contains(read(t, w.east, half), "message_ttl_in_seconds") {
		t.Fatal("the record was applied before the bypass")
	}
	expect.Call(t, w.east, post, prefix+"half-way/maxProducersPerTopic", "52")
	expect.Call(t, w.east, post, prefix+"edited/messageTTL", "53")
	expect.Call(t, w.east, del, prefix+"deleted", nil)
	lab.Must(t, w.east.Store.Delete(policies+"glass/vanished")) // not through the gateway, so not journaled
	expect.Call(t, w.west, post, prefix+"edited/maxConsumersPerTopic", "54")

	restart(t, w.east)
	expect.Call(t, w.east, put, prefix+"created", "{}")
	expect.Call(t, w.east, post, prefix+"edited/maxProducersPerTopic", "55")
	for _, sidecar := range w.east.Sidecars {
		metricIs(t, sidecar, "geosync_bypass", 1)
	}
	w.run(t, 1, "status", "bypass")
	absent(t, w.west, policies+"glass/created")

	lab.Must(t, log.Heal())
	w.run(t, 0, "bypass off --cluster east", "every bypassed write is in the log")
	for _, c := range []*lab.Cluster{w.east, w.west} {
		for path, value := range map[string]string{
			"half-way/messageTTL": "51", "half-way/maxProducersPerTopic": "52",
			"edited/messageTTL": "53", "edited/maxConsumersPerTopic": "54", "edited/maxProducersPerTopic": "55",
			"created": "replication_clusters", "vanished": "replication_clusters",
		} {
			expect.Answers(t, c, prefix+path, value)
		}
		expect.Gone(t, c, prefix+"deleted")
	}
	expect.Quiet(t, w.east, w.west)
	expect.Equal(t, w.east, w.west, "/glass")
	if journal, err := w.east.Store.Dump("/geosync/east/journal"); err != nil || len(journal) > 1 {
		t.Errorf("the journal after the bypass: %q, %v", journal, err)
	}
}
