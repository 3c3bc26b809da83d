package page

import (
	"context"
	"errors"
	"sync"
	"time"

	"geosync/internal/wait"
)

// pace bounds one kind of call to a sidecar.
type pace struct {
	timeout time.Duration // of the call
	fresh   time.Duration // how long its answer spares the next call
	usable  time.Duration // how long its answer may stand in for one that is late
	// A viewer waits for a call until it is patience old, or only haste if the last one failed.
	patience, haste time.Duration
}

var errPending = errors.New("no answer yet")

// cache shares calls among viewers: a sidecar has at most one in flight.
type cache[T any] struct {
	pace pace

	mu    sync.Mutex
	slots map[string]*slot[T] // by API URL
}

type slot[T any] struct {
	value    T
	err      error
	version  int
	answered time.Time
	asked    time.Time
	done     chan struct{} // nil unless a call is in flight
}

func newCache[T any](pace pace) *cache[T] {
	return &cache[T]{pace: pace, slots: map[string]*slot[T]{}}
}

// get returns a sidecar's answer. One that was asked for under another version is out of date.
func (c *cache[T]) get(ctx context.Context, api string, version int, call func(context.Context) (T, error)) (value T, err error) {
	c.mu.Lock()
	s := c.slots[api]
	if s == nil {
		s = &slot[T]{}
		c.slots[api] = s
	}
	within := func(age time.Duration) bool { return s.version == version && time.Since(s.answered) < age }
	if s.done == nil && !within(c.pace.fresh) {
		s.asked = time.Now()
		s.done = make(chan struct{})
		go c.ask(context.WithoutCancel(ctx), s, version, call) // others may be waiting when this viewer leaves
	}
	done := s.done
	deadline := s.asked.Add(c.pace.patience)
	if s.err != nil && within(c.pace.usable) {
		deadline = s.asked.Add(c.pace.haste)
	}
	c.mu.Unlock()

	if done != nil {
		wait.Until(ctx, time.Until(deadline), done)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !within(c.pace.usable) {
		return value, errPending
	}
	return s.value, s.err
}

func (c *cache[T]) ask(ctx context.Context, s *slot[T], version int, call func(context.Context) (T, error)) {
	value, err := wait.Within(ctx, c.pace.timeout, call)
	c.mu.Lock()
	defer c.mu.Unlock()
	close(s.done)
	*s = slot[T]{value: value, err: err, version: version, answered: time.Now()}
}
