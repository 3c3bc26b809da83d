package gateway

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"geosync/internal/store/zookeeper/wire"
)

// misses keeps back a reply that calls a replicated key missing, until the
// cluster has caught up with its peers. All that ZooKeeper sends after it waits
// too: an event that overtook an older reply would leave a broker's cache stale.
type misses struct {
	mu    sync.Mutex
	reads map[int32]wire.Request // forwarded and not answered, by xid

	line    chan func() error // what is to be sent, in order
	waiting atomic.Int64      // in line, or being sent
}

func newMisses() *misses {
	return &misses{reads: map[int32]wire.Request{}, line: make(chan func() error, queueRequests)}
}

func (m *misses) note(r wire.Request) {
	if m != nil && r.IsRead() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.reads[r.Xid] = r
	}
}

func (m *misses) claim(xid int32) (wire.Request, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, ok := m.reads[xid]
	delete(m.reads, xid)
	return r, ok
}

// passOrDelay hands the client what ZooKeeper sent, unless it is a miss or comes after one that waits.
func (c *conn) passOrDelay(reply wire.Reply) error {
	read, ok := c.misses.claim(reply.Xid)
	if ok && slices.ContainsFunc(wire.Missing(read, reply), c.g.replicates) {
		second := make(chan wire.Reply, 1)
		c.tasks.Go(func() { second <- c.lookAgain(read, reply) })
		return c.inLine(c.ctx, func() error { return c.pass(<-second) })
	}
	if reply.Xid == wire.XidPing || c.misses.waiting.Load() == 0 {
		return c.pass(reply)
	}
	if reply.Xid != wire.XidEvent {
		return c.inLine(c.ctx, func() error { return c.pass(reply) })
	}
	c.unanswered.Add(1) // so that the gateway's own replies do not overtake it
	return c.inLine(c.ctx, func() error {
		defer c.countAnswer()
		return c.pass(reply)
	})
}

func (c *conn) inLine(ctx context.Context, send func() error) error {
	c.misses.waiting.Add(1)
	select {
	case c.misses.line <- send:
		return nil
	case <-ctx.Done():
		c.misses.waiting.Add(-1)
		return ctx.Err()
	}
}

func (c *conn) sendLine() error {
	for {
		select {
		case send := <-c.misses.line:
			if err := send(); err != nil {
				return err
			}
			c.misses.waiting.Add(-1)
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
}

func (g *Gateway) replicates(full string) bool {
	path, inside := g.chroot.Strip(full)
	return inside && g.opts.Logged(path)
}

// lookAgain returns the reply to a read that missed, after a round of catching up.
func (c *conn) lookAgain(read wire.Request, first wire.Reply) wire.Reply {
	reply := first
	c.g.front.Miss(c.ctx, func(ctx context.Context) bool {
		if _, err := c.link.Call(ctx, wire.OpSync, syncBody); err != nil {
			return false
		}
		second, err := c.link.Call(ctx, read.Op, read.Body)
		if err != nil || len(wire.Missing(read, second)) >= len(wire.Missing(read, first)) || second.Code != wire.OK {
			return false
		}
		reply = second
		reply.Xid = first.Xid
		reply.Zxid = first.Zxid // since the events up to the new one are still in line
		return true
	})
	return reply
}
