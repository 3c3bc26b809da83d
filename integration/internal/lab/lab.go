// Package lab runs real Pulsar clusters and geosync sidecars on loopback, and breaks them on demand.
//
// A [Lab] owns every process and proxy made through it. Constructors only reserve ports and
// directories, so the parts can be started separately and in any order.
package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	defaultLifetime = time.Hour
	// bootTimeout is generous because several JVMs may share two cores.
	bootTimeout = 6 * time.Minute
	tailLines   = 40
)

var errClosed = errors.New("the lab is closed")

// Lab is a directory and all that runs in it. Set its fields before making anything.
type Lab struct {
	// Lifetime is how long any one process may run before it is killed.
	Lifetime time.Duration
	// FullJIT trades boot time for peak speed, which benchmarks need.
	FullJIT bool
	// QuickCompiler holds the JVMs to their first compiler, and changes nothing else of FullJIT.
	QuickCompiler bool

	dir       string
	recording bool // its JVMs list their classes, for an archive

	mu        sync.Mutex
	closed    bool
	processes []*Process
	onClose   []func()
}

// New returns a lab that keeps data and logs under dir. Removing dir is up to the caller.
func New(dir string) (*Lab, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, "logs"), 0o755); err != nil {
		return nil, err
	}
	return &Lab{Lifetime: defaultLifetime, dir: dir}, nil
}

// Dir holds a directory for each part, and their output under logs/.
func (l *Lab) Dir() string { return l.dir }

// Close kills every process and closes every proxy. Nothing can be started afterwards.
func (l *Lab) Close() {
	l.mu.Lock()
	onClose := l.onClose
	l.closed, l.onClose = true, nil
	l.mu.Unlock()
	for _, release := range slices.Backward(onClose) {
		release()
	}
}

// own arranges for Close to call release.
func (l *Lab) own(release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		release()
		return
	}
	l.onClose = append(l.onClose, release)
}

// Tails returns the end of every log, to show after a failure.
func (l *Lab) Tails() string {
	l.mu.Lock()
	processes := slices.Clone(l.processes)
	l.mu.Unlock()
	var all strings.Builder
	for _, p := range processes {
		if tail := p.Tail(); tail != "" {
			fmt.Fprintf(&all, "--- %s\n%s\n", p.LogFile(), tail)
		}
	}
	return all.String()
}

func writeLines(file string, lines ...string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	// Renamed into place, since a running process may be reading the old file.
	if err := os.WriteFile(file+".new", []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
