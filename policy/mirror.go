package policy

import (
	"maps"
	"slices"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// The scopes of a topic's policies.
const (
	LocalScope  = "local"
	GlobalScope = "global"
)

// Sighting is what a cluster's broker has of a mirrored key. Only a difference from the last one is an edit.
type Sighting struct {
	Has  []byte // nil for nothing
	Made int64  // as in an Entry
	// Trying is what the mirror is about to write.
	Trying []byte
	// Anew says that what the broker had has gone, so that Has is another thing.
	Anew bool
	// Ends has the lives that go with it.
	Ends merge.Lives
	// Own says that every difference is the mirror's doing.
	Own bool
	// Claims says that an object that the mirror has not made is no copy.
	Claims bool
	// Refused says that the broker takes a schema for incompatible, and Uploaded that an approved upload is over.
	Refused, Uploaded bool
}

// Sight returns the entry after a sighting. Decide comes next.
func (p Place) Sight(e Entry, s Sighting, by Author) Entry {
	shape := p.Key.shape()
	had, tried, has := shape.Read(e.Has), shape.Read(e.Trying), shape.Read(s.Has)
	e.Has, e.Trying, e.Made = s.Has, s.Trying, s.Made
	if e.Apart {
		e.Doc = s.Has
		return e
	}
	if s.Anew {
		had, tried = document.Doc{}, document.Doc{}
	}
	if ends := s.Ends.Intersect(e.State.Living()); len(ends) > 0 {
		e.State = e.State.Delete(ends, by.Stamp)
		e.Accepted = e.Accepted.Without(ends)
	}
	switch {
	case s.Uploaded, s.Refused && e.Hold != hold.Upload:
		e.Hold = hold.Schema // until Decide finds nothing lacking
	case s.Own || !has.Exists():
	case !had.Exists() && !tried.Exists() && s.Claims:
		return p.create(e, has, nil, nil, by)
	case !had.Exists() && !tried.Exists():
		return p.sightFirst(e, has, by)
	default:
		return p.sightEdits(e, had, tried, has, by)
	}
	return e
}

// sightFirst takes an object for a copy if the peers have all that it has, and could have sent it. The rules then compare with it.
func (p Place) sightFirst(e Entry, has document.Doc, by Author) Entry {
	view := p.view(e.State, p.Living(e))
	if view == nil || e.Hold == hold.Parent || !maps.Equal(view.With(has.Units), view) {
		return p.create(e, has, nil, nil, by)
	}
	if p.Key.Kind == OwnPolicies {
		e.Doc = has.Data
	}
	return e
}

func (p Place) sightEdits(e Entry, had, tried, has document.Doc, by Author) Entry {
	lives := e.Accepted.Intersect(p.Living(e))
	shown := p.Key.shape().Read(e.Doc)
	changes := had.Units.Diff(has.Units)
	maps.DeleteFunc(changes, func(unit, value string) bool {
		return value == shown.Units[unit] || tried.Exists() && value == tried.Units[unit]
	})
	if len(changes) == 0 || len(lives) == 0 {
		return e
	}
	e.State = p.Key.update(e.State, lives, p.Key.edits(changes, shown.Units, has.Units), by)
	e.Doc = p.Key.Edited(e.Doc, changes)
	return e
}

// Put returns the entry after an operator has set a mirrored key, or deleted it with nil. The rules then judge that as a peer's change.
func (p Place) Put(e Entry, doc []byte, by Author) Entry {
	living, next := p.Living(e), p.Key.shape().Read(doc)
	switch view := p.view(e.State, living); {
	case doc == nil:
		e.State = e.State.Delete(living, by.Stamp)
	case len(living) == 0:
		e.State = e.State.Create(nil, p.Key.edits(next.Units, nil, next.Units), 0, by.Stamp)
	default:
		e.State = p.Key.update(e.State, living, p.Key.edits(view.Diff(next.Units), view, next.Units), by)
	}
	return e
}

// ownDoc returns what a key is on this cluster once it is kept apart.
func (p Place) ownDoc(e Entry) []byte {
	if p.Key.Kind.IsMirrored() {
		return e.Has
	}
	return e.Doc
}

// chooseMirrored is choose for a key with no znode.
func (d *decision) chooseMirrored() (document.Doc, merge.Lives, string) {
	has := d.Key.shape().Read(d.entry.Has)
	if len(d.living) == 0 {
		doc, why := d.chooseMirroredDelete(has)
		return doc, nil, why
	}
	if d.startsOver(has) {
		if doc, why := d.chooseMirroredDelete(has); why == hold.Sweep {
			return doc, nil, why
		}
	}
	lives, closed := d.admit()
	next := d.drawnFrom(lives)
	switch {
	case !next.Exists(), d.facts.Orphan && !d.shown.Exists():
		return d.shown, d.known, hold.Parent
	case d.Key.Kind == OwnPolicies:
		waiting, why := d.topicRisks(next)
		if len(waiting) > 0 {
			return d.withFields(next, d.shown, waiting...), lives, why
		}
	case d.entry.Hold == hold.Schema && len(LackingVersions(has.Units, next.Units)) > 0:
		if d.facts.Approved {
			return has, lives, hold.Upload
		}
		return has, lives, hold.Schema
	}
	return next, lives, closed
}

// startsOver reports whether a topic's schemas were deleted, and others uploaded, in one go. An unused copy then starts over too.
func (d *decision) startsOver(has document.Doc) bool {
	hasEnded := len(d.entry.Accepted) > 0 && len(d.known) == 0 || d.entry.Hold == hold.Sweep || d.entry.Hold == hold.Schema
	return d.Key.Kind == Schemas && hasEnded && len(LackingVersions(d.whole.Units, has.Units)) > 0
}

// chooseMirroredDelete keeps a deleted key shown until the mirror has seen its copy go.
func (d *decision) chooseMirroredDelete(has document.Doc) (document.Doc, string) {
	approved := !d.facts.guards(hold.Delete) || d.entry.Hold == hold.Cleanup
	switch {
	case !has.Exists():
		return has, hold.Delete
	case approved:
		return has, hold.Cleanup
	case d.facts.Braked || d.entry.Hold == hold.Brake:
		return has, hold.Brake
	case d.Key.Kind != Subscription && d.facts.Subscribed != nil && d.facts.Subscribed():
		return has, hold.Delete
	}
	d.asked.Stake = true
	if d.facts.AtStake {
		return has, hold.Delete
	}
	return has, hold.Sweep
}

// LackingVersions returns the digests of the schemas that are wanted, and not there.
func LackingVersions(has, wanted merge.Units) []string {
	return slices.DeleteFunc(document.Names(wanted, VersionsField), func(digest string) bool {
		return has[document.Unit(VersionsField, digest)] != ""
	})
}

// TopicPaths returns those of a mirrored key's topic, as a plain and as a partitioned one.
func (k Key) TopicPaths() []string {
	return []string{PlainTopic.Under(k.Namespace) + k.Topic, PartitionedTopic.Under(k.Namespace) + k.Topic}
}

// SubscriptionPrefixes returns what starts the paths of the subscriptions of a mirrored key's topic, and of its partitions.
func (k Key) SubscriptionPrefixes() []string {
	topic := Subscription.Under(k.Namespace) + k.Topic
	return []string{topic + "/", topic + "-partition-"}
}
