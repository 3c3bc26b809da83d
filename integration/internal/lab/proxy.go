package lab

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	chunkBytes = 64 << 10
	// chunksInFlight bounds what one direction of a connection holds back.
	chunksInFlight = 256
)

// Proxy forwards TCP to one address, over a network that can be made to fail.
type Proxy struct {
	Addr string // where it listens

	targets []string
	turn    atomic.Int64
	running sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	hangUp  func()        // ends the listener and its connections; nil while cut
	flowing chan struct{} // closed, except during a black hole
	delay   time.Duration
}

// NewProxy starts forwarding to a target, which need not be listening yet. Several take turns.
func (l *Lab) NewProxy(targets ...string) (*Proxy, error) {
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	p := &Proxy{Addr: addr, targets: targets, flowing: make(chan struct{})}
	l.own(p.Close)
	return p, p.Heal()
}

// Cut resets every connection and refuses new ones. Nothing passes once it has returned.
func (p *Proxy) Cut() {
	p.mu.Lock()
	if p.hangUp != nil {
		p.hangUp()
		p.hangUp = nil
	}
	p.mu.Unlock()
	p.running.Wait()
}

// Blackhole accepts connections and keeps them open, but delivers nothing, not even a close.
// What is sent meanwhile arrives after Heal, as TCP's retransmissions would.
func (p *Proxy) Blackhole() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isClosed(p.flowing) {
		p.flowing = make(chan struct{})
	}
	return p.listen()
}

// Heal ends a cut or a black hole. A delay stays.
func (p *Proxy) Heal() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !isClosed(p.flowing) {
		close(p.flowing)
	}
	return p.listen()
}

// SetDelay delays data by oneWay in each direction, so a round trip takes twice that.
func (p *Proxy) SetDelay(oneWay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = oneWay
}

// Close cuts for good.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Cut()
}

// listen needs p.mu held.
func (p *Proxy) listen() error {
	if p.closed {
		return errClosed
	}
	if p.hangUp != nil {
		return nil
	}
	listener, err := net.Listen("tcp", p.Addr)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.hangUp = func() {
		cancel()
		listener.Close()
	}
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(ctx, client.(*net.TCPConn)) })
		}
	})
	return nil
}

func (p *Proxy) serve(ctx context.Context, client *net.TCPConn) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	if !p.awaitFlow(ctx) {
		reset(client)
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.targets[int(p.turn.Add(1))%len(p.targets)])
	if err != nil {
		reset(client)
		return
	}
	server := conn.(*net.TCPConn)

	var pipes sync.WaitGroup
	for from, to := range map[*net.TCPConn]*net.TCPConn{client: server, server: client} {
		chunks := make(chan chunk, chunksInFlight)
		p.running.Go(func() { p.receive(ctx, from, chunks) })
		pipes.Go(func() {
			if p.deliver(ctx, to, chunks) != nil {
				abort()
			}
		})
	}
	p.running.Go(func() {
		pipes.Wait()
		if ctx.Err() == nil { // both ends closed in good order, and may have more to read
			client.Close()
			server.Close()
		}
		abort()
	})
	<-ctx.Done()
	reset(client)
	reset(server)
}

// chunk is one read from a connection. The last one carries the reason for the end.
type chunk struct {
	data []byte
	err  error
	due  time.Time
}

// receive reads ahead of deliver, so that a delay adds latency without limiting throughput.
func (p *Proxy) receive(ctx context.Context, from net.Conn, chunks chan<- chunk) {
	buffer := make([]byte, chunkBytes)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		due := time.Now().Add(p.delay)
		p.mu.Unlock()
		select {
		case chunks <- chunk{data: bytes.Clone(buffer[:n]), err: err, due: due}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// deliver returns nil once it has passed on an orderly close.
func (p *Proxy) deliver(ctx context.Context, to *net.TCPConn, chunks <-chan chunk) error {
	for {
		var c chunk
		select {
		case c = <-chunks:
		case <-ctx.Done():
		}
		select {
		case <-time.After(time.Until(c.due)):
		case <-ctx.Done():
		}
		if !p.awaitFlow(ctx) {
			return ctx.Err()
		}
		if _, err := to.Write(c.data); err != nil {
			return err
		}
		if errors.Is(c.err, io.EOF) {
			return to.CloseWrite()
		}
		if c.err != nil {
			return c.err
		}
	}
}

// awaitFlow waits out a black hole, and reports whether the connection is still wanted.
func (p *Proxy) awaitFlow(ctx context.Context) bool {
	p.mu.Lock()
	flowing := p.flowing
	p.mu.Unlock()
	select {
	case <-flowing:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0) // fails only if it is closed already
	conn.Close()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
