package store

import (
	"bytes"
	"context"
	"slices"

	"geosync/policy"
)

// Docs is what a log says that the store holds.
type Docs interface {
	// Paths returns, in order, the keys that pass a test.
	Paths(keep func(seq uint64, shown bool) bool) []string
	Doc(path string) []byte
}

// Differing returns the keys whose stored data may not be their doc, or with all
// every key that either has. Parents come first. It spares the leader a look at the others.
func Differing(ctx context.Context, reader Reader, optIn []string, docs Docs, all bool) ([]string, error) {
	listed, err := Paths(ctx, reader, optIn)
	if err != nil {
		return nil, err
	}
	shown := docs.Paths(func(_ uint64, shown bool) bool { return shown })
	if all || len(shown) == 0 { // reading them here would spare nothing
		return parentsFirst(append(listed, shown...), optIn), nil
	}
	differing := slices.DeleteFunc(shown, func(path string) bool {
		_, found := slices.BinarySearch(listed, path)
		return found
	})
	err = visitNodes(ctx, reader, optIn, listed, func(key policy.Key, node Node) {
		doc := docs.Doc(key.Path)
		if node.Hidden || node.Ephemeral || !bytes.Equal(doc, node.Data) || doc != nil && !node.Exists {
			differing = append(differing, key.Path)
		}
	})
	return parentsFirst(differing, optIn), err
}

// parentsFirst returns the paths of keys that have znodes, in the order of policy.Key.Compare.
func parentsFirst(paths, optIn []string) []string {
	slices.Sort(paths)
	var byKind [policy.LastKind + 1][]string
	for _, path := range slices.Compact(paths) {
		if key, ok := policy.ParseKey(path, optIn...); ok && !key.Kind.IsMirrored() {
			byKind[key.Kind] = append(byKind[key.Kind], path)
		}
	}
	return slices.Concat(byKind[:]...)
}
