//go:build integration && slow

package migrate_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/dr/migrate"
)

// rest returns a topic's path in the admin API.
func rest(topic string) string { return strings.Replace(topic, "://", "/", 1) }

func (p pair) subscribe(t *testing.T, topic, name string) {
	t.Helper()
	expect.Call(t, p.east, put, rest(topic)+"/subscription/"+url.QueryEscape(url.QueryEscape(name)), earliest)
}

// run runs a command that must end with this status and say these things. It returns its standard output.
func (p pair) run(t *testing.T, status int, args []string, texts ...string) string {
	t.Helper()
	result, err := p.Run(t.Context(), args...)
	lab.Must(t, err)
	if result.Status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(result.Stdout+result.Stderr, text) }) {
		t.Fatalf("geosync %s: want exit status %d and %q, got %v", strings.Join(args, " "), status, texts, result)
	}
	return result.Stdout
}

func (p pair) report(t *testing.T, status int, args ...string) (report migrate.Report) {
	t.Helper()
	lab.Must(t, json.Unmarshal([]byte(p.run(t, status, append(args, "--output", "json"))), &report))
	return report
}

func (p pair) background(t *testing.T, name string, args ...string) *lab.Process {
	t.Helper()
	binary, err := p.Binary(t.Context())
	lab.Must(t, err)
	process := p.lab.NewProcess(name, func() (*exec.Cmd, error) {
		return exec.Command(binary, append(args, "--config", p.OperatorFile())...), nil
	})
	lab.Must(t, process.Start())
	return process
}

func says(t *testing.T, process *lab.Process, text string) {
	t.Helper()
	expect.Soon(t, process.Name+" says "+text, func() error {
		if log := process.Log(); !strings.Contains(log, text) {
			return fmt.Errorf("it has said:\n%s", log)
		}
		return nil
	})
}
