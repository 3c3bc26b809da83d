// Package expect drives a lab's clusters from tests, and states what they
// should come to. Every wait is on a condition.
package expect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/policy"
)

// Patience is how long any condition may take on a loaded machine.
const Patience = 90 * time.Second

// Soon ends the test unless check comes to return nil.
func Soon(t testing.TB, what string, check func() error) {
	t.Helper()
	lab.Eventually(t, Patience, what, check)
}

// SideBySide runs steps at the same time. None may cut a link, stop a process or count on quiet logs.
func SideBySide(t *testing.T, steps map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, step := range steps {
		running.Go(func() { t.Run(name, step) })
	}
	running.Wait()
}

// Step runs a subtest that later ones build on, and so ends the test if it fails.
func Step(t *testing.T, name string, run func(*testing.T)) {
	if !t.Run(name, run) {
		t.FailNow()
	}
}

// Says fails the test unless an output has these texts.
func Says(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("the output lacks %q:\n%s", text, output)
		}
	}
}

// Edit replaces the text of a file.
func Edit(t testing.TB, file string, change func(string) string) {
	t.Helper()
	text, err := os.ReadFile(file)
	lab.Must(t, err)
	lab.Must(t, os.WriteFile(file, []byte(change(string(text))), 0o600))
}

// Call makes an admin call that must succeed. The path follows /admin/v2/.
func Call(t testing.TB, c *lab.Cluster, method, path string, body any) {
	t.Helper()
	lab.Must(t, c.Admin.Call(t.Context(), method, "/admin/v2/"+path, body, nil))
}

// Answers waits until a broker's reply to a GET holds this text. The path
// follows /admin/v2/.
func Answers(t testing.TB, c *lab.Cluster, path, text string) {
	t.Helper()
	Soon(t, fmt.Sprintf("%s answers %s with %s", c.Name, path, text), func() error {
		code, reply, err := c.Admin.Do(t.Context(), http.MethodGet, "/admin/v2/"+path, nil)
		if err == nil && (code/100 != 2 || !strings.Contains(string(reply), text)) {
			err = fmt.Errorf("%d %s", code, reply)
		}
		return err
	})
}

// Omits waits until a broker answers a GET without this text.
func Omits(t testing.TB, c *lab.Cluster, path, text string) {
	t.Helper()
	Soon(t, fmt.Sprintf("%s answers %s without %s", c.Name, path, text), func() error {
		code, reply, err := c.Admin.Do(t.Context(), http.MethodGet, "/admin/v2/"+path, nil)
		if err == nil && (code/100 != 2 || strings.Contains(string(reply), text)) {
			err = fmt.Errorf("%d %.2000s", code, reply)
		}
		return err
	})
}

// Gone waits until a broker answers a GET with 404.
func Gone(t testing.TB, c *lab.Cluster, path string) {
	t.Helper()
	Soon(t, c.Name+" no longer has "+path, func() error {
		code, reply, err := c.Admin.Do(t.Context(), http.MethodGet, "/admin/v2/"+path, nil)
		if err == nil && code != http.StatusNotFound {
			err = fmt.Errorf("%d %s", code, reply)
		}
		return err
	})
}

// Leader returns the sidecar that leads a cluster now, and its status.
func Leader(ctx context.Context, c *lab.Cluster) (*lab.Sidecar, status.Sidecar, error) {
	errs := []error{errors.New(c.Name + " has no leader")}
	for _, sidecar := range c.Sidecars {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // one may be frozen
		s, err := sidecar.Status(ctx)
		cancel()
		if err == nil && s.Role == status.Leader {
			return sidecar, s, nil
		}
		errs = append(errs, err, errors.New(s.Reason))
	}
	return nil, status.Sidecar{}, errors.Join(errs...)
}

// Status waits until the status of a cluster's leader passes a test.
func Status(t testing.TB, c *lab.Cluster, what string, ok func(status.Sidecar) bool) (s status.Sidecar) {
	t.Helper()
	Soon(t, c.Name+": "+what, func() (err error) {
		_, s, err = Leader(t.Context(), c)
		if err == nil && !ok(s) {
			err = fmt.Errorf("%+v", s)
		}
		return err
	})
	return s
}

