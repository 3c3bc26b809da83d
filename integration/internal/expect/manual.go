package expect

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"geosync/integration/internal/lab"
)

// Reader follows a page of the manual as an operator who answers yes.
type Reader struct {
	*lab.Federation
	Page string // its name in docs
	Dir  string // where the operator works
	// Before, if set, comes before each command, and returns it with the lab's addresses.
	Before func(line string) string
}

// Steps stands in for the commands of a page that the shell is not to run, by how they start.
type Steps map[string]func()

// Shell runs a command line.
func (r Reader) Shell(t *testing.T, line string) (string, error) {
	binary, err := r.Binary(t.Context())
	lab.Must(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `geosync() { "$0" "$@"; }; `+line, binary)
	cmd.Dir, cmd.Stdin, cmd.Env = r.Dir, strings.NewReader("y\n"), append(os.Environ(), "GEOSYNC_CONFIG="+r.OperatorFile())
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// Follow runs the commands under a heading, and returns what they printed.
func (r Reader) Follow(t *testing.T, heading string, others Steps) (printed string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + r.Page)
	lab.Must(t, err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	blocks := strings.Split(section, "```sh\n")[1:]
	if len(blocks) == 0 {
		t.Fatalf("no commands under %q", heading)
	}
	for _, block := range blocks {
		block, _, _ = strings.Cut(block, "```")
		for line := range strings.Lines(block) {
			printed += r.step(t, strings.TrimSpace(line), others)
		}
	}
	t.Logf("%s:\n%s", heading, printed)
	return printed
}

func (r Reader) step(t *testing.T, line string, others Steps) string {
	t.Helper()
	for prefix, do := range others {
		if strings.HasPrefix(line, prefix) {
			do()
			return ""
		}
	}
	if r.Before != nil {
		line = r.Before(line)
	}
	output, err := r.Shell(t, line)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return "$ " + line + "\n" + output
}

// Ends fails the test unless a command line ends with this status and prints these texts.
func (r Reader) Ends(t *testing.T, status int, line string, texts ...string) string {
	t.Helper()
	output, err := r.Shell(t, line)
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	if got != status || err != nil {
		t.Fatalf("%s: exit status %d, %v, want %d\n%s", line, got, err, status, output)
	}
	Says(t, output, texts...)
	return output
}
