package check

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/merge"
	"geosync/wal"
)

// attribution adds the writes of one record to its key's history.
type attribution struct {
	*Term
	record wal.Record
	prev   entry
	entry  *entry // the record's, as far as its writes are added
	// stamp is the term's latest in the record, and stamped says that it is new.
	stamp   merge.Stamp
	stamped bool
	written []merge.Cell // the term's new cells, less the notes
}

func (a attribution) add(w write) {
	h := a.checker.histories[a.record.Path]
	e := a.entry
	self := set(1) << len(*h)
	switch {
	case len(*h) == maxWrites:
		a.fail(Convergence, a.record.Path, "it has more writes than a run makes")
	case a.stamped:
		w.stamp = a.stamp
		if w.lives == self {
			e.known = self
		}
		*h = append(*h, w)
		e.past |= self
		e.known &= h.living(e.past)
	case w.clears || w.lives == self || len(w.edits) > 0:
		a.fail(NoLostEdit, a.record.Path, "record %d leaves out a write made here", a.record.Seq)
	}
}

// addRewrite adds the write that turned one document into another.
// A document that belongs to no living create has nothing to edit, and can only revoke.
func (a attribution) addRewrite(before, after []byte) {
	h := a.checker.histories[a.record.Path]
	e := a.entry
	isBack := before == nil && a.prev.Hold == hold.Vanished && len(a.written) == 0
	switch {
	case e.Apart || isBack:
	case a.prev.Frozen && before != nil && after == nil: // only its hold's answer can delete it
	case before == nil || e.known != 0:
		w := a.rewrite(a.record.Path, *e, before, after)
		if a.prev.Frozen && before != nil {
			maps.DeleteFunc(w.edits, func(name, _ string) bool { return !isAccess(name) })
		}
		if a.prev.isSeed && before != nil && bytes.Equal(after, a.observed[a.record.Path].doc) {
			w.yielded = a.yielded(w, before)
		}
		a.add(w)
	case after != nil && a.prev.Doc != nil && !hold.Clearing(a.prev.Hold):
		switch revoked := a.revocations(before, after); {
		case len(revoked) == 0:
		case !a.prev.Frozen:
			a.add(write{past: e.past, edits: revoked})
			a.checker.Met["revocation under a held delete"]++
		case a.prev.living != 0:
			a.add(write{past: e.past, lives: cmp.Or(h.madeOn(a.prev.living, a.Name), a.prev.living), edits: revoked})
		}
	}
}

// yielded is for a direct write that a rebuild has found. A peer's removal may have come after it.
func (a attribution) yielded(w write, before []byte) map[string]bool {
	h := a.checker.histories[a.record.Path]
	yielded := map[string]bool{}
	for name, value := range w.edits {
		removals := h.lastRemovals(h.madeTo(w.past, w.lives), name)
		if isNamed(name) && value != "" && a.checker.read(before)[name] != "" && removals != h.madeOn(removals, a.Name) {
			yielded[name] = true
			a.checker.Met["change that a rebuild found behind a removal"]++
		}
	}
	return yielded
}

// addRejoin adds the write by which a key that was apart meets its namesakes again.
func (a attribution) addRejoin(doc []byte) {
	h := a.checker.histories[a.record.Path]
	living := h.living(a.entry.past)
	w := write{past: a.entry.past, clears: true, spares: living &^ h.madeOn(living, a.Name)}
	if doc != nil {
		w.lives = 1 << len(*h)
		w.edits = a.checker.read(doc)
		w.kept = true
	}
	if doc != nil || w.spares != living {
		a.add(w)
	}
	a.checker.Met["key that was joined again"]++
}

