package oxia

import (
	"context"

	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
)

// Local is a namespace that geosync only reads: the brokers' local store, or BookKeeper's.
type Local struct{ watcher *watcher }

// OpenLocal connects when it is first used. Either Run or Close frees it.
func OpenLocal(options Options, roots ...string) Local {
	return Local{newWatcher(wire.NewClient(options.Options), options.Cluster, options.Logger, roots...)}
}

// Close frees the connections.
func (l Local) Close() { l.watcher.client.Close() }

// Run implements store.Watched.
func (l Local) Run(ctx context.Context, listener store.Listener) {
	defer l.Close()
	l.watcher.Run(ctx, listener)
}

// Flush implements store.Watched.
func (l Local) Flush(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	_, err := l.watcher.keys.Read(ctx, l.watcher.roots) // which asks every shard
	return err == nil && l.watcher.isSet()
}

// Sync has nothing to do, since every read goes to a shard's leader.
func (Local) Sync(context.Context) error { return nil }

// Read implements store.Watched.
func (l Local) Read(ctx context.Context, path string) ([]byte, error) {
	records, err := l.watcher.keys.Get(ctx, path)
	if err != nil || records[0] == nil {
		return nil, err
	}
	return append([]byte{}, records[0].Value...), nil
}

// Exists reports whether a key does.
func (l Local) Exists(ctx context.Context, path string) (bool, error) {
	data, err := l.Read(ctx, path)
	return data != nil, err
}

// Children implements store.Watched.
func (l Local) Children(ctx context.Context, path string) ([]string, error) {
	names, err := store.List(ctx, l.watcher.keys, path, 1)
	for i, name := range names {
		names[i] = name[len(path)+1:]
	}
	return names, err
}
