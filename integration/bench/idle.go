package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/internal/wait"
)

// awaitMetric waits until a series whose name and labels match a pattern is above zero.
func awaitMetric(ctx context.Context, sidecar *lab.Sidecar, series string) error {
	return lab.Until(ctx, patience, series+" on "+sidecar.Name, func(ctx context.Context) error {
		_, page, err := sidecar.API.Do(ctx, http.MethodGet, "/metrics", nil)
		value, missing := numberAfter(page, series)
		if err = errors.Join(err, missing, require(value > 0, "it is zero")); err != nil {
			wait.Sleep(ctx, 250*time.Millisecond) // a page of metrics is not free
		}
		return err
	})
}

// awaitRest waits until a new leader has checked its log, and has then done with its first scan.
func awaitRest(ctx context.Context, leader *lab.Sidecar) error {
	// The window outlasts a pause of ZooKeeper's collector, in which a scan only seems to be over.
	const busyCores, window = 0.1, 2 * time.Second
	if err := awaitMetric(ctx, leader, "geosync_log_checked_timestamp_seconds"); err != nil {
		return err
	}
	return require(awaitQuiet(ctx, []*lab.Process{leader.Process}, busyCores, window, patience), "%s does not come to rest", leader.Name)
}

// usage is what a cluster's sidecar has used so far.
type usage struct {
	cpu             time.Duration
	messages, bytes int // in its log, and in its own output
}

func usageOf(ctx context.Context, c *lab.Cluster) (usage, error) {
	// The broker's count includes barriers, which no sequence does.
	var stats struct{ EntriesAddedCounter int }
	err := c.Admin.Call(ctx, http.MethodGet, "/admin/v2/persistent/geosync/wal/"+c.Name+"/internalStats", nil, &stats)
	sidecar := c.Sidecars[0]
	return usage{runTime(sidecar.Process), stats.EntriesAddedCounter, len(sidecar.Log())},
		errors.Join(err, require(sidecar.Running(), "%s has exited", sidecar.Name))
}

const idleWindows = 3

// atRest watches west and east, linked both ways and in step.
func (s *stage) atRest(ctx context.Context, f *lab.Federation) error {
	clusters := f.Clusters[:2]
	s.logf("linking two clusters, to leave them idle")
	if err := relink(f, "east <-> west"); err != nil {
		return err
	}
	for _, c := range clusters {
		_, err := awaitStatus(ctx, c.Sidecars[0], "to catch up", func(st status.Sidecar) bool {
			return st.Log.Keys > s.namespaces && len(st.Links) == 1 && st.Links[0].State == status.Up && st.Links[0].Sequence > uint64(s.namespaces)
		})
		if err != nil {
			return err
		}
	}
	// A new link is verified once, a few seconds on.
	for _, c := range clusters {
		if err := awaitMetric(ctx, c.Sidecars[0], `geosync_link_last_verified_timestamp_seconds{.*}`); err != nil {
			return err
		}
		if err := awaitRest(ctx, c.Sidecars[0]); err != nil {
			return err
		}
	}
	window := func(ctx context.Context) ([]float64, error) {
		var before [2]usage
		var errs [4]error
		for i, c := range clusters {
			before[i], errs[i] = usageOf(ctx, c)
		}
		began := time.Now()
		wait.Sleep(ctx, s.idle/idleWindows)
		var percent, messages, bytes float64
		for i, c := range clusters {
			after, err := usageOf(ctx, c)
			errs[2+i] = err
			percent = max(percent, 100*(after.cpu-before[i].cpu).Seconds()/time.Since(began).Seconds())
			messages += float64(after.messages - before[i].messages)
			bytes += float64(after.bytes - before[i].bytes)
		}
		return []float64{percent, messages, bytes}, errors.Join(errs[:]...)
	}
	all, err := s.interleave(ctx, idleWindows, s.profiled("idle", window, clusters[0].Sidecars[0], clusters[1].Sidecars[0]))
	if err != nil {
		return err
	}
	s.report(
		row{measure: fmt.Sprintf("Idle with %s namespaces: the busier sidecar's share of a core", commas(s.namespaces)), unit: "%", ours: all[0][0], goal: under(0.5)},
		row{measure: fmt.Sprintf("Idle for %g s: growth of the logs", s.idle.Seconds()), unit: "records", ours: []float64{sum(all[0][1])}, goal: atMost(0)},
		row{measure: fmt.Sprintf("Idle for %g s: the sidecars' output", s.idle.Seconds()), unit: "bytes", ours: []float64{sum(all[0][2])}, goal: atMost(0)},
	)
	return nil
}