// Holds waits until a cluster holds this many keys.
func Holds(t testing.TB, c *lab.Cluster, count int) {
	t.Helper()
	Status(t, c, fmt.Sprint(count, " holds"), func(s status.Sidecar) bool { return s.Holds == count })
}

// Reload sends a sidecar SIGHUP, and waits until it has loaded its file again.
func Reload(t testing.TB, sidecar *lab.Sidecar) {
	t.Helper()
	reloads := func() int { return strings.Count(sidecar.Log(), "reloaded the configuration") }
	before := reloads()
	lab.Must(t, syscall.Kill(sidecar.PID(), syscall.SIGHUP))
	Soon(t, sidecar.Name+" reloads", func() error {
		if reloads() == before {
			return errors.New(sidecar.Tail())
		}
		return nil
	})
}

// Quiet waits until every link has applied all of its source's log, and no log
// has grown meanwhile. It returns the length of each log. Only Still sees what a timer brings.
func Quiet(t testing.TB, clusters ...*lab.Cluster) (lengths map[string]uint64) {
	t.Helper()
	Soon(t, "the logs go quiet", func() error {
		before, links := lengths, []status.Link{}
		lengths = map[string]uint64{}
		for _, c := range clusters {
			_, s, err := Leader(t.Context(), c)
			if err != nil {
				return err
			}
			lengths[c.Name] = s.Log.Sequence
			links = append(links, s.Links...)
		}
		for _, link := range links {
			if length, asked := lengths[link.From]; asked && (link.State != status.Up || link.Sequence != length) {
				return fmt.Errorf("%+v, of %d records", link, length)
			}
		}
		if !maps.Equal(before, lengths) {
			return fmt.Errorf("they went from %v to %v", before, lengths)
		}
		return nil
	})
	return lengths
}

// Still is Quiet, and then ends the test if a log grows before every hold has been decided again.
// That takes seconds, so a package asks it where holds have come and gone, and not in each step.
func Still(t testing.TB, clusters ...*lab.Cluster) {
	t.Helper()
	// A round of holds begins every 5 s, and then waits for the broker's answers.
	const round = 7 * time.Second
	before := Quiet(t, clusters...)
	time.Sleep(round) // that nothing happens is no condition to wait on
	if after := Quiet(t, clusters...); !maps.Equal(before, after) {
		t.Fatalf("with nobody writing, the logs went from %v to %v", before, after)
	}
}

// Parse reads a znode as JSON, with every digit, or else as text.
func Parse(data []byte) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return string(data)
	}
	return value
}

// Documents returns the parsed znodes that replicate, less the cluster lists
// of public/default, which are each cluster's own.
func Documents(c *lab.Cluster) (map[string]any, error) {
	znodes, err := c.Store.Dump("/admin")
	documents := map[string]any{}
	for path, data := range znodes {
		if _, ok := policy.ParseKey(path); ok && len(data) > 0 {
			documents[path] = Parse(data)
		}
	}
	if fields, ok := documents["/admin/policies/public/default"].(map[string]any); ok {
		delete(fields, "replication_clusters")
		delete(fields, "allowed_clusters")
	}
	return documents, err
}

// Equal waits until two stores hold the same documents, at the paths that
// contain this text.
func Equal(t testing.TB, a, b *lab.Cluster, text string) {
	t.Helper()
	Soon(t, fmt.Sprintf("%s and %s are equal in %q", a.Name, b.Name, text), func() error {
		inA, errA := Documents(a)
		inB, errB := Documents(b)
		errs := []error{errA, errB}
		for _, path := range slices.Concat(slices.Collect(maps.Keys(inA)), slices.Collect(maps.Keys(inB))) {
			if strings.Contains(path, text) && !reflect.DeepEqual(inA[path], inB[path]) && len(errs) < 6 {
				errs = append(errs, fmt.Errorf("%s\n%s: %v\n%s: %v", path, a.Name, inA[path], b.Name, inB[path]))
			}
		}
		return errors.Join(errs...)
	})
}
