//go:build integration && slow

// Package kubernetes installs the packaged chart on real API servers, and runs the built image as their pods say.
//
// The StatefulSet controller is real too. The tests stand in for the kubelet, the scheduler, DNS, Services,
// cert-manager and Pulsar's proxy. They run in user, mount and network namespaces of their own.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"geosync/integration/internal/lab"
)

const (
	checkout = "../.."
	version  = "v1.2.3+test"
	// builtVariable names a directory with the output of two runs of `make dist`.
	builtVariable  = "GEOSYNC_TEST_BUILT"
	commandTimeout = 2 * time.Minute
)

func built(file string) string { return filepath.Join(os.Getenv(builtVariable), "first", file) }

func chart() string   { return built("geosync-1.2.3+test.tgz") }
func command() string { return built("geosync-linux-" + runtime.GOARCH) }

func TestMain(m *testing.M) {
	if os.Getenv(builtVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runApart(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runApart first does all that needs the machine's own network.
func runApart() error {
	dir, err := os.MkdirTemp("", "geosync-dist-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for _, name := range []string{"first", "second"} {
		out, err := exec.Command("make", "-C", checkout, "dist", "VERSION="+version, "DIST="+filepath.Join(dir, name)).CombinedOutput()
		if err != nil {
			return fmt.Errorf("make dist: %w\n%s", err, out)
		}
	}
	bin, err := filepath.Abs(checkout + "/bin")
	if err := errors.Join(err, lab.Prepare(context.Background(), "")); err != nil {
		return err
	}
	tests := exec.Command("/proc/self/exe", os.Args[1:]...)
	tests.Env = append(os.Environ(), builtVariable+"="+dir, fmt.Sprintf("PATH=%s:%s/helm/bin:%[2]s/kubernetes/bin:/usr/sbin", os.Getenv("PATH"), bin))
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	runtime.LockOSThread() // the child dies with the thread that starts it
	return tests.Run()
}

// try returns all that a command has printed.
func try(ctx context.Context, stdin string, env []string, line ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Stdin, cmd.Env = strings.NewReader(stdin), append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), err
}

// run ends the test if a command fails.
func run(t *testing.T, line ...string) string {
	t.Helper()
	out, err := try(t.Context(), "", nil, line...)
	lab.Must(t, err)
	return out
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	lab.Must(t, err)
	return string(text)
}

func write(t *testing.T, text string) (file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "file")
	lab.Must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}
