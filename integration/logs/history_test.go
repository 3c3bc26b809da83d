//go:build integration

package logs_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/internal/ops/history"
)

func (p federation) historyAndDump(t *testing.T) {
	const namespace, secret = "namespaces/past/orders", "hunter2"
	expect.Call(t, p.east, put, "tenants/past", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, p.east, put, namespace, nil)
	expect.Call(t, p.east, post, namespace+"/messageTTL", 60)
	expect.Answers(t, p.west, namespace+"/messageTTL", "60")
	expect.Call(t, p.west, post, namespace+"/messageTTL", 90)
	expect.Answers(t, p.east, namespace+"/messageTTL", "90")
	expect.Call(t, p.east, post, namespace+"/offloadPolicies",
		`{"managedLedgerOffloadDriver":"aws-s3","s3ManagedLedgerOffloadBucket":"b","s3ManagedLedgerOffloadRegion":"r","s3ManagedLedgerOffloadCredentialSecret":"`+secret+`"}`)
	expect.Quiet(t, p.east, p.west)

	ask := []string{"history", "past/orders", "--cluster", "east"}
	text := p.run(t, 0, ask, "created from east", "message_ttl_in_seconds: unset -> 60", "updated from west\n    message_ttl_in_seconds: 60 -> 90", "<redacted>")
	if strings.Contains(text, secret) || strings.Contains(text, "Compaction") {
		t.Errorf("a key that is newer than the last compaction shows:\n%s", text)
	}
	p.run(t, 1, []string{"history", "past/absent", "--cluster", "east"}, "no record of past/absent")
	p.run(t, 2, []string{"history", "geosync/wal", "--cluster", "east"}, "stays local")

	type dump struct {
		Messages []history.Message
		Next     string
	}
	var whole, first, rest dump
	p.decode(t, &whole, "log", "dump", "--cluster", "east")
	p.decode(t, &first, "log", "dump", "--cluster", "east", "--limit", "500")
	p.decode(t, &rest, "log", "dump", "--cluster", "east", "--from", first.Next)
	if len(first.Messages) != 500 || rest.Next != "" || !reflect.DeepEqual(append(first.Messages, rest.Messages...), whole.Messages) {
		t.Errorf("pages of %d and %d messages do not make up the %d of the log", len(first.Messages), len(rest.Messages), len(whole.Messages))
	}
	last := whole.Messages[len(whole.Messages)-1]
	if document := string(last.Document); last.Key != "past/orders" || strings.Contains(document, secret) || !strings.Contains(document, "redacted") {
		t.Errorf("the log ends with %s: %s", last.Key, document)
	}
	p.run(t, 0, []string{"log", "dump", "--cluster", "east", "--from", last.Position}, fmt.Sprint(last.Sequence), "document    past/orders")

	p.compact(t, p.east)
	var past history.History
	p.decode(t, &past, ask...)
	if !past.Compacted || len(past.Events) != 1 || past.Events[0].Sequence != last.Sequence {
		t.Errorf("after compaction the history is %+v", past)
	}
}
