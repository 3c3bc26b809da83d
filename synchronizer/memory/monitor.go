package memory

import (
	"context"
	"sync"
)

// monitor lets goroutines share a Log or a Store, and wait for it to change.
type monitor struct{ changed *sync.Cond }

func newMonitor() monitor { return monitor{sync.NewCond(&sync.Mutex{})} }

func (m monitor) do(change func()) {
	m.changed.L.Lock()
	defer m.changed.L.Unlock()
	change()
	m.changed.Broadcast()
}

func (m monitor) await(ctx context.Context, done func() bool) error {
	defer context.AfterFunc(ctx, func() { m.do(func() {}) })()
	m.changed.L.Lock()
	defer m.changed.L.Unlock()
	for ctx.Err() == nil {
		if done() {
			return nil
		}
		m.changed.Wait()
	}
	return ctx.Err()
}
