package store

import (
	"context"
	"slices"

	"geosync/policy"
)

// readChunk bounds the keys that are in memory at once.
const readChunk = 1000

// List returns, in order, the paths under root, down to depth levels below it.
func List(ctx context.Context, walker Walker, root string, depth int) (all []string, err error) {
	err = walker.Walk(ctx, Tree{Root: root, Depth: depth}, func(paths []string) error {
		all = append(all, paths...)
		return nil
	})
	slices.Sort(all)
	return all, err
}

// holdsNoKeys spares a listing one request for each topic.
func holdsNoKeys(parent string) bool {
	_, ok := policy.ParseKey(parent+"/any", policy.Optional()...)
	return !ok
}

// walk visits every path that may be a key, a part at a time, since all of them take much memory.
func walk(ctx context.Context, walker Walker, optIn []string, visit func(paths []string) error) error {
	for _, root := range policy.Roots(optIn...) {
		if err := walker.Walk(ctx, Tree{root.Path, root.Depth, holdsNoKeys}, visit); err != nil {
			return err
		}
	}
	return nil
}

// Documents visits, in no order, each key that has a document in the store. Empty keys,
// ephemerals and those that geosync may not read have none.
func Documents(ctx context.Context, reader Reader, optIn []string, visit func(policy.Key, []byte)) error {
	return Nodes(ctx, reader, optIn, func(key policy.Key, node Node) { visit(key, node.Data) })
}

// Nodes is Documents, with each one's whole node.
func Nodes(ctx context.Context, reader Reader, optIn []string, visit func(policy.Key, Node)) error {
	return walk(ctx, reader, optIn, func(paths []string) error {
		return visitNodes(ctx, reader, optIn, paths, func(key policy.Key, node Node) {
			if len(node.Data) > 0 && !node.Ephemeral {
				visit(key, node)
			}
		})
	})
}

// peeker is a Reader with a cheaper Read.
type peeker interface {
	Peek(ctx context.Context, paths []string) ([]Node, error)
}

// Peek is Read, but need fill in no flag that comes from permissions but Hidden.
func Peek(ctx context.Context, reader Reader, paths []string) ([]Node, error) {
	if p, ok := reader.(peeker); ok {
		return p.Peek(ctx, paths)
	}
	return reader.Read(ctx, paths)
}

// visitNodes visits those of the paths that are keys.
func visitNodes(ctx context.Context, reader Reader, optIn, paths []string, visit func(policy.Key, Node)) error {
	for chunk := range slices.Chunk(paths, readChunk) {
		var keys []policy.Key
		var wanted []string
		for _, path := range chunk {
			if key, ok := policy.ParseKey(path, optIn...); ok {
				keys = append(keys, key)
				wanted = append(wanted, path)
			}
		}
		nodes, err := Peek(ctx, reader, wanted)
		if err != nil {
			return err
		}
		for i, node := range nodes {
			visit(keys[i], node)
		}
	}
	return nil
}
