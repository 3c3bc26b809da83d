package core

import (
	"maps"
	"slices"
	"time"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

const (
	// resumeTime is how long a delete that waited for a new leader takes to show itself.
	resumeTime = 2 * time.Second
	// outageTime is how long a broker may get no answer to a write and still go on with its delete.
	// Pulsar gives up after 30 s by default, and the rest allows for clocks.
	outageTime = 20 * time.Second
	// crowdedTime replaces policy.DeleteTime while the broker deletes other topics of the namespace.
	crowdedTime = 8 * time.Second
	// A broker whose deletes are slower than that allows gets a multiple of the slowest, up to overloadedTime.
	overloadFactor = 3
	overloadedTime = time.Minute
	// answerTime is how long the peers have to say that they lack a topic too, before its grants show again.
	answerTime = 2 * time.Second
	// lookInterval spaces the looks at a topic.
	lookInterval = 500 * time.Millisecond
	// firstLookTime is the longest that a withdrawal's reply waits for the first look.
	firstLookTime = 400 * time.Millisecond
	// rivalTime puts off the first look after a marker was taken, so that an earlier delete of the topic can end.
	rivalTime = 200 * time.Millisecond
	// adoptionTime is how long a direct write may take to be noted.
	adoptionTime = time.Second
	// replyMargin is how long before its writer gives up that a reply stops waiting.
	replyMargin = 300 * time.Millisecond
)

// look is what a term has seen of a topic since this cluster's note on its grant.
type look struct {
	since   time.Time
	due     time.Time // by when a delete would have taken the topic
	leaving bool      // the namespace's lists had just dropped this cluster
	// amidDelete: it is a partition, and its partitioned topic was being deleted.
	amidDelete bool

	// earlier is the look from before the marker was taken, if this term had one.
	earlier *look

	// The first look.
	notBefore time.Time
	awaitedBy *uint64   // the id of the write whose reply has waited for it
	givesUpAt time.Time // that write's deadline
	tried     bool      // it has been taken, whether or not it was answered
	seen      bool      // it was answered
	// early: the broker was waiting for the reply to its write, so it had deleted nothing.
	early   bool
	existed bool
	made    int64       // when the topic that it found was made
	lives   merge.Lives // or those of the partitioned one
	written int64       // when the namespace had last been written
	// seemedNew: it came late, and found a topic that is younger than the withdrawal.
	seemedNew bool

	// What came after.
	went   bool
	marked bool // its partitions were set to be deleted
	// unheard: the broker had given up on its write by the time that was answered.
	unheard bool
	// outlastedOutage: this term came so long after the note that the broker may have given up its delete.
	outlastedOutage bool
}

// pace is how a broker has lately got on with deleting a namespace's topics.
type pace struct {
	lastAt  time.Time
	slowest time.Duration
}

// grantWatch is the looks in one namespace.
type grantWatch struct {
	key      policy.Key
	looks    map[policy.Withdrawal]*look
	lookedAt time.Time
	replies  []parkedReply // these wait for first looks
}

// grants is a term's part in settling withdrawn grants.
type grants struct {
	watches map[string]*grantWatch
	// leftAt has, for a namespace whose lists have just dropped this cluster, the last sign of
	// the broker deleting its topics. Such a delete can fail after it has withdrawn the grants.
	leftAt map[string]time.Time
	// paces has the namespaces that have just lost a topic with its grants. Deletes that come
	// together contend for the namespace, so each can take longer than policy.DeleteTime.
	paces map[string]pace
	// stirredAt has when a partitioned topic was written past the gateway and is as it was, as after a refused delete.
	stirredAt map[string]time.Time
}

func newGrants() grants {
	return grants{watches: map[string]*grantWatch{}, leftAt: map[string]time.Time{}, paces: map[string]pace{}, stirredAt: map[string]time.Time{}}
}

// watchGrants starts a look for each new note of this cluster's, and forgets those that have gone.
func (t *term) watchGrants(key policy.Key, e policy.Entry) *grantWatch {
	looks := map[policy.Withdrawal]*look{}
	watch := t.grants.watches[key.Path]
	if watch == nil {
		watch = &grantWatch{key: key}
	}
	for _, w := range e.Withdrawals() {
		if w.Cluster != t.Cluster || !w.Stage.Hides() || w.Unclear {
			continue
		}
		looks[w] = watch.looks[w]
		if looks[w] != nil {
			continue
		}
		looks[w] = t.newLook(key, w)
		if w.IsRenewed() {
			looks[w].earlier = watch.lookAt(w.Grant)
		}
	}
	watch.looks = looks
	if len(looks)+len(watch.replies) > 0 {
		t.grants.watches[key.Path] = watch
	} else {
		delete(t.grants.watches, key.Path)
	}
	return watch
}

func (watch *grantWatch) lookAt(grant string) *look {
	for w, l := range watch.looks {
		if w.Grant == grant {
			return l
		}
	}
	return nil
}

func (t *term) newLook(key policy.Key, w policy.Withdrawal) *look {
	l := &look{since: t.now, due: t.now.Add(policy.DeleteTime), tried: w.Stage != policy.Unsure}
	if w.Stamp.Actor != t.actor {
		l.due = t.now.Add(max(policy.DeleteTime-t.ageOf(w), resumeTime))
		l.outlastedOutage = t.ageOf(w) >= outageTime
	}
	if w.Taken {
		l.notBefore = t.now.Add(rivalTime)
	}
	l.amidDelete = policy.ReadPolicies(t.snapshot.Doc(keyname.Path(policy.WholeTopic(w.Topic)))).Deleted
	_, l.leaving = t.grants.leftAt[key.Path]
	if l.leaving {
		t.grants.leftAt[key.Path] = t.now
	}
	return l
}

func (t *term) ageOf(w policy.Withdrawal) time.Duration {
	return time.Duration(max(t.millis()-w.Stamp.Time, 0)) * time.Millisecond
}

// noteGrants takes in a record that has been appended.
func (t *term) noteGrants(key policy.Key, before []byte, e policy.Entry) {
	switch key.Kind {
	case policy.Namespace:
		if place := t.place(key); before != nil && place.WasDropped(e) && place.Leaves(before, e.Doc) {
			t.grants.leftAt[key.Path] = t.now
		}
		if t.grants.watches[key.Path] == nil && len(e.Withdrawals()) == 0 {
			return
		}
		if t.watchGrants(key, e).awaitsFirstLook(t.now) {
			t.agenda.add(key)
		}
	case policy.PartitionedTopic:
		t.notePartitioned(key, before, e)
	default:
	}
}

func (t *term) notePartitioned(key policy.Key, before []byte, e policy.Entry) {
	if watch := t.grants.watches[key.Parent()]; watch != nil && policy.ReadPolicies(e.Doc).Deleted {
		for w, l := range watch.looks {
			l.marked = l.marked || keyname.Path(policy.WholeTopic(w.Topic)) == key.Path
		}
	}
	// A key that is to come back has a hold.
	if e.Doc != nil || e.Hold != "" || before == nil {
		return
	}
	if topic := keyname.Of(key.Path); policy.MayGrant(t.snapshot.Doc(key.Parent()), topic) {
		k := t.agenda.add(keyname.At(key.Parent()))
		k.released = append(k.released, topic)
		k.due = true
	}
}

func (watch *grantWatch) awaitsFirstLook(now time.Time) bool {
	for _, l := range watch.looks {
		if !l.tried && !now.Before(l.notBefore) {
			return true
		}
	}
	return false
}

func (g grants) inOrder() []*grantWatch {
	return slices.SortedFunc(maps.Values(g.watches), func(a, b *grantWatch) int { return a.key.Compare(b.key) })
}

// reviewGrants starts the looks that are due. Old ones are left to the rounds.
func (t *term) reviewGrants() {
	isOld := func(_ string, at time.Time) bool { return t.now.Sub(at) >= policy.DeleteTime }
	maps.DeleteFunc(t.grants.leftAt, isOld)
	maps.DeleteFunc(t.grants.stirredAt, isOld)
	maps.DeleteFunc(t.grants.paces, func(path string, p pace) bool { return isOld(path, p.lastAt) })
	for _, watch := range t.grants.inOrder() {
		t.releaseReplies(watch, false)
		isRecent := func(l *look) bool { return t.now.Sub(l.since) < overloadedTime }
		if watch.awaitsFirstLook(t.now) || t.now.Sub(watch.lookedAt) >= lookInterval && slices.ContainsFunc(slices.Collect(maps.Values(watch.looks)), isRecent) {
			watch.lookedAt = t.now
			t.agenda.add(watch.key)
		}
		if len(watch.looks)+len(watch.replies) == 0 {
			delete(t.grants.watches, watch.key.Path)
		}
	}
}

// Revoking reports whether a grant may have been revoked, and still show here.
func (c *Core) Revoking() bool { return c.snapshot.HeldFor(hold.Revocation) > 0 }
