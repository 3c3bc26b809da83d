package verify

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/configs"
	"geosync/internal/status"
)

// scheduleWest runs west's scheduler, and returns a way to let time pass and look at it.
func scheduleWest(t *testing.T, w *world) func(pass time.Duration, warnings ...string) (provedAgo time.Duration) {
	p := &Scheduler{Local: w.west.Local, Logger: slog.New(slog.DiscardHandler), Dial: func(ctx context.Context, c configs.Cluster) (Site, error) {
		return w.open(ctx, c.Name)
	}}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(p)
	var term context.Context
	endTerm := func() {}
	return func(pass time.Duration, warnings ...string) time.Duration {
		t.Helper()
		if w.west.Status().Role != status.Leader {
			endTerm()
		} else if term == nil || term.Err() != nil {
			next, cancel := context.WithCancel(t.Context())
			term, endTerm = next, cancel
			go p.Lead(term)
		}
		time.Sleep(pass)
		synctest.Wait()
		var s status.Sidecar
		p.Warn(&s)
		if !slices.Equal(s.Warnings, warnings) {
			t.Errorf("warnings %q, want %q", s.Warnings, warnings)
		}
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		for _, family := range families {
			if family.GetName() == "geosync_link_last_verified_timestamp_seconds" {
				return time.Since(time.UnixMilli(int64(family.Metric[0].GetGauge().GetValue() * 1000)))
			}
		}
		return never
	}
}

const never = time.Duration(-1)

func TestScheduler(t *testing.T) {
	stories(t, oneWay, map[string]func(*testing.T, *world){
		"proves soon in each term, and then every few minutes": func(t *testing.T, w *world) {
			after := scheduleWest(t, w)
			if ago := after(5 * time.Second); ago == never {
				t.Error("no proof at the start")
			}
			if ago := after(time.Hour); ago > roundInterval+time.Second {
				t.Errorf("the last proof is %v old", ago)
			}
			w.west.change(func() { w.west.role = status.Standby })
			if ago := after(time.Second); ago != never {
				t.Errorf("a standby exports a proof, %v old", ago)
			}
			w.west.change(func() { w.west.role = status.Leader })
			if ago := after(5 * time.Second); ago == never {
				t.Error("no proof in the next term")
			}
		},
		"mends its own cluster": func(t *testing.T, w *world) {
			w.west.put(orders, "")
			w.west.onRescan = func() { w.west.put(orders, ttl(1)) }
			if scheduleWest(t, w)(10*time.Second) == never {
				t.Error("no proof after the repair")
			}
		},
		"warns until a peer has mended itself": func(t *testing.T, w *world) {
			w.east.put(orders, "")
			w.east.onRescan = func() { t.Error("it has no rights on a peer") }
			after := scheduleWest(t, w)
			if after(10*time.Second, "link east:west differs in acme/orders (drift); see `geosync verify`") != never {
				t.Error("a difference counts as a proof")
			}
			w.east.put(orders, ttl(1))
			if after(2*retryInterval) == never {
				t.Error("no proof once it is mended")
			}
		},
		"reads a source again less and less often": func(t *testing.T, w *world) {
			w.east.write(orders, ttl(2))
			w.west.link("east", status.Up, 2)
			scheduleWest(t, w)(10*time.Minute, "link east:west differs in acme/orders (skipped); see `geosync verify`")
			if got := fmt.Sprint(w.west.rereads); got != "[east east east east east east]" {
				t.Errorf("it read again %s", got)
			}
		},
		"takes neither silence nor a backlog for a proof": func(t *testing.T, w *world) {
			w.east.down = true
			after := scheduleWest(t, w)
			if after(time.Minute) != never {
				t.Error("a proof with no peer")
			}
			w.east.change(func() { w.east.down = false })
			w.east.write(orders, ttl(2))
			if after(time.Hour) != never {
				t.Error("a proof with a change in flight")
			}
		},
	})
}

func TestRoundWaitsForACatchUpButNotForEver(t *testing.T) {
	for link, want := range map[status.Link]bool{
		{State: status.Up, LagSeconds: 0.1}:         false,
		{State: status.Down, LagSeconds: 60}:        false,
		{State: status.CatchingUp, LagSeconds: 60}:  true,
		{State: status.CatchingUp, LagSeconds: 300}: false,
	} {
		if isBusy(link) != want {
			t.Errorf("%s for %g s: want %v", link.State, link.LagSeconds, want)
		}
	}
}
