//go:build integration

package graphs_test

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"geosync/configs"
	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

// federation is the lab's, with a tap between each cluster's sidecars and its store.
type federation struct {
	*lab.Federation
	taps map[*lab.Cluster]*expect.Tap
	// eastsLog, if set, is the way from east's sidecars to their own log.
	eastsLog *lab.Route
}

func newFederation(t *testing.T, o lab.FederationOptions) *federation {
	made, err := lab.ForTest(t).NewFederation(t.Context(), o)
	lab.Must(t, err)
	f := &federation{Federation: made, taps: map[*lab.Cluster]*expect.Tap{}}
	for _, c := range f.Clusters {
		f.taps[c] = expect.NewTap(t, c.ZooKeeper.Hosts())
	}
	return f
}

// layout is what the configuration files say.
type layout struct {
	links     []string
	keys      map[string]string // a further line of a cluster
	top       string            // further top-level keys
	without   string            // a cluster that the others' files leave out
	watchOnly bool
}

func links(links ...string) layout { return layout{links: links} }

func (f *federation) write(t *testing.T, l layout) {
	t.Helper()
	lab.Must(t, f.SetLinks(l.links...))
	expect.Edit(t, f.OperatorFile(), l.apply)
	for _, c := range f.Clusters {
		if c.Name == l.without {
			continue
		}
		expect.Edit(t, f.ConfigFile(c.Name), func(text string) string {
			text = strings.Replace(text, c.Store.URL(), "zk:"+f.taps[c].Addr+c.Store.Chroot(), 1)
			if c.Name == "east" && f.eastsLog != nil {
				text = strings.Replace(text, c.ServiceURL(), f.eastsLog.ServiceURL()+"\n    listenerName: "+f.eastsLog.ListenerName, 1)
			}
			return l.apply(text)
		})
	}
}

func (l layout) apply(text string) string {
	for name, line := range l.keys {
		text = strings.Replace(text, "  "+name+":\n", "  "+name+":\n    "+line+"\n", 1)
	}
	if l.without != "" {
		text = regexp.MustCompile(`(?m)^  `+l.without+`:\n(    .*\n)+`).ReplaceAllString(text, "")
	}
	if l.watchOnly {
		text = regexp.MustCompile(`(?m)^    gateway: .*\n`).ReplaceAllString(text, "")
	}
	return text + l.top + "\n"
}

// reload puts a layout in force on every running sidecar, by SIGHUP. It
// returns when each cluster had it.
func (f *federation) reload(t *testing.T, l layout) map[*lab.Cluster]time.Time {
	t.Helper()
	done := map[*lab.Cluster]time.Time{}
	f.write(t, l)
	for _, c := range f.Clusters {
		cfg, err := configs.Load(f.ConfigFile(c.Name))
		lab.Must(t, err)
		for _, sidecar := range c.Sidecars {
			if sidecar.Running() {
				hangUp(t, sidecar, func(s status.Sidecar) bool { return s.Config == cfg.Fingerprint() && s.ConfigError == "" })
			}
		}
		done[c] = time.Now()
	}
	return done
}

// hangUp sends SIGHUP, and waits until the sidecar's status passes a test. It
// also waits for the sidecar's word, so that none reads a file that is being written.
func hangUp(t *testing.T, sidecar *lab.Sidecar, ok func(status.Sidecar) bool) {
	t.Helper()
	reloads := func() int { return strings.Count(sidecar.Log(), " the configuration") }
	before := reloads()
	lab.Must(t, syscall.Kill(sidecar.PID(), syscall.SIGHUP))
	expect.Soon(t, sidecar.Name+" reads its file", func() error {
		s, err := sidecar.Status(t.Context())
		if err == nil && (!ok(s) || reloads() == before) {
			err = fmt.Errorf("%+v", s)
		}
		return err
	})
}

// restart restarts the sidecars of these clusters, one at a time.
func restart(t *testing.T, clusters ...*lab.Cluster) {
	t.Helper()
	for _, c := range clusters {
		for _, sidecar := range c.Sidecars {
			lab.Must(t, sidecar.Stop())
			lab.Must(t, sidecar.Start())
			lab.Must(t, sidecar.WaitReady(t.Context()))
		}
	}
}

// run runs a command that must end with this status and print these texts. It
// returns the standard output.
func (f *federation) run(t *testing.T, status int, command string, texts ...string) string {
	t.Helper()
	return f.feed(t, status, "", command, texts...)
}

func (f *federation) feed(t *testing.T, status int, input, command string, texts ...string) string {
	t.Helper()
	result, err := f.RunWithInput(t.Context(), input, strings.Fields(command)...)
	lab.Must(t, err)
	if result.Status != status {
		t.Fatalf("%s: want exit status %d, got %s", command, status, result)
	}
	output := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ") // whatever the columns' widths
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%s: want %q, got %s", command, text, result)
		}
	}
	return result.Stdout
}
