package failover

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"geosync/configs"
	"geosync/internal/store"
	"geosync/policy"
)

// documents is znodes by their keys.
type documents map[policy.Key][]byte

// keys returns parents first.
func (d documents) keys() []policy.Key { return slices.SortedFunc(maps.Keys(d), policy.Key.Compare) }

func (d documents) namespaces() (names []string) {
	for _, key := range d.keys() {
		if key.Kind == policy.Namespace {
			names = append(names, key.Namespace)
		}
	}
	return names
}

func readUnder(ctx context.Context, access store.Reader, root string, depth int, optIn []string) (documents, error) {
	paths, err := store.List(ctx, access, root, depth)
	if err != nil {
		return nil, fmt.Errorf("cannot read the store: %w", err)
	}
	docs := documents{}
	for chunk := range slices.Chunk(paths, 1000) {
		nodes, err := access.Read(ctx, chunk)
		if err != nil {
			return nil, fmt.Errorf("cannot read the store: %w", err)
		}
		for i, node := range nodes {
			if key, ok := policy.ParseKey(chunk[i], optIn...); ok && len(node.Data) > 0 {
				docs[key] = node.Data
			}
		}
	}
	return docs, nil
}

// readGroup returns a group's namespaces and their tenants.
func readGroup(ctx context.Context, access store.Reader, g configs.Group, optIn []string) (documents, error) {
	docs, err := readUnder(ctx, access, "/admin/policies", 3, optIn)
	maps.DeleteFunc(docs, func(key policy.Key, znode []byte) bool {
		return key.Kind == policy.Namespace && !g.Covers(key, policy.ReadPolicies(znode).Lists)
	})
	tenants := map[string]bool{}
	for key := range docs {
		tenants[key.Tenant] = tenants[key.Tenant] || key.Kind == policy.Namespace
	}
	maps.DeleteFunc(docs, func(key policy.Key, _ []byte) bool { return !tenants[key.Tenant] })
	return docs, err
}
