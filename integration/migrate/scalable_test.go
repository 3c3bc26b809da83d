//go:build integration && slow

package migrate_test

import (
	"slices"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/internal/dr/migrate"
)

func TestAScalableTopicIsNeverDrained(t *testing.T) {
	const topic, path = "topic://acme/orders/invoices", "scalable/acme/orders/invoices"
	expect.WithScalableTopics(t)
	p := start(t)
	expect.Call(t, p.east, put, "tenants/acme", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, p.east, put, "namespaces/acme/orders", `{"replication_clusters":["east"],"allowed_clusters":["east","west"],"subscription_expiration_time_minutes":0}`)
	expect.Answers(t, p.west, "namespaces/acme/orders", "west")
	expect.Call(t, p.east, put, path+"?numInitialSegments=2", nil)
	expect.Call(t, p.east, put, path+"/subscriptions/billing", nil)
	expect.StoreScalable(t, p.east, topic)
	run := slices.Concat(eastToWest, []string{"--namespace", "acme/orders", "--yes"})

	p.run(t, 1, run, topic+" is a scalable topic", "DELETE /admin/v2/"+path)
	expect.Answers(t, p.east, "namespaces/acme/orders", `"migrated":false`)

	// So it stands if the topic is made between the last check and the mark.
	expect.Call(t, p.east, post, "clusters/east/migrate?migrated=false", p.report(t, 1, run...).URLs)
	expect.Call(t, p.east, post, "namespaces/acme/orders/migration", true)
	blocked := func() migrate.Progress {
		report := p.report(t, 1, run...)
		if report.Done || len(report.Blockers) != 1 || report.Namespaces[0].Stage != migrate.Draining {
			t.Fatalf("the report is %+v", report)
		}
		return report.Namespaces[0]
	}
	if waiting := blocked().Waiting; !slices.Equal(waiting, []migrate.Backlog{{Topic: topic, Subscription: "billing", Entries: 10}}) {
		t.Errorf("the backlogs are %+v", waiting)
	}
	// The broker now will not load it, and its statistics say that it has no backlog.
	expect.Call(t, p.east, put, "namespaces/acme/orders/unload", nil)
	blocked()

	expect.Call(t, p.east, del, path+"?force=true", nil)
	if report := p.report(t, 0, run...); !report.Done {
		t.Errorf("without the topic, the report is %+v", report)
	}
}
