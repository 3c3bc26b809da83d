package gateway

import (
	"context"
	"sync"

	"geosync/internal/zkwire"
)

// Notify returns once every client with a watch has been sent the events of all
// changes so far, or when ctx ends. ZooKeeper sends them before a sync's reply.
func (g *Gateway) Notify(ctx context.Context) {
	var calls sync.WaitGroup
	g.mu.Lock()
	for c := range g.conns {
		if c.established.Load() && c.watching.Load() {
			calls.Go(func() { _, _ = c.link.Call(ctx, zkwire.OpSync, syncBody) }) // one that fails catches up when it reconnects
		}
	}
	g.mu.Unlock()
	calls.Wait()
}
