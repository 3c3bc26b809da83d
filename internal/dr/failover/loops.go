package failover

import (
	"context"
	"slices"
	"sync"
	"time"

	"geosync/internal/wait"
)

// often calls do at the beat of the polls. The rate may drop while do is slow.
func often(ctx context.Context, do func()) {
	for ctx.Err() == nil {
		do()
		wait.Beat(ctx, pollInterval, nil)
	}
}

// until reports whether done came true before the limit passed or ctx ended.
func until(ctx context.Context, limit time.Duration, done func(context.Context) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return wait.For(ctx, pollInterval/10, func() bool { return done(ctx) })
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
				running, stop := context.WithCancel(ctx)
				stops[thing] = stop
				runs.Go(func() { run(running, thing) })
			}
		}
	})
}
