package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store"
	"geosync/internal/store/oxia/keys"
)

// deepest is the most levels that Pulsar's keys have.
const deepest = 8

// oxiaTree answers in ZooKeeper's terms, so that a test can use either.
type oxiaTree struct{ oxia *Oxia }

func (o oxiaTree) node(key string) (node store.Node, err error) {
	err = o.oxia.with(func(ctx context.Context, k keys.Keys) error {
		nodes, err := k.Read(ctx, []string{key})
		if err == nil && !nodes[0].Exists {
			err = fmt.Errorf("key %s: %w", key, zk.ErrNoNode)
		}
		if err == nil {
			node = nodes[0]
		}
		return err
	})
	return node, err
}

func (o oxiaTree) Get(key string) ([]byte, error) {
	node, err := o.node(key)
	return node.Data, err
}

func (o oxiaTree) Stat(key string) (*zk.Stat, error) {
	node, err := o.node(key)
	return &zk.Stat{Czxid: node.Stat.CreatedAt, Mzxid: node.Stat.Version, Ctime: node.Stat.CreatedAt, Mtime: node.Stat.ModifiedAt}, err
}

func (o oxiaTree) Put(key string, data []byte) error {
	op := store.Op{Verb: store.Set, Path: key, Data: data, Version: store.AnyVersion}
	if _, err := o.node(key); errors.Is(err, zk.ErrNoNode) {
		op.Verb = store.Create
	} else if err != nil {
		return err
	}
	return o.apply(op)
}

func (o oxiaTree) apply(ops ...store.Op) error {
	return o.oxia.with(func(ctx context.Context, k keys.Keys) error {
		_, err := k.Apply(ctx, ops...)
		return err
	})
}

func (o oxiaTree) Delete(key string) error {
	dump, err := o.Dump(key)
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(dump))) {
		_, err := o.node(path)
		if err == nil {
			err = o.apply(store.Op{Verb: store.Delete, Path: path, Version: store.AnyVersion})
		}
		if err != nil && !errors.Is(err, zk.ErrNoNode) { // an empty parent goes with its last child
			return err
		}
	}
	return nil
}

func (o oxiaTree) Dump(key string) (map[string][]byte, error) {
	dump := map[string][]byte{}
	return dump, o.oxia.with(func(ctx context.Context, k keys.Keys) error {
		paths, err := store.List(ctx, k, key, deepest)
		if err != nil {
			return err
		}
		paths = append(paths, key)
		records, err := k.Get(ctx, paths...)
		for i, record := range records {
			if record != nil {
				dump[paths[i]] = record.Value
			}
		}
		return err
	})
}
