package core

import (
	"time"

	"geosync/policy/hold"
)

// brakeWindow is how long a peer's delete counts toward the brake.
const brakeWindow = 10 * time.Minute

// brake counts the deletes that peers have sent lately.
type brake struct {
	deletes int
	keys    int // shown when the window began
	since   time.Time
}

// count adds a delivery's deletes before any is applied, so that a burst that
// comes in one piece is held whole.
func (t *term) count(deletes int) {
	if t.brake.deletes == 0 || t.now.Sub(t.brake.since) > brakeWindow {
		t.brake = brake{since: t.now, keys: t.snapshot.ShownCount()}
	}
	t.brake.deletes += deletes
}

// braking reports whether a peer's delete is to be held. A key that the brake
// holds keeps it on, so it outlasts the window and the term.
func (t *term) braking() bool {
	return t.Holds.Brakes(t.brake.deletes, t.brake.keys) || t.Holds.BrakeShare < 1 && t.snapshot.HeldFor(hold.Brake) > 0
}
