package zookeeper

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

const (
	// bulkDeadline leaves a term the time to read the znodes one by one instead.
	bulkDeadline = 3 * time.Second
	bulkPause    = 30 * time.Second // after a failure
	bulkSession  = 30 * time.Second
)

// bulk is a second connection to a session's server. It sends many requests in
// one round trip, and reads many znodes in one request, which the library cannot.
// It is only a short cut: the caller reads whatever it does not find out.
type bulk struct {
	server atomic.Pointer[server] // the session's, so that no other's fault can delay it; nil while it has none
	dialer wire.Dialer
	life   context.Context
	failed atomic.Pointer[time.Time]

	mu   sync.Mutex
	link *wire.Link
	at   server // of link
}

// server is one address of a host, which may have several.
type server struct{ host, address string }

// surveyor fills in a survey, from a server that has reached zxid.
type surveyor func(ctx context.Context, s survey, link *wire.Link, zxid int64) error

// survey returns an empty one after any failure.
func (b *bulk) survey(ctx context.Context, zxid int64, read surveyor) survey {
	at := b.server.Load()
	if failed := b.failed.Load(); at == nil || failed != nil && time.Since(*failed) < bulkPause {
		return survey{}
	}
	ctx, cancel := context.WithTimeout(ctx, bulkDeadline)
	defer cancel()
	link, err := b.connect(ctx, *at)
	if err == nil {
		defer time.AfterFunc(bulkDeadline, link.Close).Stop() // a send that blocks ignores ctx
		found := survey{nodes: map[string]store.Node{}, children: map[string][]string{}, grants: map[string]grant{}}
		if err = read(ctx, found, link, zxid); err == nil {
			return found
		}
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		b.failed.Store(new(time.Now()))
		if link != nil {
			link.Close()
		}
	}
	return survey{}
}

func (b *bulk) connect(ctx context.Context, at server) (*wire.Link, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.link != nil && b.at == at {
		return b.link, nil
	} else if b.link != nil {
		b.link.Close()
	}
	link, err := b.dialer.DialAt(ctx, at.host, at.address, wire.Connect{Timeout: bulkSession, Password: make([]byte, 16)})
	if err != nil {
		return nil, err
	}
	b.link, b.at = link, at
	go func() { _ = link.KeepAlive(max(link.Granted.Timeout/3, time.Millisecond)) }() // Receive notices what fails
	go func() {
		defer context.AfterFunc(b.life, func() {
			_ = link.Send(wire.Request{Op: wire.OpCloseSession}) // or else it expires
			link.Close()
		})()
		_ = link.Receive(link.Granted.Timeout*2/3, func(wire.Reply) error { return nil })
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.link == link {
			b.link = nil
		}
	}()
	return link, nil
}
