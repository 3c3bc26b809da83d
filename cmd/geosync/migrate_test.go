package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"geosync/internal/dr/migrate"
	"geosync/internal/pulsar/admin"
)

func TestMigrateRefusesWrongUsageBeforeAnyCall(t *testing.T) {
	t.Setenv("GEOSYNC_CONFIG", writeConfig(t, `clusters:
  east: {store: "zk:127.0.0.1:1/a", pulsar: "pulsar://127.0.0.1:2", admin: "http://127.0.0.1:3", api: "http://127.0.0.1:4"}
  west: {store: "zk:127.0.0.1:5/b", pulsar: "pulsar://127.0.0.1:6", admin: "http://127.0.0.1:7", api: "http://127.0.0.1:8"}
links: [east <-> west]
`))
	const both = "--from east --to west --namespace "
	for line, want := range map[string]string{
		"--from east":                                    "--to is required",
		"--from east --to east":                          "name two clusters",
		"--from east --to west":                          "a whole cluster is never migrated",
		"--from east --to wset --namespace a":            `unknown cluster "wset"`,
		both + "geosync/wal":                             "terminate the cluster's log",
		both + "acme,geosync":                            "terminate the cluster's log",
		both + "pulsar/system":                           "system namespace",
		both + "public/functions":                        "system namespace",
		both + "acme/[":                                  "chooses no namespace",
		both + "acme/":                                   "chooses no namespace",
		both + "persistent://acme/a/t":                   "chooses no namespace",
		both + "a --url west:6650":                       "is not a URL like pulsar://",
		both + "a --url pulsar://":                       "is not a URL like pulsar://",
		both + "a --url pulsar://w:x":                    "is not a URL like pulsar://",
		both + "a --url pulsar://w:1 --url pulsar://v:1": "two pulsar URLs",
		both + "a --wait -1s":                            "--wait -1s is negative",
	} {
		invoke(t, strings.Fields("migrate --yes "+line)...).expect(t, exitUsage, want)
	}
}

func TestMigrateShowsItsPlanFirstEvenWithJSON(t *testing.T) {
	var stdout, stderr strings.Builder
	cmd := &cobra.Command{}
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	f := migrateFlags{consent: consent{yes: true}}
	agreed, err := f.agree(remote{cmd: cmd, json: true}, migrate.Report{
		URLs:       admin.ClusterURLs{Broker: "pulsar://west:6650"},
		Namespaces: []migrate.Progress{{Stage: migrate.Pending}}, Warnings: []migrate.Finding{{Problem: "topic policies"}},
	})
	if told := stderr.String(); !agreed || err != nil || stdout.Len() > 0 ||
		!strings.Contains(told, "pulsar://west:6650") || !strings.Contains(told, "warning: topic policies") {
		t.Errorf("%t, %v, with %q and %q", agreed, err, stdout.String(), told)
	}
}
