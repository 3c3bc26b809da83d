package check

import (
	"slices"
	"strings"
)

// Key is a znode that the simulation writes, and the one that must exist before it.
type Key struct{ Path, Parent string }

// The keys that the checks know by name.
const (
	Namespace = "/admin/policies/acme/orders" // of Topic
	Group     = "/admin/resourcegroups/gold"
)

// above returns the keys above one, the nearest first.
func (c *Checker) above(path string) (paths []string) {
	for _, key := range slices.Backward(c.keys) {
		if key.Path == path && key.Parent != "" {
			path = key.Parent
			paths = append(paths, path)
		}
	}
	return paths
}

// parentOf returns "" for a key that has none.
func (c *Checker) parentOf(path string) string {
	above := c.above(path)
	if len(above) == 0 {
		return ""
	}
	return above[0]
}

func isTenant(path string) bool {
	return strings.HasPrefix(path, "/admin/policies/") && strings.Count(path, "/") == 3
}

func isJoinable(path string) bool { return isTenant(path) || isNamespace(path) }

func isNamespace(path string) bool {
	return strings.HasPrefix(path, "/admin/policies/") && strings.Count(path, "/") == 4
}
