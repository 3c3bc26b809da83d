package policy

import (
	"slices"

	"geosync/policy/canary"
	"geosync/policy/hold"
)

// Holds is what a cluster's operators chose about holds.
type Holds struct {
	Approve   []Approval
	Retention Guard
	// The brake holds the peers' deletes once they number more than BrakeCount,
	// and more than BrakeShare of the keys. A count of 0 turns it off.
	BrakeCount int
	BrakeShare float64
}

// Approval approves kinds of hold in advance.
type Approval struct {
	Namespaces []string // globs, as Key.Under takes them
	Reasons    []string
}

func (h Holds) approves(key Key, reason string) bool {
	return slices.ContainsFunc(h.Approve, func(a Approval) bool {
		return slices.Contains(a.Reasons, reason) && slices.ContainsFunc(a.Namespaces, key.Under)
	})
}

// GuardOf returns where a key's lower limits are held.
func (h Holds) GuardOf(key Key) Guard {
	if h.approves(key, hold.Retention) {
		return Nowhere
	}
	return h.Retention
}

// Decide applies the hold rules, with the approvals that were given in advance.
func (h Holds) Decide(p Place, e Entry, facts Facts) (Entry, Question) {
	facts.Retention = h.Retention
	facts.Braked = facts.Braked && h.BrakeCovers(p.Key)
	if len(h.Approve) > 0 {
		facts.Waived = slices.DeleteFunc(hold.Routine(), func(reason string) bool { return !h.approves(p.Key, reason) })
	}
	return p.Decide(e, facts)
}

// Brakes reports whether so many deletes, of so many keys, are too many.
func (h Holds) Brakes(deletes, keys int) bool {
	return h.BrakeCount > 0 && deletes > h.BrakeCount && float64(min(deletes, keys)) > h.BrakeShare*float64(keys)
}

// BrakeCovers reports whether a key's delete counts toward the brake, and is held
// by it. A drill must neither set the brake off nor be kept from cleaning up,
// and nor must a broker that deletes idle topics, with their policies and schemas.
func (h Holds) BrakeCovers(key Key) bool {
	_, err := canary.Name(key.Tenant).Expiry()
	isCanary := err == nil
	return !isCanary && !key.Kind.IsControl() && !key.Kind.IsTopicPolicies() && key.Kind != Schemas && !h.approves(key, hold.Delete)
}
