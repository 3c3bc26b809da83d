package core

import (
	"geosync/internal/store"
	"geosync/policy"
	"geosync/wal"
)

// basis notes what a draft is planned over. A delete wins over any concurrent edit, so it notes
// only which znode it is to end. One that went missing has no revision to tell its restored self from a new one.
func (d *draft) basis(applied uint64) *wal.Basis {
	doc := d.record.Entry.Doc
	if d.Key.Kind.IsMirrored() || d.znode == nil && (doc == nil || d.logged.Doc != nil) {
		return nil
	}
	if doc == nil {
		return &wal.Basis{Applied: applied, Revision: uint64(d.node.Stat.Modified), Made: d.node.Stat.CreatedAt}
	}
	basis := &wal.Basis{Applied: applied}
	if d.znode != nil {
		basis.Revision = uint64(d.node.Stat.Modified)
		basis.Undo = d.Key.Settings(doc).Diff(d.Key.Settings(d.znode))
	}
	return basis
}

// followsBasis reports whether the checkpoint is one that the store can have reached while a record
// awaited its turn. That of a wiped or a restored store is older.
func (t *term) followsBasis(r wal.Record) bool {
	return r.Basis != nil && !t.fresh && r.Basis.Applied <= t.checkpoint.Applied && t.checkpoint.Applied < r.Seq
}

// writtenSince returns the base of a direct write that came after an earlier
// term planned the key's record. A wiped store has none, and nor has a restored
// one: either its checkpoint or its znode is older than the basis.
func (t *term) writtenSince(d *draft) (base []byte, written bool) {
	basis := d.record.Basis
	if !t.followsBasis(d.record) || d.znode == nil || uint64(d.node.Stat.Modified) <= basis.Revision {
		return nil, false
	}
	switch {
	case d.logged.Doc == nil:
		return nil, d.node.Stat.CreatedAt > basis.Made
	case d.node.Stat.Record == d.record.Seq: // it has landed, though the checkpoint has not
		return d.logged.Doc, true
	case basis.Revision == 0:
		return nil, true
	}
	base = d.Key.Edited(d.logged.Doc, basis.Undo)
	return base, !sameSettings(d.Key, base, d.znode)
}

// sameSettings is for a znode that is rebuilt from a basis, which keeps its settings and not its bytes.
func sameSettings(key policy.Key, a, b []byte) bool {
	return len(key.Settings(a).Diff(key.Settings(b))) == 0
}

// existedSince reports whether the key had a znode when its record was planned,
// in a store that has not been restored or wiped since.
func (t *term) existedSince(u *unapplied, d *draft) bool {
	if u.knowsBase {
		return u.base != nil
	}
	return t.followsBasis(d.record) && d.record.Basis.Revision > 0
}

// inheritance is the store as the last term left it.
type inheritance struct {
	applied    uint64
	checkpoint store.Stat
	putBack    map[string]bool // the znodes that this term has made for an earlier one's records
}

// wasMadeAgain reports whether a znode that the last term left was deleted and created before this one saw it.
func (t *term) wasMadeAgain(d *draft) bool {
	last := t.inherited
	return d.logged.Doc != nil && d.record.Seq <= last.applied && d.node.Stat.MadeAfter(last.checkpoint) && !last.putBack[d.Key.Path]
}

// adopt takes in what was written straight to the store since the key's record.
func (t *term) adopt(d *draft) bool {
	base := d.logged.Doc
	if t.TrustDeletes && t.wasMadeAgain(d) && d.znode != nil && !same(d.znode, base) {
		d.record.Entry = d.Forget(d.record.Entry, t.author())
		base = nil
	}
	return d.adopt(base, t.writer(d, 0))
}
