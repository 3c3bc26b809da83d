package synchronizer

import (
	"context"
	"time"

	"geosync/internal/wait"
	"geosync/synchronizer/core"
	"geosync/wal"
	"geosync/wal/follow"
)

// tail feeds this cluster's own log to the core, until the core asks for
// another reader.
func (s *Synchronizer) tail(ctx context.Context, e core.Tail) {
	if e.Pause && !wait.Sleep(ctx, follow.ReopenPause) {
		return
	}
	err := follow.Log(ctx, s.options.Log, e.From, follow.Hooks{
		Head: func(head wal.Position, _ time.Time) error {
			s.step(ctx, core.TailPolled{Head: head})
			return ctx.Err()
		},
		Message: func(m wal.Message) error {
			s.step(ctx, core.Tailed{Message: m})
			return ctx.Err()
		},
	})
	s.step(ctx, core.TailBroke{Err: err})
}
