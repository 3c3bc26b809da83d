// Package oxia implements store.Store on Oxia. Package keys reads and writes, and this one adds the election and the watch.
//
// Its own keys lie under /geosync/CLUSTER, as docs/formats.md lists them.
package oxia

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
)

// minSessionTimeout is the least that Oxia grants.
const minSessionTimeout = 2 * time.Second

// Options say which store to use.
type Options struct {
	wire.Options
	Cluster        string
	SessionTimeout time.Duration // 10 s if zero
	Logger         *slog.Logger
}

// Store is a store.Store.
type Store struct {
	keys.Keys
	client  *wire.Client
	watcher *watcher
	options Options
	id      string // starts the names of this process's candidates
	ctx     context.Context
	end     context.CancelFunc

	mu        sync.Mutex
	candidate *candidate // of the latest campaign
}

var _ store.Store = (*Store)(nil)

// Open returns a Store, which connects when it is first used.
func Open(options Options) *Store {
	options.SessionTimeout = max(cmp.Or(options.SessionTimeout, 10*time.Second), minSessionTimeout)
	s := &Store{client: wire.NewClient(options.Options), options: options, id: rand.Text()}
	s.Keys = keys.Keys{Transport: s.client, Cluster: options.Cluster}
	s.watcher = newWatcher(s.client, options.Cluster, options.Logger, "/admin")
	s.ctx, s.end = context.WithCancel(context.Background())
	return s
}

// Client is the store's connection, for a gateway.
func (s *Store) Client() *wire.Client { return s.client }

// Close ends any lease, and frees the connections.
func (s *Store) Close() {
	s.replace(nil)
	s.end()
	s.client.Close()
}

// Ping implements store.Store. It asks every shard.
func (s *Store) Ping(ctx context.Context) error {
	if _, err := s.Read(ctx, []string{store.Home(s.Cluster)}); err != nil {
		return fmt.Errorf("read from Oxia: %w", err)
	}
	return nil
}

// Capacity implements store.Store. Oxia takes more than brokers read.
func (s *Store) Capacity(context.Context) (int, error) { return store.MaxCapacity, nil }

// MakeHome implements store.Store.
func (s *Store) MakeHome(ctx context.Context) error {
	if _, err := s.Apply(ctx, store.Op{Verb: store.Create, Path: store.Home(s.Cluster)}); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

// Watch implements store.Store.
func (s *Store) Watch(ctx context.Context, listener store.Listener) { s.watcher.Run(ctx, listener) }

// Flush implements store.Store.
func (s *Store) Flush(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if !s.watcher.isSet() {
		return false
	}
	versions, err := s.Stir(ctx)
	for shard, version := range versions {
		if !s.watcher.await(ctx, shard, version) {
			return false
		}
	}
	return err == nil
}
