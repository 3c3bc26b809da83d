package zookeeper

import (
	"context"
	"errors"
	"slices"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/watch"
)

// syncedObserver returns the observer's session, once it has caught up with every write.
func (s *Store) syncedObserver(ctx context.Context) (*session, error) {
	session, err := s.observe()
	if err != nil {
		return nil, err
	}
	return session, session.sync(ctx)
}

// unfenced reads with no lease.
func unfenced[T any](ctx context.Context, s *Store, read func(reader) (T, error)) (none T, _ error) {
	session, err := s.syncedObserver(ctx)
	if err != nil {
		return none, err
	}
	return read(reader{store: s, conn: session.reads})
}

// Checkpoint implements store.Reader.
func (s *Store) Checkpoint(ctx context.Context) ([]byte, error) {
	return unfenced(ctx, s, func(r reader) ([]byte, error) { return r.checkpoint(ctx) })
}

// Read implements store.Reader.
func (s *Store) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	return unfenced(ctx, s, func(r reader) ([]store.Node, error) {
		nodes, _, err := r.read(ctx, paths)
		return nodes, err
	})
}

// Peek is Read without the questions about ACLs.
func (s *Store) Peek(ctx context.Context, paths []string) ([]store.Node, error) {
	return unfenced(ctx, s, func(r reader) ([]store.Node, error) { return r.peek(ctx, paths) })
}

// Walk implements store.Walker.
func (s *Store) Walk(ctx context.Context, tree store.Tree, visit func([]string) error) error {
	_, err := unfenced(ctx, s, func(r reader) (any, error) {
		return nil, r.walk(ctx, []string{tree.Root}, tree.Depth, tree.Spares, visit)
	})
	return err
}

// ApplyWhile implements store.Store.
func (s *Store) ApplyWhile(ctx context.Context, guard string, changes []store.Op) ([]store.Stat, error) {
	session, err := s.observe()
	if err != nil {
		return nil, err
	}
	w := &writer{store: s, session: session, fence: s.real(guard), note: s.home()}
	stats, err := w.apply(ctx, changes, []byte{})
	if errors.Is(err, errNoFence) {
		return nil, store.ErrNoGuard
	}
	return stats, err
}

// DeposeAll implements store.Store.
func (s *Store) DeposeAll(ctx context.Context) error {
	session, err := s.syncedObserver(ctx)
	if err != nil {
		return err
	}
	names, err := s.candidates(ctx, session)
	for _, name := range slices.Backward(names) {
		if err == nil {
			err = session.remove(ctx, s.election()+"/"+name)
		}
	}
	return s.keyring.explain(err)
}

// Watch implements store.Store.
func (s *Store) Watch(ctx context.Context, listener store.Listener) { s.watcher.Run(ctx, listener) }

// Flush implements store.Store.
func (s *Store) Flush(ctx context.Context) bool { return s.watcher.Flush(ctx) }

// Journal returns the changes that Watch has seen lately, for a gateway.
func (s *Store) Journal() *watch.Watcher { return s.watcher }
