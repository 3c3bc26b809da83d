package gateway

import (
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"geosync/internal/store/oxia/wire"
)

const (
	replayBatch = 2000 // keys
	replayDepth = 7    // levels below /admin

	noOffsetsLeft = "a broker has connected to geosync too often to hear of changes: restart it, and see what cuts its idle streams"
)

// noteRead remembers the keys that a client may now have cached, and of whose delete the log would not know.
func (g *Gateway) noteRead(call *wire.Call) {
	gets := call.Request.(*wire.ReadRequest).Gets
	for i, record := range wire.Gather(call, (*wire.Records).GetRecords) {
		if record.Status != wire.Status_OK || i >= len(gets) {
			continue
		}
		path := gets[i].Key
		if strings.HasPrefix(path, "/admin/") && strings.Count(path, "/") <= replayDepth+1 && !g.options.Logged(path) {
			g.locked(func() { g.localKeys[path] = true })
		}
	}
}

// replay tells the client that every key of the shard under /admin has changed. A client with no offset gets
// that too, since one that follows a split looks like a new one.
func (f *feed) replay(ctx context.Context, layout wire.Layout, head int64) error {
	if f.at.phase >= lastPhase {
		f.front.Warn(noOffsetsLeft, "shard", f.shard)
		return status.Error(codes.OutOfRange, noOffsetsLeft)
	}
	if !f.at.isReplaying() {
		f.at = bookmark{phase: f.at.phase + 1}
	}
	isElsewhere := func(path string) bool { return layout.Of(path) != f.shard }
	var unlisted map[string]bool
	f.locked(func() { unlisted = maps.Clone(f.localKeys) })
	// Read first, since the log forgets a delete when the key is made again.
	deleted := slices.DeleteFunc(f.options.Deleted(), isElsewhere)
	if err := f.inject(deleted, wire.Event_DELETED); err != nil {
		return err
	}
	for depth := 1; depth <= replayDepth; depth++ {
		call := &wire.Call{Method: wire.List, Request: wire.Level(f.shard, "/admin", depth)}
		f.options.Client.Do(ctx, call)
		if call.Err != nil {
			return call.Err
		}
		paths := wire.Gather(call, (*wire.Names).GetKeys)
		for _, path := range paths {
			delete(unlisted, path)
		}
		// A broker forgets its lists for the one kind, and applies policies to its topics for the other.
		for _, kind := range []wire.Event_Kind{wire.Event_CREATED, wire.Event_MODIFIED} {
			if err := f.inject(paths, kind); err != nil {
				return err
			}
		}
	}
	gone := slices.DeleteFunc(slices.Sorted(maps.Keys(unlisted)), isElsewhere)
	if err := f.inject(gone, wire.Event_DELETED); err != nil {
		return err
	}
	f.at = bookmark{phase: f.at.phase + 1, offset: head}
	return f.send(&wire.Changes{})
}

// inject sends events that are not Oxia's.
func (f *feed) inject(paths []string, kind wire.Event_Kind) error {
	for chunk := range slices.Chunk(paths, replayBatch) {
		batch := &wire.Changes{}
		for i := range chunk {
			batch.Changes = append(batch.Changes, &wire.Change{Key: &chunk[i], Event: &wire.Event{Kind: kind, Version: new(int64)}})
		}
		f.at.offset++
		f.front.Injected.Add(float64(len(chunk)))
		if err := f.send(batch); err != nil {
			return err
		}
	}
	return nil
}
