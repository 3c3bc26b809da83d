package split

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"geosync/configs"
	"geosync/internal/ops/direct"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/breakglass"
)

const (
	// baseFormat starts each stored base.
	baseFormat = "1\n"
	// maxRaces bounds the tries of a key that others keep getting ahead of.
	maxRaces  = 20
	readChunk = 500
)

// side is one of the two stores. Every write to it needs its mark, so none comes after the split's end.
type side struct {
	configs.Cluster
	store    store.Store
	switches breakglass.Switches
	mark     breakglass.Mark
}

func openSide(c configs.Cluster, mark breakglass.Mark) side {
	s := direct.Store(c)
	return side{c, s, breakglass.Switches{Store: s, Cluster: c.Name}, mark}
}

func (s side) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the store of %s at %s: %w", s.Name, s.Store, err)
}

// read fails without the mark, since a store that was wiped must not seem to have deleted every key.
func (s side) read(ctx context.Context, paths []string) ([]store.Node, error) {
	nodes, err := s.store.Read(ctx, append(slices.Clip(paths), s.switches.MarkPath(s.mark)))
	if err != nil {
		return nil, s.explain(err)
	}
	if !nodes[len(paths)].Exists {
		return nil, s.explain(errors.New("it has no mark of the split; run `geosync split` again"))
	}
	if at := slices.IndexFunc(nodes, func(n store.Node) bool { return n.Hidden }); at >= 0 && at < len(paths) {
		return nil, s.explain(fmt.Errorf("an ACL keeps geosync from reading %s", paths[at]))
	}
	return nodes[:len(paths)], nil
}

func (s side) write(ctx context.Context, ops []store.Op) error {
	if len(ops) == 0 {
		return nil
	}
	_, err := s.store.ApplyWhile(ctx, s.switches.MarkPath(s.mark), ops)
	return s.explain(err)
}

// carrier keeps what no link carries alike in two stores, while one cluster's brokers use both. Several may run at once.
type carrier struct{ own, shared side }

func openCarrier(own, shared configs.Cluster) carrier {
	return carrier{openSide(own, breakglass.From(shared.Name)), openSide(shared, breakglass.With(own.Name))}
}

func (c carrier) close() {
	c.own.store.Close()
	c.shared.store.Close()
}

func (c carrier) bases() string { return store.Home(c.own.Name) + "/bases" }

func (c carrier) basePath(key string) string { return c.bases() + "/" + url.QueryEscape(key) }

// carryAll returns how many keys it wrote.
func (c carrier) carryAll(ctx context.Context) (int, error) {
	var paths []string
	for _, s := range []side{c.shared, c.own} {
		listed, err := store.List(ctx, s.store, root, depth)
		if err != nil {
			return 0, s.explain(err)
		}
		paths = append(paths, listed...)
	}
	bases, err := store.List(ctx, c.own.store, c.bases(), 1)
	if err != nil {
		return 0, c.own.explain(err)
	}
	for _, base := range bases {
		key, _ := url.QueryUnescape(path.Base(base)) // what is not escaped is no key
		paths = append(paths, key)
	}
	return c.carry(ctx, paths)
}

// carry goes parents first. What then fails, such as a parent's delete, is tried again children first.
func (c carrier) carry(ctx context.Context, paths []string) (written int, err error) {
	var pending []local
	for _, key := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if l, ok := localAt(key, c.own.Scope, c.shared.Scope); ok {
			pending = append(pending, l)
		}
	}
	for range maxRaces {
		var raced []local
		for chunk := range slices.Chunk(pending, readChunk) {
			wrote, again, err := c.carryChunk(ctx, chunk)
			written += wrote
			raced = append(raced, again...)
			if err != nil {
				return written, err
			}
		}
		if len(raced) == 0 {
			return written, nil
		}
		slices.Reverse(raced)
		pending = raced
	}
	return written, fmt.Errorf("%s keeps changing, or may not be written", pending[0].Path)
}

