package core

import (
	"time"

	"geosync/policy"
)

// brakeWindow is how long a peer's delete counts toward the brake.
const brakeWindow = 10 * time.Minute

// brake counts the deletes that peers have sent lately. Mirrored keys have one of their
// own, or their number would let any delete of the others pass for a small share.
type brake struct {
	deletes int
	keys    int // shown when the window began
	since   time.Time
}

// countDeletes adds a delivery's deletes before any is applied, so that a burst that
// comes in one piece is held whole.
func (t *term) countDeletes(mirrored bool, deletes int) {
	b := t.brakes[mirrored]
	if b.deletes == 0 || t.now.Sub(b.since) > brakeWindow {
		b = brake{since: t.now, keys: t.snapshot.ShownCount(mirrored)}
	}
	b.deletes += deletes
	t.brakes[mirrored] = b
}

// braking reports whether a peer's delete is to be held. A key that the brake
// holds keeps it on, so it outlasts the window and the term.
func (t *term) braking(key policy.Key) bool {
	b := t.brakes[key.Kind.IsMirrored()]
	return t.Holds.Brakes(b.deletes, b.keys) || t.Holds.BrakeShare < 1 && t.snapshot.Braked(key.Kind.IsMirrored()) > 0
}
