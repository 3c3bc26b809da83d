package gateway

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/wait"
)

// Requests that wait behind a write; beyond these the client is not read.
const (
	queueRequests = 4096
	queueBytes    = 16 << 20
)

// conn is one client and its link to ZooKeeper. Three goroutines share it:
// read queues the client's requests or forwards a lone read, dispatch takes the
// queued ones in order, and the link's receiver passes on what ZooKeeper sends.
type conn struct {
	g         *Gateway
	client    net.Conn
	in        *bufio.Reader
	address   string
	by        string // as in a store.Op
	connected time.Time
	ctx       context.Context
	end       context.CancelCauseFunc
	tasks     sync.WaitGroup

	// Set by the handshake.
	link     *wire.Link
	timeout  time.Duration // as the client was told
	trialEnd time.Time     // zero unless the session came on trial
	// adjustable says that the timeout depends on whether the gateway was alone.
	adjustable, alone bool
	reconnect         chan struct{} // asks dispatch to close the connection at a good moment

	queue chan request
	room  *semaphore.Weighted // bytes in the queue

	unanswered atomic.Int64  // forwarded requests whose reply the client still lacks
	answered   chan struct{} // signals that unanswered fell
	sending    sync.Mutex
	unsent     wire.Encoder // frames that go ahead of the next; guarded by sending
	misses     *misses      // nil unless the gateway syncs on a miss

	turn      sync.Mutex   // held to handle a request; it guards what is dispatch's
	unhandled atomic.Int64 // requests that were queued

	backlog  []queued // dispatch's: taken from the queue, and still to be handled
	owesSync bool     // dispatch's: the client's server may not show its last write
	contact  contact
	trial    *time.Timer  // dispatch's: runs while a renewed session has yet to show a watch
	heldZxid atomic.Int64 // if above zero, the highest zxid that the client may see

	// admitted: ZooKeeper has answered a request, so it wants no more authentication.
	admitted atomic.Bool

	established, broker, watching, overdue atomic.Bool
}

type request struct {
	wire.Request
	arrived time.Time
	early   *headStart
	by      string // as in a store.Op
}

func newConn(g *Gateway, client net.Conn) *conn {
	c := &conn{
		g: g, client: client, in: bufio.NewReader(client), address: client.RemoteAddr().String(), connected: time.Now(),
		room: semaphore.NewWeighted(queueBytes), answered: make(chan struct{}, 1), reconnect: make(chan struct{}, 1),
	}
	host, _, _ := net.SplitHostPort(c.address) // a broker's port says nothing
	c.by = "the broker at " + host
	if g.opts.MissWait > 0 {
		c.misses = newMisses()
	}
	c.ctx, c.end = context.WithCancelCause(g.ctx)
	return c
}

// serve returns when the connection and all its goroutines have ended.
func (c *conn) serve() {
	context.AfterFunc(c.ctx, func() { _ = c.client.Close() })
	c.end(c.relay())
	c.tasks.Wait()
	if c.trial != nil {
		c.trial.Stop()
	}
	if err := context.Cause(c.ctx); errors.Is(err, wire.ErrMalformed) {
		c.g.front.Warn("the gateway closed a connection that broke the protocol", "client", c.address, "error", err)
	} else {
		c.g.opts.Logger.Debug("a gateway connection ended", "client", c.address, "cause", err)
	}
}

func (c *conn) relay() error {
	if err := c.handshake(); err != nil {
		return err
	}
	c.queue = make(chan request, queueRequests)
	c.established.Store(true)
	silence := c.link.Granted.Timeout
	if c.timeout > silence {
		// The client now neither pings nor gives up in time, so the gateway does both.
		c.spawn(func() error { return c.link.KeepAlive(c.link.Granted.Timeout / 4) })
		silence = silence * 2 / 3
	}
	pass := c.gather
	if c.misses != nil {
		pass = c.passOrDelay
		c.spawn(c.sendLine)
	}
	c.spawn(func() error { return c.link.Receive(silence, pass) })
	c.spawn(c.read)
	return c.dispatch()
}

