//go:build integration

package replication_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

func (p pair) cutLink(t *testing.T) {
	namespace := newNamespace(t, p.east, p.west, "cut", `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`)
	const doomed = "namespaces/cut/doomed"
	expect.Call(t, p.east, put, doomed, "{}")
	expect.Call(t, p.east, post, namespace+"/permissions/mallory", `["produce","consume"]`)
	expect.Answers(t, p.west, namespace+"/permissions", "mallory")
	expect.Answers(t, p.west, doomed, "east")

	p.Cut("east", "west")
	expect.Status(t, p.west, "the link is down", func(s status.Sidecar) bool { return s.Links[0].State == status.Down && s.Ready })
	if result, err := p.Run(t.Context(), "status"); err != nil || result.Status != 1 || !strings.Contains(result.Stdout, "down") {
		t.Errorf("status with the link cut: %v, %v", result, err)
	}
	expect.Call(t, p.east, post, namespace+"/messageTTL", "60")
	expect.Call(t, p.east, post, namespace+"/permissions/alice", `["produce"]`)
	expect.Call(t, p.east, del, namespace+"/permissions/mallory", nil)
	expect.Call(t, p.east, post, namespace+"/retention", `{"retentionTimeInMinutes":1,"retentionSizeInMB":1}`)
	expect.Call(t, p.east, del, doomed, nil)
	// West writes later, and each of its documents still holds mallory's grant.
	expect.Call(t, p.west, post, namespace+"/maxProducersPerTopic", "5")
	expect.Call(t, p.west, post, namespace+"/permissions/bob", `["consume"]`)
	expect.Call(t, p.west, post, namespace+"/retention", `{"retentionTimeInMinutes":2,"retentionSizeInMB":2}`)
	expect.Call(t, p.west, post, doomed+"/messageTTL", "9")
	lab.Must(t, p.Heal("east", "west"))

	expect.Quiet(t, p.east, p.west)
	expect.Equal(t, p.east, p.west, "/cut")
	type merged struct {
		Auth struct {
			Grants map[string][]string `json:"namespace_auth"`
		} `json:"auth_policies"`
		TTL       int            `json:"message_ttl_in_seconds"`
		Producers int            `json:"max_producers_per_topic"`
		Retention map[string]int `json:"retention_policies"`
	}
	want := merged{TTL: 60, Producers: 5, Retention: map[string]int{"retentionTimeInMinutes": 2, "retentionSizeInMB": 2}}
	want.Auth.Grants = map[string][]string{"alice": {"produce"}, "bob": {"consume"}}
	for _, c := range p.Clusters {
		var got merged
		data, err := c.Store.Get("/admin/policies/cut/orders")
		lab.Must(t, err)
		lab.Must(t, json.Unmarshal(data, &got))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s has %+v, want %+v", c.Name, got, want)
		}
		expect.Answers(t, c, namespace+"/permissions", "alice")
		expect.Answers(t, c, namespace+"/permissions", "bob")
		expect.Gone(t, c, doomed)
		// The retention that lost, and the edit of the deleted namespace.
		expect.Status(t, c, "two keys have conflicts", func(s status.Sidecar) bool { return s.Conflicts == 2 && s.Holds == 0 })
	}
}

func (p pair) directWrites(t *testing.T) {
	const path = "/admin/policies/direct"
	expect.Call(t, p.east, put, "tenants/direct", `{"allowedClusters":["east"]}`)
	edited := []byte(`{"adminRoles":["by-hand"],"allowedClusters":["east"]}`)
	lab.Must(t, p.east.Store.Put(path, edited))
	arrives(t, p.west, path, edited)

	// Absence is never a delete.
	lab.Must(t, p.west.Store.Delete(path))
	arrives(t, p.west, path, edited)
	expect.Quiet(t, p.east, p.west)
	arrives(t, p.east, path, edited)
}
