package gateway

import (
	"sync"
	"time"

	"geosync/internal/store/zookeeper/wire"
)

// contact finds the silences in which a client may have moved its session elsewhere. A sidecar that
// wakes from a freeze reads writes that were since made again, and perhaps undone. Only a
// request that reaches the ensemble's leader shows such a move, as a dry run does and a sync does not.
type contact struct {
	mu           sync.Mutex
	heard, spoke time.Time
	silences     int
	proven       int // how many there had been when a dry run last passed
}

// note counts a silence of half the timeout. A client pings after a third, and leaves after two.
func (c *contact) note(last *time.Time, timeout time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if !c.heard.IsZero() && now.Sub(c.heard) > timeout/2 || !c.spoke.IsZero() && now.Sub(c.spoke) > timeout/2 {
		c.silences++
	}
	*last = now
}

// prove returns what to call if a dry run that starts now passes.
func (c *contact) prove() (passed func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.silences
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.proven = max(c.proven, before)
	}
}

// isCurrent reports whether ZooKeeper admits the session, and its client is sure to be still here.
func (c *conn) isCurrent() bool {
	c.contact.mu.Lock()
	isUnbroken := c.contact.proven == c.contact.silences
	c.contact.mu.Unlock()
	if isUnbroken && !c.admitted.Load() {
		reply, err := c.link.Call(c.ctx, wire.OpSync, syncBody)
		c.admitted.Store(err == nil && reply.Code == wire.OK)
	}
	return isUnbroken && c.admitted.Load()
}
