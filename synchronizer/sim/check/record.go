package check

import (
	"maps"
	"slices"
	"strings"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/merge"
	"geosync/wal"
)

// entry is a key's latest record on one cluster, and what is true of it.
type entry struct {
	policy.Entry
	seq         uint64
	payload     []byte
	past        set // the writes behind it
	living      set // the creates that stand, less those of clusters that keep apart
	known       set // those whose settings this cluster has taken on
	plannedOver sight
	isSeed      bool // a rebuild wrote it
}

// waiting returns the creates that this cluster has heard of, and does not show.
func (e entry) waiting() set { return e.living &^ e.known }

// reason is why the znode does not show the writes, if it does not.
func (e entry) reason() string {
	if e.Apart {
		return hold.Separated
	}
	return e.Hold
}

// logged tests a new record against the one before it.
func (t *Term) logged(r wal.Record, payload []byte) {
	h := t.checker.histories[r.Path]
	prev := t.latest[r.Path]
	if h == nil {
		t.loggedMirrored(r, payload)
		return
	}
	e := entry{Entry: r.Entry, seq: r.Seq, payload: payload, past: prev.past, known: prev.known, plannedOver: t.observed[r.Path]}
	if r.Basis != nil { // the batch before may have landed before the term heard of that
		e.plannedOver.applied = min(e.plannedOver.applied, r.Basis.Applied)
	}
	own := t.noteWrites(r, prev, &e)
	parentWent := slices.ContainsFunc(t.Site.Bypassed(t.checker.parentOf(r.Path)), func(b Bypassed) bool { return b.WasDeleted })
	if parentWent && e.Doc == nil && e.plannedOver.doc == nil {
		own = nil // it had yet to be made, and now has no parent
	}
	offered := e.past
	local := e
	local.Doc = own
	for _, source := range t.sources(r.Path) {
		offered |= source.everHad[r.Path]
	}
	e.past = h.claimed(r.Entry.State.Seen)
	if local.past&^e.past != 0 {
		t.fail(NeverRetracted, r.Path, "record %d forgets a write that was logged here", r.Seq)
	} else if e.past&^offered != 0 {
		t.fail(Convergence, r.Path, "record %d claims a write that no source has logged", r.Seq)
	}
	t.steps[r.Path] = append(t.steps[r.Path], step{e.seq, e.past, e.reason()})
	t.everHad[r.Path] |= e.past
	for _, id := range r.Requests {
		if request := t.requests[id]; request.logged[r.Path] == r.Seq {
			request.past[r.Path] = e.past
		}
	}
	if d := e.plannedOver.write; d != nil && !d.settled {
		d.settled = true
		d.writes = local.past &^ prev.past
	}
	e.known = h.named(e.Accepted)
	e.living = t.checker.livesFor(r.Path, e, e.known, t.planned)
	t.latest[r.Path] = e
	t.noteMarker(e)
	t.checkLocal(r.Path, own, e)
	if e.Apart {
		t.checkApart(r.Path, own, e)
		return
	}
	local.known &= t.checker.livesFor(r.Path, e, local.known, t.planned)
	t.checkStake(r.Path, local, e)
	t.checkFrozen(r.Path, prev, own, e)
	t.checkClosed(r.Path, local, e)
	t.checkBrake(r.Path, prev, local, e)
	t.checkKeeps(r.Path, local, e)
	if e.Hold != "" {
		t.checker.Met["hold: "+e.Hold]++
	}
	if e.Hold == "" || e.Hold == hold.Revocation {
		t.checkView(r.Path, e)
	}
	// Last, since an absence that passed for a delete shows here too, and breaks a promise of its own.
	// A deleted key's znode is cleared away even if the key has been made again.
	if own != nil && e.Doc == nil && local.known != 0 && !hold.Clearing(prev.Hold) && !hold.Clearing(t.latest[t.checker.parentOf(r.Path)].Hold) {
		t.fail(NeverRetracted, r.Path, "record %d takes back %q, which nobody deleted", r.Seq, own)
	}
}

// checkView tests a record that is not held against the writes behind it.
func (t *Term) checkView(path string, e entry) {
	h := t.checker.histories[path]
	lives := e.living
	rivals := h.rivals(e.past)
	shown := t.checker.read(e.Doc)
	switch {
	case lives == 0 && e.Doc != nil:
		t.fail(DeletesStayDeleted, path, "it was deleted, yet record %d shows %q", e.seq, e.Doc)
	case lives != 0 && e.Doc == nil:
		t.fail(DeletesStayDeleted, path, "record %d deletes it, yet no delete came after its create", e.seq)
	}
	want := outcomeOf(rivals, lives)
	for _, name := range want.misses(shown) {
		if want[name] == nil && h.sets(h.madeTo(h.standing(e.past), lives), name, shown[name]) {
			continue // a namesake's edit has replaced one that was made to both, and takes nothing away here
		}
		t.fail(NoLostEdit, path, "record %d shows %s as %q, and the writes leave one of %q", e.seq, name, shown[name], want[name])
	}
	if lives != h.living(e.past) || len(e.ApartClusters()) > 0 {
		return // namesakes that are kept apart do not conflict
	}
	t.checkConflicts(path, e, rivals)
}

// checkConflicts tests that a record reports every edit that has lost.
func (t *Term) checkConflicts(path string, e entry, rivals map[string][]rival) {
	lives := e.living
	shown := t.checker.read(e.Doc)
	key, _ := policy.ParseKey(path)
	reported := e.Conflicts(key)
	for _, name := range slices.Sorted(maps.Keys(rivals)) {
		if isTopicGrant(name) || slices.ContainsFunc(rivals[name], func(r rival) bool { return r.overrules }) {
			continue
		}
		for _, r := range rivals[name] {
			if r.lives&lives != 0 && r.value == shown[name] {
				continue // it has won
			}
			if name == offload && isPartOf(r.value, shown[name]) {
				continue // none of its values has lost
			}
			isIt := func(c merge.Cell) bool {
				return c.Unit == name && c.Value == r.value || name == offload && strings.HasPrefix(c.Unit, offload)
			}
			switch {
			case !slices.ContainsFunc(reported, isIt):
				t.fail(NoLostEdit, path, "record %d does not report that %s = %q lost", e.seq, name, r.value)
			case r.isVoid && r.lives&lives != 0:
				t.checker.Met["edit that lost to a removal"]++
			default:
				t.checker.Met["edit that lost"]++
			}
		}
	}
}

// isPartOf reports whether one flat JSON object has no field that another lacks.
func isPartOf(part, whole string) bool {
	fields := strings.Split(strings.Trim(part, "{}"), ",")
	return !slices.ContainsFunc(fields, func(field string) bool { return !strings.Contains(whole, field) })
}
