package zookeeper

import (
	"context"
	"errors"
	"math"
	"path"
	"sync"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

func (l *lease) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	return complete(ctx, l, paths, l.survey(ctx, paths).open, l.readEach)
}

// complete has an answer for each path: from a survey if that knows it, and else from the lease's own session.
func complete[T any](ctx context.Context, l *lease, paths []string,
	surveyed func(real string) (T, bool), ask func(context.Context, []string) ([]T, error),
) ([]T, error) {
	answers := make([]T, len(paths))
	var places []int
	var rest []string
	for i, p := range paths {
		var known bool
		answers[i], known = surveyed(l.store.real(p))
		if !known {
			places, rest = append(places, i), append(rest, p)
		}
	}
	if len(rest) == 0 && len(paths) > 0 && l.held.Err() == nil {
		return answers, nil
	}
	err := l.reading(ctx, func() error {
		others, err := ask(ctx, rest)
		for i, answer := range others {
			answers[places[i]] = answer
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return answers, nil
}

// survey returns nothing if the checkpoint is no longer the one that this lease wrote.
func (l *lease) survey(ctx context.Context, paths []string) survey {
	wrote := l.wrote.Load()
	read := func(ctx context.Context, s survey, link *wire.Link, zxid int64) error {
		return s.readWithACLs(ctx, link, zxid, l.note, l.store.realAll(paths))
	}
	if wrote == 0 || l.note != l.store.checkpoint() {
		return l.surveyMany(ctx, paths, read)
	}
	if found := l.session.bulk.survey(ctx, wrote, read); int64(found.nodes[l.note].Stat.Modified) == wrote {
		return found
	}
	return survey{}
}

// surveyMany first asks for the zxid of the last Apply of any lease, which few paths are not worth.
func (l *lease) surveyMany(ctx context.Context, paths []string, read surveyor) survey {
	var checkpoint store.Node
	if len(paths) <= fewPaths || l.reading(ctx, func() (err error) {
		checkpoint, err = l.session.stat(ctx, l.store.checkpoint())
		return err
	}) != nil {
		return survey{}
	}
	return l.session.bulk.survey(ctx, int64(checkpoint.Stat.Modified), read)
}

// readEach also finds out what an ACL that is not open to all allows this session.
func (l *lease) readEach(ctx context.Context, paths []string) ([]store.Node, error) {
	var asked sync.Map // siblings share the question about their parent
	perms := func(p string) (int32, error) {
		ask, _ := asked.LoadOrStore(p, sync.OnceValues(func() (int32, error) {
			return l.session.worldPerms(ctx, l.store.real(p))
		}))
		return ask.(func() (int32, error))()
	}
	var reads errgroup.Group
	reads.Go(func() error { return l.checkUntouched(ctx) })
	nodes, err := each(ctx, paths, func(ctx context.Context, p string) (store.Node, error) {
		node, err := l.peek(ctx, p)
		if err != nil {
			return node, err
		}
		return l.withRights(ctx, p, node, perms)
	})
	return nodes, errors.Join(reads.Wait(), err)
}

// checkUntouched ends the lease if another has written the checkpoint. A store
// that is restored under a live session would otherwise read as direct edits.
func (l *lease) checkUntouched(ctx context.Context) error {
	wrote := l.wrote.Load()
	if wrote == 0 || l.note != l.store.checkpoint() {
		return nil
	}
	node, err := l.session.stat(ctx, l.note)
	if err == nil && int64(node.Stat.Modified) != wrote && l.wrote.Load() == wrote {
		l.lose()
		return errors.New("its checkpoint was replaced")
	}
	return err
}

// Peek is Read without the questions about ACLs.
func (l *lease) Peek(ctx context.Context, paths []string) ([]store.Node, error) {
	found := l.surveyMany(ctx, paths, func(ctx context.Context, s survey, link *wire.Link, zxid int64) error {
		return s.read(ctx, link, zxid, wire.OpGetData, l.store.realAll(paths), nil)
	})
	return complete(ctx, l, paths, found.node, func(ctx context.Context, paths []string) ([]store.Node, error) { return each(ctx, paths, l.peek) })
}

func (l *lease) peek(ctx context.Context, p string) (store.Node, error) {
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
