//go:build integration && slow

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const runTimeout = 5 * time.Minute

// demo is the real program, with a temporary directory that names all its processes.
type demo struct {
	*lab.Process
	temp string
}

func startDemo(t *testing.T, args ...string) demo {
	binary, temp := filepath.Join(t.TempDir(), "demo"), t.TempDir()
	if out, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	p := lab.ForTest(t).NewProcess("demo", func() (*exec.Cmd, error) {
		cmd := exec.Command(binary, args...)
		cmd.Env = append(os.Environ(), "TMPDIR="+temp, "GOTMPDIR="+t.TempDir())
		return cmd, nil
	})
	lab.Must(t, p.Start())
	return demo{p, temp}
}

func (d demo) processes() (commands []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if command, _ := os.ReadFile(file); bytes.Contains(command, []byte(d.temp)) {
			commands = append(commands, string(command))
		}
	}
	return commands
}

func (d demo) interrupt(t *testing.T) {
	p, err := os.FindProcess(d.PID())
	lab.Must(t, err)
	lab.Must(t, p.Signal(os.Interrupt))
}

func (d demo) endsCleanly(t *testing.T, want int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), runTimeout)
	defer cancel()
	if status, err := d.Wait(ctx); err != nil || status != want {
		t.Fatalf("exit status %d, %v; want %d", status, err, want)
	}
	if left := d.processes(); len(left) > 0 {
		t.Errorf("processes are left: %q", left)
	}
	if left, err := os.ReadDir(d.temp); err != nil || len(left) > 0 {
		t.Errorf("files are left: %v, %v", left, err)
	}
}

func TestWithoutATerminalItShowsTheMergeAndExits(t *testing.T) {
	d := startDemo(t)
	d.endsCleanly(t, 0)
	const merged = ` has TTL 3600 and grants \{("alice":\["produce"\],?|"bob":\["consume"\],?){2}\}`
	story := strings.Join([]string{
		`west: has it after \d`, `east: has it after \d`,
		`east has TTL 3600 and grants \{"alice":\["produce"\]\}`, `west has TTL unset and grants \{"bob":\["consume"\]\}`,
		"east" + merged, "west" + merged,
		`invoices/schema .*\n +west: has it after \d`, `subscription/audit .*\n +west: has it after \d`, `east:west +up`,
	}, "(?s:.*)")
	if !regexp.MustCompile(story).MatchString(d.Log()) {
		t.Errorf("want %s in:\n%s", story, d.Log())
	}
}

func TestTheOfferedCommandsWorkUntilCtrlC(t *testing.T) {
	d := startDemo(t, "-stay")
	lab.Eventually(t, runTimeout, "the commands", func() error {
		if d.Running() && !strings.Contains(d.Log(), "Ctrl-C") {
			return errors.New("not printed yet")
		}
		return nil
	})
	commands := regexp.MustCompile(`(?m)^  (curl|').*`).FindAllString(d.Log(), -1)
	outputs := []string{`^$`, `^25\n$`, `west:east +up`, `geosync_link_up\S* 1`, `(?s)Recovery time +\d.*west passed.\nThe report is in `}
	if len(commands) != len(outputs) {
		t.Fatalf("the commands are %q", commands)
	}
	for i, command := range commands {
		expect.Soon(t, command, func() error {
			shell := exec.Command("sh", "-c", command)
			shell.Dir, shell.Env = "/", []string{"PATH=" + os.Getenv("PATH")}
			if out, err := shell.CombinedOutput(); err != nil || !regexp.MustCompile(outputs[i]).Match(out) {
				return errors.Join(err, fmt.Errorf("it printed %q, want %s", out, outputs[i]))
			}
			return nil
		})
	}
	d.interrupt(t)
	d.endsCleanly(t, 0)
}

func TestCtrlCDuringTheStartLeavesNothing(t *testing.T) {
	d := startDemo(t)
	lab.Eventually(t, runTimeout, "the first processes", func() error {
		if len(d.processes()) < 2 {
			return errors.New("not started yet")
		}
		return nil
	})
	d.interrupt(t)
	d.endsCleanly(t, 1)
}
