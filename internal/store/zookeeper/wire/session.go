package wire

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// SessionOptions says where and how to open a Session.
type SessionOptions struct {
	Hosts []string // host:port
	// Address, if set, is the only address to try. It is one of the first host's.
	Address string
	// Timeout is the session's. A server that is silent for two thirds of it ends the Session.
	Timeout time.Duration
	// PingEvery is at most, and by default, a third of the timeout.
	PingEvery time.Duration
	// Handle, if set, gets events and the replies to pings and to Send. Its error ends the Session.
	Handle func(Reply) error
}

// Session is a session of geosync's own, which lasts for one connection. It
// starts with no zxid, so a store that was wiped or restored accepts it.
type Session struct {
	*Link
	tasks sync.WaitGroup
	cause error // why it ended; set before tasks is done
}

// Open starts a session and keeps it alive until Close. The context bounds only the start.
func (d Dialer) Open(ctx context.Context, options SessionOptions) (*Session, error) {
	link, err := d.dialSession(ctx, options)
	if err != nil {
		return nil, err
	}
	handle := options.Handle
	if handle == nil {
		handle = func(Reply) error { return nil }
	}
	timeout := min(options.Timeout, link.Granted.Timeout)
	pingEvery := min(cmp.Or(options.PingEvery, timeout), timeout/3)
	s := &Session{Link: link}
	s.tasks.Go(func() { s.cause = link.Receive(timeout*2/3, handle) })
	s.tasks.Go(func() { _ = link.KeepAlive(max(pingEvery, time.Millisecond)) }) // Receive notices what fails
	return s, nil
}

func (d Dialer) dialSession(ctx context.Context, options SessionOptions) (*Link, error) {
	hello := Connect{Timeout: options.Timeout, Password: make([]byte, 16)}
	if options.Address == "" {
		return d.Dial(ctx, options.Hosts, hello)
	}
	digests, err := d.Digests()
	if err != nil {
		return nil, err
	}
	link, err := d.open(ctx, options.Hosts[0], options.Address, hello, digests)
	return link, d.Explain(err)
}

// Close ends the session. If the server cannot be told at once, it expires there.
func (s *Session) Close() {
	const patience = 100 * time.Millisecond
	giveUp := time.AfterFunc(patience, s.Link.Close)
	defer giveUp.Stop()
	_ = s.Send(Request{Xid: s.expect(func(Reply) {}), Op: OpCloseSession})
	s.Link.Close()
}

// Ended reports whether the connection is known to be gone.
func (s *Session) Ended() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// Wait returns why the session ended, once Handle will not be called again.
func (s *Session) Wait() error {
	s.tasks.Wait()
	return s.cause
}

// Sync makes the server catch up with the ensemble's leader.
func (s *Session) Sync(ctx context.Context) error {
	reply, err := s.Call(ctx, OpSync, SyncRequest().Body)
	if err == nil && reply.Code != OK {
		return fmt.Errorf("ZooKeeper answers error %d to a sync", reply.Code)
	}
	return err
}

// Exists reports whether there is a znode at path.
func (s *Session) Exists(ctx context.Context, path string) (bool, error) {
	reply, err := s.Call(ctx, OpExists, ReadRequest(OpExists, path).Body)
	if err != nil {
		return false, err
	}
	if reply.Code != OK && reply.Code != NoNode {
		return false, readError(reply.Code, path)
	}
	return reply.Code == OK, nil
}

// Data returns a znode's data, or nil if there is no such znode.
func (s *Session) Data(ctx context.Context, path string) ([]byte, error) {
	reply, err := s.Call(ctx, OpGetData, ReadRequest(OpGetData, path).Body)
	if err != nil || reply.Code == NoNode {
		return nil, err
	}
	if reply.Code != OK {
		return nil, readError(reply.Code, path)
	}
	return []byte(Decode(reply.Body).Text()), nil
}

// Children lists those of a znode, and fails if there is no such znode.
func (s *Session) Children(ctx context.Context, path string) ([]string, error) {
	reply, err := s.Call(ctx, OpGetChildren, ReadRequest(OpGetChildren, path).Body)
	if err != nil {
		return nil, err
	}
	if reply.Code != OK {
		return nil, readError(reply.Code, path)
	}
	return Decode(reply.Body).Texts(), nil
}

func readError(code Code, path string) error {
	return fmt.Errorf("ZooKeeper answers error %d for %s", code, path)
}
