package store

import (
	"bytes"
	"context"
	"slices"

	"geosync/internal/bitset"
	"geosync/policy"
)

// Docs is what a log says that the store holds.
type Docs interface {
	// Paths returns, in order, the keys that pass a test.
	Paths(keep func(seq uint64, shown bool) bool) []string
	Doc(path string) []byte
	// Sequence is that of a key's record, or 0.
	Sequence(path string) uint64
	ShownCount(mirrored bool) int
}

// Differing returns the keys whose stored data may not be their doc, or with all
// every key that either has. Parents come first. It spares the leader a look at the others.
func Differing(ctx context.Context, reader Reader, optIn []string, docs Docs, all bool) ([]string, error) {
	var differing []string
	compared := bitset.Set{}
	compare := func(key policy.Key, node Node) {
		doc := docs.Doc(key.Path)
		if node.Hidden || node.Ephemeral || !bytes.Equal(doc, node.Data) || doc != nil && !node.Exists {
			differing = append(differing, key.Path)
		}
		compared.Add(docs.Sequence(key.Path))
	}
	err := walk(ctx, reader, optIn, func(paths []string) error {
		if all || docs.ShownCount(false) == 0 { // reading them here would spare nothing
			differing = append(differing, paths...)
			return nil
		}
		return visitNodes(ctx, reader, optIn, paths, compare)
	})
	unlisted := docs.Paths(func(seq uint64, shown bool) bool { return shown && !compared.Has(seq) })
	return parentsFirst(append(differing, unlisted...), optIn), err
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
