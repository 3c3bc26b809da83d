//go:build integration && slow

package dist_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	version  = "v1.2.3-rc1"
	debFile  = "geosync_1.2.3~rc1_" + runtime.GOARCH + ".deb"
	unitFile = "/usr/lib/systemd/system/geosync.service"
)

// host is a directory that stands for a machine's root, so that dpkg leaves the real one alone.
type host string

func (h host) path(file string) string { return filepath.Join(string(h), file) }

func (h host) read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(h.path(file))
	lab.Must(t, err)
	return string(text)
}

func (h host) dpkg(t *testing.T, args ...string) {
	t.Helper()
	// dpkg wants ldconfig and start-stop-daemon in reach, though this package uses neither.
	run(t, string(h), "dpkg", append([]string{
		"--root", string(h), "--log", h.path("dpkg.log"), "--force-not-root", "--force-script-chrootless", "--force-bad-path",
	}, args...)...)
}

// install runs `make dist` for this machine's architecture, and installs the package.
func install(t *testing.T) host {
	dist, h := t.TempDir(), host(t.TempDir())
	run(t, checkout, "make", "dist", "DIST="+dist, "ARCHES="+runtime.GOARCH, "VERSION="+version)
	expect.Says(t, run(t, dist, "sha256sum", "--check", "SHA256SUMS"), debFile+": OK", "geosync-linux-"+runtime.GOARCH+": OK")
	lab.Must(t, os.MkdirAll(h.path("/var/lib/dpkg"), 0o755))
	h.dpkg(t, "--install", filepath.Join(dist, debFile))
	return h
}

func (h host) binaryIsStaticAndStamped(t *testing.T) {
	binary, err := elf.Open(h.path("/usr/bin/geosync"))
	lab.Must(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("it needs a dynamic linker")
	}
	expect.Says(t, run(t, string(h), h.path("/usr/bin/geosync"), "version"), "geosync "+version+" (")
}

func (h host) bringsItsFiles(t *testing.T) {
	expect.Says(t, h.read(t, "/usr/share/bash-completion/completions/geosync"), "__start_geosync")
	expect.Says(t, h.read(t, "/usr/share/zsh/vendor-completions/_geosync"), "#compdef geosync")
	expect.Says(t, h.read(t, "/usr/share/fish/vendor_completions.d/geosync.fish"), "complete -c geosync")
	expect.Says(t, h.read(t, "/usr/share/doc/geosync/copyright"), "Apache License")
	expect.Says(t, h.read(t, strings.TrimPrefix(h.setting(t, "Documentation"), "file:")), "systemctl")
	expect.Says(t, run(t, string(h), h.path("/usr/bin/geosync"), "check", "--config", h.path("/usr/share/geosync/two-clusters.yaml")), "is valid")
	run(t, checkout, "diff", "-r", "-x", "*.go", "-x", "lint", "configs", h.path("/usr/share/geosync"))
	if source := run(t, string(h), "find", ".", "-name", "*.go"); source != "" {
		t.Errorf("it brings source code: %s", source)
	}
}

// systemdTakesTheUnit needs systemd's tools, and no running systemd.
func (h host) systemdTakesTheUnit(t *testing.T) {
	expect.Says(t, h.read(t, "/etc/passwd"), h.setting(t, "User")+":x:", "nologin")
	expect.Says(t, h.read(t, "/etc/group"), h.setting(t, "Group")+":x:")
	unit := filepath.Join(t.TempDir(), "geosync.service")
	lab.Must(t, os.WriteFile(unit, []byte(strings.NewReplacer("=/usr/", "="+h.path("/usr")+"/", "file:", "file:"+string(h)).Replace(h.read(t, unitFile))), 0o644))
	// A setting that it does not know is only a warning.
	if report := run(t, string(h), "systemd-analyze", "verify", unit); strings.Contains(report, "geosync.service") {
		t.Error(report)
	}
}

// setting returns the value of a key in the installed unit.
func (h host) setting(t *testing.T, key string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + key + `=(.+)$`).FindStringSubmatch(h.read(t, unitFile))
	if match == nil {
		t.Fatalf("the unit has no %s", key)
	}
	return match[1]
}

// configure does what an operator does before the first start, and returns the path of the configuration file.
func (h host) configure(t *testing.T, cluster string) string {
	file := h.setting(t, "EnvironmentFile")
	edit := strings.NewReplacer("GEOSYNC_CLUSTER=\n", "GEOSYNC_CLUSTER="+cluster+"\n", "GEOSYNC_CONFIG=", "GEOSYNC_CONFIG="+string(h))
	lab.Must(t, os.WriteFile(h.path(file), []byte(edit.Replace(h.read(t, file))), 0o600))
	return h.path("/etc/geosync/geosync.yaml")
}

// command returns one of the unit's command lines, with nothing in its environment but the unit's file and env.
// A shell reads these lines as systemd does, while no value holds a space.
func (h host) command(t *testing.T, key string, env ...string) *exec.Cmd {
	line := strings.Replace(h.setting(t, key), "/usr/bin/", h.path("/usr/bin")+"/", 1)
	cmd := exec.Command("/bin/sh", "-ac", `. "$0"; exec `+line, h.path(h.setting(t, "EnvironmentFile")))
	cmd.Dir, cmd.Env = string(h), append([]string{}, env...)
	return cmd
}

func (h host) purgeKeepsTheOperatorsFile(t *testing.T) {
	lab.Must(t, os.WriteFile(h.path("/etc/geosync/token"), []byte("kept"), 0o600))
	h.dpkg(t, "--purge", "geosync")
	for _, file := range []string{"/usr/bin/geosync", unitFile, "/etc/default/geosync"} {
		if _, err := os.Stat(h.path(file)); err == nil {
			t.Errorf("%s is left", file)
		}
	}
	expect.Says(t, h.read(t, "/etc/geosync/token"), "kept")
}
