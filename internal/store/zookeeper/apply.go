package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

const (
	maxRequestBytes = 0xfffff // ZooKeeper's default jute.maxbuffer
	// maxAttempts bounds the races with others who make or reap containers.
	maxAttempts = 6
	// container extends store's verbs: it makes a create's missing ancestor.
	container = store.Delete + 1
)

// errAncestors means that a multi failed because containers came or went.
var errAncestors = fmt.Errorf("%w: its ancestors keep changing", store.ErrConflict)

func (l *lease) Apply(ctx context.Context, changes []store.Op, checkpoint []byte) ([]store.Stat, error) {
	for _, op := range changes {
		if _, err := wire.ParseAttrs(op.Attrs); err != nil {
			return nil, fmt.Errorf("%s: %w: its attrs are no ZooKeeper's ACL", op.Path, store.ErrConflict)
		}
	}
	ops := changes // mostly every parent exists, and one round trip does it
	for attempt := 1; ; attempt++ {
		stats, err := l.commit(ctx, ops, checkpoint)
		if !errors.Is(err, errAncestors) || attempt == maxAttempts {
			return stats, err
		}
		ops, err = l.withContainers(ctx, changes)
		if err != nil {
			return nil, err
		}
		if l.requestBytes(ops)+len(checkpoint) > maxRequestBytes {
			ops, err = l.makeContainersAhead(ctx, ops)
			if err != nil {
				return nil, err
			}
		}
	}
}

// commit sends ops with the checkpoint, and returns the stats of all but the containers.
func (l *lease) commit(ctx context.Context, ops []store.Op, checkpoint []byte) ([]store.Stat, error) {
	if size := l.requestBytes(ops) + len(checkpoint); size > maxRequestBytes {
		return nil, fmt.Errorf("a write of %d bytes is more than the %d that ZooKeeper takes", size, maxRequestBytes)
	}
	wrote := l.wrote.Swap(0)
	results, err := l.multi(ctx, &zk.SetDataRequest{Path: l.note, Data: checkpoint, Version: store.AnyVersion}, ops)
	if errors.Is(err, store.ErrConflict) {
		l.wrote.Store(wrote)
	}
	if err != nil {
		return nil, err
	}
	l.wrote.Store(results[0].Stat.Mzxid)
	// All operations of a multi share one zxid and one time.
	zxid, now := results[0].Stat.Mzxid, results[0].Stat.Mtime
	results = results[1:]
	stats := make([]store.Stat, 0, len(ops))
	for i, op := range ops {
		switch {
		case op.Verb == store.Create:
			stats = append(stats, wire.Stat{Czxid: zxid, Mzxid: zxid, Pzxid: zxid, Ctime: now, Mtime: now, DataLength: int32(len(op.Data))}.Neutral())
		case op.Verb == store.Delete:
			stats = append(stats, store.Stat{})
		case op.Verb == store.Set && i < len(results):
			stats = append(stats, wire.Stat(*results[i].Stat).Neutral())
		case op.Verb == store.Set: // its result came after a container's
			node, err := l.session.stat(ctx, l.store.real(op.Path))
			if err != nil {
				return nil, err
			}
			if int64(node.Stat.Modified) != zxid {
				return nil, fmt.Errorf("%s changed again before its new version could be read", op.Path)
			}
			stats = append(stats, node.Stat)
		}
	}
	return stats, nil
}

// multi sends the fence, first and ops. It returns the results from first's
// on, but only up to the first container: the library cannot decode that one,
// and reports ErrAPIError for a multi that succeeded.
func (l *lease) multi(ctx context.Context, first any, ops []store.Op) ([]zk.MultiResponse, error) {
	if l.held.Err() != nil {
		return nil, store.ErrDeposed
	}
	requests := []any{l.fence(), first}
	for _, op := range ops {
		requests = append(requests, l.request(op))
	}
	results, err := once(ctx, l.session, func() ([]zk.MultiResponse, error) { return l.session.conn.Multi(requests...) })
	failed := slices.IndexFunc(results, func(r zk.MultiResponse) bool { return r.Error != nil })
	switch {
	case failed < 0 && len(results) >= 2 && except(err, zk.ErrAPIError) == nil:
		return results[1:], nil
	case failed == 0 && except(err, zk.ErrNoNode, zk.ErrSessionExpired) == nil:
		l.lose()
		return nil, store.ErrDeposed
	case failed == 1:
		return nil, fmt.Errorf("write %s: %w", l.note, err)
	case failed < 1 || except(err, zk.ErrSessionExpired, zk.ErrSessionMoved) == nil:
		return nil, fmt.Errorf("write to ZooKeeper: %w", err)
	}
	op := ops[failed-2]
	if op.Verb == container && except(err, zk.ErrNoNode, zk.ErrNodeExists) == nil || op.Verb == store.Create && errors.Is(err, zk.ErrNoNode) {
		return nil, fmt.Errorf("%s: %w", op.Path, errAncestors)
	}
	return nil, fmt.Errorf("%s: %w: %w", op.Path, store.ErrConflict, err)
}

