package main

import (
	"testing"

	"geosync/internal/ops/verify"
)

func TestVerifyListsEachDifferenceOnceAndAsText(t *testing.T) {
	drift := verify.Difference{Key: "acme", Cluster: "west", Cause: verify.Drift, Reason: "why", Missing: true}
	waiting := verify.Difference{
		Key: "acme/orders", Cluster: "west", Cause: verify.Waiting, Reason: "why",
		Fields: []verify.Field{{Field: "properties/\x1b[2J", Expected: "1"}},
	}
	got := verifyText(verify.Report{Warnings: []string{"no fields"}, Links: []verify.LinkResult{
		{From: "east", To: "west", Keys: 9, Held: 3, Own: 4, InFlight: 5, Differences: []verify.Difference{drift, waiting}},
		{From: "west", To: "east", Keys: 8, Differences: []verify.Difference{drift}},
		{From: "east", To: "dr", Error: "cluster dr is unreachable"},
	}})
	const want = `LINK       KEYS  DIFFERENT  HELD  OWN  IN FLIGHT
east:west  9     2          3     4    5
west:east  8     1          0     0    0
east:dr    -     -          -     -    -

acme (drift): why
  the log has it, west does not

acme/orders (waiting): why
  properties/\x1b[2J: east has 1, west has none

failure: cannot compare link east:dr: cluster dr is unreachable
warning: no fields
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestVerifyWithNoLinks(t *testing.T) {
	file := writeConfig(t, `
clusters:
  east: {store: "zk:127.0.0.1:1", pulsar: "pulsar://127.0.0.1:2", admin: "http://127.0.0.1:3", api: "http://127.0.0.1:4"}
links: []`)
	invoke(t, "verify", "--config", file).expect(t, exitOK, "nothing to compare")
	invoke(t, "verify", "--config", file, "--output", "json").expect(t, exitOK, `{"equal":true,"links":[],"repairs":[],"warnings":[]}`)
	invoke(t, "verify", "--config", file, "--dry-run").expect(t, exitUsage, "--dry-run goes with --repair")
	invoke(t, "pause", "east:west", "--config", file).expect(t, exitUsage, "the file has no links")
}