// spawn runs a task whose failure ends the connection.
func (c *conn) spawn(task func() error) {
	c.tasks.Go(func() {
		if err := task(); err != nil {
			c.expireIfDue()
			c.end(err)
		}
	})
}

func (c *conn) read() error {
	for {
		_ = c.client.SetReadDeadline(time.Now().Add(c.timeout))
		r, err := wire.NextRequest(c.in)
		if err != nil {
			return err
		}
		c.contact.note(&c.contact.heard, c.timeout)
		switch {
		case r.Op == wire.OpPing: // overtakes a waiting write
			err = c.link.Send(wire.Request{Xid: wire.XidPing, Op: wire.OpPing})
		case r.Xid == wire.XidEvent, r.Xid == wire.XidPing, r.Xid < wire.MinClientXid:
			err = fmt.Errorf("%w: xid %d is reserved", wire.ErrMalformed, r.Xid)
		default:
			err = c.enqueue(request{Request: r, arrived: time.Now(), by: c.by})
		}
		if err != nil {
			return err
		}
	}
}

// enqueue forwards a read itself if nothing is ahead of it, which spares waking dispatch.
func (c *conn) enqueue(r request) error {
	if r.IsRead() && c.unhandled.Load() == 0 && !c.g.isHushed() && c.turn.TryLock() {
		defer c.turn.Unlock()
		return c.handle(r)
	}
	c.unhandled.Add(1)
	if err := c.room.Acquire(c.ctx, int64(len(r.Body))); err != nil {
		return err
	}
	select {
	case c.queue <- r:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

// forward leaves a request to ZooKeeper, and does not wait for the reply.
func (c *conn) forward(r request, ahead ...wire.Request) error {
	c.unanswered.Add(1)
	c.misses.note(r.Request)
	return c.link.Send(append(ahead, r.Request)...)
}

// gather is pass, but sends a run of events in one write: a catch-up brings one for each key.
func (c *conn) gather(reply wire.Reply) error {
	if reply.Xid != wire.XidEvent || !c.link.EventFollows() {
		return c.pass(reply)
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	c.unsent = reply.AppendTo(c.unsent)
	return nil
}

// pass hands the client what ZooKeeper sent.
func (c *conn) pass(reply wire.Reply) error {
	err := c.send(reply)
	if reply.Xid != wire.XidEvent && reply.Xid != wire.XidPing {
		c.countAnswer()
	}
	return err
}

func (c *conn) countAnswer() {
	if c.unanswered.Add(-1) == 0 {
		wait.Signal(c.answered)
	}
}

// flush waits until the client has the reply to every forwarded request.
func (c *conn) flush() error {
	for c.unanswered.Load() > 0 {
		select {
		case <-c.answered:
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
	return nil
}

// answer gives the gateway's own reply to r, in its turn.
func (c *conn) answer(r request, reply wire.Reply) error {
	if err := c.flush(); err != nil {
		return err
	}
	reply.Xid = r.Xid
	return c.send(reply)
}

// bounce makes Pulsar send each op of a multi or multiRead again, 100 ms later.
func (c *conn) bounce(r request) error {
	c.g.front.Bounces.Inc()
	return c.answer(r, wire.Reply{Code: wire.ConnectionLoss})
}

func (c *conn) send(reply wire.Reply) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if held := c.heldZxid.Load(); held > 0 && reply.Xid != wire.XidEvent {
		reply.Zxid = min(reply.Zxid, held)
	}
	c.contact.note(&c.contact.spoke, c.timeout)
	_ = c.client.SetWriteDeadline(time.Now().Add(c.link.Granted.Timeout))
	_, err := c.client.Write(reply.AppendTo(c.unsent))
	c.unsent = nil
	if err != nil {
		c.end(err)
	}
	return err
}
