package keys

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
)

// write is a put or a delete, and its verdict once it is sent.
type write struct {
	put     *wire.Put
	remove  *wire.Delete
	verdict *wire.Written
}

func (w *write) key() string {
	if w.put != nil {
		return w.put.Key
	}
	return w.remove.Key
}

func (w *write) landed() bool { return w.verdict.Status == wire.Status_OK }

// send makes one request of each shard's writes.
func (k Keys) send(ctx context.Context, layout wire.Layout, writes ...*write) error {
	var calls []*wire.Call
	sent := map[int64][]*write{}
	for _, shard := range layout {
		request := &wire.WriteRequest{Shard: &shard.Id}
		var puts, deletes []*write
		for _, w := range writes {
			switch {
			case layout.Of(w.key()) != shard.Id:
			case w.put != nil:
				request.Puts = append(request.Puts, w.put)
				puts = append(puts, w)
			default:
				request.Deletes = append(request.Deletes, w.remove)
				deletes = append(deletes, w)
			}
		}
		sent[shard.Id] = slices.Concat(puts, deletes)
		if len(sent[shard.Id]) > 0 {
			calls = append(calls, &wire.Call{Method: wire.Write, Request: request})
		}
	}
	k.Do(ctx, calls...)
	for _, call := range calls {
		verdicts, err := call.Verdicts()
		if err != nil {
			return fmt.Errorf("write to Oxia: %w", err)
		}
		for i, w := range sent[call.Request.GetShard()] {
			w.verdict = verdicts[i]
		}
	}
	return nil
}

// change is an op that names its version.
type change struct {
	store.Op
	edits int64 // of its key so far
}

func writeOf(op change) *write {
	switch op.Verb {
	case store.Delete:
		return &write{remove: &wire.Delete{Key: op.Path, Expected: &op.Version}}
	case store.Create:
		return &write{put: &wire.Put{Key: op.Path, Value: op.Data, Expected: new(int64(wire.Absent))}}
	default:
		return &write{put: &wire.Put{Key: op.Path, Value: op.Data, Expected: &op.Version}}
	}
}

// committer makes ops of which none depends on another, and returns those that have landed.
type committer func(ctx context.Context, ops []change) (store.Partial, error)

// tree keeps what a tree's store would: a create has its parents, a delete no
// children, and an empty parent under /admin goes with its last child.
type tree struct {
	Keys
	commit committer
}

// apply makes the groups of ops one after another, and stops at a conflict.
func (t tree) apply(ctx context.Context, groups [][]store.Op) ([]store.Stat, error) {
	stats := []store.Stat{}
	all := store.Partial{}
	for _, ops := range groups {
		landed, err := t.applyGroup(ctx, ops)
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return nil, err
		}
		for _, op := range ops {
			if stat, ok := landed[op.Path]; ok {
				all[op.Path] = stat
				stats = append(stats, stat)
			}
		}
		if err != nil {
			return nil, all
		}
	}
	return stats, nil
}

func (t tree) applyGroup(ctx context.Context, ops []store.Op) (store.Partial, error) {
	var paths, above []string
	for _, op := range ops {
		paths = append(paths, op.Path)
		if op.Verb == store.Create {
			above = append(above, ancestors(op.Path)...)
		}
	}
	above = sortedSet(above)
	nodes, err := t.Read(ctx, slices.Concat(paths, above))
	if err != nil {
		return nil, err
	}
	changes := make([]change, len(ops))
	for i, op := range ops {
		if nodes[i].Verdict(op, "") != 0 {
			return nil, store.ErrConflict
		}
		op.Version = nodes[i].Stat.Version
		changes[i] = change{op, editsOf(nodes[i].Stat)}
	}
	var parents []change
	for i, p := range above {
		if !nodes[len(ops)+i].Exists {
			parents = append(parents, change{Op: store.Op{Verb: store.Create, Path: p}})
		}
	}
	if err := t.tidy(ctx, parents); err != nil {
		return nil, err
	}
	landed, conflict := t.commit(ctx, changes)
	if conflict != nil && !errors.Is(conflict, store.ErrConflict) {
		return nil, conflict
	}
	var deleted []string
	for _, op := range ops {
		if _, ok := landed[op.Path]; ok && op.Verb == store.Delete {
			deleted = append(deleted, op.Path)
		}
	}
	if err := t.reap(ctx, deleted); err != nil {
		return nil, err
	}
	return landed, conflict
}