func (c carrier) carryChunk(ctx context.Context, chunk []local) (written int, raced []local, err error) {
	var paths, bases []string
	for _, l := range chunk {
		paths = append(paths, l.Path)
		bases = append(bases, c.basePath(l.Path))
	}
	// The bases come first, so that another carrier's work since then fails this one's writes.
	based, err := c.own.read(ctx, append(bases, c.own.switches.MarkPath(breakglass.Filling)))
	if err != nil {
		return 0, nil, err
	}
	isFilling := based[len(chunk)].Exists
	own, err := c.own.read(ctx, paths)
	if err != nil {
		return 0, nil, err
	}
	shared, err := c.shared.read(ctx, paths)
	if err != nil {
		return 0, nil, err
	}
	// The shared store is written first, and with no check of the base.
	rebased, err := c.own.read(ctx, bases)
	if err != nil {
		return 0, nil, err
	}
	for i, l := range chunk {
		if rebased[i].Stat.Modified != based[i].Stat.Modified {
			raced = append(raced, l)
			continue
		}
		wrote, err := c.carryOne(ctx, l, nodes{based[i], shared[i], own[i]}, isFilling)
		if errors.Is(err, store.ErrConflict) {
			raced = append(raced, l)
		} else if err != nil {
			return written, nil, err
		} else if wrote {
			written++
		}
	}
	return written, raced, nil
}

// nodes is where versions come from.
type nodes struct{ base, shared, own store.Node }

func (c carrier) carryOne(ctx context.Context, l local, n nodes, isFilling bool) (wrote bool, err error) {
	now := versions{shared: docOf(l.Path, n.shared), own: docOf(l.Path, n.own)}
	base, known := bytes.CutPrefix(n.base.Data, []byte(baseFormat))
	switch {
	case isFilling: // no broker has used the new store yet
		now.base = now.own
	case n.base.Exists && !known:
		return false, fmt.Errorf("the base of %s is damaged, or from a newer geosync", l.Path)
	case n.base.Exists:
		now.base = base
	}
	next := l.settle(now, c.own.Name)
	if now.own == nil && next.own != nil && l.Kind == policy.Namespace {
		// Its tenant would be made as a mere container, which goes once it is empty.
		tenant, err := c.own.read(ctx, []string{l.Parent()})
		if err != nil || len(tenant[0].Data) == 0 {
			return false, err
		}
	}
	toShared := opsFor(l.Path, n.shared, now.shared, next.shared)
	toOwn := opsFor(l.Path, n.own, now.own, next.own)
	if err := c.shared.write(ctx, toShared); err != nil {
		return false, err
	}
	if next.base != nil {
		next.base = append([]byte(baseFormat), next.base...)
	}
	toBase := opsFor(c.basePath(l.Path), n.base, n.base.Data, next.base)
	return len(toShared)+len(toOwn) > 0, c.own.write(ctx, append(toOwn, toBase...))
}

// docOf takes an empty key for a mere parent, unless it is a flag.
func docOf(key string, n store.Node) []byte {
	if !n.Exists || n.Ephemeral || len(n.Data) == 0 && !strings.HasPrefix(key, flags) {
		return nil
	}
	return append([]byte{}, n.Data...)
}

func opsFor(key string, n store.Node, has, want []byte) []store.Op {
	op := store.Op{Verb: store.Set, Path: key, Data: want, Version: n.Stat.Version}
	switch {
	case same(has, want):
		return nil
	case want == nil:
		op.Verb = store.Delete
	case !n.Exists:
		op.Verb = store.Create
	}
	return []store.Op{op}
}

// dropBases is for when no split is under way.
func (c carrier) dropBases(ctx context.Context) error {
	bases, err := store.List(ctx, c.own.store, c.bases(), 1)
	for chunk := range slices.Chunk(bases, readChunk) {
		var ops []store.Op
		for _, base := range chunk {
			ops = append(ops, store.Op{Verb: store.Delete, Path: base, Version: store.AnyVersion})
		}
		if err == nil {
			_, err = c.own.store.ApplyWhile(ctx, store.Home(c.own.Name), ops)
		}
	}
	return c.own.explain(err)
}