// noteWrites adds to the history the writes made here that a record is the
// first to hold. It returns the document as they alone would have left it.
// A stamp that no write accounts for is a note's, and the other checks see to it that it changes nothing.
func (t *Term) noteWrites(r wal.Record, prev entry, e *entry) []byte {
	h := t.checker.histories[r.Path]
	s := t.observed[r.Path]
	stamp := merge.Stamp{Actor: r.Term, Time: timeOf(e.State.Seen, r.Term)}
	since := timeOf(prev.State.Seen, r.Term)
	stamped := stamp.Time > since
	written := slices.DeleteFunc(slices.Clone(e.State.Cells), func(cell merge.Cell) bool {
		return cell.Stamp.Actor != r.Term || cell.Stamp.Time <= since || policy.IsNote(cell)
	})
	a := attribution{Term: t, record: r, prev: prev, entry: e, stamp: stamp, stamped: stamped, written: written}
	op, request := t.newRequest(r)
	if request != nil && hold.Clearing(prev.Hold) && prev.Doc != nil && len(e.State.Living()) > len(prev.State.Living()) {
		t.fail(DeletesStayDeleted, r.Path, "record %d replicates the clean-up after a delete", r.Seq)
	}
	own := prev.Doc
	drifted := s.doc != nil && !bytes.Equal(s.doc, s.base) && !bytes.Equal(s.doc, prev.Doc)
	if prev.Apart && !e.Apart {
		// A direct write is a part of the new create, unless it has a stamp of its own.
		if drifted && !slices.ContainsFunc(written, func(cell merge.Cell) bool { return cell.Stamp != written[0].Stamp }) {
			own = s.doc
			drifted = false
		}
		if slices.Contains(prev.SeparatedOn(), t.Name) { // an order comes after the peers' changes in its record
			e.past |= h.claimed(e.State.Seen)
		}
		a.addRejoin(own)
	}
	// A restore that leaves the checkpoint as it was cannot be told from a delete.
	mayBeDelete := s.direct || (e.Hold == hold.Vanished || e.Apart && e.Doc == nil) && s.applied >= prev.plannedOver.applied
	missing := s.doc == nil && (s.wasDeleted || t.TrustDeletes && mayBeDelete)
	ended := prev.known&h.named(e.State.Living()) == 0
	deleted := missing && s.direct && stamped && ended
	edited := drifted && (s.base == nil || e.known != 0 && len(t.edits(s.base, s.doc)) > 0 || len(t.revocations(s.base, s.doc)) > 0)
	revokes := prev.Hold == hold.Revocation && len(revocation(*e, written).edits) > 0 && t.wasOrdered(Approve, r.Path, prev.past)
	// Under a held delete an edit leaves only notes, so the hold that was reviewed still stands.
	outdatesReview := edited && (s.base == nil || prev.known != 0)
	isNew := func(life merge.Stamp) bool { return life.Actor == r.Term && life.Time > since }
	isRemade := s.wasDeleted && s.doc != nil && slices.ContainsFunc(e.State.Living(), isNew) && !e.Apart
	if drifted || e.Apart && s.wasDeleted && s.doc != nil {
		own = s.doc
	}
	switch {
	case drifted && !s.direct && prev.Doc == nil:
		t.fail(DeletesStayDeleted, r.Path, "record %d revives %q, which nobody wrote again", r.Seq, s.doc)
	case drifted && !s.direct:
		t.fail(NoLostEdit, r.Path, "record %d goes back to %q, which nobody wrote again", r.Seq, s.doc)
	case len(written) > 0 && !prev.Apart && request == nil && !outdatesReview && !revokes && t.rejects(r.Path, *e, own):
		e.past |= h.claimed(e.State.Seen) // a peer's change may have made it again what was reviewed
		a.add(t.rejection(r.Path, *e, written))
		t.checker.Met["rejected hold"]++
	case isRemade:
		w := t.rewrite(r.Path, *e, nil, s.doc)
		w.spares = h.living(e.past)
		if !prev.Frozen {
			w.spares &^= e.known
		}
		a.add(w)
		own = s.doc
		t.checker.Met["key that was made again in a bypass"]++
	case drifted:
		if edited {
			a.addRewrite(s.base, s.doc)
		}
		if !bytes.Equal(s.base, prev.Doc) {
			own = e.Doc // the direct write raced a logged one, and this record joins the two
		}
		t.checker.Met["adopted write"]++
	case request != nil:
	case prev.Hold == hold.Vanished && stamped && ended && t.wasOrdered(Approve, r.Path, prev.past):
		a.add(t.rewrite(r.Path, *e, []byte{}, nil))
		t.checker.Met["unseen delete that an operator spread"]++
	case prev.Frozen && !e.Frozen && prev.Doc == nil && stamped && len(written) == 0 && t.wasOrdered(Reject, r.Path, h.claimed(e.State.Seen)):
		e.past |= h.claimed(e.State.Seen)
		a.add(write{past: e.past, clears: true, spares: h.living(e.past) &^ t.checker.livesFor(r.Path, *e, e.known, t.planned)})
		t.checker.Met["lost delete that an operator made again"]++
	case revokes:
		a.add(revocation(*e, written))
	case deleted && prev.Doc != nil:
		a.addRewrite(own, nil)
	}
	switch {
	case request != nil:
		if !e.Apart && request.housekeeping {
			a.add(write{past: e.past, lives: e.known})
			t.checker.Met[grantTakenOut]++
		} else {
			a.addRewrite(own, op.Data)
		}
		t.noteLateGrants(own, op.Data)
		lost := t.edits(e.Doc, op.Data)
		if prev.known == 0 {
			delete(lost, "/"+FutureField) // a deleted key has no note of the brokers that know it
		}
		if len(lost) > 0 || (e.Doc == nil) != (op.Data == nil) {
			t.fail(NoLostEdit, r.Path, "a client wrote %q, and record %d holds %q", op.Data, r.Seq, e.Doc)
		}
		return e.Doc
	case deleted, missing && (e.Doc == nil || ended):
		return nil // even if a hold kept that from counting as a write
	default:
		return own
	}
}

// rewrite is the key's next write, which turns one document into another. Nil is none.
// It is made to the creates that its writer was shown, and neither edits nor ends any other.
func (t *Term) rewrite(path string, e entry, before, after []byte) write {
	h := t.checker.histories[path]
	w := write{past: e.past, spares: h.living(e.past) &^ e.known, clears: before == nil || after == nil}
	switch {
	case after == nil:
	case before == nil:
		w.lives = 1 << len(*h)
		w.edits = t.checker.read(after)
		if t.latest[path].Hold != hold.Vanished {
			w.spares = h.living(e.past)
		}
	default:
		w.lives = e.known
		w.edits = t.edits(before, after)
		w.changed = map[string]bool{}
		for name, value := range w.edits {
			// A direct write that raced its own cluster's logged removal comes after that, and so adds.
			wasThere := t.checker.read(before)[name] != "" && t.checker.read(t.latest[path].Doc)[name] != ""
			w.changed[name] = isNamed(name) && value != "" && wasThere
		}
	}
	return w
}
