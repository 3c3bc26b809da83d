package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const (
	compactionDeadline = 30 * time.Minute
	compactionPoll     = 250 * time.Millisecond
)

// Request asks for a compaction.
type Request struct {
	DryRun bool `json:"dryRun"` // only measure the log
}

// Compacted is a compaction that was checked.
type Compacted struct {
	Cluster string `json:"cluster"`
	Before  Size   `json:"before"`
	After   *Size  `json:"after,omitempty"` // nil in a dry run
	// Mended counts the records that the broker dropped, and the leader appended again.
	Mended int `json:"mended,omitempty"`
}

// Compact has the broker compact the log now, and checks the result.
func (g *Guard) Compact(ctx context.Context, request Request) (Compacted, error) {
	result := Compacted{Cluster: g.options.Cluster}
	s := g.options.Status()
	if s.Role != status.Leader {
		return result, errors.New("this sidecar does not lead")
	}
	select {
	case g.busy <- struct{}{}:
		defer func() { <-g.busy }()
	case <-ctx.Done():
		return result, ctx.Err()
	}
	layout, err := g.options.Broker.LogLayout(ctx)
	result.Before = g.sizeOf(layout)
	if err != nil || request.DryRun {
		return result, err
	}
	before := g.mended
	layout, err = g.compact(ctx, s.Log.ID)
	result.Mended = g.mended - before
	result.After = new(g.sizeOf(layout))
	return result, err
}

// tending checks the log whenever its shape has changed, and compacts it when that is due.
func (g *Guard) tending() task {
	var retryAt time.Time
	return func(ctx context.Context, log string) ([]status.Finding, error) {
		select {
		case g.busy <- struct{}{}:
			defer func() { <-g.busy }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		g.mu.Lock()
		layout, checked := g.layout, g.checked
		g.mu.Unlock()
		var err error
		switch {
		case layout == nil:
		case shapeOf(log, *layout) != checked:
			_, err = g.check(ctx, log)
			if err != nil {
				wait.Sleep(ctx, watchInterval) // a loss must not wait for retryPause
			}
		case layout.Pinned && !due(g.size(), g.age()):
		case time.Now().Before(retryAt):
			return nil, errors.New("the last compaction was too recent")
		default:
			_, err = g.compact(ctx, log)
			retryAt = time.Now().Add(retryPause)
		}
		if err == nil || errors.Is(err, errDeposed) || ctx.Err() != nil {
			return nil, nil
		}
		return []status.Finding{{
			Check: "compaction", Problem: err.Error(),
			Fix: "see the logs of the broker that owns " + admin.LogTopic(g.options.Cluster) + "; the leader tries again",
		}}, nil
	}
}

// compact starts a compaction, waits for it, and checks what it left. The caller holds busy.
func (g *Guard) compact(ctx context.Context, log string) (layout admin.Layout, err error) {
	began := time.Now()
	err = g.runCompaction(ctx)
	if err == nil {
		layout, err = g.check(ctx, log)
	}
	if err != nil {
		g.metrics.compactions.WithLabelValues("failed").Inc()
		return layout, err
	}
	g.metrics.compactions.WithLabelValues("checked").Inc()
	g.options.Logger.Info("compacted the log, and checked it", "messages", g.sizeOf(layout).Messages, "took", time.Since(began))
	return layout, nil
}

func (g *Guard) runCompaction(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, compactionDeadline)
	defer cancel()
	// One that is already running would leave out the latest records.
	_, err := g.awaitCompaction(ctx)
	if err == nil {
		err = g.options.Broker.Compact(ctx)
	}
	var state admin.Compaction
	if err == nil {
		state, err = g.awaitCompaction(ctx)
	}
	if err == nil && state.Status != "SUCCESS" {
		err = errors.New(cmp.Or(state.LastError, "the topic was unloaded meanwhile"))
	}
	if err != nil {
		return fmt.Errorf("cannot compact the log: %w", err)
	}
	return nil
}

func (g *Guard) awaitCompaction(ctx context.Context) (admin.Compaction, error) {
	for {
		state, err := g.options.Broker.CompactionStatus(ctx)
		if err != nil || state.Status != "RUNNING" {
			return state, err
		}
		wait.Sleep(ctx, compactionPoll) // the next request reports an ended ctx
	}
}

// size is zero unless this sidecar leads.
func (g *Guard) size() Size {
	g.mu.Lock()
	layout := g.layout
	g.mu.Unlock()
	if layout == nil {
		return Size{}
	}
	return g.sizeOf(*layout)
}

func (g *Guard) sizeOf(layout admin.Layout) Size {
	log := g.options.Status().Log
	g.mu.Lock()
	defer g.mu.Unlock()
	if shapeOf(log.ID, layout) != g.checked {
		return measure(layout, count{}, log)
	}
	return measure(layout, g.counted, log)
}

func (g *Guard) age() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.layout == nil || g.rawSince.IsZero() {
		return 0
	}
	return max(time.Since(g.rawSince), 0)
}
