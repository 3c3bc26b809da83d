package store

import (
	"context"
	"slices"

	"geosync/policy"
)

// readChunk bounds the znodes that are in memory at once.
const readChunk = 1000

// Paths lists, in order, every znode under the subtrees that hold keys.
func Paths(ctx context.Context, access Access, optIn []string) ([]string, error) {
	var all []string
	for _, root := range policy.Roots(optIn...) {
		paths, err := access.List(ctx, root.Path, root.Depth)
		if err != nil {
			return nil, err
		}
		all = append(all, paths...)
	}
	slices.Sort(all)
	return all, nil
}

// Documents visits each key that has a document in the store. Containers,
// ephemerals and znodes that geosync may not read have none.
func Documents(ctx context.Context, access Access, optIn []string, visit func(policy.Key, []byte)) error {
	paths, err := Paths(ctx, access, optIn)
	if err != nil {
		return err
	}
	return visitNodes(ctx, access, optIn, paths, func(key policy.Key, node Node) {
		if len(node.Data) > 0 && node.Stat.EphemeralOwner == 0 {
			visit(key, node.Data)
		}
	})
}

// peeker is an Access with a cheaper Read, which fills in no flag but Hidden.
type peeker interface {
	Peek(ctx context.Context, paths []string) ([]Node, error)
}

// visitNodes visits those of the paths that are keys.
func visitNodes(ctx context.Context, access Access, optIn, paths []string, visit func(policy.Key, Node)) error {
	read := access.Read
	if p, ok := access.(peeker); ok {
		read = p.Peek
	}
	for chunk := range slices.Chunk(paths, readChunk) {
		var keys []policy.Key
		var wanted []string
		for _, path := range chunk {
			if key, ok := policy.ParseKey(path, optIn...); ok {
				keys, wanted = append(keys, key), append(wanted, path)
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
