package core

import (
	"slices"
	"time"

	"geosync/internal/canary"
	"geosync/internal/hold"
	"geosync/policy"
)

// brakeWindow is how long a peer's delete counts toward the brake.
const brakeWindow = 10 * time.Minute

// Holds is what a cluster's operators chose about holds.
type Holds struct {
	Approve   []Approval
	Retention policy.Guard
	// The brake holds the peers' deletes once they number more than BrakeCount,
	// and more than BrakeShare of the keys. A count of 0 turns it off.
	BrakeCount int
	BrakeShare float64
}

// Approval approves kinds of hold in advance.
type Approval struct {
	Namespaces []string // globs, as policy.Key.Under takes them
	Reasons    []string
}

func (h Holds) approves(key policy.Key, reason string) bool {
	return slices.ContainsFunc(h.Approve, func(a Approval) bool {
		return slices.Contains(a.Reasons, reason) && slices.ContainsFunc(a.Namespaces, key.Under)
	})
}

// Decide applies the hold rules, with the approvals that were given in advance.
func (h Holds) Decide(p policy.Place, e policy.Entry, facts policy.Facts) (policy.Entry, policy.Question) {
	facts.Retention, facts.Braked = h.Retention, facts.Braked && h.brakeCovers(p.Key)
	if len(h.Approve) > 0 {
		facts.Waived = slices.DeleteFunc(hold.Routine(), func(reason string) bool { return !h.approves(p.Key, reason) })
	}
	return p.Decide(e, facts)
}

// Brakes reports whether so many deletes, of so many keys, are too many.
func (h Holds) Brakes(deletes, keys int) bool {
	return h.BrakeCount > 0 && deletes > h.BrakeCount && float64(min(deletes, keys)) > h.BrakeShare*float64(keys)
}

// brakeCovers reports whether a key's delete counts toward the brake, and is held
// by it. A drill must neither set the brake off nor be kept from cleaning up.
func (h Holds) brakeCovers(key policy.Key) bool {
	_, notCanary := canary.Name(key.Tenant).Expiry()
	return notCanary != nil && key.Kind != policy.FailoverDecision && !h.approves(key, hold.Delete)
}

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
