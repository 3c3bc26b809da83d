package core

import (
	"maps"
	"slices"

	"geosync/policy"
)

// maxScanKeys is less than a full batch, since a client's write may wait behind a scan.
const maxScanKeys = 100

// list starts a scan, or has another follow the one that is under way.
func (t *term) list() {
	if t.agenda.listing {
		t.agenda.relist = true
		return
	}
	t.agenda.listing, t.agenda.relist = true, false
	t.emit(List{All: t.rescoping()})
}

// listed takes the keys that may have drifted. Those with a hold or a problem are looked at too.
func (t *term) listed(paths []string) {
	a := &t.agenda
	a.scan = slices.Clip(paths)
	for _, key := range t.snapshot.Held(t.replicates) {
		a.scan = append(a.scan, key.Path)
	}
	a.scan = append(a.scan, slices.Sorted(maps.Keys(t.problems))...)
	for _, b := range t.inFlight() { // its znodes were read before the listing, and its records may not have been folded
		for _, key := range t.keysOf(b.paths) {
			a.add(key).firstTouch = beforeAnyTouch
		}
	}
	a.listing = false
	if a.relist {
		t.list()
	}
}

func (t *term) gatherScan(b *batch) {
	a := &t.agenda
	for len(a.scan) > 0 && len(b.paths) < maxScanKeys {
		key, replicates := policy.ParseKey(a.scan[0], t.Scope.OptIn...)
		switch {
		case !replicates:
		case a.tasks[key.Path] != nil || b.has[key.Path]:
			a.add(key).firstTouch = beforeAnyTouch // a write of it may be impossible, and then looks at nothing
		case b.take(key):
			b.tasks = append(b.tasks, &task{key: key, firstTouch: beforeAnyTouch})
		default:
			return
		}
		a.scan = a.scan[1:]
	}
	if len(a.scan) == 0 {
		a.scan = nil // frees the listing
	}
}
