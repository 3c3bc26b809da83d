package store

import (
	"context"
	"slices"

	"geosync/policy"
)

// readChunk bounds the keys that are in memory at once.
const readChunk = 1000

// pruner is an Reader whose List can leave out the children of some keys on the last level but one.
type pruner interface {
	ListSome(ctx context.Context, root string, depth int, wanted func(parent string) bool) ([]string, error)
}

// mayHoldKeys spares a listing one request for each topic.
func mayHoldKeys(parent string) bool {
	_, ok := policy.ParseKey(parent+"/any", policy.Optional()...)
	return ok
}

// Paths lists, in order, every path that may be a key.
func Paths(ctx context.Context, access Reader, optIn []string) ([]string, error) {
	list := access.List
	if p, ok := access.(pruner); ok {
		list = func(ctx context.Context, root string, depth int) ([]string, error) {
			return p.ListSome(ctx, root, depth, mayHoldKeys)
		}
	}
	var all []string
	for _, root := range policy.Roots(optIn...) {
		paths, err := list(ctx, root.Path, root.Depth)
		if err != nil {
			return nil, err
		}
		all = append(all, paths...)
	}
	slices.Sort(all)
	return all, nil
}

// Documents visits each key that has a document in the store. Empty keys,
// ephemerals and those that geosync may not read have none.
func Documents(ctx context.Context, access Reader, optIn []string, visit func(policy.Key, []byte)) error {
	return Nodes(ctx, access, optIn, func(key policy.Key, node Node) { visit(key, node.Data) })
}

// Nodes is Documents, with each one's whole node.
func Nodes(ctx context.Context, access Reader, optIn []string, visit func(policy.Key, Node)) error {
	paths, err := Paths(ctx, access, optIn)
	if err != nil {
		return err
	}
	return visitNodes(ctx, access, optIn, paths, func(key policy.Key, node Node) {
		if len(node.Data) > 0 && !node.Ephemeral {
			visit(key, node)
		}
	})
}

// peeker is an Reader with a cheaper Read, which fills in no flag but Hidden.
type peeker interface {
	Peek(ctx context.Context, paths []string) ([]Node, error)
}

// visitNodes visits those of the paths that are keys.
func visitNodes(ctx context.Context, access Reader, optIn, paths []string, visit func(policy.Key, Node)) error {
	read := access.Read
	if p, ok := access.(peeker); ok {
		read = p.Peek
	}
	for chunk := range slices.Chunk(paths, readChunk) {
		var keys []policy.Key
		var wanted []string
		for _, path := range chunk {
			if key, ok := policy.ParseKey(path, optIn...); ok {
				keys = append(keys, key)
				wanted = append(wanted, path)
			}
		}
		nodes, err := read(ctx, wanted)
		if err != nil {
			return err
		}
		for i, node := range nodes {
			visit(keys[i], node)
		}
	}
	return nil
}
