package oxia

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/internal/store"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
	"geosync/internal/wait"
)

const (
	flushTimeout = 2 * time.Second
	watchPause   = 250 * time.Millisecond
	// setTimeout is how long all shards may take to answer a new watch.
	setTimeout = 10 * time.Second
)

var errMoved = errors.New("a shard has been split, or has another leader")

// watcher follows the changes under some roots, on every shard. Any break is a gap, since Oxia does not say what it has trimmed.
type watcher struct {
	keys   keys.Keys
	client *wire.Client
	roots  []string
	logger *slog.Logger

	reporting sync.Mutex // a listener hears of one change at a time

	mu       sync.Mutex
	versions map[int64]int64 // the latest that each shard has reported; nil unless the watch is set
	progress wait.Broadcast
	election wait.Broadcast
}

func newWatcher(client *wire.Client, cluster string, logger *slog.Logger, roots ...string) *watcher {
	return &watcher{keys: keys.Keys{Transport: client, Cluster: cluster}, client: client, roots: roots, logger: cmp.Or(logger, slog.New(slog.DiscardHandler))}
}

// Run watches until ctx ends.
func (w *watcher) Run(ctx context.Context, listener store.Listener) {
	for reported := false; ; reported = true {
		err := w.watch(ctx, listener)
		if ctx.Err() == nil && (w.isSet() || !reported) && !errors.Is(err, errMoved) {
			w.logger.Warn("cannot watch the store; trying until it answers", "error", err)
		}
		w.locked(func() { w.versions = nil })
		if !wait.Sleep(ctx, watchPause) {
			return
		}
	}
}

func (w *watcher) locked(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.progress.Announce()
}

func (w *watcher) watch(ctx context.Context, listener store.Listener) error {
	layout, moved, err := w.client.NextLayout(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	late := time.AfterFunc(setTimeout, cancel)
	defer late.Stop()
	var streams []*wire.Listener
	for _, shard := range layout {
		stream, _, err := w.client.Listen(ctx, shard.Id)
		if err != nil {
			return fmt.Errorf("shard %d: %w", shard.Id, err)
		}
		streams = append(streams, stream)
	}
	late.Stop()
	w.locked(func() { w.versions = map[int64]int64{} })
	listener.Gap()
	for _, stream := range streams {
		group.Go(func() error {
			for {
				batch, err := stream.Next()
				if err != nil {
					return err
				}
				w.report(batch, listener)
			}
		})
	}
	group.Go(func() error {
		select {
		case <-moved:
			return errMoved
		case <-ctx.Done():
			return nil
		}
	})
	return group.Wait()
}

func (w *watcher) report(batch *wire.Changes, listener store.Listener) {
	w.reporting.Lock()
	defer w.reporting.Unlock()
	isHalfMade, election := w.keys.IsHalfMade(batch.Changes), store.ElectionPath(w.keys.Cluster)
	var isElection bool
	for _, change := range batch.Changes {
		key, kind := change.GetKey(), change.Event.GetKind()
		switch {
		case kind == wire.Event_RANGE_DELETED:
			listener.Gap()
		case !isHalfMade && slices.ContainsFunc(w.roots, func(root string) bool { return strings.HasPrefix(key, root+"/") }):
			listener.Changed(key, kind == wire.Event_DELETED)
		}
		isElection = isElection || strings.HasPrefix(key, election)
	}
	w.locked(func() {
		w.versions[batch.Shard] = max(w.versions[batch.Shard], keys.Progress(batch.Changes))
		if isElection {
			w.election.Announce()
		}
	})
}

func (w *watcher) isSet() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.versions != nil
}

func (w *watcher) nextElection() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.election.Next()
}

// await returns true once a shard has reported the write that made a version.
func (w *watcher) await(ctx context.Context, shard, version int64) bool {
	for {
		w.mu.Lock()
		latest, heard := w.versions[shard]
		progress := w.progress.Next()
		w.mu.Unlock()
		if heard && latest >= version {
			return true
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return false
		}
	}
}
