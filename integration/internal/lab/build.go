package lab

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const buildTimeout = 10 * time.Minute

// Flavour is a way to build geosync. It ends the binary's name.
type Flavour string

// The flavours.
const (
	Plain Flavour = ""
	// Raced has the race detector. A race ends the process with status 66.
	Raced Flavour = "-race"
	// Shifty has a wall clock that ShiftClock moves.
	Shifty Flavour = "-shifty"
	// Released is the last release, from the repository's history.
	Released Flavour = "-" + lastRelease
)

const lastRelease = "85de4fb"

// built holds the binaries that this process has built.
var built = struct {
	sync.Mutex
	binaries map[Flavour]string
}{binaries: map[Flavour]string{}}

// Build compiles geosync, once for each process, and returns the binary's path.
// The working directory must lie inside the module.
func Build(ctx context.Context, flavour Flavour) (string, error) {
	built.Lock()
	defer built.Unlock()
	if binary, ok := built.binaries[flavour]; ok {
		return binary, nil
	}
	goMod, err := goEnv(ctx, "GOMOD")
	if err != nil {
		return "", err
	}
	root := filepath.Dir(goMod)
	// A fixed place lets the go command skip linking when nothing has changed, and leaves no litter.
	binary := filepath.Join(root, "bin", "lab", "geosync"+string(flavour))
	lock, err := lockFile(ctx, binary+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", "build", "-o", binary)
	cmd.Dir = root
	switch flavour {
	case Raced:
		cmd.Args = append(cmd.Args, "-race")
	case Shifty:
		cmd.Args = append(cmd.Args, "-overlay", binary+".json")
		err = writeClockOverlay(ctx, root, binary+".json")
	case Released:
		cmd.Dir = binary + ".source"
		err = exportRelease(ctx, root, cmd.Dir)
	case Plain:
	}
	if err != nil {
		return "", err
	}
	cmd.Args = append(cmd.Args, "./cmd/geosync")
	if _, err := output(ctx, cmd, buildTimeout); err != nil {
		return "", err
	}
	built.binaries[flavour] = binary
	return binary, nil
}

func goEnv(ctx context.Context, name string) (string, error) {
	value, err := output(ctx, exec.Command("go", "env", name), buildTimeout)
	return strings.TrimSpace(value), err
}

// writeClockOverlay has time.Now add a shift to the wall clock, and leave the monotonic one alone, as a step of NTP does.
func writeClockOverlay(ctx context.Context, root, overlay string) error {
	const reading = "sec, nsec, mono := runtimeNow()"
	goRoot, err := goEnv(ctx, "GOROOT")
	if err != nil {
		return err
	}
	original := filepath.Join(goRoot, "src", "time", "time.go")
	source, err := os.ReadFile(original)
	if err != nil {
		return err
	}
	if !strings.Contains(string(source), reading) {
		return errors.New("this release of Go reads the clock in another way than the lab knows")
	}
	patched := overlay + ".time"
	if err := writeLines(patched, strings.ReplaceAll(string(source), reading, reading+"; sec += LabShift()")); err != nil {
		return err
	}
	text, err := json.Marshal(map[string]any{"Replace": map[string]string{
		original: patched,
		filepath.Join(goRoot, "src", "time", "shift.go"): filepath.Join(root, "integration", "internal", "lab", "wallclock", "shift.go"),
	}})
	if err != nil {
		return err
	}
	return writeLines(overlay, string(text))
}

func exportRelease(ctx context.Context, root, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	archive := dir + ".tar"
	if _, err := output(ctx, exec.Command("git", "-C", root, "archive", "--output", archive, lastRelease), buildTimeout); err != nil {
		return err
	}
	_, err := output(ctx, exec.Command("tar", "-xf", archive, "-C", dir), buildTimeout)
	return err
}
