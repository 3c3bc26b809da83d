//go:build integration && slow

// Package dist_test installs geosync as users do, and runs it from outside the checkout.
package dist_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const checkout = "../.."

func TestInstalls(t *testing.T) {
	h, installed := install(t), goInstall(t)
	t.Run("the binary is static and stamped", h.binaryIsStaticAndStamped)
	t.Run("the package brings its files", h.bringsItsFiles)
	if _, err := exec.LookPath("systemd-analyze"); err == nil {
		t.Run("systemd takes the unit", h.systemdTakesTheUnit)
	}
	t.Run("a tenant replicates", func(t *testing.T) { replicate(t, h, installed) })
	t.Run("a purge keeps the operator's file", h.purgeKeepsTheOperatorsFile)
}

// goInstall returns the binary of a fresh clone, which is gone by then.
func goInstall(t *testing.T) string {
	clone, bin := filepath.Join(t.TempDir(), "geosync"), t.TempDir()
	run(t, checkout, "git", "clone", "--quiet", ".", clone)
	run(t, clone, "env", "GOBIN="+bin, "go", "install", "./cmd/geosync")
	lab.Must(t, os.RemoveAll(clone))
	return filepath.Join(bin, "geosync")
}

// replicate runs the package's service beside east, and the installed binary beside west.
func replicate(t *testing.T, h host, installed string) {
	l, outside := lab.ForTest(t), t.TempDir()
	f, err := l.NewFederation(t.Context(), lab.FederationOptions{Links: []string{"east -> west"}})
	lab.Must(t, err)
	east, west := f.Cluster("east"), f.Cluster("west")
	file := h.configure(t, "east")
	run(t, outside, "cp", f.ConfigFile("east"), file)
	lab.Must(t, f.SetLinks("east <-> west")) // in every file but the service's

	start := h.command(t, "ExecStart")
	service := l.NewProcess("east-service", func() (*exec.Cmd, error) { return start, nil })
	east.Sidecars[0].Process = service
	west.Sidecars[0].Process = l.NewProcess("west-installed", func() (*exec.Cmd, error) {
		cmd := exec.Command(installed, "run", "--config", f.ConfigFile("west"), "--cluster", "west")
		cmd.Dir = outside
		return cmd, nil
	})
	lab.Must(t, lab.StartClusters(t.Context(), east, west))
	lab.Must(t, f.WaitReady(t.Context()))

	expect.Call(t, east, http.MethodPut, "tenants/from-east", `{"allowedClusters":["east"]}`)
	expect.Answers(t, west, "tenants/from-east", "east")

	// Only a reload lets east hear of west's tenant.
	expect.Call(t, west, http.MethodPut, "tenants/from-west", `{"allowedClusters":["west"]}`)
	run(t, outside, "cp", f.ConfigFile("east"), file)
	lab.Must(t, h.command(t, "ExecReload", fmt.Sprint("MAINPID=", service.PID())).Run())
	expect.Answers(t, east, "tenants/from-west", "west")

	expect.Quiet(t, east, west)
	for _, binary := range []string{h.path("/usr/bin/geosync"), installed} {
		expect.Says(t, run(t, outside, binary, "verify", "--config", f.OperatorFile()), "No differences.")
	}

	limit, err := time.ParseDuration(h.setting(t, "TimeoutStopSec"))
	lab.Must(t, err)
	began := time.Now()
	lab.Must(t, service.Stop())
	if status, err := service.Wait(t.Context()); err != nil || status != 0 || time.Since(began) > limit {
		t.Errorf("the handover ended with status %d after %s, of the unit's %s: %v", status, time.Since(began), limit, err)
	}
}

// run returns all that a command printed, and ends the test if it fails.
func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}
