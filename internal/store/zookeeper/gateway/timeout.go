package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/wait"
)

// Java's client leaves a silent server after 2/3 of its timeout. After 4/3 without a word it
// ends its own session, and a broker then never sets its watch again. So the timeout is to be
// short while there is a sidecar to turn to, and long while there is none.

const (
	siblingDialTimeout = 250 * time.Millisecond
	// lingerTime lets a client read the handshake's answer before the connection goes.
	lingerTime = 200 * time.Millisecond
	// farewellTime outlasts a round of Java's client through its servers.
	farewellTime = 3 * time.Second
)

// NoneListens reports whether all of these gateways are known to be gone. A silent
// one is not: a client would wait there for a part of its timeout.
func NoneListens(ctx context.Context, addresses []string) bool {
	dialer := net.Dialer{Timeout: siblingDialTimeout}
	for _, address := range addresses {
		probe, err := dialer.DialContext(ctx, "tcp", address)
		if err == nil {
			_ = probe.Close()
		}
		if err == nil || os.IsTimeout(err) {
			return false
		}
	}
	return true
}

// mayBeBroker: of the known clients, only Java's sends the flag that follows the password.
func mayBeBroker(hello wire.Connect) bool { return len(hello.Tail) > 0 }

// timeoutFor returns what to tell a client that may be a broker.
func (c *conn) timeoutFor(own time.Duration) time.Duration {
	c.alone = c.g.opts.Alone(c.ctx)
	if c.alone {
		return max(own, c.g.opts.AloneTimeout)
	}
	c.g.wasAlone.Store(false)
	return own
}

// reassure tells a client that its session lives, without serving it. The client then
// starts its wait afresh, and tries the next server.
func (c *conn) reassure(hello wire.Connect, timeout time.Duration) {
	granted := wire.Connect{Timeout: timeout, Session: hello.Session, Password: hello.Password, Tail: make([]byte, len(hello.Tail))}
	_ = c.client.SetDeadline(time.Now().Add(lingerTime))
	if wire.WriteFrame(c.client, granted.Response()) == nil {
		_, _ = io.Copy(io.Discard, c.in) // it ends at the deadline
	}
}

// fitTimeouts has brokers connect anew once their timeouts have stopped fitting, since only a handshake sets one.
func (g *Gateway) fitTimeouts() {
	var before bool
	for wait.Beat(g.open, g.opts.SiblingPoll, nil) {
		alone := g.opts.Alone(g.open)
		if alone == before && g.pending.settled() {
			g.wasAlone.Store(alone)
			g.reconnectUnless(alone)
		}
		before = alone
	}
}

func (g *Gateway) reconnectUnless(alone bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for c := range g.conns {
		if c.watching.Load() && c.adjustable && c.alone != alone {
			wait.Signal(c.reconnect)
		}
	}
}

// Farewell follows Shutdown. If this sidecar turns out to be the last to stop, brokers
// that still have a short timeout are given a long one, on the address that listen opens.
func (g *Gateway) Farewell(ctx context.Context, listen func() (net.Listener, error)) error {
	if g.wasAlone.Load() || !g.opts.Alone(ctx) {
		return nil
	}
	listener, err := listen()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var greetings sync.WaitGroup
	defer greetings.Wait()
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		greetings.Go(func() { newConn(g, client).seeOff() })
	}
}

func (c *conn) seeOff() {
	defer c.client.Close()
	hello, err := c.readHello(farewellTime)
	if err == nil && mayBeBroker(hello) && hello.Session != 0 {
		c.reassure(hello, max(hello.Timeout, c.g.opts.AloneTimeout))
	}
}
