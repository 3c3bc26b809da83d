package mirror

import (
	"maps"
	"slices"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

const (
	inactivityUnit = "/inactiveTopicPolicies"
	strategyUnit   = "/schemaCompatibilityStrategy"
	// pin keeps a broker from deleting a copy as inactive. Its duration marks it as the mirror's, so it never spreads.
	pin    = `{"deleteWhileInactive":false,"inactiveTopicDeleteMode":"delete_when_no_subscriptions","maxInactiveDurationSeconds":2147483646}`
	lifted = `"ALWAYS_COMPATIBLE"`
)

// Task is what the broker is to be told about one object.
type Task struct {
	Object
	// Delete is by force only if the object's hold is approved.
	Delete bool
	// Want is the document to write, and Versions the schemas to upload.
	Want     []byte
	Versions []admin.Schema
}

// Intent returns what must be logged before the task is carried out, if anything.
func (k Task) Intent() (Sighting, bool) {
	want := wanted(k.Key, k.Entry)
	needed := !k.Delete && want != nil && !same(k.Key, want, k.Entry.Has) && !same(k.Key, want, k.Entry.Trying)
	return Sighting{k.Key, policy.Sighting{Has: k.Entry.Has, Made: k.Entry.Made, Trying: want, Own: true}}, needed
}

// Work returns the tasks in their order, once the sightings are logged. It moves no
// cursor, and deletes only what the hold rules have let go.
func (t Topic) Work() (tasks []Task) {
	if t.Presence != Served {
		return nil
	}
	topic := t.object(policy.PlainTopic, "")
	if hold.Clearing(topic.Entry.Hold) && topic.Found != nil && t.mirrors(topic) {
		return []Task{{Object: topic, Delete: true}} // the rest goes with it
	}
	// Subscribing to a missing topic could make it, even as a partitioned one.
	isThere := t.Exists || t.Whole.Doc != nil && t.Form != Plain || t.isWanted(topic)
	for _, o := range t.Objects {
		k := Task{Object: o, Want: o.Entry.Doc}
		due := false
		switch {
		case t.IsLost(o), o.Entry.Apart:
		case o.Key.Kind == policy.OwnPolicies && !isThere:
			k.Delete = true
			due = hold.Clearing(o.Entry.Hold) && o.Found != nil && t.mirrors(o) && !t.Swept
		case o.Key.Kind == policy.OwnPolicies:
			k.Want = t.wantedPolicies(o)
			due = !maps.Equal(o.Key.Settings(o.Found), o.Key.Settings(k.Want))
		case hold.Clearing(o.Entry.Hold):
			k.Delete = true
			due = o.Found != nil && t.mirrors(o)
		case !t.isWanted(o):
		case o.Key.Kind == policy.Schemas:
			k.Versions = lackingSchemas(o)
			due = len(k.Versions) > 0 && !o.Refused && (o.Entry.Hold != hold.Upload || t.lifts())
		case o.Key.Kind == policy.Subscription:
			k.Want = t.wantedSubscription(o)
			due = isThere && k.Want != nil && !same(o.Key, o.Found, k.Want)
		default:
			due = !same(o.Key, o.Found, k.Want)
		}
		if due {
			tasks = append(tasks, k)
		}
	}
	return tasks
}

func (t Topic) isWanted(o Object) bool {
	return t.mirrors(o) && isAlive(o.Entry) && !t.IsLost(o) && wanted(o.Key, o.Entry) != nil && o.Entry.Hold != hold.Parent
}

// wantedSubscription is nil for one that would only fill with geo-replicated messages, until
// its backlog's quota stopped their producers. It is made when its consumers are to come.
func (t Topic) wantedSubscription(o Object) []byte {
	want, found := ReadDocument(o.Entry.Doc), ReadDocument(o.Found)
	wouldFill := t.Replicated && !want.Replicated || !t.Replicated && want.Sent
	if o.Found == nil && wouldFill && !t.Taking && len(t.owned(o.Entry)) == 0 {
		return nil
	}
	want.Sent = found.Sent
	want.Replicated = want.Replicated || t.isLeftUnread(o)
	if !t.Replicated {
		want.Replicated = found.Replicated
	}
	return want.Encode()
}

// isLeftUnread reports whether a failover has made a copy whose consumers have gone again. It would fill
// up unless Pulsar replicates it, which is safe now that both clusters have kept each message for it.
// That is asked for once, so that it can be turned off.
func (t Topic) isLeftUnread(o Object) bool {
	isStandby := t.Active != t.Cluster && slices.Contains(t.Group, t.Cluster) && !t.Taking
	wasChosen := len(o.Entry.State.Of(document.Unit(policy.ReplicatedField))) > 0
	return isStandby && t.Replicated && o.Found != nil && !wasChosen && !slices.ContainsFunc(o.Entry.State.Living(), t.isOwn)
}

func (t Topic) isOwn(life merge.Stamp) bool { return life.Cluster() == t.Cluster }

func (t Topic) wantedPolicies(o Object) []byte {
	found := o.Key.Settings(o.Found)
	want := o.Key.Settings(t.seen(o))
	switch {
	case t.isWanted(o):
		want = o.Key.Settings(o.Entry.Doc)
	case t.mirrors(o) && hold.Clearing(o.Entry.Hold):
		want = nil
	}
	if o.Key.Part != policy.LocalScope {
		return render(o.Key, want)
	}
	own := merge.Units{}
	topic := t.object(policy.PlainTopic, "")
	if t.needsPin(topic) || found[inactivityUnit] == pin && !t.isWanted(topic) {
		own[inactivityUnit] = pin
	}
	if t.lifts() {
		own[strategyUnit] = lifted
	}
	return render(o.Key, want.With(own))
}

// needsPin spares a geo-replicated topic, which brokers delete only once it is idle everywhere.
// After a failover a copy stays pinned, since it lacks the retained messages that kept the original.
func (t Topic) needsPin(topic Object) bool {
	madeHere := slices.ContainsFunc(t.owned(topic.Entry), t.isOwn)
	return t.HasPolicies && !t.Replicated && t.isWanted(topic) && !madeHere
}

// lifts reports whether the topic is to take any schema, for an approved upload.
func (t Topic) lifts() bool {
	o := t.object(policy.Schemas, "")
	return o.Entry.Hold == hold.Upload && !t.Uploaded && len(lackingSchemas(o)) > 0
}

func (t Topic) isRestored() bool {
	o := t.object(policy.OwnPolicies, policy.LocalScope)
	return o.Key.Settings(o.Found)[strategyUnit] == o.Key.Settings(t.wantedPolicies(o))[strategyUnit]
}
