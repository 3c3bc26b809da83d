package core

import (
	"strings"

	"geosync/policy"
)

// footprint is a set of keys of which none is above another. Then each can be
// planned from its own znode alone, and no key has two records in flight.
type footprint struct {
	paths   []string
	stored  []string // those that may have a znode
	has     map[string]bool
	parents map[string]bool
	// ahead is that of the batch which is being applied, while this one is gathered.
	ahead *footprint
}

func newFootprint() footprint { return footprint{has: map[string]bool{}, parents: map[string]bool{}} }

func (f *footprint) admits(key policy.Key) bool {
	parent, dir := key.Parent(), directory(key)
	isRelated := func(f *footprint) bool { return f.has[key.Path] || f.parents[key.Path] || f.has[parent] || f.has[dir] }
	return !isRelated(f) && (f.ahead == nil || !isRelated(f.ahead))
}

// directory is path.Dir, for a path that is known to be clean.
func directory(key policy.Key) string { return key.Path[:strings.LastIndexByte(key.Path, '/')] }

// take adds the key, unless it is related to one that is in, or too many are.
func (f *footprint) take(key policy.Key) bool {
	if len(f.paths) >= maxBatchKeys || !f.admits(key) {
		return false
	}
	f.paths = append(f.paths, key.Path)
	if !key.Kind.IsMirrored() {
		f.stored = append(f.stored, key.Path)
	}
	f.has[key.Path] = true
	f.parents[key.Parent()] = true
	f.parents[directory(key)] = true
	return true
}
