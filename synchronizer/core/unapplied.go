package core

import (
	"cmp"
	"errors"

	"geosync/internal/store"
	"geosync/policy"
)

const (
	// After this many conflicts a key is applied alone, to find the one at fault,
	// and after that many it is held: for the term, unless it only lost races to direct writes.
	conflictsToIsolate = 2
	conflictsToGiveUp  = 6
)

// unapplied is a key whose record is logged and not applied: by an earlier term, or
// because its Apply met a conflict.
type unapplied struct {
	key policy.Key
	// base is the znode that the record was planned over. For an earlier term's
	// record, only its basis can tell.
	base      []byte
	knowsBase bool
	version   int64 // of base
	yields    bool  // the znode gives way to the record, whatever it holds
	rewrite   bool
	vanished  bool        // the journal or the watch vouches for a missing znode as a delete
	bypassed  *store.Stat // of the key's journal entry, or nil
	earlier   [][]byte    // znodes whose access a peer may have, though the record does not
	conflicts int
}

func (t *term) gatherUnapplied(b *batch) {
	for len(t.unapplied) > 0 {
		next := t.unapplied[0]
		alone := next.conflicts >= conflictsToIsolate
		if alone && len(b.unapplied) > 0 || !b.take(next.key) {
			return
		}
		b.unapplied = append(b.unapplied, next)
		t.unapplied = t.unapplied[1:]
		if alone {
			return
		}
	}
}

func (t *term) planUnapplied(b *batch, nodes map[string]store.Node) {
	for i, u := range b.unapplied {
		d := t.draft(u.key, nodes[u.key.Path])
		d.rewrite = u.rewrite
		wasPresumed := t.mayBePresumed(u, d.record)
		if wasPresumed && d.node.Hidden {
			d.znode = nil // it is somebody else's, and does not show this doc
		}
		written := t.takeIn(u, d)
		if written {
			t.agenda.add(u.key)
		}
		if !written || u.bypassed != nil {
			d.drifted = Drifted{} // the znode only awaits its record, or a sidecar wrote it
		}
		obstacle := d.obstacle()
		if parent := u.key.Parent(); d.znode == nil && d.record.Entry.Doc != nil && t.snapshot.IsTombstone(parent) && t.wasBypassed(parent) {
			d.record.Entry = d.Keep(d.record.Entry, nil) // its parent was deleted in a bypass
		}
		if u.conflicts >= conflictsToGiveUp && (written || d.node.Stat.Version != u.version) {
			t.agenda.add(u.key)
			obstacle = cmp.Or(obstacle, contendedReason)
		} else if u.conflicts >= conflictsToGiveUp {
			t.givenUp[u.key.Path] = true
			obstacle = cmp.Or(obstacle, givenUpReason)
		}
		if obstacle != "" && wasPresumed && d.znode == nil {
			d.record.Entry = d.Keep(d.record.Entry, nil) // as if the obstacle had been read
		}
		if obstacle != "" {
			t.block(d, d.record.Entry, obstacle)
		}
		ops := len(b.ops)
		switch t.stage(b, d) {
		case full:
			t.unapplied = append(b.unapplied[i:], t.unapplied...)
			return
		case oversized:
			// Only an adopted edit can have made it so, and the log comes first.
			t.unapplied = append([]*unapplied{{key: u.key, rewrite: u.rewrite, yields: true}}, t.unapplied...)
		case staged:
			if len(b.ops) > ops {
				b.retries[ops].conflicts = u.conflicts
			}
		}
	}
}

// takeIn merges what happened to the znode since its record was planned, and
// reports whether anything did.
func (t *term) takeIn(u *unapplied, d *draft) bool {
	entry := &d.record.Entry
	vanished := u.vanished || u.base != nil && t.TrustDeletes && t.vanished[u.key.Path]
	if d.znode == nil && vanished && entry.Doc != nil {
		*entry = d.Forget(*entry, t.author())
		return true
	}
	if d.znode == nil && entry.Doc != nil && t.TrustDeletes && t.existedSince(u, d) {
		return d.lose(t.author())
	}
	base, known := u.base, u.knowsBase
	if !known && !u.yields {
		base, known = t.writtenSince(d)
	}
	remade := u.bypassed != nil && base != nil && d.znode != nil && d.node.Stat.MadeAfter(*u.bypassed)
	if remade && (entry.Hold != "" || !same(d.znode, entry.Doc)) {
		*entry = d.Forget(*entry, t.author())
		base = nil
	}
	if u.earlier != nil && same(d.znode, entry.Doc) {
		base = d.znode // the rebuild started from it, so no revocation shows as a difference
	}
	adopted := known && d.adopt(base, t.writer(d, 0))
	if before := d.WithRevoked(*entry, d.znode, base, u.earlier); before != nil {
		d.adoptOver(before, t.writer(d, 0))
	} else if !adopted {
		return false
	}
	// Two safe edits can add up to one that is not, so that is for the rules to decide.
	if d.Danger(d.znode, entry.Doc) != "" {
		*entry = d.Keep(*entry, d.znode)
	}
	return true
}

const (
	givenUpReason   = "the store keeps refusing to change it"
	contendedReason = "direct writes keep overtaking geosync's"
)

// block turns a change that cannot be applied into a hold, so that it stands
// in the way of no other key. The state keeps the change.
func (t *term) block(d *draft, before policy.Entry, reason string) {
	t.problems[d.Key.Path] = reason
	doc := d.znode
	if doc == nil {
		// A record without its doc would forget which cluster lists were safe here.
		doc = before.Doc
	}
	d.record.Entry = d.Keep(before, doc)
	d.rewrite = false
	d.znode = doc
	t.waiters.blocked[d.Key.Path] = true
}

// conflicted handles an Apply that made only some of its changes, or none, since
// a write went straight to the store after the znodes were read.
func (t *term) conflicted(landed map[string]store.Stat) {
	b := t.applying
	if len(b.retries) == 0 {
		t.end(errors.New("the store refuses a write of geosync's own znodes"))
		return
	}
	var retries []*unapplied
	for _, u := range b.retries {
		stat, hasLanded := landed[u.key.Path]
		if hasLanded {
			t.waiters.note(u.key.Path, stat)
		} else {
			u.conflicts++
			retries = append(retries, u)
		}
		if t.phase == serving {
			t.touch(u.key, beforeAnyTouch) // in place of an event that will not come, or is a direct write's
		}
	}
	if len(b.unapplied) > 0 {
		t.unapplied = append(retries, t.unapplied...)
	} else {
		t.unapplied = append(t.unapplied, retries...) // after those of the batch that it followed
	}
	t.applyDue = true
	t.applying = nil
}
