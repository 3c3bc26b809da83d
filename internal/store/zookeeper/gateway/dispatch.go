package gateway

import (
	"errors"
	"slices"
	"time"

	"geosync/internal/store/zookeeper/wire"
)

const (
	// quietFor is how long a client must send no plain request before it is closed.
	quietFor = 100 * time.Millisecond
	// hushLimit is how long Shutdown waits for that.
	hushLimit = 2 * time.Second
)

var errHandedOver = errors.New("the client is to connect anew")

// dispatch keeps the session's order: it handles a request only when every
// earlier one is on its way to ZooKeeper or answered.
func (c *conn) dispatch() error {
	for {
		var r request
		if len(c.backlog) > 0 {
			r = c.backlog[0].request
			c.backlog = slices.Delete(c.backlog, 0, 1)
		} else {
			select {
			case r = <-c.queueUnlessHushed():
			case <-c.g.hush:
				c.turn.Lock() // for good
				return c.leave()
			case <-c.reconnect:
				c.turn.Lock()
				return c.leave()
			case <-c.ctx.Done():
				return c.ctx.Err()
			}
		}
		c.room.Release(int64(len(r.Body)))
		c.turn.Lock()
		if err := c.handle(r); err != nil {
			return err // and no later request gets a turn
		}
		c.turn.Unlock()
		c.unhandled.Add(-1)
	}
}

// queueUnlessHushed keeps a select from choosing a request over the shutdown that came before it.
func (c *conn) queueUnlessHushed() <-chan request {
	if c.g.isHushed() {
		return nil
	}
	return c.queue
}

func (g *Gateway) isHushed() bool {
	select {
	case <-g.hush:
		return true
	default:
		return false
	}
}

func (c *conn) handle(r request) error {
	if c.trial != nil {
		if err := c.judge(r); err != nil {
			return err
		}
	}
	switch r.Op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL,
		wire.OpSetData, wire.OpDelete, wire.OpMulti:
		return c.write(r)
	case wire.OpSetWatches2:
		return c.restoreWatches(r)
	case wire.OpAddWatch:
		c.noteWatch(r)
		return c.forwardRead(r)
	case wire.OpMultiRead:
		c.noteBroker()
		return c.forwardRead(r)
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetACL, wire.OpCountChildren:
		return c.forwardRead(r)
	case wire.OpSync, wire.OpSetACL, wire.OpGetEphemerals, wire.OpSetWatches, wire.OpCheckWatches, wire.OpRemoveWatches,
		wire.OpAuth, wire.OpSASL, wire.OpWhoAmI, wire.OpReconfig, wire.OpCloseSession:
		return c.forward(r)
	case wire.OpOversized: // ZooKeeper would close the connection, and a broker then send it again for ever
		c.g.front.Warn("the gateway refused a request that is too large", "client", c.address, "limit", wire.MaxRequestBytes)
		return c.answer(r, wire.Reply{Code: wire.SystemError})
	default: // it may be a write that would miss the log
		c.g.front.Warn("the gateway refused a request of an unknown type", "client", c.address, "opcode", int32(r.Op))
		return c.answer(r, wire.Reply{Code: wire.Unimplemented})
	}
}

// leave returns at a moment when closing the connection fails no admin call.
// Pulsar resends a multi or multiRead that is cut off, but not a plain request.
// So the first two are bounced, until every caller is stuck at one.
func (c *conn) leave() error {
	if err := c.flush(); err != nil {
		return err
	}
	quiet := time.NewTimer(quietFor)
	defer quiet.Stop()
	for limit := time.Now().Add(hushLimit); time.Now().Before(limit); {
		var err error
		select {
		case r := <-c.queue:
			c.room.Release(int64(len(r.Body)))
			if r.Op == wire.OpMulti || r.Op == wire.OpMultiRead {
				err = c.bounce(r)
				break
			}
			err = c.handle(r)
			if err == nil {
				err = c.flush()
				quiet.Reset(quietFor)
			}
		case <-quiet.C:
			if len(c.queue) == 0 {
				return errHandedOver
			}
			quiet.Reset(time.Millisecond)
		case <-c.ctx.Done():
			err = c.ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return errHandedOver
}
