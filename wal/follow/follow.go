// Package follow reads a log and polls its head, which is how a reader learns
// of lag and of silence: logs carry no heartbeats. The poll takes the same path as
// the records, and needs no sidecar at the source.
package follow

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/internal/wait"
	"geosync/wal"
)

// A silent source shows after pollInterval plus answerDeadline at most.
const (
	pollInterval   = time.Second
	answerDeadline = 5 * time.Second
	// stallLimit without a message, while the head is ahead, ends the reader.
	stallLimit = 6 * time.Second
	// ReopenPause is the wait between a reader that failed and the next.
	ReopenPause = 200 * time.Millisecond
)

// Hooks take what a reader finds. They may run side by side.
type Hooks struct {
	// Head gets each head, with the time just before it was asked for.
	Head    func(head wal.Position, asked time.Time) error
	Message func(wal.Message) error
	// Hurry, if set, brings the next poll forward.
	Hurry <-chan struct{}
}

// Reopening runs one reader after another until ctx ends. Each starts where resume says.
// Broke gets the reason why one ended, and returns the pause before the next.
func Reopening(ctx context.Context, source wal.Source, hooks Hooks, resume func() wal.Position, broke func(error) time.Duration) {
	for {
		err := Log(ctx, source, resume(), hooks)
		if ctx.Err() != nil || !wait.Sleep(ctx, broke(err)) {
			return
		}
	}
}

// Log runs one reader until it, a hook or ctx fails.
func Log(ctx context.Context, source wal.Source, from wal.Position, hooks Hooks) error {
	reader, err := wait.Within(ctx, answerDeadline, func(ctx context.Context) (wal.Reader, error) { return source.Read(ctx, from) })
	if err != nil {
		return err
	}
	defer reader.Close()
	var last atomic.Pointer[wal.Position]
	last.Store(&wal.Position{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for {
			message, err := reader.Next(ctx)
			if err == nil {
				last.Store(new(message.Position))
				err = hooks.Message(message)
			}
			if err != nil {
				return err
			}
		}
	})
	group.Go(func() error {
		moved := time.Now()
		before := last.Load()
		for time.Since(moved) < stallLimit {
			asked := time.Now()
			head, err := wait.Within(ctx, answerDeadline, reader.Head)
			if err != nil {
				return fmt.Errorf("no answer from the broker: %w", err)
			}
			if err := hooks.Head(head, asked); err != nil {
				return err
			}
			if !wait.Beat(ctx, pollInterval, hooks.Hurry) {
				return ctx.Err()
			}
			if at := last.Load(); at != before || !at.Before(head) {
				moved = time.Now()
				before = at
			}
		}
		return errors.New("the broker has stopped sending")
	})
	return group.Wait()
}
