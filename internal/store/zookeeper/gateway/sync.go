package gateway

import (
	"fmt"

	"geosync/internal/store/zookeeper/wire"
)

var syncBody = wire.SyncRequest().Body

// forwardRead puts a sync ahead of the first read after a logged write, since the
// client's server may lag. The session keeps their order, so neither waits.
func (c *conn) forwardRead(r request) error {
	if !c.owesSync {
		return c.forward(r)
	}
	c.owesSync = false
	return c.forward(r, c.link.Own(wire.OpSync, syncBody, func(reply wire.Reply) {
		if reply.Code != wire.OK {
			c.end(fmt.Errorf("sync failed with error %d", reply.Code))
			_ = c.client.Close() // now, since the read's reply is next
		}
	}))
}
