package zookeeper

import (
	"context"
	"errors"
	"slices"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/watch"
)

// guarded gives access on the observer's session. Its multis check a znode in
// place of an election's, and set that one's data in place of the checkpoint.
func (s *Store) guarded(guard string) (*lease, error) {
	session, err := s.observe()
	if err != nil {
		return nil, err
	}
	return &lease{store: s, session: session, znode: s.real(guard), note: s.real(guard), held: session.life, lose: func() {}}, nil
}

func unfenced[T any](s *Store, read func(*lease) (T, error)) (none T, _ error) {
	l, err := s.guarded(store.Home(s.options.Cluster))
	if err != nil {
		return none, err
	}
	return read(l)
}

// Checkpoint implements store.Reader.
func (s *Store) Checkpoint(ctx context.Context) ([]byte, error) {
	return unfenced(s, func(l *lease) ([]byte, error) { return l.Checkpoint(ctx) })
}

// Read implements store.Reader.
func (s *Store) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	return unfenced(s, func(l *lease) ([]store.Node, error) { return l.Read(ctx, paths) })
}

// Peek is Read without the questions about ACLs.
func (s *Store) Peek(ctx context.Context, paths []string) ([]store.Node, error) {
	return unfenced(s, func(l *lease) ([]store.Node, error) { return l.Peek(ctx, paths) })
}

// List implements store.Reader.
func (s *Store) List(ctx context.Context, root string, depth int) ([]string, error) {
	return unfenced(s, func(l *lease) ([]string, error) { return l.List(ctx, root, depth) })
}

// ListSome is List, but on the last level only with the children of wanted parents.
func (s *Store) ListSome(ctx context.Context, root string, depth int, wanted func(parent string) bool) ([]string, error) {
	return unfenced(s, func(l *lease) ([]string, error) { return l.ListSome(ctx, root, depth, wanted) })
}

// ApplyWhile implements store.Store.
func (s *Store) ApplyWhile(ctx context.Context, guard string, changes []store.Op) ([]store.Stat, error) {
	l, err := s.guarded(guard)
	if err != nil {
		return nil, err
	}
	stats, err := l.Apply(ctx, changes, []byte{})
	if errors.Is(err, store.ErrDeposed) {
		return nil, store.ErrNoGuard
	}
	return stats, err
}

// DeposeAll implements store.Store.
func (s *Store) DeposeAll(ctx context.Context) error {
	session, err := s.observe()
	if err != nil {
		return err
	}
	if err := session.sync(ctx); err != nil {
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
