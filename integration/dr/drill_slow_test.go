//go:build integration && slow

package dr_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"geosync/configs"
	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/api"
	"geosync/internal/dr/drill"
	"geosync/internal/dr/drill/canaries"
	"geosync/policy/canary"
)

func TestDrillsOverARelayAndUnderFaults(t *testing.T) {
	f := start(t, lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east"}, {Name: "hub"}, {Name: "west", Sidecars: 2}},
		Links:    []string{"east <-> hub", "hub <-> west"},
	})
	west := f.Cluster("west")

	t.Run("crosses a relay, and misses an objective", func(t *testing.T) {
		report := f.drill(t, 1, "east", "west", "--rto", "1ms")
		if !slices.Equal(report.Route, []string{"east", "hub", "west"}) || len(report.Failures) != 1 || !strings.Contains(report.Failures[0], "misses --rto 1ms") {
			t.Errorf("%+v", report)
		}
		f.clean(t)
	})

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

	t.Run("the recovery point shows a stalled link", f.stalledDrill)

	t.Run("the sidecars sweep up after the kill", func(t *testing.T) { f.swept(t) })

	t.Run("leaves the brakes untouched", func(t *testing.T) { f.brakeIsUntouched(t, "east", "hub", "west") })

	lab.Must(t, f.SetLinks("east <-> hub", "{link: east -> west, include: [acme/*, "+canary.Prefix+"*]}"))
	lab.Must(t, f.RestartSidecars(t.Context()))
	expect.Quiet(t, f.Clusters...)

	t.Run("passes over a one-way link with a filter", func(t *testing.T) {
		if report := f.drill(t, 0, "east", "west"); report.TwoWay {
			t.Errorf("%+v", report)
		}
		f.clean(t)
	})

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

// stalledDrill runs a drill in this process, so as to stall the last link from
// just before the isolation until after it.
func (f federation) stalledDrill(t *testing.T) {
	const lost = 5 // of the canary's writes, which are at least 100 ms apart
	cfg, err := configs.Load(f.OperatorFile())
	lab.Must(t, err)
	east, proxy, client := f.Cluster("east"), f.Route("west", "hub").Brokers[0], api.NewClient(nil)
	defer client.Close()
	defer func() { lab.Must(t, proxy.Heal()) }()
	var ref canaries.Ref
	beat := func() int {
		var v canaries.View
		lab.Must(t, east.Sidecars[0].API.Call(t.Context(), http.MethodPost, canaries.ViewRoute.Path, ref, &v))
		n, err := strconv.Atoi(v.Properties["beat"])
		lab.Must(t, err)
		return n
	}
	d := drill.Drill{Config: cfg, Client: client, From: "east", To: "west", RPO: new(400 * time.Millisecond), Lifetime: 10 * time.Minute, Patience: time.Minute}
	d.Begin = func(s drill.Step) {
		if s.Name != "isolate" {
			return
		}
		lab.Must(t, proxy.Blackhole())
		// The next write may be under way already, and the last one not yet acknowledged.
		enough := beat() + lost + 2
		expect.Call(t, east, http.MethodPut, "tenants/acme", `{"allowedClusters":["east"]}`)
		expect.Soon(t, "the canary's writes", func() error {
			if n := beat(); n < enough {
				return fmt.Errorf("%d of %d", n, enough)
			}
			return nil
		})
	}
	d.End = func(s drill.Step) {
		t.Logf("%+v", s)
		switch s.Name {
		case "prepare":
			ref.Canary = canary.Name(regexp.MustCompile(canary.Prefix + `[0-9a-f-]+`).FindString(fmt.Sprint(s.Evidence)))
		case "isolate":
			lab.Must(t, proxy.Heal())
		}
	}
	report := d.Run(t.Context())
	p := report.RecoveryPoint
	if p == nil || p.Seconds < lost*0.1 || p.Seconds > report.Seconds || p.CanaryWrites < lost || !slices.Equal(p.Keys, []string{"acme"}) || p.Changes != p.CanaryWrites+1 {
		t.Errorf("the recovery point is %+v", p)
	}
	if len(report.Failures) != 1 || !strings.Contains(report.Failures[0], "misses --rpo 400ms") {
		t.Errorf("the failures are %q", report.Failures)
	}
}
