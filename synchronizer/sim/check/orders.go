package check

import (
	"slices"
	"strings"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Review is what an operator saw of a held key.
type Review struct {
	policy.Entry
	path string
	past set
}

// Action is what an operator asks for.
type Action int

// The actions.
const (
	Reject Action = iota
	Approve
	Separate
	Rejoin
)

// order is an operator's decision. It is good only for the writes that were reviewed.
type order struct {
	path   string
	past   set
	action Action
}

// Review returns a key's latest record, and whether it is held.
func (c *Cluster) Review(path string) (Review, bool) {
	e := c.latest[path]
	return Review{e.Entry, path, e.past}, e.Hold != ""
}

// Ordered notes what the term was told to do with what was reviewed.
func (t *Term) Ordered(r Review, action Action) {
	t.orders = append(t.orders, order{r.path, t.checker.histories[r.path].livingPart(r.past), action})
	if r.Hold == hold.Brake {
		t.deletes = 0 // an answer starts the count over
	}
	if action == Approve {
		t.approved[r.path] |= t.checker.histories[r.path].living(r.past)
	}
	t.separated[r.path] = t.separated[r.path] || action == Separate
}

func (t *Term) wasOrdered(action Action, path string, past set) bool {
	return slices.Contains(t.orders, order{path, t.checker.histories[path].livingPart(past), action})
}

// livingPart leaves out the writes that have no part in a living key.
func (h history) livingPart(past set) set {
	if h.living(past) == 0 {
		return past
	}
	return h.madeTo(h.standing(past), h.living(past))
}

// rejects reports whether a record with a write of its own is a rejection: one
// was ordered, and the hold has ended with the document as it was.
func (t *Term) rejects(path string, e entry, own []byte) bool {
	h := t.checker.histories[path]
	ended := e.Hold == "" || e.Hold == hold.Revocation
	edits := t.edits(own, e.Doc)
	if t.latest[path].known == 0 {
		delete(edits, "/"+FutureField) // a deleted key has no note of the brokers that know it
	}
	return t.wasOrdered(Reject, path, h.claimed(e.State.Seen)) &&
		ended && own != nil && e.Doc != nil && edits.only(isTopicGrant)
}

// rejection is the write that makes a held document the outcome.
func (t *Term) rejection(path string, e entry, written []merge.Cell) write {
	h := t.checker.histories[path]
	shown := t.checker.read(e.Doc)
	lives := t.checker.livesFor(path, e, e.known, t.planned)
	if lives == 0 || e.known != lives {
		return write{past: e.past, lives: 1 << len(*h), edits: shown, kept: true, clears: true, spares: h.living(e.past) &^ lives}
	}
	want := outcomeOf(h.rivals(e.past), lives)
	edits := settings{}
	for _, name := range want.misses(shown) {
		edits[name] = shown[name]
	}
	// Where clocks decide, only the record tells whether the shown value had lost.
	for _, cell := range written {
		name := cell.Unit
		if strings.HasPrefix(name, offload) {
			name = offload
		}
		if t.latest[path].Frozen && isTopicGrant(name) {
			name = grantOf(name)
			edits[name] = shown[name]
		}
		if len(want[name]) > 1 {
			edits[name] = shown[name]
		}
	}
	if prev := t.latest[path]; prev.Hold == hold.Revocation {
		t.topic.orphans = true
		for _, w := range prev.Withdrawals() {
			edits[grantOf(w.Grant)] = "kept"
		}
	}
	return write{past: e.past, lives: lives, edits: edits}
}

// revocation is the write by which an operator says that withdrawn grants were revoked.
func revocation(e entry, written []merge.Cell) write {
	w := write{past: e.past, lives: e.known, edits: settings{}}
	for _, cell := range written {
		if cell.Value == "" && cell.Kind == merge.Plain && isTopicGrant(cell.Unit) {
			w.edits[grantOf(cell.Unit)] = ""
		}
	}
	return w
}
