package mirror

import (
	"slices"
	"time"

	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// secondLook is how long something must stay missing. A broker's list of cursors can trail its store.
const secondLook = 300 * time.Millisecond

// Sighting is what is to be logged of one key.
type Sighting struct {
	Key policy.Key
	policy.Sighting
}

// Rank orders ends. A peer holds a topic's delete for its subscriptions, and must know of it to hold those of its schemas and policies.
func (s Sighting) Rank() int {
	switch s.Key.Kind {
	case policy.Subscription:
		return 0
	case policy.PlainTopic:
		return 1
	default:
		return 2
	}
}

// seen returns what the broker has, less what the mirror has put there for this cluster alone.
func (t Topic) seen(o Object) []byte {
	if o.Key.Kind != policy.OwnPolicies {
		return o.Found
	}
	units, had := o.Key.Settings(o.Found), o.Key.Settings(o.Entry.Has)
	if units[inactivityUnit] == pin {
		units = units.With(merge.Units{inactivityUnit: had[inactivityUnit]})
	}
	if o.Key.Part == policy.LocalScope && t.object(policy.Schemas, "").Entry.Hold == hold.Upload {
		units = units.With(merge.Units{strategyUnit: had[strategyUnit]})
	}
	if len(units) == 0 && (o.Entry.Has == nil || !isAlive(o.Entry) || o.Found == nil && !t.Exists) {
		return nil
	}
	return render(o.Key, units)
}

// IsLost reports whether what the broker had of a key has gone.
func (t Topic) IsLost(o Object) bool {
	had := o.Key.Settings(o.Entry.Has)
	switch {
	case o.Entry.Has == nil || !t.mirrors(o):
		return false
	case o.Key.Kind == policy.Schemas: // a delete takes all versions
		return len(policy.LackingVersions(o.Key.Settings(o.Found), had)) == len(document.Names(had, policy.VersionsField))
	case o.Key.Kind == policy.OwnPolicies:
		return o.Found == nil && (len(had) > 0 || !t.Exists)
	default:
		return o.Found == nil || o.Entry.Made != t.Made
	}
}

// Sightings returns what is new, in the order of their Rank. It also says whether a loss needs another look.
func (t Topic) Sightings() (sightings []Sighting, waits bool) {
	for _, o := range t.Objects {
		if !t.mirrors(o) {
			continue
		}
		s := policy.Sighting{Has: t.seen(o), Own: o.Own, Refused: o.Refused && o.Entry.Hold == ""}
		if t.IsLost(o) {
			if !t.isSurelyLost(o) {
				waits = true
				continue
			}
			s = t.loss(o, s)
		}
		// An original may have gone unremarked, as when this cluster left. A new namespace of that name would inherit it.
		if t.Presence == Abandoned && len(s.Ends) == 0 {
			s.Ends = t.owned(o.Entry)
			s.Anew = s.Anew || len(s.Ends) > 0
		}
		s.Anew = s.Anew || t.defends(o)
		s.Claims = t.claims(o)
		if s.Has != nil {
			s.Made = t.Made
		}
		s.Uploaded = o.Entry.Hold == hold.Upload && !t.lifts() && t.isRestored()
		if want := wanted(o.Key, o.Entry); o.Entry.Trying != nil && same(o.Key, o.Entry.Trying, want) && !same(o.Key, s.Has, want) {
			s.Trying = o.Entry.Trying // or each failed attempt would cost two records
		}
		if s.Anew || s.Refused || s.Uploaded || s.Made != o.Entry.Made || !same(o.Key, s.Has, o.Entry.Has) || !same(o.Key, s.Trying, o.Entry.Trying) {
			sightings = append(sightings, Sighting{o.Key, s})
		}
	}
	slices.SortStableFunc(sightings, func(a, b Sighting) int { return a.Rank() - b.Rank() })
	return sightings, waits
}

// claims reports whether a subscription must be a client's, since neither the mirror nor Pulsar makes such a copy.
func (t Topic) claims(o Object) bool {
	return o.Key.Kind == policy.Subscription && t.Replicated && !ReadDocument(o.Found).Replicated && !ReadDocument(o.Entry.Doc).Replicated
}

// defends reports whether another cluster has deleted what this one took over. That
// one was cut off, and its housekeeping collected what its clients had left.
func (t Topic) defends(o Object) bool {
	if t.Active != t.Cluster || t.Presence != Served || t.Made >= t.Since || t.seen(o) == nil || t.IsLost(o) {
		return false
	}
	if isAlive(o.Entry) || len(o.Entry.State.Seen) == 0 || o.Entry.Hold == "" || o.Entry.Hold == hold.Cleanup {
		return false
	}
	deleter := o.Entry.State.LastWriter()
	return deleter != t.Cluster && slices.Contains(t.Group, deleter)
}

func isAttachment(o Object) bool {
	return o.Key.Kind == policy.Schemas || o.Key.Kind == policy.OwnPolicies
}

// outlived reports whether the very topic is still there that had an object.
func (t Topic) outlived(o Object) bool { return t.Exists && t.Made == o.Entry.Made }

// isSurelyLost waits for the topic, since a broker deletes its schemas and policies first.
func (t Topic) isSurelyLost(o Object) bool {
	missing := t.Now.Sub(o.MissedAt)
	switch {
	case t.Presence != Served, !isAlive(o.Entry), hold.Clearing(o.Entry.Hold):
		return true
	case !isAttachment(o):
		return missing >= secondLook
	case t.outlived(o), t.Form == Partitioned:
		return missing >= policy.DeleteTime
	}
	topic := t.object(policy.PlainTopic, "")
	return missing >= secondLook && (!t.IsLost(topic) || t.isSurelyLost(topic))
}

// loss says what it means that an object has gone. Housekeeping and an operator leave the same
// traces, so only an owner's loss spreads. Any other is of a copy, which is made again.
func (t Topic) loss(o Object, s policy.Sighting) policy.Sighting {
	s.Anew = true
	switch known, ends := t.fate(); {
	case t.Presence == Away, hold.Clearing(o.Entry.Hold):
	case o.Key.Kind == policy.OwnPolicies && t.Presence == Served && !t.HasPolicies: // they are only out of sight
	case o.Key.Kind == policy.OwnPolicies && t.outlived(o):
		s.Anew = len(t.owned(o.Entry)) == 0 // else each was removed
	case !isAttachment(o), !known, t.outlived(o):
		s.Ends = t.owned(o.Entry)
	case ends:
		s.Ends = o.Entry.State.Living()
	case t.Form == Partitioned: // it was deleted and made again, since housekeeping takes only partitions
		s.Ends = t.owned(o.Entry)
	}
	if s.Anew && o.Key.Kind == policy.OwnPolicies {
		s.Has = nil
	}
	return s
}

// fate reports whether the log knows the topic that had an object, and whether that ends on every cluster.
func (t Topic) fate() (known, ends bool) {
	topic := t.object(policy.PlainTopic, "")
	left := topic.Entry.State.Living()
	if t.IsLost(topic) || t.Exists { // a namesake may be logged by now
		left = left.Without(t.owned(topic.Entry))
	}
	known = len(topic.Entry.State.Seen)+len(t.Whole.State.Seen) > 0
	return known, len(left) == 0 && !isAlive(t.Whole)
}
