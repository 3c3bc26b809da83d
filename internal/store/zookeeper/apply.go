package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync/atomic"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// maxAttempts bounds the races with others who make or reap containers.
const maxAttempts = 6

var (
	// errAncestors means that a multi failed because containers came or went.
	errAncestors = fmt.Errorf("%w: its ancestors keep changing", store.ErrConflict)
	errNoFence   = errors.New("the znode that fences the write is gone")
	errReplaced  = errors.New("its checkpoint was replaced")
)

// writer makes changes in multis, each of which needs one znode to exist and sets the data of another.
type writer struct {
	store   *Store
	session *session
	fence   string // must exist
	note    string // takes the data
	// noted is what became of the note, or nil while that is not known.
	noted atomic.Pointer[noted]
}

// noted is the note's znode as the last multi that succeeded left it.
type noted struct {
	zxid    int64
	version int32
	// writing: another multi is under way, so the znode may be one version on.
	writing bool
}

// isOwnNote reports whether the note is this writer's, given what was noted before and after it was read.
func isOwnNote(note store.Stat, before, after *noted) bool {
	if before == nil || after == nil || int64(note.Modified) == before.zxid {
		return true
	}
	latest := int64(after.version)
	if after.writing {
		latest++
	}
	return note.Version > int64(before.version) && note.Version <= latest
}

// step is one op of a multi: a change, or the create of a change's missing ancestor.
type step struct {
	store.Op
	container bool
}

func (w *writer) apply(ctx context.Context, changes []store.Op, note []byte) ([]store.Stat, error) {
	for _, op := range changes {
		if _, err := wire.ParseAttrs(op.Attrs); err != nil {
			return nil, fmt.Errorf("%s: %w: its attrs are no ZooKeeper's ACL", op.Path, store.ErrConflict)
		}
	}
	ops := make([]step, len(changes)) // mostly every parent exists, and one round trip does it
	for i, op := range changes {
		ops[i] = step{Op: op}
	}
	lacksParents := slices.ContainsFunc(changes, func(op store.Op) bool { return op.Orphan })
	for attempt := 1; ; attempt++ {
		if lacksParents {
			var err error
			ops, err = w.withContainers(ctx, changes)
			if err == nil && w.requestBytes(ops)+len(note) > w.store.limit.get() {
				ops, err = w.makeContainersAhead(ctx, ops)
			}
			if err != nil {
				return nil, err
			}
		}
		stats, err := w.commit(ctx, ops, note)
		lacksParents = errors.Is(err, errAncestors)
		if !lacksParents || attempt == maxAttempts {
			return stats, err
		}
	}
}

