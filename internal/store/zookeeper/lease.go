package zookeeper

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// lease holds for as long as its election znode exists.
type lease struct {
	store   *Store
	session *session
	znode   string
	note    string // the znode that takes the data of each Apply
	held    context.Context
	lose    context.CancelFunc
	// wrote is the zxid of this lease's last checkpoint, or 0 while that is not known.
	wrote atomic.Int64
}

func newLease(s *Store, session *session, znode string) *lease {
	l := &lease{store: s, session: session, znode: znode, note: s.checkpoint()}
	l.held, l.lose = context.WithCancel(session.life)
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

// reading runs reads against a server that has caught up with every write.
func (l *lease) reading(ctx context.Context, read func() error) error {
	if l.held.Err() != nil {
		return store.ErrDeposed
	}
	err := l.session.sync(ctx)
	if err == nil {
		err = read()
	}
	if err != nil && l.held.Err() != nil {
		return fmt.Errorf("%w: %w", store.ErrDeposed, err)
	}
	return err
}

func (l *lease) Checkpoint(ctx context.Context) (checkpoint []byte, err error) {
	err = l.reading(ctx, func() error {
		node, err := l.session.get(ctx, l.store.checkpoint())
		if len(node.Data) > 0 {
			checkpoint = node.Data
		}
		return l.store.keyring.explain(except(err, zk.ErrNoNode))
	})
	return checkpoint, err
}

func (l *lease) List(ctx context.Context, root string, depth int) ([]string, error) {
	return l.ListSome(ctx, root, depth, func(string) bool { return true })
}

// ListSome is List, but on the last level only with the children of wanted parents.
func (l *lease) ListSome(ctx context.Context, root string, depth int, wanted func(parent string) bool) (all []string, err error) {
	for level := []string{root}; depth > 0 && len(level) > 0; depth-- {
		if depth == 1 {
			level = slices.DeleteFunc(level, func(parent string) bool { return !wanted(parent) })
		}
		above := len(all)
		for parents := range slices.Chunk(level, listChunk) {
			families, err := l.families(ctx, parents)
			if err != nil {
				return nil, err
			}
			for i, names := range families {
				for _, name := range names {
					all = append(all, strings.TrimSuffix(parents[i], "/")+"/"+name)
				}
			}
		}
		level = slices.Clone(all[above:])
	}
	slices.Sort(all)
	return all, nil
}

// families returns the names of each parent's children.
func (l *lease) families(ctx context.Context, parents []string) ([][]string, error) {
	found := l.surveyMany(ctx, parents, func(ctx context.Context, s survey, link *wire.Link, zxid int64) error {
		return s.read(ctx, link, zxid, wire.OpGetChildren, l.store.realAll(parents), nil)
	})
	return complete(ctx, l, parents, found.family, func(ctx context.Context, parents []string) ([][]string, error) {
		return each(ctx, parents, func(ctx context.Context, parent string) ([]string, error) {
			names, err := l.session.children(ctx, l.store.real(parent))
			if l.store.isOwn(l.store.real(parent)) { // a switch that cannot be read is not off
				return names, l.store.keyring.explain(except(err, zk.ErrNoNode))
			}
			return names, except(err, zk.ErrNoNode, zk.ErrNoAuth)
		})
	})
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
