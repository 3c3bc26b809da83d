package zkstore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"geosync/internal/store"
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

// Home returns the path under which geosync keeps its own znodes.
func (s *Store) Home() string { return "/geosync/" + s.options.Cluster }

// Beside gives access with no lease. An Apply then needs this znode to exist,
// and sets its data in place of the checkpoint.
func (s *Store) Beside(znode string) (store.Access, error) {
	session, err := s.observe()
	if err != nil {
		return nil, err
	}
	return &lease{store: s, session: session, znode: s.real(znode), note: s.real(znode), held: session.life, lose: func() {}}, nil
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
	err = l.reading(ctx, func() error {
		for level := []string{root}; depth > 0 && len(level) > 0; depth-- {
			if depth == 1 {
				level = slices.DeleteFunc(level, func(parent string) bool { return !wanted(parent) })
			}
			below, err := each(ctx, level, func(ctx context.Context, parent string) ([]string, error) {
				names, err := l.session.children(ctx, l.store.real(parent))
				for i, name := range names {
					names[i] = path.Join(parent, name)
				}
				if l.store.isOwn(l.store.real(parent)) { // a switch that cannot be read is not off
					return names, l.store.keyring.explain(except(err, zk.ErrNoNode))
				}
				return names, except(err, zk.ErrNoNode, zk.ErrNoAuth)
			})
			if err != nil {
				return err
			}
			level = slices.Concat(below...)
			all = append(all, level...)
		}
		return nil
	})
	slices.Sort(all)
	return all, err
}

func (l *lease) Read(ctx context.Context, paths []string) (nodes []store.Node, err error) {
	err = l.reading(ctx, func() error {
		var asked sync.Map // siblings share the question about their parent
		perms := func(p string) (int32, error) {
			ask, _ := asked.LoadOrStore(p, sync.OnceValues(func() (int32, error) {
				return l.session.worldPerms(ctx, l.store.real(p))
			}))
			return ask.(func() (int32, error))()
		}
		found := l.readInBulk(ctx, paths)
		var reads errgroup.Group
		reads.Go(func() error { return l.checkUntouched(ctx) })
		nodes, err = each(ctx, paths, func(ctx context.Context, p string) (store.Node, error) {
			if len(paths) <= fewPaths { // asking ahead saves a round trip, and is wasted on a missing znode
				var early sync.WaitGroup
				defer early.Wait()
				early.Go(func() { _, _ = perms(p) })
				early.Go(func() { _, _ = perms(path.Dir(p)) })
			}
			node, err := l.peek(ctx, p, found)
			if err != nil {
				return node, err
			}
			return l.withRights(ctx, p, node, perms)
		})
		return errors.Join(reads.Wait(), err)
	})
	return nodes, err
}

// checkUntouched ends the lease if another has written the checkpoint. A store
// that is restored under a live session would otherwise read as direct edits.
func (l *lease) checkUntouched(ctx context.Context) error {
	wrote := l.wrote.Load()
	if wrote == 0 || l.note != l.store.checkpoint() {
		return nil
	}
	node, err := l.session.stat(ctx, l.note)
	if err == nil && node.Stat.Mzxid != wrote && l.wrote.Load() == wrote {
		l.lose()
		return errors.New("its checkpoint was replaced")
	}
	return err
}

// Peek is Read without the questions about ACLs.
func (l *lease) Peek(ctx context.Context, paths []string) (nodes []store.Node, err error) {
	err = l.reading(ctx, func() error {
		found := l.readInBulk(ctx, paths)
		nodes, err = each(ctx, paths, func(ctx context.Context, p string) (store.Node, error) { return l.peek(ctx, p, found) })
		return err
	})
	return nodes, err
}

func (l *lease) readInBulk(ctx context.Context, paths []string) map[string]store.Node {
	if len(paths) <= fewPaths {
		return nil
	}
	checkpoint, err := l.session.stat(ctx, l.store.checkpoint())
	if err != nil {
		return nil
	}
	full := make([]string, len(paths))
	for i, p := range paths {
		full[i] = l.store.real(p)
	}
	return l.store.bulk.read(ctx, full, checkpoint.Stat.Mzxid)
}

func (l *lease) peek(ctx context.Context, p string, found map[string]store.Node) (store.Node, error) {
	node, ok := found[l.store.real(p)]
	if ok {
		return node, nil
	}
	node, err := l.session.get(ctx, l.store.real(p))
	if errors.Is(err, zk.ErrNoAuth) {
		node, err = l.session.stat(ctx, l.store.real(p))
		node.Hidden = node.Exists
	}
	return node, except(err, zk.ErrNoNode)
}

func (l *lease) withRights(ctx context.Context, p string, node store.Node, perms func(string) (int32, error)) (_ store.Node, err error) {
	forbids := func(guard string, right int32, op any) (bool, error) {
		granted, err := perms(guard)
		if err != nil || granted&right != 0 {
			return false, except(err, zk.ErrNoNode)
		}
		return l.refused(ctx, op)
	}
	if node.Exists {
		node.Immutable, err = forbids(p, zk.PermWrite, l.request(store.Op{Verb: store.Set, Path: p, Version: store.AnyVersion}))
		if err == nil {
			node.Pinned, err = forbids(path.Dir(p), zk.PermDelete, l.request(store.Op{Verb: store.Delete, Path: p, Version: store.AnyVersion}))
		}
		return node, err
	}
	top := p // the highest znode that a create would have to make
	for ; path.Dir(top) != top; top = path.Dir(top) {
		if _, err := perms(path.Dir(top)); !errors.Is(err, zk.ErrNoNode) {
			break
		}
	}
	node.Orphan = top != p
	node.Pinned, err = forbids(path.Dir(top), zk.PermCreate, l.request(store.Op{Verb: store.Create, Path: top}))
	return node, err
}

// refused asks whether an ACL forbids op, in a multi that cannot succeed.
func (l *lease) refused(ctx context.Context, op any) (bool, error) {
	results, err := repeat(ctx, l.session, func() ([]zk.MultiResponse, error) {
		return l.session.conn.Multi(op, &zk.CheckVersionRequest{Path: l.znode, Version: math.MaxInt32})
	})
	if len(results) == 0 {
		return false, err
	}
	return errors.Is(results[0].Error, zk.ErrNoAuth), nil
}

// each asks about paths side by side, and keeps the answers in order.
func each[T any](ctx context.Context, paths []string, ask func(context.Context, string) (T, error)) ([]T, error) {
	answers := make([]T, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(len(paths), parallelCalls) {
		group.Go(func() (err error) {
			for i := taken.Add(1) - 1; i < int64(len(paths)); i = taken.Add(1) - 1 {
				if answers[i], err = ask(ctx, paths[i]); err != nil {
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
