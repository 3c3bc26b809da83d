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
	paths = slices.DeleteFunc(paths, func(path string) bool { _, ok := policy.ParseKey(path, optIn...); return !ok })
	for chunk := range slices.Chunk(paths, readChunk) {
		nodes, err := access.Read(ctx, chunk)
		if err != nil {
			return err
		}
		for i, node := range nodes {
			if key, _ := policy.ParseKey(chunk[i], optIn...); len(node.Data) > 0 && node.Stat.EphemeralOwner == 0 {
				visit(key, node.Data)
			}
		}
	}
	return nil
}