// commit sends ops with the note, and returns the stats of all but the containers.
func (w *writer) commit(ctx context.Context, ops []step, note []byte) ([]store.Stat, error) {
	size := w.requestBytes(ops) + len(note)
	if limit := w.store.limit.get(); size > limit {
		return nil, fmt.Errorf("a write of %d bytes is more than the %d that ZooKeeper takes", size, limit)
	}
	setNote := &zk.SetDataRequest{Path: w.note, Data: note, Version: store.AnyVersion}
	last := w.noted.Load()
	if last != nil {
		setNote.Version = last.version // a batch that was not read must not hide a restore
		w.noted.Store(&noted{last.zxid, last.version, true})
	}
	results, err := w.multi(ctx, setNote, ops)
	if errors.Is(err, store.ErrConflict) {
		w.noted.Store(last)
		return nil, err
	}
	if err != nil {
		w.noted.Store(nil)
		if size > minRequestBytes {
			w.store.limit.doubt()
		}
		return nil, err
	}
	w.noted.Store(&noted{zxid: results[0].Stat.Mzxid, version: results[0].Stat.Version})
	// All operations of a multi share one zxid and one time.
	zxid := results[0].Stat.Mzxid
	now := results[0].Stat.Mtime
	results = results[1:]
	stats := make([]store.Stat, 0, len(ops))
	for i, op := range ops {
		switch {
		case op.container:
		case op.Verb == store.Create:
			created := wire.Stat{Czxid: zxid, Mzxid: zxid, Pzxid: zxid, Ctime: now, Mtime: now, DataLength: int32(len(op.Data))}
			stats = append(stats, created.Neutral())
		case op.Verb == store.Delete:
			stats = append(stats, store.Stat{})
		case op.Verb == store.Set && i < len(results):
			stats = append(stats, wire.Stat(*results[i].Stat).Neutral())
		case op.Verb == store.Set: // its result came after a container's
			node, err := w.session.stat(ctx, w.store.real(op.Path))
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
func (w *writer) multi(ctx context.Context, first any, ops []step) ([]zk.MultiResponse, error) {
	requests := []any{w.checkFence(), first}
	for _, op := range ops {
		requests = append(requests, w.request(op))
	}
	results, err := once(ctx, w.session, func() ([]zk.MultiResponse, error) { return w.session.conn.Multi(requests...) })
	failed := slices.IndexFunc(results, func(r zk.MultiResponse) bool { return r.Error != nil })
	switch {
	case failed < 0 && len(results) >= 2 && except(err, zk.ErrAPIError) == nil:
		return results[1:], nil
	case failed == 0 && except(err, zk.ErrNoNode, zk.ErrSessionExpired) == nil:
		return nil, errNoFence
	case failed == 1 && errors.Is(err, zk.ErrBadVersion):
		return nil, errReplaced
	case failed == 1:
		return nil, fmt.Errorf("write %s: %w", w.note, err)
	case failed < 1 || except(err, zk.ErrSessionExpired, zk.ErrSessionMoved) == nil:
		return nil, fmt.Errorf("write to ZooKeeper: %w", err)
	}
	op := ops[failed-2]
	if op.container && errors.Is(err, zk.ErrNodeExists) || op.Verb == store.Create && errors.Is(err, zk.ErrNoNode) {
		return nil, fmt.Errorf("%s: %w", op.Path, errAncestors)
	}
	return nil, fmt.Errorf("%s: %w: %w", op.Path, store.ErrConflict, err)
}

func (w *writer) checkFence() any {
	return &zk.CheckVersionRequest{Path: w.fence, Version: store.AnyVersion}
}

// withContainers puts the missing ancestors of each create before it. They
// belong in the same multi: their own parent may be one of the changes, and
// ZooKeeper never reaps a container that has had no child.
func (w *writer) withContainers(ctx context.Context, changes []store.Op) ([]step, error) {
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
		return w.session.stat(ctx, w.store.real(p))
	})
	if err != nil {
		return nil, err
	}
	for i, p := range paths {
		exists[p] = nodes[i].Exists
	}
	var ops []step
	for _, op := range changes {
		for _, p := range ancestors(op.Path) {
			if op.Verb == store.Create && !exists[p] {
				ops = append(ops, step{Op: store.Op{Verb: store.Create, Path: p}, container: true})
				exists[p] = true
			}
		}
		if op.Verb != store.Set {
			exists[op.Path] = op.Verb == store.Create
		}
		ops = append(ops, step{Op: op})
	}
	return ops, nil
}

// makeContainersAhead shortens an oversized multi by the containers that
// depend on none of its changes.
func (w *writer) makeContainersAhead(ctx context.Context, ops []step) (rest []step, err error) {
	var ahead []step
	later := map[string]bool{}
	for _, op := range ops {
		if op.container && !later[op.Path] && !later[path.Dir(op.Path)] {
			ahead = append(ahead, op)
		} else {
			rest = append(rest, op)
			later[op.Path] = op.Verb != store.Set
		}
	}
	for chunk := range slices.Chunk(ahead, 100) {
		if _, err := w.multi(ctx, w.checkFence(), chunk); except(err, errAncestors) != nil {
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

func (w *writer) request(op step) any {
	p := w.store.real(op.Path)
	data := op.Data
	if data == nil {
		data = []byte{} // a broker cannot read null data
	}
	switch {
	case op.Verb == store.Set:
		return &zk.SetDataRequest{Path: p, Data: data, Version: int32(op.Version)}
	case op.Verb == store.Delete:
		return &zk.DeleteRequest{Path: p, Version: int32(op.Version)}
	case op.container:
		return &zk.CreateRequest{Path: p, Data: data, Acl: w.store.acl(p), Flags: zk.FlagContainer}
	}
	create := &zk.CreateRequest{Path: p, Data: data}
	for _, entry := range aclOf(op) {
		create.Acl = append(create.Acl, zk.ACL(entry))
	}
	if len(create.Acl) == 0 {
		create.Acl = w.store.acl(p)
	}
	return create
}

// aclOf returns nil for the default. Apply has refused attrs that do not parse.
func aclOf(op step) []wire.ACL {
	acl, _ := wire.ParseAttrs(op.Attrs)
	return acl
}

// requestBytes bounds the size of a multi on the wire, the note's data aside.
func (w *writer) requestBytes(ops []step) int {
	const perOp, perACL = 48, 12 // headers, lengths, and the open ACL
	size := 2*perOp + len(w.fence) + len(w.note)
	for _, op := range ops {
		size += perOp + len(w.store.options.Chroot) + len(op.Path) + len(op.Data)
		for _, entry := range aclOf(op) {
			size += perACL + len(entry.Scheme) + len(entry.ID)
		}
	}
	return size
}
