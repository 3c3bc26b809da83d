//go:build integration

package replication_test

import (
	"strings"
	"testing"

	"geosync/integration/internal/expect"
)

func (p pair) leavingIsHeld(t *testing.T) {
	const topic = "persistent://parting/orders/invoices"
	namespace := newNamespace(t, p.east, p.west, "parting", `{"replication_clusters":["east","west"]}`)
	expect.Store(t, p.west, topic, "precious")

	expect.Call(t, p.east, post, namespace+"/replication", `["east"]`)
	expect.Call(t, p.east, post, namespace+"/permissions/alice", `["consume"]`)
	expect.Answers(t, p.west, namespace+"/permissions", "alice")
	expect.Holds(t, p.west, 1)
	expect.Answers(t, p.west, namespace+"/replication", "west")
	expect.Stored(t, p.west, topic, "precious")

	// West's own edits still go out, without the list that it holds on to.
	expect.Call(t, p.west, post, namespace+"/messageTTL", "86400")
	expect.Answers(t, p.east, namespace+"/messageTTL", "86400")
	expect.Answers(t, p.east, namespace+"/replication", `["east"]`)
	if result, err := p.Run(t.Context(), "status"); err != nil || result.Status != 0 {
		t.Errorf("status with a hold: %v, %v", result, err)
	}

	expect.Call(t, p.east, post, namespace+"/replication", `["east","west"]`)
	expect.Holds(t, p.west, 0)
	expect.Equal(t, p.east, p.west, "/parting")
}

func (p pair) deleteIsHeld(t *testing.T) {
	const topic = "persistent://deleting/orders/invoices"
	namespace := newNamespace(t, p.east, p.west, "deleting", `{"replication_clusters":["west"],"allowed_clusters":["east","west"]}`)
	expect.Call(t, p.east, put, "namespaces/deleting/empty", `{"replication_clusters":["east","west"]}`)
	expect.Answers(t, p.west, "namespaces/deleting/empty", "west")
	expect.Store(t, p.west, topic, "precious")

	for _, path := range []string{"namespaces/deleting/empty", namespace} {
		expect.Call(t, p.east, post, path+"/replication", `["east"]`)
		expect.Call(t, p.east, post, path+"/allowedClusters", `["east"]`)
		expect.Call(t, p.east, del, path, nil)
	}
	expect.Call(t, p.east, del, "tenants/deleting", nil)
	expect.Gone(t, p.west, "namespaces/deleting/empty")
	expect.Quiet(t, p.east, p.west)
	expect.Holds(t, p.west, 2) // the namespace, and so its tenant
	expect.Still(t, p.east, p.west)
	expect.Stored(t, p.west, topic, "precious")
	code, reply, err := p.west.Admin.Do(t.Context(), post, "/admin/v2/"+namespace+"/messageTTL", "1")
	if err != nil || code/100 != 5 {
		t.Errorf("an edit of a namespace whose delete is held: %d %s, %v; want a refusal", code, reply, err)
	}

	// With its last topic gone, nothing is at stake.
	expect.Call(t, p.west, del, strings.Replace(topic, "://", "/", 1)+"?force=true", nil)
	expect.Gone(t, p.west, "tenants/deleting")
	expect.Holds(t, p.west, 0)
}
