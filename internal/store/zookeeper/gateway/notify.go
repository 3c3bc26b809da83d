package gateway

import (
	"context"
	"sync"

	"geosync/internal/store/zookeeper/wire"
)

// Notify returns once every client with a watch has been sent the events of all
// changes so far, or when ctx ends. ZooKeeper sends them before a sync's reply.
func (g *Gateway) Notify(ctx context.Context) {
	var calls sync.WaitGroup
	g.mu.Lock()
	for c := range g.conns {
		if c.established.Load() && c.watching.Load() {
			calls.Go(func() { c.notify(ctx) })
		}
	}
	g.mu.Unlock()
	calls.Wait()
}

// notify may fail: a client that loses its connection catches up when it is back.
func (c *conn) notify(ctx context.Context) {
	_, err := c.link.Call(ctx, wire.OpSync, syncBody)
	if err != nil || c.misses == nil {
		return
	}
	sent, cancel := context.WithCancel(ctx)
	defer cancel()
	err = c.inLine(ctx, func() error {
		cancel()
		return nil
	})
	if err == nil {
		<-sent.Done()
	}
}
