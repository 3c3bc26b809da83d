//go:build integration && oxia

package oxia_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/wait"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost
	del  = http.MethodDelete

	everywhere = `{"allowedClusters":["east","west"]}`
)

// pair is east on ZooKeeper and west on Oxia.
type pair struct {
	*lab.Federation
	east, west *lab.Cluster
}

// traffic makes tenants on both clusters, and deletes every other.
type traffic struct {
	pair
	stop    context.CancelFunc
	running sync.WaitGroup

	mu            sync.Mutex
	made, deleted []string
	failures      []error
	rounds        map[string]int
}

func (p pair) startTraffic(t *testing.T, prefix string) *traffic {
	ctx, stop := context.WithCancel(t.Context())
	f := &traffic{pair: p, stop: stop, rounds: map[string]int{}}
	for _, c := range []*lab.Cluster{p.east, p.west} {
		f.running.Go(func() {
			for i := 0; wait.Sleep(ctx, 50*time.Millisecond); i++ {
				f.round(t.Context(), c, fmt.Sprint(prefix, "-", c.Name, "-", i), i%2 == 0)
			}
		})
	}
	f.goesOn(t)
	return f
}

func (f *traffic) round(ctx context.Context, c *lab.Cluster, name string, keeps bool) {
	list := &f.made
	err := c.Admin.Call(ctx, put, "/admin/v2/tenants/"+name, everywhere, nil)
	if err == nil && !keeps {
		list = &f.deleted
		err = c.Admin.Call(ctx, del, "/admin/v2/tenants/"+name, nil, nil)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.failures = append(f.failures, err)
		return
	}
	*list = append(*list, name)
	f.rounds[c.Name]++
}

// goesOn waits until west has taken some more writes.
func (f *traffic) goesOn(t *testing.T) {
	t.Helper()
	count := func() int {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.rounds["west"]
	}
	before := count()
	expect.Soon(t, "west takes writes", func() error {
		if count() < before+10 {
			return fmt.Errorf("it has taken %d", count()-before)
		}
		return nil
	})
}

// end sees that both brokers show every acknowledged write, and returns the calls that failed.
func (f *traffic) end(t *testing.T) []error {
	t.Helper()
	f.goesOn(t)
	f.stop()
	f.running.Wait()
	for _, c := range []*lab.Cluster{f.east, f.west} {
		expect.Soon(t, c.Name+" shows every acknowledged write", func() error {
			var shown []string
			if err := c.Admin.Call(t.Context(), get, "/admin/v2/tenants", nil, &shown); err != nil {
				return err
			}
			lacking := slices.DeleteFunc(slices.Clone(f.made), func(name string) bool { return slices.Contains(shown, name) })
			back := slices.DeleteFunc(slices.Clone(f.deleted), func(name string) bool { return !slices.Contains(shown, name) })
			if len(lacking)+len(back) > 0 {
				return fmt.Errorf("it lacks %q, and still has %q", lacking, back)
			}
			return nil
		})
	}
	expect.Equal(t, f.east, f.west, "")
	t.Logf("%d tenants were kept and %d deleted, and %d rounds failed", len(f.made), len(f.deleted), len(f.failures))
	return f.failures
}

// comes waits until a command exits so, and prints these texts.
func (p pair) comes(t *testing.T, status int, line string, texts ...string) {
	t.Helper()
	expect.Soon(t, "geosync "+line, func() error {
		result, err := p.Run(t.Context(), strings.Fields(line)...)
		lacks := func(text string) bool { return !strings.Contains(result.Stdout+result.Stderr, text) }
		if err == nil && (result.Status != status || slices.ContainsFunc(texts, lacks)) {
			err = fmt.Errorf("want status %d and %q: %v", status, texts, result)
		}
		return err
	})
}

func newPair(t *testing.T, west lab.ClusterOptions) pair {
	west.Name, west.Oxia = "west", true
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east"}, west}, Links: []string{"east <-> west"}, Flavour: lab.Raced,
		ClusterConfig: "holds: {brake: {count: 10000}}", // the traffic deletes hundreds of tenants
	})
	lab.Must(t, err)
	return pair{f, f.Cluster("east"), f.Cluster("west")}
}

func (p pair) start(t *testing.T) {
	lab.Must(t, p.Start(t.Context()))
	lab.Must(t, p.RegisterClusters(t.Context()))
	expect.Quiet(t, p.east, p.west)
}
