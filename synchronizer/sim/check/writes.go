package check

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/merge"
	"geosync/wal"
)

// noteWrites adds to the history the writes made here that a record is the
// first to hold. It returns the document as they alone would have left it.
// A stamp that no write accounts for is a note's, and the other checks see to it that it changes nothing.
func (t *Term) noteWrites(r wal.Record, prev entry, e *entry) []byte {
	h, s := t.checker.histories[r.Path], t.observed[r.Path]
	stamp, since := merge.Stamp{Actor: r.Term, Time: timeOf(e.State.Seen, r.Term)}, timeOf(prev.State.Seen, r.Term)
	stamped := stamp.Time > since
	written := slices.DeleteFunc(slices.Clone(e.State.Cells), func(cell merge.Cell) bool {
		return cell.Stamp.Actor != r.Term || cell.Stamp.Time <= since || policy.IsNote(cell)
	})
	note := func(w write) {
		self := set(1) << len(*h)
		switch {
		case len(*h) == maxWrites:
			t.fail(Convergence, r.Path, "it has more writes than a run makes")
		case stamped:
			w.stamp = stamp
			if w.lives == self {
				e.known = self
			}
			*h, e.past = append(*h, w), e.past|self
			e.known &= h.living(e.past)
		case w.clears || w.lives == self || len(w.edits) > 0:
			t.fail(NoLostEdit, r.Path, "record %d leaves out a write made here", r.Seq)
		}
	}
	// A document that belongs to no living create has nothing to edit, and can only revoke.
	rewrite := func(before, after []byte) {
		isBack := before == nil && prev.Hold == hold.Vanished && len(written) == 0
		switch {
		case e.Apart || isBack:
		case prev.Frozen && before != nil && after == nil: // only its hold's answer can delete it
		case before == nil || e.known != 0:
			w := t.rewrite(r.Path, *e, before, after)
			if prev.Frozen && before != nil {
				maps.DeleteFunc(w.edits, func(name, _ string) bool { return !isAccess(name) })
			}
			note(w)
		case after != nil && prev.Doc != nil && !hold.Clearing(prev.Hold):
			switch revoked := t.revocations(before, after); {
			case len(revoked) == 0:
			case !prev.Frozen:
				note(write{past: e.past, edits: revoked})
				t.checker.Met["revocation under a held delete"]++
			case prev.living != 0:
				note(write{past: e.past, lives: cmp.Or(h.madeOn(prev.living, t.Name), prev.living), edits: revoked})
			}
		}
	}
	op, request := t.newRequest(r)
	if request != nil && hold.Clearing(prev.Hold) && prev.Doc != nil && len(e.State.Living()) > len(prev.State.Living()) {
		t.fail(DeletesStayDeleted, r.Path, "record %d replicates the clean-up after a delete", r.Seq)
	}
	own, drifted := prev.Doc, s.doc != nil && !bytes.Equal(s.doc, s.base) && !bytes.Equal(s.doc, prev.Doc)
	if prev.Apart && !e.Apart {
		// A direct write is a part of the new create, unless it has a stamp of its own.
		if drifted && !slices.ContainsFunc(written, func(cell merge.Cell) bool { return cell.Stamp != written[0].Stamp }) {
			own, drifted = s.doc, false
		}
		t.rejoin(r.Path, own, *e, note)
	}
	// A restore that leaves the checkpoint as it was cannot be told from a delete.
	missing := s.doc == nil && s.wasDeleted || s.doc == nil && t.TrustDeletes && (s.direct || (e.Hold == hold.Vanished || e.Apart) && s.applied >= prev.over.applied)
	ended := prev.known&h.named(e.State.Living()) == 0
	deleted := missing && s.direct && stamped && ended
	edited := drifted && (s.base == nil || e.known != 0 && len(t.edits(s.base, s.doc)) > 0 || len(t.revocations(s.base, s.doc)) > 0)
	revokes := prev.Hold == hold.Revocation && len(revocation(*e, written).edits) > 0 && t.wasOrdered(Approve, r.Path, prev.past)
	isNew := func(life merge.Stamp) bool { return life.Actor == r.Term && life.Time > since }
	isRemade := s.wasDeleted && s.doc != nil && slices.ContainsFunc(e.State.Living(), isNew) && !e.Apart
	if drifted {
		own = s.doc
	}
	switch {
	case drifted && !s.direct && prev.Doc == nil:
		t.fail(DeletesStayDeleted, r.Path, "record %d revives %q, which nobody wrote again", r.Seq, s.doc)
	case drifted && !s.direct:
		t.fail(NoLostEdit, r.Path, "record %d goes back to %q, which nobody wrote again", r.Seq, s.doc)
	case len(written) > 0 && !prev.Apart && request == nil && !edited && !revokes && t.rejects(r.Path, *e, own):
		e.past |= h.claimed(e.State.Seen) // a peer's change may have made it again what was reviewed
		note(t.rejection(r.Path, *e, written))
		t.checker.Met["rejected hold"]++
	case isRemade:
		w := t.rewrite(r.Path, *e, nil, s.doc)
		w.spares = h.living(e.past)
		if !prev.Frozen {
			w.spares &^= e.known
		}
		note(w)
		own = s.doc
		t.checker.Met["key that was made again in a bypass"]++
	case drifted:
		if edited {
			rewrite(s.base, s.doc)
		}
		if !bytes.Equal(s.base, prev.Doc) {
			own = e.Doc // the direct write raced a logged one, and this record joins the two
		}
		t.checker.Met["adopted write"]++
	case request != nil:
	case prev.Hold == hold.Vanished && stamped && ended && t.wasOrdered(Approve, r.Path, prev.past):
		note(t.rewrite(r.Path, *e, []byte{}, nil))
		t.checker.Met["unseen delete that an operator spread"]++
	case prev.Frozen && prev.Doc == nil && stamped && len(written) == 0 && t.wasOrdered(Reject, r.Path, h.claimed(e.State.Seen)):
		e.past |= h.claimed(e.State.Seen)
		note(write{past: e.past, clears: true, spares: h.living(e.past) &^ t.checker.concerning(r.Path, *e, e.known, t.planned)})
		t.checker.Met["lost delete that an operator made again"]++
	case revokes:
		note(revocation(*e, written))
	case deleted && prev.Doc != nil:
		rewrite(own, nil)
	}
	switch {
	case request != nil:
		if !e.Apart && request.housekeeping {
			note(write{past: e.past, lives: e.known})
			t.checker.Met[housekeeping]++
		} else {
			rewrite(own, op.Data)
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

// rejoin notes the write by which a key that was apart meets its namesakes again.
func (t *Term) rejoin(path string, doc []byte, e entry, note func(write)) {
	h := t.checker.histories[path]
	living := h.living(e.past)
	w := write{past: e.past, clears: true, spares: living &^ h.madeOn(living, t.Name)}
	if doc != nil {
		w.lives, w.edits, w.kept = 1<<len(*h), t.checker.read(doc), true
	}
	if doc != nil || w.spares != living {
		note(w)
	}
	t.checker.Met["key that was joined again"]++
}

// rewrite is the key's next write, which turns one document into another. Nil is none.
// It is made to the creates that its writer was shown, and neither edits nor ends any other.
func (t *Term) rewrite(path string, e entry, before, after []byte) write {
	h := t.checker.histories[path]
	w := write{past: e.past, spares: h.living(e.past) &^ e.known, clears: before == nil || after == nil}
	switch {
	case after == nil:
	case before == nil:
		w.lives, w.edits = 1<<len(*h), t.checker.read(after)
		if t.latest[path].Hold != hold.Vanished {
			w.spares = h.living(e.past)
		}
	default:
		w.lives, w.edits, w.changed = e.known, t.edits(before, after), map[string]bool{}
		for name, value := range w.edits {
			isNamed := strings.HasPrefix(name, grants) || strings.HasPrefix(name, properties)
			// A direct write that raced its own cluster's logged removal comes after that, and so adds.
			wasThere := t.checker.read(before)[name] != "" && t.checker.read(t.latest[path].Doc)[name] != ""
			w.changed[name] = isNamed && value != "" && wasThere
		}
	}
	return w
}

// newRequest returns the client's op that a record logs, if it logs one.
func (t *Term) newRequest(r wal.Record) (store.Op, *request) {
	if len(r.Requests) == 0 {
		return store.Op{}, nil
	}
	id := r.Requests[len(r.Requests)-1]
	request := t.requests[id]
	if request.logged[r.Path] > 0 {
		if slices.Contains(r.Requests[:len(r.Requests)-1], id) {
			t.fail(NeverRetracted, r.Path, "write %d was logged twice", id)
		}
		return store.Op{}, nil
	}
	request.logged[r.Path] = r.Seq
	if request.refused {
		t.fail(NeverRetracted, r.Path, "write %d was refused, yet it is record %d", id, r.Seq)
	}
	return request.ops[slices.IndexFunc(request.ops, func(op store.Op) bool { return op.Path == r.Path })], request
}
