package gateway

import (
	"fmt"
	"time"

	"geosync/internal/store/zookeeper/wire"
)

// currentFor is how long a sync vouches that the session lives, on this connection. It is far
// less than a client takes to give up on a frozen sidecar, whose socket then holds stale writes.
const currentFor = time.Second

var syncBody = wire.SyncRequest().Body

// forwardRead puts a sync ahead of the first read after a logged write, since the
// client's server may lag. The session keeps their order, so neither waits.
func (c *conn) forwardRead(r request) error {
	if !c.owesSync {
		return c.forward(r)
	}
	c.owesSync = false
	sent := time.Now()
	return c.forward(r, c.link.Own(wire.OpSync, syncBody, func(reply wire.Reply) {
		if reply.Code == wire.OK {
			c.syncedAt.Store(&sent)
			return
		}
		c.end(fmt.Errorf("sync failed with error %d", reply.Code))
		_ = c.client.Close() // now, since the read's reply is next
	}))
}

// isCurrent reports whether ZooKeeper admits the session, and has not seen it move or expire.
func (c *conn) isCurrent() bool {
	if at := c.syncedAt.Load(); at != nil && time.Since(*at) < currentFor {
		return true
	}
	sent := time.Now()
	reply, err := c.link.Call(c.ctx, wire.OpSync, syncBody)
	if err != nil || reply.Code != wire.OK {
		return false
	}
	c.syncedAt.Store(&sent)
	return true
}
