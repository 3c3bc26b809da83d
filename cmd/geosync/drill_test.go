package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// drillConfig names sidecars that answer nothing but 404.
func drillConfig(t *testing.T, link string) string {
	text := "clusters:\n"
	for i, name := range []string{"east", "west"} {
		server := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(server.Close)
		text += fmt.Sprintf("  %s: {store: 'zk:127.0.0.1:100%d', pulsar: 'pulsar://127.0.0.1:200%[2]d', admin: 'http://127.0.0.1:300%[2]d', api: '%s'}\n", name, i, server.URL)
	}
	return writeConfig(t, text+"links: ["+link+"]\n")
}

func TestDrillRefusesBadFlags(t *testing.T) {
	file := drillConfig(t, "east <-> west")
	for args, want := range map[string]string{
		"--to west":                               "--from is required",
		"--from east":                             "--to is required",
		"--from east --to wset":                   `unknown cluster "wset"`,
		"--from east --to east":                   "name two clusters",
		"--from east --to west --rto 0s":          "--rto 0s is not positive",
		"--from east --to west --rpo -1s":         "--rpo -1s is negative",
		"--from east --to west --expire-after 2h": "is not from 10s to 1h",
		"--from east --to west --report=":         "needs the name of a file",
		"--from east --to west --report " + file:  "is not a drill's report",
	} {
		invoke(t, append([]string{"drill", "--config", file}, strings.Fields(args)...)...).expect(t, exitUsage, want)
	}
}

func TestADrillThatCannotStartSaysWhyAndStillReports(t *testing.T) {
	for link, want := range map[string]string{
		"east <-> west": "cluster west is unreachable",
		"{link: east -> west, include: [acme/*]}": "add geosync-drill-* to the include of the link east:west",
	} {
		report := filepath.Join(t.TempDir(), "drill.html")
		invoke(t, "drill", "--from", "east", "--to", "west", "--report", report, "--config", drillConfig(t, link)).expect(t, exitFailed, want, "The drill from east to west failed.")
		if page, err := os.ReadFile(report); err != nil || !strings.Contains(string(page), want) {
			t.Errorf("%v; the page lacks %q", err, want)
		}
	}
}

func TestADryRunThatCanStartExitsZero(t *testing.T) {
	text := "clusters:\n"
	for i, name := range []string{"east", "west"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"cluster": %q, "role": "leader", "ready": true, "links": [{"from": "east", "to": "west", "state": "up"}]}`, name)
		}))
		t.Cleanup(server.Close)
		text += fmt.Sprintf("  %s: {store: 'zk:127.0.0.1:100%d', pulsar: 'pulsar://127.0.0.1:200%[2]d', admin: 'http://127.0.0.1:300%[2]d', api: '%s'}\n", name, i, server.URL)
	}
	args := []string{"drill", "--from", "east", "--to", "west", "--dry-run", "--config", writeConfig(t, text+"links: [east -> west]\n")}
	invoke(t, args...).expect(t, exitOK, "can start; nothing was changed")
	invoke(t, append(args, "--output", "json")...).expect(t, exitOK, `"dryRun":true`, `"passed":false`)
}
