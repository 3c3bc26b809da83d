package gateway

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"geosync/internal/store/zookeeper/watch"
	"geosync/internal/store/zookeeper/wire"
)

// readWindow is how many of a catch-up's reads may stand before a client's own request.
const readWindow = 64

// coversAdmin says whether a recursive watch on root sees all of /admin.
func (g *Gateway) coversAdmin(root string) bool {
	return root == "/" || root != "" && strings.HasPrefix(g.chroot.Add(watch.Root)+"/", root+"/")
}

func (c *conn) noteWatch(r request) {
	d := wire.Decode(r.Body)
	root := d.Text()
	mode := d.Int()
	if mode == wire.WatchRecursive && c.g.coversAdmin(root) {
		c.watching.Store(true)
	}
}

// noteBroker starts the grace period: only Pulsar is known to use multiRead.
func (c *conn) noteBroker() {
	wasKnown := c.broker.Swap(true)
	if wasKnown || c.watching.Load() {
		return
	}
	c.tasks.Go(func() {
		select {
		case <-c.ctx.Done():
		case <-time.After(c.g.opts.WatchGrace):
			if !c.watching.Load() {
				c.g.opts.Logger.Warn("a broker has no watch on the configuration store; restart it when you can",
					"broker", c.address)
				c.overdue.Store(true)
			}
		}
	})
}

// restoreWatches forwards a setWatches2. ZooKeeper restores a persistent watch
// without a word of what it missed, so the gateway makes up for that.
func (c *conn) restoreWatches(r request) error {
	since, roots, err := wire.ParseSetWatches2(r.Body)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(roots, c.g.coversAdmin) {
		return c.forward(r)
	}
	wasWatching := c.watching.Swap(true)
	if wasWatching {
		return c.forward(r)
	}
	// Until it has caught up, the client sees no later zxid. Should this
	// connection break, it then asks any sidecar for the same span again.
	c.heldZxid.Store(max(since, 1))
	if err := c.forward(r); err != nil {
		return err
	}
	c.spawn(func() error {
		if err := c.catchUp(since); err != nil {
			return fmt.Errorf("finding what the client missed: %w", err)
		}
		c.heldZxid.Store(0)
		return nil
	})
	return nil
}

// catchUp fires the client's watch for every znode under /admin that changed after since.
func (c *conn) catchUp(since int64) error {
	// Once this returns the watch is set, and ZooKeeper reports the rest.
	reply, err := c.link.Call(c.ctx, wire.OpSync, syncBody)
	if err != nil {
		return err
	}
	if reply.Code != wire.OK {
		return fmt.Errorf("sync failed with error %d", reply.Code)
	}
	paths, complete := c.g.opts.Journal.Since(c.ctx, since)
	if !complete {
		tree, err := c.walk(since)
		if err != nil {
			return err
		}
		if c.g.opts.Deleted != nil {
			paths = slices.Concat(paths, c.g.opts.Deleted())
		}
		slices.Sort(paths)
		paths = slices.DeleteFunc(slices.Compact(paths), func(p string) bool { return !tree.mayHaveLost(p) })
	}
	return c.readAll(wire.OpExists, paths, func(p string, reply wire.Reply) {
		switch reply.Code {
		case wire.OK:
			stat := wire.Decode(reply.Body).Stat()
			c.injectChange(p, stat.Czxid, stat.Mzxid, since)
		case wire.NoNode:
			c.inject(wire.Deleted, p)
		}
	})
}

// tree holds the znodes that a walk found: true if one is readable and its children changed.
type tree map[string]bool

// mayHaveLost says whether p can have been deleted in the span of the walk.
func (t tree) mayHaveLost(p string) bool {
	if _, found := t[p]; found {
		return false
	}
	for ; len(p) > 1; p = path.Dir(p) {
		if changed, found := t[p]; found {
			return changed
		}
	}
	return true
}

// walk fires the watch for every znode that is newer than since, parents first.
func (c *conn) walk(since int64) (tree, error) {
	found := tree{}
	for level := []string{watch.Root}; len(level) > 0; {
		var next []string
		err := c.readAll(wire.OpGetChildren2, level, func(p string, reply wire.Reply) {
			if reply.Code == wire.NoNode {
				return
			}
			d := wire.Decode(reply.Body) // empty if the ACL hides it
			children := d.Texts()
			stat := d.Stat()
			found[p] = stat.Pzxid > since
			c.injectChange(p, stat.Czxid, stat.Mzxid, since)
			for _, child := range children {
				next = append(next, p+"/"+child)
			}
		})
		if err != nil {
			return nil, err
		}
		level = next
	}
	return found, nil
}

// readAll reads paths on the client's session, so that its ACLs hold. An event
// that each sends cannot overtake a newer one from ZooKeeper.
func (c *conn) readAll(op wire.Opcode, paths []string, each func(string, wire.Reply)) error {
	for chunk := range slices.Chunk(paths, readWindow) {
		bodies := make([][]byte, len(chunk))
		for i, p := range chunk {
			bodies[i] = wire.ReadRequest(op, c.g.chroot.Add(p)).Body
		}
		failure := wire.OK
		err := c.link.Pipeline(c.ctx, op, bodies, func(i int, reply wire.Reply) {
			switch reply.Code {
			case wire.OK, wire.NoNode, wire.NoAuth:
				each(chunk[i], reply)
			default:
				failure = reply.Code
			}
		})
		if err != nil {
			return err
		}
		if failure != wire.OK {
			return fmt.Errorf("a read failed with error %d", failure)
		}
	}
	return nil
}

// injectChange can send both events, since some of Pulsar's listeners ignore a create.
func (c *conn) injectChange(p string, created, modified, since int64) {
	if created > since {
		c.inject(wire.Created, p)
	}
	if modified > max(since, created) {
		c.inject(wire.DataChanged, p)
	}
}

func (c *conn) inject(what wire.EventType, p string) {
	c.g.front.Injected.Inc()
	_ = c.send(wire.Event(what, c.g.chroot.Add(p))) // a failure ends the connection
}
