// Package wait holds the few ways in which geosync's I/O waits.
package wait

import (
	"context"
	"time"
)

// Sleep returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool { return Until(ctx, d, nil) }

// Until is a Sleep that a signal cuts short.
func Until(ctx context.Context, d time.Duration, signal <-chan struct{}) bool {
	if d <= 0 { // timers that are due at once can crash Go's race detector under synctest
		return ctx.Err() == nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-signal:
	}
	return ctx.Err() == nil
}

var epoch = time.Now()

// Beat is the pause of a poll. It ends at the next multiple of interval on a clock
// that all polls share, so that an idle process wakes once for all of them.
func Beat(ctx context.Context, interval time.Duration, signal <-chan struct{}) bool {
	return Until(ctx, ToBeat(interval), signal)
}

// ToBeat returns how long a Beat would take from now.
func ToBeat(interval time.Duration) time.Duration {
	past := (time.Since(epoch)%interval + interval) % interval // a test's clock may be behind the epoch
	return interval - past
}

// For asks done at once, and then at each interval. It returns false if ctx ends first.
func For(ctx context.Context, interval time.Duration, done func() bool) bool {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if done() {
			return true
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	return false
}

// Every calls do at once, and then at each interval, until ctx ends.
func Every(ctx context.Context, interval time.Duration, do func()) {
	For(ctx, interval, func() bool {
		do()
		return false
	})
}

// Retry repeats a try, with a pause, until it succeeds. Once the limit has passed or
// ctx has ended, it returns the last error that was the try's own, since that names the cause.
func Retry(ctx context.Context, limit, pause time.Duration, try func(context.Context) error) (last error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !Sleep(ctx, pause) {
			return last
		}
	}
}

// Within gives a call a deadline.
func Within[T any](ctx context.Context, limit time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return call(ctx)
}

// Either returns a context that ends with the first of two, and has its cause.
func Either(ctx, other context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Call stops waiting for a call that takes no context, and leaves it running.
func Call[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// Signal never blocks: a signal that is still pending stands for this one too.
func Signal(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Broadcast wakes all who wait for it. Its owner's lock guards it.
type Broadcast struct{ next chan struct{} }

// Next returns a channel that the next Announce closes.
func (c *Broadcast) Next() <-chan struct{} {
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// Announce costs nothing while nobody waits.
func (c *Broadcast) Announce() {
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}
