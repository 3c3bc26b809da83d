package lab

import (
	"context"
	"fmt"
	"time"
)

const (
	pollInterval = 25 * time.Millisecond
	longestPause = 300 * time.Millisecond
)

// Until polls check until it returns nil. When time runs out, the error carries check's last one.
func Until(ctx context.Context, timeout time.Duration, what string, check func(context.Context) error) error {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	return poll(ctx, timeout, what, check, func() <-chan time.Time { return tick.C })
}

// await is Until for a wait that nobody times closely. It asks less often as the wait
// goes on, since checks take the CPU from what they wait for.
func await(ctx context.Context, timeout time.Duration, what string, check func(context.Context) error) error {
	began := time.Now()
	return poll(ctx, timeout, what, check, func() <-chan time.Time {
		return time.After(min(pollInterval+time.Since(began)/20, longestPause))
	})
}

// poll is Until with the next check due when pause delivers.
func poll(ctx context.Context, timeout time.Duration, what string, check func(context.Context) error, pause func() <-chan time.Time) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not within %s", timeout))
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that the deadline cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, context.Cause(ctx), last)
		case <-pause():
		}
	}
}
