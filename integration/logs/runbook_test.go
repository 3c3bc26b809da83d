//go:build integration

package logs_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

const orders = "namespaces/acme/orders"

// site is where docs/runbooks.md is followed: east, which has the trouble, and west.
type site struct {
	*lab.Federation
	east, west *lab.Cluster
	lab        *lab.Lab
	dir        string // where the operator works
}

func start(t *testing.T, east lab.ClusterOptions, link string) site {
	east.Name = "east"
	l := lab.ForTest(t)
	f, err := l.StartFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{east, {Name: "west"}}, Links: []string{link}})
	lab.Must(t, err)
	lab.Must(t, f.RegisterClusters(t.Context()))
	return newSite(t, l, f)
}

func newSite(t *testing.T, l *lab.Lab, f *lab.Federation) site {
	s := site{f, f.Cluster("east"), f.Cluster("west"), l, t.TempDir()}
	expect.Call(t, s.east, put, "tenants/acme", `{"allowedClusters":["east","west"]}`)
	s.create(t, "orders")
	return s
}

// create makes namespaces on east, and waits until west has them.
func (s site) create(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		expect.Call(t, s.east, put, "namespaces/acme/"+name, "{}")
		expect.Answers(t, s.west, "namespaces/acme/"+name, "east")
	}
}

// setTTL writes on one cluster, and waits until both brokers show it.
func (s site) setTTL(t *testing.T, on *lab.Cluster, namespace, seconds string) {
	t.Helper()
	expect.Call(t, on, post, namespace+"/messageTTL", seconds)
	expect.Answers(t, s.east, namespace+"/messageTTL", seconds)
	expect.Answers(t, s.west, namespace+"/messageTTL", seconds)
}

// shell runs a command line as an operator who answers yes.
func (s site) shell(t *testing.T, line string) (string, error) {
	binary, err := s.Binary(t.Context())
	lab.Must(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `geosync() { "$0" "$@"; }; `+line, binary)
	cmd.Dir, cmd.Stdin, cmd.Env = s.dir, strings.NewReader("y\n"), append(os.Environ(), "GEOSYNC_CONFIG="+s.OperatorFile())
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// steps stands in for the commands of a runbook that are not geosync's, by how they start.
type steps map[string]func()

// follow runs the commands under a heading, and returns what they printed.
func (s site) follow(t *testing.T, heading string, others steps) (printed string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/runbooks.md")
	lab.Must(t, err)
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	blocks := strings.Split(section, "```sh\n")[1:]
	if len(blocks) == 0 {
		t.Fatalf("no commands under %q", heading)
	}
	for _, block := range blocks {
		block, _, _ = strings.Cut(block, "```")
		for line := range strings.Lines(block) {
			printed += s.step(t, strings.TrimSpace(line), others)
		}
	}
	t.Logf("%s:\n%s", heading, printed)
	return printed
}

func (s site) step(t *testing.T, line string, others steps) string {
	t.Helper()
	for prefix, do := range others {
		if strings.HasPrefix(line, prefix) {
			do()
			return ""
		}
	}
	if line == "geosync status" || line == "geosync verify" { // an operator runs these once links have connected
		expect.Quiet(t, s.Clusters...)
	}
	output, err := s.shell(t, line)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return "$ " + line + "\n" + output
}

func says(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("the output lacks %q:\n%s", text, output)
		}
	}
}

func (s site) refuses(t *testing.T, line string, texts ...string) {
	t.Helper()
	output, err := s.shell(t, line)
	if exit, ok := err.(*exec.ExitError); !ok || exit.ExitCode() != 1 { //nolint:errorlint // CombinedOutput does not wrap it
		t.Errorf("%s: %v, want exit status 1\n%s", line, err, output)
	}
	says(t, output, texts...)
}

// awaitLoss waits until every sidecar of east refuses writes, and says why.
func (s site) awaitLoss(t *testing.T) {
	t.Helper()
	for _, sidecar := range s.east.Sidecars {
		expect.Soon(t, sidecar.Name+" says that the log is lost", func() error {
			var state status.Sidecar
			err := sidecar.API.Call(t.Context(), http.MethodGet, "/v1/status", nil, &state)
			if err == nil && (state.Ready || !strings.Contains(state.Reason, "geosync log rebuild")) {
				err = &lab.StatusError{Reply: state.Reason}
			}
			return err
		})
	}
}

func (s site) file(name string) string { return filepath.Join(s.dir, name) }
