// Package gateway is the ZooKeeper endpoint that brokers use as their
// configuration store. It forwards each client on that client's own session,
// and sends writes of replicated keys through the log. See docs/gateway.md.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"geosync/internal/secret"
	"geosync/internal/store"
	"geosync/internal/store/front"
	"geosync/internal/store/zookeeper/watch"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/wait"
)

// Options configure a Gateway. Hosts is required.
type Options struct {
	front.Options
	Hosts  []string // ZooKeeper's servers, as host:port
	Chroot string
	// TLS is towards ZooKeeper. There is no digest, which every client would share.
	TLS *secret.TLS
	// Journal lets the gateway share a running watch.Watcher. By default it runs its own.
	Journal Journal
	// Alone, if set, says whether brokers have no other sidecar to turn to just now.
	Alone func(context.Context) bool

	BounceAfter   time.Duration // from a multi's arrival to its bounce, if a request waits behind it; 100 ms
	BounceAlone   time.Duration // the same, if none does; ten times as long
	PlainDeadline time.Duration // for a write outside a multi; 1 s
	FinalDeadline time.Duration // for a multi, over all its resends; 8 s
	ResultTTL     time.Duration // how long a result waits for a resend; 10 s
	WatchGrace    time.Duration // how long a broker may lack a watch unreported; 10 s
	AloneTimeout  time.Duration // the session timeout that a gateway reports while it is alone; 1 h
	SiblingPoll   time.Duration // how often it asks Alone; 3 s

	MaxConnections  int // 1,000
	MaxPendingOps   int // ops of multis that are running or unclaimed; 20,000
	MaxPendingBytes int // the size of those that are running; 128 MiB
}

// Journal remembers recent changes under /admin, as watch.Watcher does.
type Journal interface {
	Since(ctx context.Context, zxid int64) (paths []string, complete bool)
}

// Gateway serves ZooKeeper's client protocol.
type Gateway struct {
	opts       Options
	chroot     wire.Chroot
	front      *front.Front
	pending    *pending
	collisions front.Collisions[int64] // by session
	renewals   renewals

	ctx      context.Context // ends every connection and write
	abort    context.CancelFunc
	open     context.Context // ends when Shutdown begins
	shut     context.CancelFunc
	hush     chan struct{} // closed when clients are to be quieted and closed
	hushOnce sync.Once
	tasks    sync.WaitGroup
	wasAlone atomic.Bool // for so long that its brokers' timeouts are long

	mu        sync.Mutex
	listeners []net.Listener
	conns     map[*conn]struct{}
}

// New returns a gateway, which holds resources until Shutdown.
func New(opts Options) *Gateway {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.BounceAfter = cmp.Or(opts.BounceAfter, 100*time.Millisecond)
	opts.BounceAlone = cmp.Or(opts.BounceAlone, 10*opts.BounceAfter)
	opts.PlainDeadline = cmp.Or(opts.PlainDeadline, time.Second)
	opts.FinalDeadline = cmp.Or(opts.FinalDeadline, 8*time.Second)
	opts.ResultTTL = cmp.Or(opts.ResultTTL, 10*time.Second)
	opts.WatchGrace = cmp.Or(opts.WatchGrace, 10*time.Second)
	opts.AloneTimeout = cmp.Or(opts.AloneTimeout, time.Hour)
	opts.SiblingPoll = cmp.Or(opts.SiblingPoll, 3*time.Second)
	if opts.Alone == nil {
		opts.Alone = func(context.Context) bool { return false }
	}
	opts.MaxConnections = cmp.Or(opts.MaxConnections, 1000)
	opts.MaxPendingOps = cmp.Or(opts.MaxPendingOps, 20_000)
	opts.MaxPendingBytes = cmp.Or(opts.MaxPendingBytes, 128<<20)
	g := &Gateway{
		opts:    opts,
		chroot:  wire.Chroot(opts.Chroot),
		front:   front.New(opts.Options),
		pending: newPending(opts),
		hush:    make(chan struct{}),
		conns:   map[*conn]struct{}{},
	}
	g.ctx, g.abort = context.WithCancel(context.Background())
	g.open, g.shut = context.WithCancel(g.ctx)
	g.wasAlone.Store(opts.Alone(g.ctx))
	g.tasks.Go(g.fitTimeouts)
	if opts.Journal == nil {
		watcher := watch.New(watch.Options{Hosts: opts.Hosts, Chroot: opts.Chroot, Dialer: wire.Dialer{TLS: opts.TLS}, Logger: opts.Logger})
		g.opts.Journal = watcher
		g.tasks.Go(func() { watcher.Run(g.ctx, store.Listener{}) })
	}
	return g
}

// Serve accepts clients until Shutdown closes listener, and then returns nil.
func (g *Gateway) Serve(listener net.Listener) error {
	g.mu.Lock()
	g.listeners = append(g.listeners, listener)
	g.mu.Unlock()
	if g.open.Err() != nil {
		_ = listener.Close()
	}
	for {
		client, err := listener.Accept()
		switch {
		case err == nil:
			g.admit(client)
		case g.open.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // such as a lack of file descriptors, which passes
			g.front.Warn("the gateway cannot accept a client", "error", err)
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func (g *Gateway) admit(client net.Conn) {
	if g.opts.Unfit != nil {
		if err := g.opts.Unfit(); err != nil {
			g.front.Warn("the gateway refused a client", "client", client.RemoteAddr().String(), "reason", err)
			_ = client.Close()
			return
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	full := len(g.conns) >= g.opts.MaxConnections
	if full {
		g.front.Warn("the gateway refused a client: too many connections", "client", client.RemoteAddr().String(), "limit", g.opts.MaxConnections)
	}
	if full || g.open.Err() != nil {
		_ = client.Close()
		return
	}
	c := newConn(g, client)
	g.conns[c] = struct{}{}
	g.tasks.Go(func() {
		c.serve()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.conns, c)
	})
}

// Stats returns a snapshot of the clients that are connected.
func (g *Gateway) Stats() front.Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	var stats front.Stats
	for c := range g.conns {
		if c.established.Load() {
			stats.Sessions++
		}
		if c.established.Load() && c.alone {
			stats.Long++
		}
		if c.broker.Load() {
			stats.Brokers++
		}
		if c.overdue.Load() && !c.watching.Load() {
			stats.Watchless = append(stats.Watchless, c.address)
		}
	}
	slices.Sort(stats.Watchless)
	return stats
}

// Shutdown hands the clients over to another sidecar with their sessions alive.
// The Writer must work until it returns. If ctx ends first, Shutdown cuts the
// remaining connections and writes, and returns ctx's error.
func (g *Gateway) Shutdown(ctx context.Context) error {
	g.pending.close()
	g.mu.Lock()
	g.shut() // under the lock, so that admit starts no task from here on
	for _, listener := range g.listeners {
		_ = listener.Close()
	}
	g.mu.Unlock()

	// Reads still pass, as a pending write may need them to load the log.
	err := await(ctx, g.pending.settled)
	if err == nil {
		g.hushOnce.Do(func() { close(g.hush) })
		err = await(ctx, func() bool {
			g.mu.Lock()
			defer g.mu.Unlock()
			return len(g.conns) == 0
		})
	}
	g.abort()
	g.tasks.Wait()
	return err
}

// await succeeds if done holds already, even once ctx has ended.
func await(ctx context.Context, done func() bool) error {
	if done() || wait.For(ctx, 5*time.Millisecond, done) {
		return nil
	}
	return ctx.Err()
}
