package core

import (
	"slices"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/wal"
)

// A peer's new key is planned without a read, as if it had no znode. If it has one after all, its create
// fails, and the two are merged like any direct write that races. A key with a record is always read,
// since a version cannot tell its znode from one that was made again. So is a client's, for its ACL.

// presume takes those keys out of what the batch is to read.
func (t *term) presume(b *batch) {
	if t.agenda.listing || len(t.agenda.scan) > 0 {
		return
	}
	b.presumed = make(map[string]bool, len(b.tasks))
	for _, k := range b.tasks {
		p := k.key.Path
		isUnseen := k.firstTouch == 0 && !k.touched && t.snapshot.Sequence(p) == 0 && t.problems[p] == ""
		if isUnseen && len(k.sources) > 0 && len(k.orders) == 0 {
			b.presumed[p] = true
		}
	}
	b.stored = slices.DeleteFunc(b.stored, func(p string) bool { return b.presumed[p] })
}

// presumedNode takes the containers above the first key under a parent to be missing too.
func (t *term) presumedNode(key policy.Key) store.Node {
	parent := key.Parent()
	return store.Node{Orphan: parent != "" && parent != directory(key) && !t.snapshot.HasChildren(parent)}
}

// mayBePresumed reports whether an unapplied record is that of a peer's new key.
func (t *term) mayBePresumed(u *unapplied, r wal.Record) bool {
	return r.Basis != nil && r.Basis.Revision == 0 && len(r.Requests) == 0 && (u.knowsBase || t.followsBasis(r))
}
