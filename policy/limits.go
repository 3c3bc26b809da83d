package policy

import (
	"math"
	"slices"

	"geosync/policy/document"
	"geosync/policy/hold"
)

// limitFields are the settings by which a broker destroys messages, subscriptions or topics.
var limitFields = []string{ttl, quotas, retention, expiry, inactivity}

// Limits is what those settings come to, in seconds and bytes. Infinity is none.
type Limits struct {
	TTL                    float64
	EvictAge, EvictBytes   float64
	RetainFor, RetainBytes float64
	Expiry                 float64
	// Inactive is how long a topic may be idle. WhenCaughtUp says that subscriptions with no backlog do not keep it.
	Inactive     float64
	WhenCaughtUp bool
	// NeverEvicts and NeverCollects say that the brokers do not run those checks at all.
	NeverEvicts, NeverCollects bool
}

var never = math.Inf(1)

// NoLimits keeps everything.
func NoLimits() Limits {
	return Limits{TTL: never, EvictAge: never, EvictBytes: never, RetainFor: never, RetainBytes: never, Expiry: never, Inactive: never}
}

func ifPositive(limit float64) float64 {
	if limit <= 0 {
		return never
	}
	return limit
}

func unlessNegative(limit float64) float64 {
	if limit < 0 {
		return never
	}
	return limit
}

// With returns the limits under policies, which override whatever they set.
func (l Limits) With(p Policies) Limits {
	if p.TTLSeconds != nil {
		l.TTL = ifPositive(*p.TTLSeconds)
	}
	if p.ExpiryMinutes != nil {
		l.Expiry = ifPositive(*p.ExpiryMinutes * 60)
	}
	if p.Retention != nil {
		l.RetainFor = unlessNegative(p.Retention.Minutes * 60)
		l.RetainBytes = unlessNegative(p.Retention.Megabytes * (1 << 20))
	}
	if quota, set := p.Quotas[QuotaOfSize]; set {
		l.EvictBytes = l.evictsAt(quota, unlessNegative(quota.bytes()))
	}
	if quota, set := p.Quotas[QuotaOfAge]; set {
		l.EvictAge = l.evictsAt(quota, ifPositive(quota.Seconds))
	}
	if p.Inactivity != nil {
		l.Inactive, l.WhenCaughtUp = never, false
		if p.Inactivity.Deletes && !l.NeverCollects {
			l.Inactive = p.Inactivity.Seconds
			l.WhenCaughtUp = p.Inactivity.Mode == whenCaughtUp
		}
	}
	return l
}

func (l Limits) evictsAt(quota Quota, limit float64) float64 {
	if quota.Policy != evicting || l.NeverEvicts {
		return never
	}
	return limit
}

// Tightened returns the fields by which next keeps less.
func (l Limits) Tightened(next Limits) (names []string) {
	lower := map[string]bool{
		ttl:        next.TTL < l.TTL,
		quotas:     next.EvictAge < l.EvictAge || next.EvictBytes < l.EvictBytes,
		retention:  next.RetainFor < l.RetainFor || next.RetainBytes < l.RetainBytes,
		expiry:     next.Expiry < l.Expiry,
		inactivity: next.Inactive < l.Inactive || next.WhenCaughtUp && !l.WhenCaughtUp,
	}
	return slices.DeleteFunc(slices.Clone(limitFields), func(name string) bool { return !lower[name] })
}

// LimitsOf returns the limits that a znode puts in force on these brokers.
func (p Place) LimitsOf(b Brokers, znode []byte) Limits { return b.Limits.With(p.inForce(znode)) }

// ChangesLimits reports whether a change of a znode touches one of those settings, on a cluster that keeps its topics.
func (p Place) ChangesLimits(before, after []byte) bool {
	return p.changesLimits(p.Key.shape().Read(before), p.Key.shape().Read(after))
}

func (p Place) changesLimits(before, after document.Doc) bool {
	if p.Key.Kind.IsTopicPolicies() {
		return differIn(before, after, p.Key.spells(limitFields...)...) && p.inForce(after.Data).Names(p.Cluster)
	}
	return before.Exists() && p.isListed(after) && differIn(before, after, limitFields...)
}

// destructive returns the fields of next that must wait for what they would destroy here.
func (d *decision) destructive(next document.Doc) []string {
	guarded := d.facts.Retention != Nowhere && d.facts.guards(hold.Retention)
	if !guarded || !d.changesLimits(d.shown, next) {
		return nil
	}
	before, after := d.LimitsOf(d.facts.Brokers, d.shown.Data), d.LimitsOf(d.facts.Brokers, next.Data)
	tightened := before.Tightened(after)
	switch {
	case len(d.facts.Brokers.Releases) == 0: // their defaults could be anything
		return d.Key.spells(limitFields...)
	case len(tightened) == 0:
		return nil
	case d.facts.Retention == WhereItDestroys:
		d.asked.Before, d.asked.After = before, after
		return d.Key.spells(d.facts.Loss.Fields...)
	case d.stake().AtStake:
		return d.Key.spells(tightened...)
	default:
		return nil
	}
}
