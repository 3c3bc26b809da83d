package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/wait"
)

const (
	// readTimeout has a connection that falls silent replaced within a term's deadline for a read.
	readTimeout = 10 * time.Second
	// maxReadAttempts, with the pauses between them, outlasts that deadline.
	maxReadAttempts = 16
	firstReadPause  = 20 * time.Millisecond
	maxReadPause    = time.Second
	// singlyFor is how long multiRead is avoided after one has failed.
	singlyFor = 30 * time.Second
)

var errBehind = errors.New("the server may lag")

// readConn is the connection that a session's reads go over. It sends many
// requests in one round trip, and reads many znodes in one request, which the
// library cannot. It follows the session from server to server, so that no
// other member's fault can delay it.
type readConn struct {
	ctx     context.Context // the session's
	keyring *keyring
	// seen is the highest zxid that the session was told of. An address may lead to
	// several servers, and from one that is behind an old document would pass for an edit.
	seen atomic.Int64
	// multiReadFailed is when one last did. The likely cause is a reply too large to take.
	multiReadFailed atomic.Pointer[time.Time]
	open            openZnodes

	mu     sync.Mutex
	server *server // nil while the session has none
	moved  wait.Broadcast
}

// server is one address of a host, for as long as the session stays connected to it.
type server struct {
	host, address string
	ctx           context.Context
	leave         context.CancelFunc

	dialing chan struct{} // a lock that a context can stop waiting for; it guards conn
	conn    *wire.Session
}

// see notes a zxid that the session was told of. Calls never overlap.
func (c *readConn) see(zxid int64) { c.seen.Store(max(c.seen.Load(), zxid)) }

// attach says where the session is now.
func (c *readConn) attach(host, address string) {
	at := &server{host: host, address: address, dialing: make(chan struct{}, 1)}
	at.ctx, at.leave = context.WithCancel(c.ctx)
	c.moveTo(at)
}

// detach says that the session has lost its server. Reads in flight wait for the next.
func (c *readConn) detach() { c.moveTo(nil) }

func (c *readConn) moveTo(at *server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.server != nil {
		c.server.leave()
	}
	c.server = at
	c.moved.Announce()
}

func (c *readConn) awaitServer(ctx context.Context) (*server, error) {
	for {
		c.mu.Lock()
		at := c.server
		moved := c.moved.Next()
		c.mu.Unlock()
		if at != nil && c.ctx.Err() == nil {
			return at, nil
		}
		select {
		case <-moved:
		case <-c.ctx.Done():
			return nil, context.Cause(c.ctx)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *readConn) connect(ctx context.Context, at *server) (*wire.Session, error) {
	select {
	case at.dialing <- struct{}{}:
		defer func() { <-at.dialing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if at.conn != nil && !at.conn.Ended() {
		return at.conn, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(at.ctx, cancel)()
	dialer := wire.Dialer{TLS: c.keyring.dialer.TLS} // the digests come from the keyring
	conn, err := dialer.Open(ctx, wire.SessionOptions{Hosts: []string{at.host}, Address: at.address, Timeout: readTimeout})
	if err != nil {
		return nil, err
	}
	at.conn = conn
	stop := context.AfterFunc(at.ctx, conn.Close)
	go func() {
		_ = conn.Wait()
		stop()
	}()
	return conn, nil
}

// retry runs try until it succeeds, each time on the session's present server.
func (c *readConn) retry(ctx context.Context, try func(*wire.Session) error) error {
	pause := firstReadPause
	for attempt := 1; ; attempt++ {
		at, err := c.awaitServer(ctx)
		if err != nil {
			return err
		}
		conn, err := c.connect(ctx, at)
		if err == nil {
			err = try(conn)
		}
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if conn != nil {
			conn.Close()
			_ = conn.Wait() // so that the next attempt finds it ended
		}
		if attempt == maxReadAttempts {
			return fmt.Errorf("read from ZooKeeper at %s: %w", at.address, err)
		}
		if !wait.Until(ctx, pause, at.ctx.Done()) {
			return fmt.Errorf("%w; the last read from ZooKeeper at %s failed: %s", context.Cause(ctx), at.address, err.Error())
		}
		pause = min(2*pause, maxReadPause)
	}
}

// exchange sends requests in one round trip, behind a sync.
func (c *readConn) exchange(ctx context.Context, conn *wire.Session, requests []wire.Request) ([]wire.Reply, error) {
	if err := conn.Present(c.keyring.held()); err != nil {
		return nil, err
	}
	seen := c.seen.Load()
	requests = append([]wire.Request{wire.SyncRequest()}, requests...)
	replies := make([]wire.Reply, len(requests))
	if err := conn.Exchange(ctx, requests, func(i int, r wire.Reply) { replies[i] = r }); err != nil {
		return nil, err
	}
	if synced := replies[0]; synced.Code != wire.OK || synced.Zxid < seen {
		return nil, fmt.Errorf("%w: it answers a sync with error %d at zxid %#x, after %#x", errBehind, synced.Code, synced.Zxid, seen)
	}
	return replies[1:], nil
}

// ask returns a reply to each request.
func (c *readConn) ask(ctx context.Context, requests []wire.Request) (replies []wire.Reply, err error) {
	if len(requests) == 0 {
		return nil, nil
	}
	err = c.retry(ctx, func(conn *wire.Session) (err error) {
		replies, err = c.exchange(ctx, conn, requests)
		return err
	})
	return replies, err
}

// read gets the data or the children of znodes. Other requests may share the round trip.
func (c *readConn) read(
	ctx context.Context, op wire.Opcode, znodes []string, others []wire.Request,
) (results []wire.ReadResult, replies []wire.Reply, err error) {
	err = c.retry(ctx, func(conn *wire.Session) error {
		failed := c.multiReadFailed.Load()
		batch := wire.ReadBatch{Op: op, Paths: znodes, Singly: failed != nil && time.Since(*failed) < singlyFor}
		reads := batch.Requests()
		all, err := c.exchange(ctx, conn, append(reads, others...))
		if err == nil {
			replies = all[len(reads):]
			results, err = batch.Results(all[:len(reads)])
		}
		if err != nil && !batch.Singly && ctx.Err() == nil && !errors.Is(err, errBehind) {
			c.multiReadFailed.Store(new(time.Now()))
		}
		return err
	})
	return results, replies, err
}
