package zookeeper

import (
	"context"
	"errors"
	"fmt"

	"geosync/internal/store"
)

// lease holds for as long as its election znode exists.
type lease struct {
	name    string // of that znode
	session *session
	reader  reader
	writer  *writer // its fence is the election znode, and its note the checkpoint
	held    context.Context
	lose    context.CancelFunc
}

func newLease(s *Store, session *session, name string) *lease {
	znode := s.election() + "/" + name
	l := &lease{
		name:    name,
		session: session,
		reader:  reader{store: s, conn: session.reads},
		writer:  &writer{store: s, session: session, fence: znode, note: s.checkpoint()},
	}
	l.held, l.lose = context.WithCancel(session.ctx)
	go func() {
		defer l.lose()
		for {
			if err := session.awaitChange(l.held, znode); err != nil {
				s.options.Logger.Debug("the lease ended", "znode", znode, "cause", err)
				return
			}
		}
	}()
	return l
}

func (l *lease) Lost() <-chan struct{} { return l.held.Done() }

func (l *lease) Resign() { l.session.close() }

func (l *lease) Apply(ctx context.Context, changes []store.Op, checkpoint []byte) ([]store.Stat, error) {
	if l.held.Err() != nil {
		return nil, store.ErrDeposed
	}
	stats, err := l.writer.apply(ctx, changes, checkpoint)
	if errors.Is(err, errNoFence) {
		l.lose()
		return nil, store.ErrDeposed
	}
	if errors.Is(err, errReplaced) {
		l.lose()
		return nil, fmt.Errorf("%w: %w", store.ErrDeposed, err)
	}
	return stats, err
}

// whileHeld returns what read does, or ErrDeposed if the lease has ended by then.
func whileHeld[T any](l *lease, read func() (T, error)) (none T, _ error) {
	if l.held.Err() != nil {
		return none, store.ErrDeposed
	}
	value, err := read()
	switch {
	case l.held.Err() == nil:
		return value, err
	case err == nil:
		return none, store.ErrDeposed
	}
	return none, fmt.Errorf("%w: %w", store.ErrDeposed, err)
}

// synced is whileHeld, once the session has caught up with every write.
func synced[T any](ctx context.Context, l *lease, read func() (T, error)) (T, error) {
	return whileHeld(l, func() (none T, _ error) {
		if err := l.session.sync(ctx); err != nil {
			return none, err
		}
		return read()
	})
}

func (l *lease) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	before := l.writer.noted.Load()
	if before == nil {
		return synced(ctx, l, func() ([]store.Node, error) {
			nodes, _, err := l.read(ctx, paths)
			return nodes, err
		})
	}
	// The last Apply was this session's, unless the checkpoint shows otherwise. So the read's own sync is enough.
	return whileHeld(l, func() ([]store.Node, error) {
		nodes, checkpoint, err := l.read(ctx, paths)
		if err == nil && !isOwnNote(checkpoint.Stat, before, l.writer.noted.Load()) {
			l.lose() // a store that is restored under a live session would otherwise read as direct edits
			return nil, errReplaced
		}
		return nodes, err
	})
}

// read also returns the checkpoint. It looks at the election znode after the data, since the watch may tell of its end too late.
func (l *lease) read(ctx context.Context, paths []string) (_ []store.Node, checkpoint store.Node, _ error) {
	cluster := l.reader.store.options.Cluster
	nodes, witnessed, err := l.reader.read(ctx, paths, store.CheckpointPath(cluster), store.ElectionPath(cluster)+"/"+l.name)
	if err != nil {
		return nil, checkpoint, err
	}
	checkpoint, own := witnessed[0], witnessed[1]
	if !own.Exists {
		return nil, checkpoint, store.ErrDeposed
	}
	return nodes, checkpoint, nil
}

// Peek is Read without the questions about ACLs.
func (l *lease) Peek(ctx context.Context, paths []string) ([]store.Node, error) {
	return synced(ctx, l, func() ([]store.Node, error) { return l.reader.peek(ctx, paths) })
}

func (l *lease) Checkpoint(ctx context.Context) ([]byte, error) {
	return synced(ctx, l, func() ([]byte, error) { return l.reader.checkpoint(ctx) })
}

func (l *lease) Walk(ctx context.Context, tree store.Tree, visit func([]string) error) error {
	_, err := synced(ctx, l, func() (any, error) {
		return nil, l.reader.walk(ctx, []string{tree.Root}, tree.Depth, tree.Spares, visit)
	})
	return err
}
