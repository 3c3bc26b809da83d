package failover

import (
	"context"
	"slices"
	"sync"
	"time"

	"geosync/internal/wait"
)

// every calls do at once, and then at each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// often is every for a poll, whose rate may drop while it is slow.
func often(ctx context.Context, do func()) {
	for ok := ctx.Err() == nil; ok; ok = wait.Beat(ctx, pollInterval, nil) {
		do()
	}
}

// until reports whether done came true before the limit passed or ctx ended.
func until(ctx context.Context, limit time.Duration, done func(context.Context) bool) (ok bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	every(ctx, pollInterval/10, func() {
		if ok = done(ctx); ok {
			cancel()
		}
	})
	return ok
}

// keepEach keeps one run going for each thing that is wanted, as reloads change them.
func keepEach[T comparable](ctx context.Context, wanted func() []T, run func(context.Context, T)) {
	var runs sync.WaitGroup
	defer runs.Wait()
	stops := map[T]context.CancelFunc{}
	often(ctx, func() {
		things := wanted()
		for thing, stop := range stops {
			if !slices.Contains(things, thing) {
				stop()
				delete(stops, thing)
			}
		}
		for _, thing := range things {
			if stops[thing] == nil {
				life, stop := context.WithCancel(ctx)
				stops[thing] = stop
				runs.Go(func() { run(life, thing) })
			}
		}
	})
}
