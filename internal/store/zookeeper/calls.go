package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// parallelCalls bounds the znodes that each asks about at once.
const parallelCalls = 128

var openACL = zk.WorldACL(zk.PermAll)

// sync makes the session, and so its reads, catch up with the ensemble's leader and with any write of its own.
func (s *session) sync(ctx context.Context) error {
	_, err := repeat(ctx, s, func() (string, error) { return s.conn.Sync("/") })
	return err
}

func (s *session) get(ctx context.Context, path string) (store.Node, error) {
	return repeat(ctx, s, func() (store.Node, error) {
		data, stat, err := s.conn.Get(path)
		if err != nil {
			return store.Node{}, err
		}
		return wire.Stat(*stat).Node(data), nil
	})
}

// stat finds a znode without its data. Newer servers withhold even the Stat of
// one that may not be read.
func (s *session) stat(ctx context.Context, path string) (store.Node, error) {
	return repeat(ctx, s, func() (store.Node, error) {
		exists, stat, err := s.conn.Exists(path)
		if errors.Is(err, zk.ErrNoAuth) {
			return store.Node{Exists: true}, nil
		}
		if err != nil || !exists {
			return store.Node{}, err
		}
		return wire.Stat(*stat).Node(nil), nil
	})
}

func (s *session) children(ctx context.Context, path string) ([]string, error) {
	return repeat(ctx, s, func() ([]string, error) {
		names, _, err := s.conn.Children(path)
		return names, err
	})
}

func (s *session) acl(ctx context.Context, path string) ([]zk.ACL, error) {
	return repeat(ctx, s, func() ([]zk.ACL, error) {
		acl, _, err := s.conn.GetACL(path)
		return acl, err
	})
}

// worldPerms returns the rights that a znode grants to everyone, as far as its
// ACL may be read.
func (s *session) worldPerms(ctx context.Context, path string) (int32, error) {
	return repeat(ctx, s, func() (int32, error) {
		acl, _, err := s.conn.GetACL(path)
		if errors.Is(err, zk.ErrNoAuth) {
			return 0, nil
		}
		return worldPerms(acl), err
	})
}

// awaitChange waits until a znode may have changed or gone, or returns zk.ErrNoNode
// if it is gone already. A session has one such wait at a time. It avoids the
// library's watches, whose renewal races with replies for the last zxid.
func (s *session) awaitChange(ctx context.Context, path string) error {
	s.mu.Lock()
	changed := s.changed.Next()
	s.mu.Unlock()
	s.toWatch.Store(&path)
	if _, err := s.get(ctx, path); err != nil {
		return err
	}
	select {
	case <-changed:
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// ensure makes an empty znode unless it exists.
func (s *session) ensure(ctx context.Context, path string, acl []zk.ACL) error {
	if node, err := s.stat(ctx, path); err != nil || node.Exists {
		return err
	}
	_, err := repeat(ctx, s, func() (string, error) { return s.conn.Create(path, []byte{}, zk.FlagPersistent, acl) })
	return except(err, zk.ErrNodeExists)
}

func (s *session) remove(ctx context.Context, path string) error {
	_, err := repeat(ctx, s, func() (any, error) { return nil, s.conn.Delete(path, store.AnyVersion) })
	return except(err, zk.ErrNoNode)
}

// except returns err unless it is one of the expected ones.
func except(err error, expected ...error) error {
	for _, e := range expected {
		if errors.Is(err, e) {
			return nil
		}
	}
	return err
}

// each asks about paths side by side, and keeps the answers in order.
func each[T any](ctx context.Context, paths []string, ask func(context.Context, string) (T, error)) ([]T, error) {
	answers := make([]T, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(len(paths), parallelCalls) {
		group.Go(func() (err error) {
			for i := taken.Add(1) - 1; i < int64(len(paths)); i = taken.Add(1) - 1 {
				answers[i], err = ask(ctx, paths[i])
				if err != nil {
					return fmt.Errorf("read %s: %w", paths[i], err)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return answers, nil
}
