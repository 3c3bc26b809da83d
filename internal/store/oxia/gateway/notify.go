package gateway

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
	"geosync/internal/wait"
)

// A client resumes after the last offset that it got, and ignores any that is not higher. Oxia does not say
// when it has trimmed what came next, and a wipe lowers its offsets. So clients get offsets of the gateway's own:
// Oxia's in the lower bits, and above them a count of the batches that gateways have made up for this client.
const offsetBits = 40

const (
	// resumeTime is how long Oxia may take to send a notification that it has.
	resumeTime = time.Second
	// replayBatch and replayDepth bound the keys of one batch that is made up, and their depth below /admin.
	replayBatch = 2000
	replayDepth = 7
	// unknown is an offset from which nothing can be resumed.
	unknown = -2
)

// feed is one client's notifications of one shard.
type feed struct {
	*Gateway
	client grpc.ServerStream
	shard  int64
	madeUp int64

	offset int64  // Oxia's last that the client has
	stamp  uint64 // the time of its batch, or 0 if that is not known

	state    sync.Mutex
	version  int64 // the highest that it has been told of
	progress wait.Broadcast
}

// notify keeps the client's stream through Oxia's outages, since a client waits longer after each error that it has ever met.
func (g *Gateway) notify(request *wire.ChangesRequest, stream grpc.ServerStream) error {
	ctx, cancel := g.whileOpen(stream)
	defer cancel()
	f := &feed{Gateway: g, client: stream, shard: request.Shard, offset: unknown, version: -1}
	if after := request.GetAfter(); after > 0 {
		f.madeUp, f.offset = after>>offsetBits, after&(1<<offsetBits-1)+unknown
	}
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
	stream, err := f.resume(ctx, layout)
	for err == nil {
		var batch *wire.Changes
		batch, err = next(stream)
		if err == nil {
			err = f.send(batch)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func next(stream wire.Stream) (*wire.Changes, error) {
	reply, err := stream.Next()
	return reply.(*wire.Changes), err
}

// resume returns Oxia's stream, once the client has all that came before it.
func (f *feed) resume(ctx context.Context, layout wire.Layout) (wire.Stream, error) {
	stream, err := f.options.Client.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: f.shard})
	if err != nil {
		return stream, err
	}
	head, err := next(stream)
	if err != nil {
		return stream, err
	}
	if f.offset != unknown && f.offset < head.Offset {
		f.catchUp(ctx, head.Offset)
	}
	if f.offset != head.Offset {
		err = f.replay(ctx, layout, head.Offset)
	}
	return stream, err
}

// catchUp passes on what Oxia still has up to an offset. It stops short wherever some may be missing.
func (f *feed) catchUp(ctx context.Context, head int64) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(resumeTime, cancel)
	defer silence.Stop()
	// Oxia trims from the start. So if it has the client's last, it has all after that.
	stream, err := f.options.Client.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: f.shard, After: new(max(f.offset-1, -1))})
	for isWhole := false; err == nil && f.offset < head; silence.Reset(resumeTime) {
		var batch *wire.Changes
		batch, err = next(stream)
		isWhole = isWhole || batch.Offset <= f.offset+1
		switch {
		case err != nil || !isWhole:
			return
		case batch.Offset == f.offset && f.stamp != 0 && batch.Time != f.stamp: // the shard has another history
			return
		case batch.Offset > head: // not every offset has a notification
			f.offset, f.stamp = head, 0
		case batch.Offset > f.offset:
			err = f.send(batch)
		}
	}
}

// replay tells the client that every key of the shard under /admin has changed. A client with no offset gets
// that too, since one that follows a split looks like a new one.
func (f *feed) replay(ctx context.Context, layout wire.Layout, head int64) error {
	// Read first, since the log forgets a delete when the key is made again.
	deleted := slices.DeleteFunc(f.options.Deleted(), func(path string) bool { return layout.Of(path) != f.shard })
	if err := f.makeUp(deleted, wire.Event_DELETED); err != nil {
		return err
	}
	for depth := 1; depth <= replayDepth; depth++ {
		call := &wire.Call{Method: wire.List, Request: wire.Level(f.shard, "/admin", depth)}
		f.options.Client.Do(ctx, call)
		if call.Err != nil {
			return call.Err
		}
		// A broker forgets its lists for the one kind, and applies policies to its topics for the other.
		for _, kind := range []wire.Event_Kind{wire.Event_CREATED, wire.Event_MODIFIED} {
			if err := f.makeUp(wire.Gather(call, (*wire.Names).GetKeys), kind); err != nil {
				return err
			}
		}
	}
	f.madeUp++
	return f.send(&wire.Changes{Offset: head})
}

func (f *feed) makeUp(paths []string, kind wire.Event_Kind) error {
	for chunk := range slices.Chunk(paths, replayBatch) {
		batch := &wire.Changes{Offset: unknown}
		for i := range chunk {
			batch.Changes = append(batch.Changes, &wire.Change{Key: &chunk[i], Event: &wire.Event{Kind: kind, Version: new(int64)}})
		}
		f.madeUp++
		f.front.Injected.Add(float64(len(chunk)))
		if err := f.send(batch); err != nil {
			return err
		}
	}
	return nil
}

func (f *feed) send(batch *wire.Changes) error {
	f.offset, f.stamp = batch.Offset, batch.Time
	sent := &wire.Changes{Shard: f.shard, Offset: f.madeUp<<offsetBits | (f.offset - unknown), Time: batch.Time, Changes: batch.Changes}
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