func (l *lease) fence() any {
	return &zk.CheckVersionRequest{Path: l.znode, Version: store.AnyVersion}
}

// withContainers puts the missing ancestors of each create before it. They
// belong in the same multi: their own parent may be one of the changes, and
// ZooKeeper never reaps a container that has had no child.
func (l *lease) withContainers(ctx context.Context, changes []store.Op) ([]store.Op, error) {
	exists := map[string]bool{}
	for _, op := range changes {
		if op.Verb == store.Create {
			for _, p := range ancestors(op.Path) {
				exists[p] = false
			}
		}
	}
	paths := slices.Collect(maps.Keys(exists))
	nodes, err := each(ctx, paths, func(ctx context.Context, p string) (store.Node, error) {
		return l.session.stat(ctx, l.store.real(p))
	})
	if err != nil {
		return nil, err
	}
	for i, p := range paths {
		exists[p] = nodes[i].Exists
	}
	var ops []store.Op
	for _, op := range changes {
		for _, p := range ancestors(op.Path) {
			if op.Verb == store.Create && !exists[p] {
				ops, exists[p] = append(ops, store.Op{Verb: container, Path: p}), true
			}
		}
		if op.Verb != store.Set {
			exists[op.Path] = op.Verb == store.Create
		}
		ops = append(ops, op)
	}
	return ops, nil
}

// makeContainersAhead shortens an oversized multi by the containers that
// depend on none of its changes.
func (l *lease) makeContainersAhead(ctx context.Context, ops []store.Op) (rest []store.Op, err error) {
	var ahead []store.Op
	later := map[string]bool{}
	for _, op := range ops {
		if op.Verb == container && !later[op.Path] && !later[path.Dir(op.Path)] {
			ahead = append(ahead, op)
		} else {
			rest, later[op.Path] = append(rest, op), op.Verb != store.Set
		}
	}
	for chunk := range slices.Chunk(ahead, 100) {
		if _, err := l.multi(ctx, l.fence(), chunk); except(err, errAncestors) != nil {
			return nil, err
		}
	}
	return rest, nil
}

// ancestors lists a path's ancestors from the top down, without the root.
func ancestors(p string) (all []string) {
	for i := 1; i < len(p); i++ {
		if p[i] == '/' {
			all = append(all, p[:i])
		}
	}
	return all
}

func (l *lease) request(op store.Op) any {
	p, data := l.store.real(op.Path), op.Data
	if data == nil {
		data = []byte{} // a broker cannot read null data
	}
	switch op.Verb {
	case store.Set:
		return &zk.SetDataRequest{Path: p, Data: data, Version: int32(op.Version)}
	case store.Delete:
		return &zk.DeleteRequest{Path: p, Version: int32(op.Version)}
	case container:
		return &zk.CreateRequest{Path: p, Data: data, Acl: l.store.acl(p), Flags: zk.FlagContainer}
	}
	create := &zk.CreateRequest{Path: p, Data: data}
	for _, entry := range aclOf(op) {
		create.Acl = append(create.Acl, zk.ACL(entry))
	}
	if len(create.Acl) == 0 {
		create.Acl = l.store.acl(p)
	}
	return create
}

// aclOf returns nil for the default. Apply has refused attrs that do not parse.
func aclOf(op store.Op) []wire.ACL {
	acl, _ := wire.ParseAttrs(op.Attrs)
	return acl
}

// requestBytes bounds the size of a multi on the wire, the checkpoint's data aside.
func (l *lease) requestBytes(ops []store.Op) int {
	const perOp, perACL = 48, 12 // headers, lengths, and the open ACL
	size := 2*perOp + len(l.znode) + len(l.note)
	for _, op := range ops {
		size += perOp + len(l.store.options.Chroot) + len(op.Path) + len(op.Data)
		for _, entry := range aclOf(op) {
			size += perACL + len(entry.Scheme) + len(entry.ID)
		}
	}
	return size
}
