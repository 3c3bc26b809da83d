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

// Differing returns, in order, the keys whose stored data may not be their doc. It
// spares the leader's groups a look at all the others.
func Differing(ctx context.Context, access Reader, optIn []string, docs Docs) (differing []string, err error) {
	listed, err := Paths(ctx, access, optIn)
	if err != nil {
		return nil, err
	}
	for _, path := range docs.Paths(func(_ uint64, shown bool) bool { return shown }) {
		if _, found := slices.BinarySearch(listed, path); !found {
			differing = append(differing, path)
		}
	}
	err = visitNodes(ctx, access, optIn, listed, func(key policy.Key, node Node) {
		doc := docs.Doc(key.Path)
		if node.Hidden || node.Ephemeral || !bytes.Equal(doc, node.Data) || doc != nil && !node.Exists {
			differing = append(differing, key.Path)
		}
	})
	slices.Sort(differing)
	return differing, err
}
