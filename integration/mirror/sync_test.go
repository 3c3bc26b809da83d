//go:build integration

package mirror_test

import (
	"errors"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/admin"
)

// missingTopic asks often, since Pulsar 5.0 spoils only about half of the connections that get its error page.
func (p pair) missingTopic(t *testing.T) {
	p.namespace(t, "missing", standby)
	broker := admin.New(p.west.AdminURL(), "west", nil)
	for range 20 {
		if _, err := broker.StoredState(t.Context(), admin.PersistentTopic("acme/missing", "t")); !errors.Is(err, admin.ErrNoTopic) {
			t.Fatalf("the state of a missing topic: %v", err)
		}
	}
}

func (p pair) syncCoversIt(t *testing.T) {
	topic := p.namespace(t, "synced", standby) + "t"
	for _, step := range []struct {
		method, path string
		body         any
		read, text   string
		shown        bool
	}{
		{put, topic, nil, "persistent/acme/synced", "synced/t", true},
		{put, topic + "/subscription/keep", nil, topic + "/subscriptions", "keep", true},
		{post, schemasOf(topic) + "/schema", record(id), schemasOf(topic) + "/schema", "Order", true},
		{post, topic + "/maxProducers", 7, topic + "/maxProducers", "7", true},
		{del, topic + "/subscription/keep", nil, topic + "/subscriptions", "keep", false},
		{del, topic, nil, "persistent/acme/synced", "synced/t", false},
	} {
		expect.Call(t, p.east, step.method, step.path, step.body)
		p.run(t, 0, "sync --cluster west")
		_, reply, err := p.west.Admin.Do(t.Context(), get, "/admin/v2/"+step.read, nil)
		lab.Must(t, err)
		if strings.Contains(string(reply), step.text) != step.shown {
			t.Fatalf("after %s %s and a sync, west says %s", step.method, step.path, reply)
		}
	}
}
