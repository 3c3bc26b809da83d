package lab

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// DefaultRelease is the Pulsar that runs unless an option or PULSAR_VERSION names another.
const DefaultRelease = "4.2.4"

// UnfitRelease is one that geosync does not support.
const UnfitRelease = "3.2.3"

const fetchTimeout = 20 * time.Minute

//go:embed pom.xml
var pom []byte

var releases = map[string]struct {
	bookKeeper string
	minJava    int
}{
	"3.0.7":      {"4.16.6", 17},
	UnfitRelease: {"4.16.5", 17},
	"4.0.7":      {"4.17.2", 17},
	"4.2.4":      {"4.17.3", 17},
	"5.0.1":      {"4.18.2", 21},
}

// Releases lists the supported Pulsar releases that the lab can run, oldest first.
func Releases() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(releases)), func(release string) bool { return release == UnfitRelease })
}

// release is a Pulsar that is ready to run.
type release struct {
	version string
	jars    string // a directory
	java    string
}

func (r release) classPath() string { return filepath.Join(r.jars, "*") }

// install finds a Java for the release and fetches its jars, unless they are cached.
func install(ctx context.Context, version string) (release, error) {
	version = cmp.Or(version, os.Getenv("PULSAR_VERSION"), DefaultRelease)
	needs, ok := releases[version]
	if !ok {
		return release{}, fmt.Errorf("unknown Pulsar release %q: use one of %s", version, strings.Join(Releases(), ", "))
	}
	java, err := findJava(ctx, needs.minJava)
	if err != nil {
		return release{}, fmt.Errorf("run Pulsar %s: %w", version, err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return release{}, err
	}
	r := release{version: version, jars: filepath.Join(cache, "pulsar-lab", version), java: java}
	if err := r.fetch(ctx); err != nil {
		return release{}, fmt.Errorf("fetch Pulsar %s: %w", version, err)
	}
	return r, nil
}

func (r release) fetch(ctx context.Context) error {
	marker := filepath.Join(r.jars, ".complete")
	if exists(marker) {
		return nil
	}
	// One lock for all releases, since they share Maven's repository.
	lock, err := lockFile(ctx, filepath.Join(filepath.Dir(r.jars), ".lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if exists(marker) {
		return nil
	}
	mvn, err := exec.LookPath("mvn")
	if err != nil {
		return fmt.Errorf("install Maven, or run scripts/setup.sh: %w", err)
	}
	// An interrupted fetch may have left half a jar.
	if err := os.RemoveAll(r.jars); err != nil {
		return err
	}
	if err := writeLines(filepath.Join(r.jars, "pom.xml"), string(pom)); err != nil {
		return err
	}
	cmd := exec.Command(mvn, "-B", "-q", "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+r.jars,
		"-Dpulsar.version="+r.version, "-Dbookkeeper.version="+releases[r.version].bookKeeper)
	cmd.Dir = r.jars
	if _, err := output(ctx, cmd, fetchTimeout); err != nil {
		return err
	}
	return os.WriteFile(marker, nil, 0o644)
}

// lockFile keeps other goroutines and processes out until the file is closed.
func lockFile(ctx context.Context, name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	err = Until(ctx, fetchTimeout, "the lock "+name, func(context.Context) error {
		return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	})
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
