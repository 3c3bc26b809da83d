package core

import (
	"slices"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
)

const (
	// MaxPendingWrites bounds the clients' writes that wait for a batch.
	MaxPendingWrites = 4096
	// rememberedRequests is how many writes of one key may commit between a
	// write in doubt and its next attempt, itself included.
	rememberedRequests = 8
)

func (t *term) submit(w Submitted) {
	footprint := newFootprint()
	for _, op := range w.Ops {
		key, ok := policy.ParseKey(op.Path, t.Scope.OptIn...)
		if !ok || key.Kind.IsMirrored() || op.Verb < store.Create || op.Verb > store.Delete {
			t.emit(Reply{Ticket: w.Ticket, Result: refusal("%q is not a write of a replicated key", op.Path)})
			return
		}
		if !footprint.take(key) {
			t.emit(Reply{Ticket: w.Ticket, Result: store.Result{Outcome: store.Split}})
			return
		}
	}
	switch {
	case len(w.Ops) == 0:
		t.emit(Reply{Ticket: w.Ticket, Result: store.Result{Outcome: store.Committed}})
	case len(t.writes) >= MaxPendingWrites:
		t.emit(Reply{Ticket: w.Ticket, Result: refusal("%d writes are waiting already", MaxPendingWrites)})
	default:
		t.writes = append(t.writes, w)
	}
}

// keyOf takes an op that submit has checked.
func keyOf(op store.Op) policy.Key { return keyname.At(op.Path) }

func (t *term) gatherWrites(b *batch) {
	t.writes = slices.DeleteFunc(t.writes, func(w Submitted) bool {
		if len(b.paths)+len(w.Ops) > maxBatchKeys || slices.ContainsFunc(w.Ops, func(op store.Op) bool { return !b.admits(keyOf(op)) }) {
			return false
		}
		for _, op := range w.Ops {
			b.take(keyOf(op))
		}
		b.writes = append(b.writes, w)
		return true
	})
}

func (t *term) planWrites(b *batch, nodes map[string]store.Node) {
	var deferred []Submitted
	writes := b.writes
	b.writes = nil
	for _, w := range writes {
		drafts, result := t.validate(w, nodes)
		if result.Outcome == store.Committed {
			switch staging := t.stage(b, drafts...); {
			case staging == full:
				deferred = append(deferred, w)
				continue
			case staging == staged:
				b.waiters.writes = append(b.waiters.writes, w)
				for _, op := range w.Ops {
					b.waiters.stats[op.Path] = nodes[op.Path].Stat
				}
				continue
			case len(w.Ops) > 1:
				result = store.Result{Outcome: store.Split}
			default:
				result = refusal("%q: %s", w.Ops[0].Path, tooLarge)
			}
		}
		if len(w.Ops) > 1 && slices.ContainsFunc(w.Ops, func(op store.Op) bool { return t.isLogged(w, op) }) {
			result = store.Result{Outcome: store.InDoubt, Reason: "an earlier leader logged only a part of this multi"}
		}
		t.emit(Reply{Ticket: w.Ticket, Result: result})
	}
	t.writes = append(deferred, t.writes...)
}

// isLogged reports whether an earlier attempt at the write logged this op.
func (t *term) isLogged(w Submitted, op store.Op) bool {
	return slices.Contains(t.snapshot.Get(op.Path).Requests, w.ID)
}

// validate drafts the ops that are still to be logged, or says why none may be.
// Impossible writes are routine, and must leave no record.
func (t *term) validate(w Submitted, nodes map[string]store.Node) ([]*draft, store.Result) {
	var drafts []*draft
	for i, op := range w.Ops {
		d := t.draft(keyOf(op), nodes[op.Path])
		if slices.Contains(d.record.Requests, w.ID) {
			continue
		}
		if !t.now.Before(w.Deadline) {
			return nil, refusal("the write waited too long for the log")
		}
		if !d.node.Admits(op) {
			return nil, store.Result{Outcome: store.Unproven}
		}
		if verdict := d.node.Verdict(op, d.Key.Parent()); verdict != 0 {
			return nil, store.Result{Outcome: store.Impossible, Index: i, Verdict: verdict}
		}
		if d.node.Hidden {
			return nil, refusal("%q: an ACL in the store keeps geosync from reading it", op.Path)
		}
		t.adopt(d) // even where edits are reverted: the writer has built on it
		if d.isUnlogged(op) {
			if len(w.Ops) > 1 {
				return nil, store.Result{Outcome: store.Split}
			}
			return nil, store.Result{Outcome: store.Unlogged}
		}
		var written []byte
		if op.Verb != store.Delete {
			written = append([]byte{}, op.Data...)
		}
		by := t.writer(d, op.Repeats)
		by.Operator = op.Operator
		var err error
		d.record.Entry, err = d.Write(d.record.Entry, written, by)
		if err != nil {
			return nil, refusal("%v", err)
		}
		if op.Verb == store.Create {
			d.record.Attrs = op.Attrs
		}
		d.rewrite = true
		d.by = op.By
		forgotten := max(0, len(d.record.Requests)+1-rememberedRequests)
		d.record.Requests = append(slices.Clip(d.record.Requests[forgotten:]), w.ID)
		if obstacle := d.obstacle(); obstacle != "" {
			return nil, refusal("%q: %s", op.Path, obstacle)
		}
		drafts = append(drafts, d)
	}
	return drafts, store.Result{Outcome: store.Committed}
}

// isUnlogged reports whether the op touches no document, before or after.
func (d *draft) isUnlogged(op store.Op) bool {
	return d.node.Ephemeral || d.znode == nil && d.logged.Doc == nil && len(op.Data) == 0
}

// result answers a write whose records are logged, now that nothing is unapplied.
func (t *term) result(w Submitted) store.Result {
	result := store.Result{Outcome: store.Committed}
	for _, op := range w.Ops {
		if t.waiters.blocked[op.Path] {
			return store.Result{Outcome: store.InDoubt, Reason: op.Path + " is logged, but " + t.problems[op.Path]}
		}
		stat := t.waiters.stats[op.Path]
		if op.Verb == store.Delete {
			stat = store.Stat{}
		}
		result.Stats = append(result.Stats, stat)
		result.Seen = append(result.Seen, t.snapshot.Get(op.Path).Entry.State.Seen)
	}
	return result
}
