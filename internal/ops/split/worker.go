package split

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/synchronizer/breakglass"
)

const (
	pollInterval = 250 * time.Millisecond
	idleInterval = time.Second
	retryPause   = time.Second
	passTimeout  = 10 * time.Minute
	// fillPatience lets the reason for a wait show.
	fillPatience = 5 * time.Second
)

// Worker is a leader's part in its cluster's split. It is safe for concurrent use.
type Worker struct {
	Cluster string
	Config  func() *configs.Config
	Split   func() status.Split
	Holds   func(context.Context, configs.Cluster) (int, error)
	// SyncFrom returns once this cluster has all that another's store had.
	SyncFrom func(ctx context.Context, source string) error

	mu       sync.Mutex
	changed  map[string]bool
	isBehind bool // changes may have gone unreported
	failure  error
	unfilled error
}

// Lead works for one term of its sidecar, which ends with ctx.
func (w *Worker) Lead(ctx context.Context) {
	defer w.note(&w.failure, nil)
	for wait.Beat(ctx, idleInterval, nil) {
		from := w.Split().From
		own, _ := w.Config().Cluster(w.Cluster)
		shared, known := w.Config().Cluster(from)
		switch {
		case from == "":
			w.note(&w.failure, nil)
		case !known:
			w.note(&w.failure, fmt.Errorf("its file has no cluster %s", from))
		default:
			w.serve(ctx, openCarrier(own, shared))
		}
	}
}

func (w *Worker) note(field *error, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*field = err
}

// serve lasts until the split ends, or the file is loaded again.
func (w *Worker) serve(ctx context.Context, c carrier) {
	var tasks sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer c.close()
	defer tasks.Wait()
	defer cancel()
	wake := make(chan struct{}, 1)
	cfg := w.Config()
	w.take()
	w.fallBehind()
	for _, s := range []side{c.own, c.shared} {
		tasks.Go(func() {
			s.store.Watch(ctx, store.Listener{Gap: w.fallBehind, Changed: func(path string, _ bool) {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.changed[path] = true
				wait.Signal(wake)
			}})
		})
	}
	tasks.Go(func() { w.fill(ctx, c) })
	for w.Split().From == c.shared.Name && w.Config() == cfg && wait.Beat(ctx, pollInterval, wake) {
		_, err := wait.Within(ctx, passTimeout, func(ctx context.Context) (int, error) {
			paths, all := w.take()
			if all {
				return c.carryAll(ctx)
			}
			return c.carry(ctx, paths)
		})
		w.note(&w.failure, err)
		if err != nil {
			w.fallBehind()
			wait.Sleep(ctx, retryPause)
		}
	}
}

func (w *Worker) fallBehind() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isBehind = true
}

func (w *Worker) take() (paths []string, all bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	paths, all = slices.Collect(maps.Keys(w.changed)), w.isBehind
	w.changed, w.isBehind = map[string]bool{}, false
	return paths, all
}

// fill opens the store to brokers once it shows what the shared one does.
func (w *Worker) fill(ctx context.Context, c carrier) {
	for wait.Beat(ctx, pollInterval, nil) {
		if w.Split().Filling {
			w.note(&w.unfilled, w.tryToOpen(ctx, c))
		}
	}
}

func (w *Worker) tryToOpen(ctx context.Context, c carrier) error {
	syncing, cancel := context.WithTimeout(ctx, fillPatience)
	defer cancel()
	if err := w.SyncFrom(syncing, c.shared.Name); err != nil {
		return err
	}
	for _, s := range []side{c.own, c.shared} {
		if holds, err := w.Holds(syncing, s.Cluster); err != nil {
			return err
		} else if holds > 0 {
			return fmt.Errorf("%s holds back %s; see `geosync holds`", s.Name, display.Count(holds, "change"))
		}
	}
	if _, err := c.carryAll(ctx); err != nil {
		return err
	}
	return c.own.switches.SetMark(ctx, breakglass.Filling, false)
}

// Unfit says why no broker is to use this cluster's store yet, or nil.
func (w *Worker) Unfit() error {
	split := w.Split()
	if !split.Filling {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unfilled != nil {
		return fmt.Errorf("its store is still being filled from that of %s: %w", split.From, w.unfilled)
	}
	return fmt.Errorf("its store is still being filled from that of %s", split.From)
}

// Describe adds to a sidecar's status.
func (w *Worker) Describe(report *status.Sidecar) {
	if err := w.Unfit(); err != nil && report.Ready {
		report.Ready, report.Reason = false, err.Error()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil && report.Split.From != "" {
		report.Split.Error = w.failure.Error()
	}
}
