package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"geosync/configs"
)

type outcome struct {
	status         int
	stdout, stderr string
}

func invoke(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := execute(t.Context(), args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func (o outcome) expect(t *testing.T, status int, texts ...string) {
	t.Helper()
	if o.status != status {
		t.Errorf("exit status %d, want %d:\n%s%s", o.status, status, o.stdout, o.stderr)
	}
	// Column widths vary with the ports that a test gets.
	output := strings.Join(strings.Fields(o.stdout+o.stderr), " ")
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("want %q in:\n%s%s", text, o.stdout, o.stderr)
		}
	}
}

func writeConfig(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "geosync.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestWrongUsageExitsWith2(t *testing.T) {
	t.Setenv("GEOSYNC_CONFIG", "")
	for line, want := range map[string]string{
		"stauts":                `did you mean "status"?`,
		"help stauts":           `did you mean "status"?`,
		"status --wach":         "unknown flag: --wach; see `geosync status --help`",
		"sync east":             `takes no arguments, but got "east"`,
		"status east":           `takes no arguments, but got "east"`,
		"check geosync.yaml":    "did you mean --config geosync.yaml?",
		"check":                 "give --config FILE or set GEOSYNC_CONFIG",
		"check --config absent": "absent: no such file",
		"version --timeout 5":   "missing unit",
		"version --timeout 0s":  "not positive",
		"completion":            "use one of: bash",
		"completion bsah":       `did you mean "bash"?`,
	} {
		t.Run(line, func(t *testing.T) {
			text := invoke(t, strings.Fields(line)...)
			text.expect(t, exitUsage, want)
			if text.stdout != "" {
				t.Errorf("the error went to standard output: %s", text.stdout)
			}
			var document struct{ Error string }
			asJSON := invoke(t, strings.Fields(line+" --output json")...)
			if err := json.Unmarshal([]byte(asJSON.stdout), &document); err != nil || !strings.Contains(document.Error, want) {
				t.Errorf("as JSON: %v, %v", asJSON, err)
			}
		})
	}
	invoke(t, "version", "--output", "yaml").expect(t, exitUsage, "use text or json")
}

func TestHelpEndsInExamples(t *testing.T) {
	root := newRootCommand(&globals{})
	for _, cmd := range append(root.Commands(), root) {
		o := invoke(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		if o.status != exitOK || cmd.Example == "" || !strings.HasSuffix(o.stdout, "Examples:\n"+cmd.Example+"\n") {
			t.Errorf("%s: %v", cmd.Name(), o)
		}
	}
}

func TestVersionPrefersTheLinkersValue(t *testing.T) {
	invoke(t, "version").expect(t, exitOK, "geosync devel (go1.")
	version = "v9.8.7"
	defer func() { version = "" }()
	invoke(t, "--output=json", "version").expect(t, exitOK, `{"version":"v9.8.7","goVersion":"go1.`)
}

func TestCompletionForEachShell(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		o := invoke(t, "completion", shell)
		if head := o.stdout[:min(100, len(o.stdout))]; o.status != exitOK || !strings.Contains(head, "# "+shell+" completion") {
			t.Errorf("%s: exit status %d, script starts %q", shell, o.status, head)
		}
	}
}

func TestFindCluster(t *testing.T) {
	cfg := &configs.Config{Clusters: []configs.Cluster{{Name: "east"}, {Name: "west"}}}
	if c, err := findCluster(cfg, "west"); err != nil || c.Name != "west" {
		t.Errorf("got %v, %v", c, err)
	}
	for name, want := range map[string]string{
		"":     "--cluster is required; use one of: east, west",
		"esat": `unknown cluster "esat"; did you mean "east"?`,
	} {
		if _, err := findCluster(cfg, name); err == nil || err.Error() != want || exitStatus(err) != exitUsage {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