// tidy makes or removes mere parents, which others may do too.
func (t tree) tidy(ctx context.Context, ops []change) error {
	if len(ops) == 0 {
		return nil
	}
	if _, err := t.commit(ctx, ops); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

// reap removes the parents that these deletes have left empty. A broker fails to delete a tenant that has one.
func (t tree) reap(ctx context.Context, deleted []string) error {
	var parents []string
	for _, p := range deleted {
		if parent := path.Dir(p); strings.HasPrefix(path.Dir(parent), "/admin/") {
			parents = append(parents, parent)
		}
	}
	if len(parents) == 0 {
		return nil
	}
	parents = sortedSet(parents)
	nodes, err := t.Read(ctx, parents)
	if err != nil {
		return err
	}
	var ops []change
	var emptied []string
	for i, node := range nodes {
		if node.Exists && len(node.Data) == 0 && !node.HasChildren && !node.Ephemeral {
			ops = append(ops, change{Op: store.Op{Verb: store.Delete, Path: parents[i], Version: node.Stat.Version}})
			emptied = append(emptied, parents[i])
		}
	}
	if err := t.tidy(ctx, ops); err != nil {
		return err
	}
	return t.reap(ctx, emptied)
}

func sortedSet(paths []string) []string { return slices.Compact(slices.Sorted(slices.Values(paths))) }

// ancestors leaves out the root, which is no key.
func ancestors(p string) (all []string) {
	for p = path.Dir(p); len(p) > 1; p = path.Dir(p) {
		all = append(all, p)
	}
	return all
}

// unrelated cuts ops into groups in which no key is another, or above it.
func unrelated(ops []store.Op) (groups [][]store.Op) {
	var has, above map[string]bool
	for _, op := range ops {
		own := ancestors(op.Path)
		if groups == nil || has[op.Path] || above[op.Path] || slices.ContainsFunc(own, func(p string) bool { return has[p] }) {
			groups = append(groups, nil)
			has, above = map[string]bool{}, map[string]bool{}
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], op)
		has[op.Path] = true
		for _, p := range own {
			above[p] = true
		}
	}
	return groups
}

// Apply makes changes with no lease, one after another.
func (k Keys) Apply(ctx context.Context, changes ...store.Op) ([]store.Stat, error) {
	return tree{k, k.commit}.apply(ctx, slices.Collect(slices.Chunk(changes, 1)))
}

func (k Keys) commit(ctx context.Context, ops []change) (store.Partial, error) {
	layout, err := k.Layout(ctx)
	if err != nil {
		return nil, err
	}
	var writes []*write
	for _, op := range ops {
		writes = append(writes, writeOf(op))
	}
	if err := k.send(ctx, layout, writes...); err != nil {
		return nil, err
	}
	return outcome(writes)
}

// outcome returns the writes that have landed, and ErrConflict unless all have.
func outcome(writes []*write) (landed store.Partial, err error) {
	landed = store.Partial{}
	for _, w := range writes {
		switch {
		case !w.landed():
			err = store.ErrConflict
		case w.put != nil:
			landed[w.key()] = statOf(w.verdict.Version)
		default:
			landed[w.key()] = store.Stat{}
		}
	}
	return landed, err
}

// ApplyWhile implements that of store.Store.
func (k Keys) ApplyWhile(ctx context.Context, guard string, changes []store.Op) ([]store.Stat, error) {
	before, err := k.Get(ctx, guard)
	if err != nil {
		return nil, err
	}
	if before[0] == nil {
		return nil, store.ErrNoGuard
	}
	stats, err := k.Apply(ctx, changes...)
	if err != nil {
		return nil, err
	}
	after, err := k.Get(ctx, guard)
	if err == nil && after[0].GetVersion().GetCreated() != before[0].Version.GetCreated() {
		err = fmt.Errorf("%s went while it guarded a write", guard)
	}
	return stats, err
}

// Stir writes a key on each shard, and returns its version by shard. Whoever has heard of that
// has heard of all before. A shard's offset cannot serve, since not every one has a notification.
func (k Keys) Stir(ctx context.Context) (map[int64]int64, error) {
	layout, err := k.Layout(ctx)
	if err != nil {
		return nil, err
	}
	var writes []*write
	for _, shard := range layout {
		writes = append(writes, &write{put: &wire.Put{Key: layout.KeyOn(shard.Id, store.Home(k.Cluster)+"/flush/")}})
	}
	if err := k.send(ctx, layout, writes...); err != nil {
		return nil, err
	}
	versions := map[int64]int64{}
	for i, w := range writes {
		versions[layout[i].Id] = w.verdict.Version.GetId()
	}
	return versions, nil
}
