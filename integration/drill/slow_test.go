//go:build integration && slow

package drill_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/canary"
	"geosync/internal/drill"
	"geosync/internal/wait"
)

func TestDrillsUnderFaults(t *testing.T) {
	f := start(t, 1, lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east"}, {Name: "west", Sidecars: 2}},
		Links:    []string{"{link: east -> west, include: [acme/*, " + canary.Prefix + "*]}"},
	})
	east, west := f.Cluster("east"), f.Cluster("west")

	t.Run("passes over a one-way link with a filter", func(t *testing.T) {
		if report := f.drill(t, 0, "east", "west"); report.TwoWay {
			t.Errorf("%+v", report)
		}
		f.clean(t)
	})

	lab.Must(t, f.SetLinks("east <-> west"))
	f.setBrakes(t, 2)
	lab.Must(t, f.RestartSidecars(t.Context()))
	expect.Quiet(t, f.Clusters...)

	// Its canary expires while the next drill runs.
	t.Run("kill -9 leaves a canary, isolated", func(t *testing.T) {
		f.signalled(t, os.Kill, "--expire-after", "30s")
		left := strings.Join(f.traces(t), "\n")
		for _, text := range []string{"east: /admin/policies/", "west: /admin/policies/", "west: /geosync-failover/", "west-sidecar-0: a drill withholds", "west-sidecar-1: a drill withholds"} {
			if !strings.Contains(left, text) {
				t.Errorf("the kill left no %q to sweep, in:\n%s", text, left)
			}
		}
	})

	t.Run("the recovery point shows a slow link", func(t *testing.T) {
		const delay = 600 * time.Millisecond // at 1.5 s, the link would time out
		expect.Call(t, east, http.MethodPut, "tenants/acme", `{"allowedClusters":["east"]}`)
		expect.Call(t, east, http.MethodPut, "namespaces/acme/busy", `{}`)
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			for ttl := 1; wait.Sleep(ctx, 100*time.Millisecond); ttl++ {
				_ = east.Admin.Call(ctx, http.MethodPost, "/admin/v2/namespaces/acme/busy/messageTTL", fmt.Sprint(ttl), nil) // the report shows if none lands
			}
		}()
		// Only the logs are slow, so the drill is not.
		proxy := f.Route("west", "east").Brokers[0]
		proxy.SetDelay(delay)
		defer func() { stop(); <-stopped; proxy.SetDelay(0) }()
		report := f.drill(t, 1, "east", "west", "--rpo", "500ms")
		p := report.RecoveryPoint
		if p == nil || p.Seconds < delay.Seconds() || p.CanaryWrites == 0 || !slices.Equal(p.Keys, []string{"acme/busy"}) || p.Changes != p.CanaryWrites+1 {
			t.Errorf("the recovery point is %+v", p)
		}
		if len(report.Failures) != 1 || !strings.Contains(report.Failures[0], "misses --rpo 500ms") {
			t.Errorf("the failures are %q", report.Failures)
		}
	})

	t.Run("the sidecars sweep up after the kill", func(t *testing.T) { f.swept(t) })

	t.Run("leaves the brakes untouched", func(t *testing.T) { f.brakeIsUntouched(t, "east", "west") })

	t.Run("names a standby whose broker is dead", func(t *testing.T) {
		west.Brokers[0].Kill()
		expect.Soon(t, "west to notice", func() error {
			if west.Sidecars[0].Ready(t.Context()) == nil || west.Sidecars[1].Ready(t.Context()) == nil {
				return errors.New("a sidecar is still ready")
			}
			return nil
		})
		report := f.drill(t, 1, "east", "west")
		if report.Steps[0].Outcome != drill.Failed || !strings.Contains(report.Failures[0], "cluster west") || report.Canary != "" {
			t.Errorf("%+v", report)
		}
	})
}

func TestADrillOverARelay(t *testing.T) {
	f := start(t, 1, lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east"}, {Name: "hub"}, {Name: "west"}},
		Links:    []string{"east <-> hub", "hub <-> west"},
	})
	report := f.drill(t, 1, "east", "west", "--rto", "1ms")
	if !slices.Equal(report.Route, []string{"east", "hub", "west"}) || len(report.Failures) != 1 || !strings.Contains(report.Failures[0], "misses --rto 1ms") {
		t.Errorf("%+v", report)
	}
	f.clean(t)
	f.brakeIsUntouched(t, "east", "hub", "west")
}
