package store

import (
	"bytes"
	"context"
	"slices"

	"geosync/compaction"
	"geosync/policy"
)

// Differing returns the keys whose stored data may not be their doc, or with all
// every key that either has. Parents come first. It spares the leader a look at the others.
func Differing(ctx context.Context, reader Reader, optIn []string, docs *compaction.Snapshot, all bool) ([]string, error) {
	var differing []string
	compared := compaction.Marks{}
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
