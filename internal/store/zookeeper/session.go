package zookeeper

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/internal/secret"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/wait"
)

const redialPause = 100 * time.Millisecond

var (
	errExpired = errors.New("the ZooKeeper session expired")
	errClosed  = errors.New("the ZooKeeper session was closed")
)

// session is one ZooKeeper session. Left alone, a zk.Conn opens another after
// expiry, and knocks for ever at a wiped store; a session ends in both cases.
type session struct {
	conn     *zk.Conn
	reads    *readConn
	ctx      context.Context
	end      context.CancelCauseFunc
	closed   chan struct{} // the server was told of the end, or could not be
	timeout  time.Duration
	heard    atomic.Pointer[time.Time] // when a server last sent anything
	keyring  *keyring
	mistrust atomic.Pointer[error]  // why TLS has failed since the last handshake
	toWatch  atomic.Pointer[string] // the znode that the next request's connection is to watch

	mu        sync.Mutex
	socket    net.Conn
	handshake *time.Timer    // closes a socket whose server does not answer
	outage    *time.Timer    // ends the session; runs while it is disconnected
	dialed    bool           // since the last handshake
	changed   wait.Broadcast // a watch has fired, was refused, or was lost with its connection
}

func newSession(parent context.Context, options Options, keyring *keyring) (*session, error) {
	if err := keyring.refresh(); err != nil {
		return nil, err
	}
	s := &session{keyring: keyring, timeout: options.SessionTimeout, closed: make(chan struct{})}
	s.ctx, s.end = context.WithCancelCause(parent)
	s.reads = &readConn{ctx: s.ctx, keyring: keyring}
	s.hear()
	s.outage = time.AfterFunc(s.timeout, func() {
		s.end(s.withMistrust(fmt.Errorf("no ZooKeeper at %s gave a session for %s", strings.Join(options.Hosts, ","), s.timeout)))
	})
	var err error
	s.conn, _, err = zk.Connect(options.Hosts, s.timeout,
		zk.WithHostProvider(&hosts{ctx: s.ctx}), zk.WithDialer(s.dial), zk.WithEventCallback(s.handleEvent),
		zk.WithMaxConnBufferSize(wire.MaxRequestBytes),
		zk.WithLogger(slog.NewLogLogger(options.Logger.Handler(), slog.LevelDebug)))
	if err != nil {
		s.end(err)
		return nil, err
	}
	context.AfterFunc(s.ctx, s.release)
	return s, nil
}

// close ends the session, and with it its ephemeral znodes.
func (s *session) close() {
	s.end(errClosed)
	select {
	case <-s.closed:
	case <-time.After(500 * time.Millisecond):
	}
}

func (s *session) release() {
	defer close(s.closed)
	s.conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage.Stop()
	if s.socket != nil {
		_ = s.socket.Close()
	}
}

func (s *session) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Announce()
}

func (s *session) handleEvent(event zk.Event) {
	if event.Type != zk.EventSession {
		s.wake()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch event.State {
	case zk.StateHasSession:
		s.dialed = false
		s.reads.attach(event.Server, s.socket.RemoteAddr().String())
		s.mistrust.Store(nil)
		s.handshake.Stop()
		s.outage.Stop()
	case zk.StateDisconnected:
		s.reads.detach()
		s.changed.Announce()
		s.outage.Reset(s.timeout - time.Since(*s.heard.Load()))
	case zk.StateExpired:
		s.end(errExpired)
	default:
	}
}

func (s *session) dial(_, address string, timeout time.Duration) (net.Conn, error) {
	s.mu.Lock()
	isRedial := s.dialed
	s.dialed = true
	s.mu.Unlock()
	if isRedial {
		time.Sleep(redialPause)
	}

	socket, err := s.keyring.dialer.Connect(s.ctx, address, address, timeout)
	if err != nil {
		s.noteFailure(err)
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		_ = socket.Close()
		return nil, context.Cause(s.ctx)
	}
	// The library would wait several session timeouts for a frozen member.
	s.handshake = time.AfterFunc(s.timeout/3, func() { _ = socket.Close() })
	s.socket = socket
	return &heardConn{Conn: socket, in: bufio.NewReaderSize(socket, 64<<10), session: s}, nil
}

// noteFailure keeps what the library would only log, if it concerns TLS.
func (s *session) noteFailure(err error) {
	if dialer := s.keyring.dialer; dialer.TLS != nil && (secret.IsMistrust(err) || strings.Contains(err.Error(), dialer.TLS.Key)) {
		s.mistrust.Store(new(dialer.Explain(err)))
	}
}

func (s *session) withMistrust(err error) error {
	if mistrust := s.mistrust.Load(); mistrust != nil {
		return fmt.Errorf("%w: %s", err, (*mistrust).Error()) // as text, or it would pass for a broken connection
	}
	return err
}

func (s *session) hear() {
	now := time.Now()
	s.heard.Store(&now)
}

// hosts hands out the servers in turn, unresolved, so that each dial looks its
// name up afresh.
type hosts struct {
	ctx     context.Context
	servers []string
	turn    int
}

func (h *hosts) Init(servers []string) error {
	h.servers = servers
	return nil
}

func (h *hosts) Len() int   { return len(h.servers) }
func (h *hosts) Connected() {}

// Next reports a full round only after the session's end: the library then
// sleeps for a second, and it is also the only time that it notices Close.
func (h *hosts) Next() (server string, fullRound bool) {
	h.turn++
	return h.servers[h.turn%len(h.servers)], h.ctx.Err() != nil
}

// once runs a library call, which takes no context. An abandoned call ends
// with the session at the latest.
func once[T any](ctx context.Context, s *session, call func() (T, error)) (T, error) {
	var zero T
	if ctx.Err() != nil {
		return zero, context.Cause(ctx)
	}
	value, err := wait.Call(ctx, call)
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return zero, s.withMistrust(err)
	}
	if _, isBroken := errors.AsType[*net.OpError](err); isBroken {
		err = fmt.Errorf("%w: %w", zk.ErrConnectionClosed, err) // the library passes a failed write on as it is
	}
	if err != nil && except(err, zk.ErrConnectionClosed, zk.ErrNoServer, zk.ErrClosing) == nil && s.ctx.Err() != nil {
		err = context.Cause(s.ctx)
	}
	return value, err
}

// repeat is once for a call that is safe to send again after a reconnect.
func repeat[T any](ctx context.Context, s *session, call func() (T, error)) (T, error) {
	for {
		value, err := once(ctx, s, call)
		if !errors.Is(err, zk.ErrConnectionClosed) {
			return value, err
		}
	}
}
