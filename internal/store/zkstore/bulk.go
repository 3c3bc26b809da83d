package zkstore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"geosync/internal/store"
	"geosync/internal/zkwire"
)

const (
	bulkChunk = 250
	// bulkDeadline leaves a term the time to read the znodes one by one instead.
	bulkDeadline = 3 * time.Second
	bulkPause    = 30 * time.Second // after a failure
	bulkSession  = 30 * time.Second
)

// bulk reads many znodes in one request, which the library cannot. It is only a
// short cut: the caller reads whatever it does not find out.
type bulk struct {
	hosts  []string
	dialer zkwire.Dialer
	life   context.Context
	failed atomic.Pointer[time.Time]

	mu   sync.Mutex
	link *zkwire.Link
}

// read returns a Node for each path that it could read, without its ACL's flags.
// Its server may be another than the caller's, and cut off, so it must have
// reached a zxid that the caller knows of: an old document would pass for an edit.
func (b *bulk) read(ctx context.Context, paths []string, zxid int64) map[string]store.Node {
	if failed := b.failed.Load(); failed != nil && time.Since(*failed) < bulkPause {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, bulkDeadline)
	defer cancel()
	link, err := b.connect(ctx)
	if err == nil {
		var nodes map[string]store.Node
		if nodes, err = readAll(ctx, link, paths, zxid); err == nil {
			return nodes
		}
		link.Close()
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		b.failed.Store(new(time.Now()))
	}
	return nil
}

func readAll(ctx context.Context, link *zkwire.Link, paths []string, zxid int64) (map[string]store.Node, error) {
	if reply, err := link.Call(ctx, zkwire.OpSync, zkwire.Encoder(nil).Text("/")); err != nil || reply.Code != zkwire.OK || reply.Zxid < zxid {
		return nil, errors.Join(err, errors.New("the server may lag"))
	}
	nodes := make(map[string]store.Node, len(paths))
	for chunk := range slices.Chunk(paths, bulkChunk) {
		reply, err := link.Call(ctx, zkwire.OpMultiRead, zkwire.MultiRead(chunk))
		if err != nil {
			return nil, err
		}
		results, err := zkwire.ParseMultiRead(reply.Body)
		if err != nil || reply.Code != zkwire.OK || len(results) != len(chunk) {
			return nil, zkwire.ErrMalformed
		}
		for i, r := range results {
			if r.Code == zkwire.OK || r.Code == zkwire.NoNode {
				nodes[chunk[i]] = store.Node{Exists: r.Code == zkwire.OK, Data: r.Data, Stat: r.Stat}
			}
		}
	}
	return nodes, nil
}

func (b *bulk) connect(ctx context.Context) (*zkwire.Link, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.link != nil {
		return b.link, nil
	}
	link, err := b.dialer.Dial(ctx, b.hosts, zkwire.Connect{Timeout: bulkSession, Password: make([]byte, 16)})
	if err != nil {
		return nil, err
	}
	b.link = link
	go func() { // it sends no pings, so an idle link ends by itself
		defer context.AfterFunc(b.life, link.Close)()
		_ = link.Receive(link.Granted.Timeout*2/3, func(zkwire.Reply) error { return nil })
		b.mu.Lock()
		defer b.mu.Unlock()
		b.link = nil
	}()
	return link, nil
}
