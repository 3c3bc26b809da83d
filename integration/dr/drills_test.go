//go:build integration

package dr_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/dr/drill"
	"geosync/policy/canary"
)

// brakes has each brake allow one delete from a peer.
const brakes = "holds: {brake: {count: 1, share: 0}}"

// federation is the clusters that drills run between.
type federation struct {
	*lab.Federation
	running []*lab.Cluster
}

func start(t *testing.T, o lab.FederationOptions) federation {
	o.ClusterConfig = brakes
	f, err := lab.ForTest(t).StartFederation(t.Context(), o)
	lab.Must(t, err)
	lab.Must(t, f.RegisterClusters(t.Context()))
	expect.Quiet(t, f.Clusters...)
	return federation{f, f.Clusters}
}

func (f federation) must(t *testing.T, args ...string) string {
	t.Helper()
	result, err := f.Run(t.Context(), args...)
	if err != nil || result.Status != 0 {
		t.Fatalf("%q: %v, %v", args, result, err)
	}
	return result.Stdout
}

func (f federation) drill(t *testing.T, exit int, from, to string, args ...string) (report drill.Report) {
	t.Helper()
	result, err := f.Run(t.Context(), append([]string{"drill", "--from", from, "--to", to, "--output", "json"}, args...)...)
	if err != nil || result.Status != exit || json.Unmarshal([]byte(result.Stdout), &report) != nil || report.Passed != (exit == 0) {
		t.Fatalf("want exit status %d and a report that agrees: %v, %v", exit, result, err)
	}
	t.Log(result.Stdout)
	return report
}

// fails runs a drill whose one failure must hold each of these texts.
func (f federation) fails(t *testing.T, from, to string, texts ...string) {
	t.Helper()
	report := f.drill(t, 1, from, to)
	for _, text := range texts {
		if len(report.Failures) != 1 || !strings.Contains(report.Failures[0], text) {
			t.Errorf("the failures are %q, want one with %q", report.Failures, text)
		}
	}
}

// signalled sends a drill a signal once it has failed over, and returns its exit status and report's file.
func (f federation) signalled(t *testing.T, signal os.Signal, args ...string) (exit int, file string) {
	t.Helper()
	binary, err := f.Binary(t.Context())
	lab.Must(t, err)
	file = filepath.Join(t.TempDir(), "report.json")
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"drill", "--from", "east", "--to", "west", "--config", f.OperatorFile(), "--report", file}, args...)...)
	out, err := cmd.StdoutPipe()
	lab.Must(t, err)
	lab.Must(t, cmd.Start())
	sent := false
	for lines := bufio.NewScanner(out); lines.Scan(); {
		line := lines.Text()
		t.Log(line)
		if strings.HasPrefix(line, "passed") && strings.Contains(line, "Fail over") {
			sent = cmd.Process.Signal(signal) == nil
		}
	}
	if err := cmd.Wait(); !sent {
		t.Fatalf("the drill ended before the signal: %v", err)
	}
	return cmd.ProcessState.ExitCode(), file
}

// brokersOwn is what a broker can keep of any deleted namespace. Its reader of topic
// policies races with the delete, and then takes the bundle and registers its schema again.
var brokersOwn = regexp.MustCompile(`^/(loadbalance|namespace)/|^/schemas/.*/__change_events$`)

// traces lists all that bears a canary's name in the stores and the sidecars, but for these names.
func (f federation) traces(t *testing.T, but ...string) (found []string) {
	t.Helper()
	add := func(where, text string) {
		if strings.Contains(text, canary.Prefix) && !slices.ContainsFunc(but, func(name string) bool { return strings.Contains(text, name) }) {
			found = append(found, where+": "+text)
		}
	}
	for _, c := range f.running {
		for _, store := range []*lab.Store{c.Store, c.LocalStore} {
			znodes, err := store.Dump("/")
			lab.Must(t, err)
			for path, data := range znodes {
				// ZooKeeper removes empty containers in its own time.
				if len(data) > 0 && !brokersOwn.MatchString(path) {
					add(c.Name, path)
				}
			}
		}
		for _, sidecar := range c.Sidecars {
			s, err := sidecar.Status(t.Context())
			lab.Must(t, err)
			for _, warning := range s.Warnings {
				add(sidecar.Name, warning)
			}
		}
		for line := range strings.Lines(f.must(t, "holds", "--cluster", c.Name)) {
			add(c.Name+" holds", line)
		}
	}
	return found
}

// clean waits for the links to go quiet, and for nothing else.
func (f federation) clean(t *testing.T, but ...string) {
	t.Helper()
	expect.Quiet(t, f.running...)
	if found := f.traces(t, but...); len(found) > 0 {
		t.Fatalf("the drill left:\n%s", strings.Join(found, "\n"))
	}
}

func (f federation) swept(t *testing.T) {
	t.Helper()
	expect.Soon(t, "the sweep", func() error {
		if found := f.traces(t); len(found) > 0 {
			return errors.New(strings.Join(found, "\n"))
		}
		return nil
	})
	f.clean(t)
}

// brakeIsUntouched spends the one delete that the brake allows.
func (f federation) brakeIsUntouched(t *testing.T, from string, to ...string) {
	t.Helper()
	expect.Call(t, f.Cluster(from), http.MethodPut, "tenants/spare", fmt.Sprintf(`{"allowedClusters":[%q]}`, from))
	for _, name := range to {
		expect.Answers(t, f.Cluster(name), "tenants/spare", from)
	}
	expect.Call(t, f.Cluster(from), http.MethodDelete, "tenants/spare", nil)
	expect.Quiet(t, f.running...)
	for _, name := range to {
		if holds := f.must(t, "holds", "--cluster", name); strings.Contains(holds, "spare") {
			t.Errorf("the canaries' deletes have tripped the brake of %s:\n%s", name, holds)
		}
	}
}

func readReport(t *testing.T, file string) (report drill.Report) {
	t.Helper()
	data, err := os.ReadFile(file)
	lab.Must(t, err)
	lab.Must(t, json.Unmarshal(data, &report))
	return report
}
