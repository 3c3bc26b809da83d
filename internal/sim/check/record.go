package check

import (
	"bytes"
	"maps"
	"slices"

	"geosync/internal/hold"
	"geosync/internal/lattice"
	"geosync/policy"
	"geosync/wal"
)

// entry is a key's latest record on one cluster, and what is true of it.
type entry struct {
	policy.Entry
	seq     uint64
	payload []byte
	past    set   // the writes behind it
	known   set   // the creates whose settings this cluster has taken on
	over    sight // the znode that it was planned over
}

// logged tests a new record against the one before it.
func (t *Term) logged(r wal.Record, payload []byte) {
	h, prev := t.checker.histories[r.Path], t.latest[r.Path]
	e := entry{r.Entry, r.Seq, payload, prev.past, prev.known, t.observed[r.Path]}
	own := t.noteWrites(r, prev, &e)

	offered, local := e.past, e.past
	for _, source := range t.Sources {
		offered |= source.latest[r.Path].past
	}
	if e.past = h.claimed(r.Entry.State.Seen); local&^e.past != 0 {
		t.fail(NeverRetracted, r.Path, "record %d forgets a write that was logged here", r.Seq)
	} else if e.past&^offered != 0 {
		t.fail(Convergence, r.Path, "record %d claims a write that no source has logged", r.Seq)
	}

	t.steps[r.Path] = append(t.steps[r.Path], step{e.seq, e.past, e.Hold})
	if d := e.over.write; d != nil && !d.settled {
		d.settled, d.writes = true, local&^prev.past
	}

	lives := h.living(e.past)
	e.known &= lives
	// A deleted key's znode is cleared away even if the key has been made again.
	if own != nil && e.Doc == nil && lives != 0 && !hold.Clearing(prev.Hold) {
		t.fail(NeverRetracted, r.Path, "record %d takes back %q, which nobody deleted", r.Seq, own)
	}
	guarded := e
	if local != prev.past && len(outcomeOf(h.rivals(local), h.living(local)).misses(t.checker.read(own))) == 0 {
		guarded.known = h.living(local) & lives // the write made here left nothing to hold, before the merge
	}
	t.checkStake(r.Path, own, guarded)
	if len(e.Accepted) == lives.size() {
		e.known = lives
	}
	if t.latest[r.Path] = e; e.Hold == "" {
		t.checkView(r.Path, e)
	} else {
		t.checker.Met["hold: "+e.Hold]++
	}
}

// checkView tests a record that is not held against the writes behind it.
func (t *Term) checkView(path string, e entry) {
	h := t.checker.histories[path]
	lives, rivals, shown := h.living(e.past), h.rivals(e.past), t.checker.read(e.Doc)
	switch {
	case lives == 0 && e.Doc != nil:
		t.fail(DeletesStayDeleted, path, "it was deleted, yet record %d shows %q", e.seq, e.Doc)
	case lives != 0 && e.Doc == nil:
		t.fail(DeletesStayDeleted, path, "record %d deletes it, yet no delete came after its create", e.seq)
	}
	want := outcomeOf(rivals, lives)
	for _, name := range want.misses(shown) {
		t.fail(NoLostEdit, path, "record %d shows %s as %q, and the writes leave one of %q", e.seq, name, shown[name], want[name])
	}
	key, _ := policy.ParseKey(path)
	reported := e.Conflicts(key)
	for _, name := range slices.Sorted(maps.Keys(rivals)) {
		for _, r := range rivals[name] {
			lost := r.lives&lives == 0 || r.value != shown[name]
			if lost && !slices.ContainsFunc(reported, func(c lattice.Cell) bool { return c.Unit == name && c.Value == r.value }) {
				t.fail(NoLostEdit, path, "record %d does not report that %s = %q lost", e.seq, name, r.value)
			} else if lost {
				t.checker.Met["edit that lost"]++
			}
		}
	}
}

// checkStake tests what peers' writes did to the document that was here.
func (t *Term) checkStake(path string, own []byte, e entry) {
	if own == nil || bytes.Equal(own, e.Doc) {
		return
	}
	if slices.Contains(t.orders, order{path, e.past, true}) {
		t.checker.Met["approved hold"]++
		return
	}
	h, before, after := t.checker.histories[path], t.checker.read(own), t.checker.read(e.Doc)
	var harm string
	switch {
	case e.Doc == nil:
		harm = "deletes it"
	case before.lists(t.Name) && !after.lists(t.Name):
		t.fail(NoSurpriseLoss, path, "record %d takes this cluster off both lists", e.seq)
	case count(after[partitions]) < count(before[partitions]):
		harm = "lowers its partitions"
	case !isNamespace(path) || e.known == h.living(e.past):
	case hold.Clearing(e.Hold) && !slices.ContainsFunc(slices.Collect(maps.Keys(t.edits(own, e.Doc))), func(name string) bool { return !isList(name) }):
		// A clean-up lists this cluster alone, whatever other lives say.
	case e.known == 0 && len(t.edits(own, e.Doc)) > 0,
		e.known != 0 && slices.ContainsFunc(outcomeOf(h.rivals(e.past), e.known).misses(after), func(name string) bool { return !isList(name) }):
		harm = "gives it the settings of a namespace that was created apart"
	}
	if harm == "" {
		return
	}
	if t.Site.AtStake(path) && !t.cleared[path] {
		t.fail(NoSurpriseLoss, path, "record %d %s, with topics in use", e.seq, harm)
	}
	delete(t.cleared, path)
}
