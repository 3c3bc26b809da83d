package gateway

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"

	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
	"geosync/internal/wait"
)

// resumeTime is how long Oxia may take to send a notification that it has.
const resumeTime = time.Second

// feed is one client's notifications of one shard.
type feed struct {
	*Gateway
	client grpc.ServerStream
	shard  int64
	at     bookmark

	state    sync.Mutex
	version  int64 // the highest that it has been told of
	progress wait.Broadcast
}

// notify keeps the client's stream through Oxia's outages, since a client waits longer after each error that it has ever met.
func (g *Gateway) notify(request *wire.ChangesRequest, stream grpc.ServerStream) error {
	ctx, cancel := g.whileOpen(stream)
	defer cancel()
	f := &feed{Gateway: g, client: stream, shard: request.Shard, at: readBookmark(request.GetAfter()), version: -1}
	g.locked(func() { g.feeds[f] = struct{}{} })
	defer g.locked(func() { delete(g.feeds, f) })
	for {
		layout, moved, err := g.options.Client.NextLayout(ctx)
		if err == nil && layout.Find(f.shard) == nil {
			return errSplit
		}
		if err == nil {
			err = f.relay(ctx, layout, moved)
		}
		if ctx.Err() != nil {
			return nil // unlike an error, this adds nothing to the client's wait
		}
		if err != nil && !wire.IsPassing(err) {
			return err
		}
		wait.Sleep(ctx, wire.RetryPause)
	}
}

func (g *Gateway) locked(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

// relay lasts until Oxia's stream breaks, or its shards change.
func (f *feed) relay(outer context.Context, layout wire.Layout, moved <-chan struct{}) error {
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	go func() {
		select {
		case <-moved:
			cancel()
		case <-ctx.Done():
		}
	}()
	listener, err := f.resume(ctx, layout)
	for err == nil {
		var batch *wire.Changes
		batch, err = listener.Next()
		if err == nil {
			err = f.pass(batch)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func nextBatch(stream wire.Stream) (*wire.Changes, error) {
	reply, err := stream.Next()
	return reply.(*wire.Changes), err
}

// resume returns Oxia's notifications, once the client has all that came before them.
func (f *feed) resume(ctx context.Context, layout wire.Layout) (*wire.Listener, error) {
	listener, head, err := f.options.Client.Listen(ctx, f.shard)
	if err != nil {
		return nil, err
	}
	// Even a client that is at the head needs its print checked, since a restored shard can be at the same offset.
	mayCatchUp := f.at.print != 0 && f.at.offset <= head
	if mayCatchUp && f.catchUp(ctx, head) {
		return listener, nil
	}
	return listener, f.replay(ctx, layout, head)
}

// catchUp passes on what Oxia still has up to an offset, and reports whether that was all.
func (f *feed) catchUp(ctx context.Context, head int64) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(resumeTime, cancel)
	defer silence.Stop()
	// Oxia trims from the start. So if it has the client's last, from the same history, it has all after that.
	stream, err := f.options.Client.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: f.shard, After: new(f.at.offset - 1)})
	if err != nil {
		return false
	}
	last, err := nextBatch(stream)
	if err != nil || last.Offset != f.at.offset || printOf(last.Time) != f.at.print {
		return false
	}
	for f.at.offset < head {
		silence.Reset(resumeTime)
		batch, err := nextBatch(stream)
		if err != nil {
			return false
		}
		if batch.Offset > head { // not every offset has a notification
			return true
		}
		if f.pass(batch) != nil {
			return false
		}
	}
	return true
}

// pass sends one of Oxia's batches.
func (f *feed) pass(batch *wire.Changes) error {
	f.at.offset, f.at.print = batch.Offset, printOf(batch.Time)
	return f.send(batch)
}

func (f *feed) send(batch *wire.Changes) error {
	sent := &wire.Changes{Shard: f.shard, Offset: f.at.encode(), Time: batch.Time, Changes: batch.Changes}
	if err := f.client.SendMsg(sent); err != nil {
		return err
	}
	f.state.Lock()
	defer f.state.Unlock()
	f.version = max(f.version, keys.Progress(batch.Changes))
	f.progress.Announce()
	return nil
}

// Notify returns once every client has been sent the notifications of all changes so far, or when ctx ends.
func (g *Gateway) Notify(ctx context.Context) {
	var feeds []*feed
	g.locked(func() {
		for f := range g.feeds {
			feeds = append(feeds, f)
		}
	})
	versions, err := g.keys.Stir(ctx)
	if err != nil {
		return // a client catches up when Oxia is back
	}
	for _, f := range feeds {
		f.await(ctx, versions[f.shard])
	}
}

func (f *feed) await(ctx context.Context, version int64) {
	for {
		f.state.Lock()
		isSent, progress := f.version >= version, f.progress.Next()
		f.state.Unlock()
		if isSent {
			return
		}
		select {
		case <-progress:
		case <-f.client.Context().Done():
			return
		case <-ctx.Done():
			return
		}
	}
}
