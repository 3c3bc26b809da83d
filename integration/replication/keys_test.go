//go:build integration

package replication_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/ops/holds"
	"geosync/internal/ops/keys"
)

func offload(credential string) string {
	return `{"managedLedgerOffloadDriver":"aws-s3","s3ManagedLedgerOffloadBucket":"b","s3ManagedLedgerOffloadCredentialSecret":"` + credential + `"}`
}

func (p pair) getPutDelete(t *testing.T) {
	const name = "editing/orders"
	namespace := p.namespace(t, name, standby+`,"message_ttl_in_seconds":1234,"offload_policies":`+offload(secret+"-s3"))
	var got keys.Document
	lab.Must(t, json.Unmarshal([]byte(p.run(t, 0, "get", name, "--cluster", "west", "--output", "json")), &got))
	shown := p.run(t, 0, "get", name, "--cluster", "west")
	expect.Says(t, shown, `"s3ManagedLedgerOffloadCredentialSecret": "<redacted>"`)
	write := func(status int, doc string, flags ...string) string {
		t.Helper()
		return p.feed(t, status, doc, append([]string{"put", name, "--cluster", "west"}, flags...)...)
	}

	edited, version := strings.Replace(shown, "1234", "4321", 1), fmt.Sprint(got.Version)
	before := expect.Quiet(t, p.east, p.west)["west"]
	expect.Says(t, write(0, edited, "--dry-run"), "1234", "4321")
	expect.Says(t, write(1, edited, "--yes", "--version", fmt.Sprint(got.Version+1)), "get it again")
	expect.Says(t, write(1, strings.Replace(shown, "1234", `"soon"`, 1), "--yes"), "must be a whole number")
	expect.Says(t, write(1, strings.Replace(shown, "message_ttl_in_seconds", "message_ttl_in_second", 1), "--yes"), "unknown field")
	expect.Says(t, write(1, shown[:len(shown)/2], "--yes"), "not JSON")
	if after := expect.Quiet(t, p.east, p.west)["west"]; after != before {
		t.Errorf("writes that were not made took the log from %d to %d records", before, after)
	}

	write(0, edited, "--yes", "--version", version)
	write(1, shown, "--yes", "--version", version)
	for _, c := range p.Clusters {
		expect.Answers(t, c, namespace+"/messageTTL", "4321")
		expect.Answers(t, c, namespace+"/offloadPolicies", secret+"-s3")
	}

	const created, topic = "editing/new", "persistent://editing/new/invoices"
	p.feed(t, 0, "{"+standby+"}", "put", created, "--cluster", "west", "--yes", "--version", "-1")
	expect.Answers(t, p.east, "namespaces/"+created, "west")
	expect.Store(t, p.west, topic, "precious")
	expect.Says(t, p.run(t, 1, "delete", created, "--cluster", "west", "--yes"), "in use on west")
	expect.Says(t, p.feed(t, 1, `{"replication_clusters":["east"]}`, "put", created, "--cluster", "west", "--yes"), "in use on west")
	expect.Says(t, p.run(t, 1, "delete", "editing", "--cluster", "west", "--yes"), "under it")
	expect.Stored(t, p.west, topic, "precious")

	p.run(t, 1, "delete", name, "--cluster", "west", "--yes", "--version", version)
	p.run(t, 0, "delete", name, "--cluster", "west", "--yes")
	expect.Gone(t, p.east, namespace)
	expect.Says(t, p.run(t, 1, "get", name, "--cluster", "east"), "does not exist")
}

func (p pair) conflicts(t *testing.T) {
	const name = "racing/orders"
	namespace := p.namespace(t, name, standby)
	p.apart(t, func() {
		for i, c := range p.Clusters {
			expect.Call(t, c, post, namespace+"/messageTTL", 100+i)
			expect.Call(t, c, put, namespace+"/property/db-password/"+secret+"-"+c.Name, nil)
		}
	})
	list := func(cluster string) []holds.Conflict {
		var listed struct{ Conflicts []holds.Conflict }
		lab.Must(t, json.Unmarshal([]byte(p.run(t, 0, "conflicts", name, "--cluster", cluster, "--output", "json")), &listed))
		return listed.Conflicts
	}
	text := p.run(t, 0, "conflicts", name, "--cluster", "east")
	expect.Says(t, text, name+" message_ttl_in_seconds\n    won:  101, from west, ", "lost: 100, from east, ", "properties/db-password", "<redacted>")
	for _, other := range []string{p.run(t, 0, "conflicts", name, "--cluster", "west"), p.run(t, 0, "conflicts", name)} {
		if other != text {
			t.Errorf("east lists\n%s\nand another listing is\n%s", text, other)
		}
	}

	expect.Call(t, p.east, post, namespace+"/messageTTL", 102)
	expect.Answers(t, p.west, namespace+"/messageTTL", "102")
	for _, c := range p.Clusters {
		if left := list(c.Name); len(left) != 1 || left[0].Field != "properties/db-password" {
			t.Errorf("after a later write of the TTL, %s lists %+v", c.Name, left)
		}
	}
}

// noCredentialShows comes last. Each command before it was checked as it ran.
func (p pair) noCredentialShows(t *testing.T) {
	const name = "secrets/orders"
	namespace := p.namespace(t, name, standby+`,"offload_policies":`+offload(secret+"-first"))
	expect.Call(t, p.east, post, namespace+"/offloadPolicies", offload(secret+"-second"))
	expect.Answers(t, p.west, namespace+"/offloadPolicies", secret+"-second")
	backup := t.TempDir() + "/backup"
	p.run(t, 0, "backup", backup, "--cluster", "west")
	expect.Call(t, p.east, post, namespace+"/offloadPolicies", offload(secret+"-third"))
	expect.Quiet(t, p.east, p.west)

	for _, output := range []string{"text", "json"} {
		for _, command := range [][]string{
			{"get", name, "--cluster", "west"}, {"history", name, "--cluster", "west"}, {"restore", backup, "--cluster", "west", "--dry-run"},
		} {
			expect.Says(t, p.run(t, 0, append(command, "--output", output)...), "redacted")
		}
		for _, command := range [][]string{{"log", "dump", "--cluster", "west"}, {"holds", "--cluster", "west"}, {"conflicts"}, {"status"}, {"verify"}, {"plan"}, {"doctor"}} {
			result, err := p.Run(t.Context(), append(command, "--output", output)...)
			if err != nil || result.Status > 1 || result.Stdout == "" || strings.Contains(result.String(), secret) {
				t.Errorf("geosync %v: %v, %v", command, result, err)
			}
		}
	}
	for _, c := range p.Clusters {
		for _, sidecar := range c.Sidecars {
			shown := sidecar.Log()
			for _, route := range []string{"/", "/v1/status", "/metrics", "/readyz"} {
				_, reply, err := sidecar.API.Do(t.Context(), get, route, nil)
				lab.Must(t, err)
				shown += string(reply)
			}
			for line := range strings.Lines(shown) {
				if strings.Contains(line, secret) {
					t.Errorf("%s shows a credential: %s", sidecar.Name, line)
				}
			}
		}
	}
}
