package lab

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"geosync/internal/status"
)

// Sidecar is a geosync process of a federation.
type Sidecar struct {
	*Process
	API *Admin
	// Args and Env add to the command line and the environment from the next start on.
	Args, Env []string
	// Flavour is its build from the next start on.
	Flavour Flavour
}

func (f *Federation) addSidecars(c *Cluster) error {
	for replica, api := range c.APIAddrs {
		s := &Sidecar{Flavour: f.Flavour, API: newAdmin("http://"+api, func(string) bool { return false })}
		s.Process = f.lab.NewProcess(fmt.Sprintf("%s-sidecar-%d", c.Name, replica), func() (*exec.Cmd, error) {
			// Not tied to a caller's context: the build is shared, and has its own timeout.
			binary, err := Build(context.Background(), s.Flavour)
			if err != nil {
				return nil, err
			}
			args := []string{"run", "--config", f.ConfigFile(c.Name), "--cluster", c.Name, "--replica", strconv.Itoa(replica)}
			cmd := exec.Command(binary, append(args, s.Args...)...)
			cmd.Env = slices.Concat(environ(), []string{"LAB_CLOCK=" + c.clockFile()}, s.Env)
			return cmd, nil
		})
		c.Sidecars = append(c.Sidecars, s)
	}
	return c.ShiftClock(0)
}

func (c *Cluster) clockFile() string { return filepath.Join(c.lab.dir, c.Name+".clock") }

// ShiftClock sets the wall clock of a cluster's Shifty sidecars this far ahead, at once.
func (c *Cluster) ShiftClock(by time.Duration) error {
	file, err := os.OpenFile(c.clockFile(), os.O_CREATE|os.O_WRONLY, 0o644) // not truncated, since it is mapped
	if err != nil {
		return err
	}
	defer file.Close()
	return binary.Write(file, binary.NativeEndian, int64(by.Seconds()))
}

// environ makes a data race end geosync, so that a test cannot pass over it.
func environ() []string { return append(os.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0") }

// Status asks the sidecar for its status document.
func (s *Sidecar) Status(ctx context.Context) (document status.Sidecar, err error) {
	err = s.API.Call(ctx, http.MethodGet, "/v1/status", nil, &document)
	return document, err
}

// Ready returns nil if /readyz says that a write would be accepted.
func (s *Sidecar) Ready(ctx context.Context) error {
	return s.API.Call(ctx, http.MethodGet, "/readyz", nil, nil)
}

// WaitReady waits until Ready returns nil.
func (s *Sidecar) WaitReady(ctx context.Context) error { return s.waitReady(ctx, s.Ready) }
