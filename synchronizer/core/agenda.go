package core

import (
	"time"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/merge"
)

const (
	// Holds are decided again in rounds, since topics come and go unseen. Each
	// can cost a question to the broker, so a tick takes only a few.
	holdRoundInterval = 5 * time.Second
	holdsPerTick      = 8
	// A decision's cost grows with its key, so a key sits out a round for each so many bytes.
	bytesPerRound = 256 << 10
	// cursorInterval spaces the checkpoints that only move a cursor.
	cursorInterval = time.Second
	// deleteGrace gives the watch time to report a delete that a read has
	// already met.
	deleteGrace = 2 * time.Second
)

// beforeAnyTouch stands for a change that no watch reported, so every wait for Adopted covers it.
const beforeAnyTouch = 1

// task is a key to look at: for a peer's change, for drift, or for its hold.
// A key has at most one, so tasks are bounded by keys.
type task struct {
	key      policy.Key
	incoming merge.State // the join of the peers' states that wait
	sources  []string    // the links that wait for it
	orders   []*order
	asked    policy.Question
	askedAt  time.Time
	answer   policy.Answer // to asked; good for one decision
	due      bool          // the rules are to look at it, whether or not it is held
	released []string      // the partitioned topics that have just gone from under it
	// touched: the watch saw the znode change, so if it is missing, it was deleted just now.
	touched      bool
	missingSince time.Time
	// firstTouch is the number, as Touches counts them, of the first direct write that the task is to log, or 0.
	firstTouch uint64
}

// agenda is the work of a term, other than clients' writes.
type agenda struct {
	tasks   map[string]*task // each is on one list below, or waits for an answer
	urgent  []*task          // answered, so that the answer is still true when it is used
	queue   []*task
	grace   []*task
	scan    []string // the keys that a scan has yet to look at
	listing bool     // a List is out
	relist  bool     // and the watch has had a gap since
	round   []policy.Key
	roundAt time.Time
	rounds  int
	asking  int // questions that are out
}

// source is a link with a delivery in hand.
type source struct {
	pending int
	cursor  cluster.Cursor
	// stuck keeps the stored cursor before a change that could not be logged,
	// so the next term meets that change again.
	stuck bool
}

type links struct {
	sources map[string]*source
	moved   bool // a cursor is ahead of the stored checkpoint
	savedAt time.Time
}

func (a *agenda) add(key policy.Key) *task {
	k := a.tasks[key.Path]
	if k == nil {
		k = &task{key: key}
		a.tasks[key.Path] = k
		a.queue = append(a.queue, k)
	}
	return k
}

// restore gives back a task that a batch took and did not finish. The caller
// puts it on a list if this returns true.
func (a *agenda) restore(k *task) bool {
	later := a.tasks[k.key.Path]
	if later == nil {
		a.tasks[k.key.Path] = k
		return true
	}
	later.incoming = later.incoming.Join(k.incoming)
	later.sources = append(later.sources, k.sources...)
	later.touched = later.touched || k.touched
	later.orders = append(k.orders, later.orders...)
	later.due = later.due || k.due
	later.released = append(k.released, later.released...)
	later.firstTouch = earlierTouch(later.firstTouch, k.firstTouch)
	return false
}

// earlierTouch passes over 0, which stands for none.
func earlierTouch(a, b uint64) uint64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func (t *term) schedule(event Event) {
	a := &t.agenda
	switch e := event.(type) {
	case Delivered:
		t.deliver(e.Delivery)
	case Learned:
		if e.State.Mergeable() && t.replicates(e.Key) && t.snapshot.Get(e.Key.Path).Entry.State.Lacks(e.State) {
			k := a.add(e.Key)
			k.incoming = k.incoming.Join(e.State)
		}
	case Answered:
		k := a.tasks[e.Key.Path]
		a.asking--
		k.answer = e.Answer
		a.urgent = append(a.urgent, k)
	case Touched:
		t.touch(e.Key, t.touches)
	case WatchResumed, ScanAsked:
		clear(t.ownTouches)
		t.list()
	case Listed:
		t.listed(e.Paths)
	}
}

// touch has a key looked at, unless the event is one that an Apply was to cause.
// It does not matter which event is taken for that: another is still to come.
func (t *term) touch(key policy.Key, touch uint64) {
	t.ownTouches[key.Path]--
	if t.ownTouches[key.Path] < 0 {
		k := t.agenda.add(key)
		k.touched = true
		k.firstTouch = earlierTouch(k.firstTouch, touch)
	} else if t.applying != nil { // it was a direct write's, if the Apply turns out to conflict
		t.applying.firstTouch = earlierTouch(t.applying.firstTouch, touch)
	}
	if t.ownTouches[key.Path] <= 0 {
		delete(t.ownTouches, key.Path)
	}
}

func (t *term) deliver(d cluster.Delivery) {
	s := t.links.sources[d.Source]
	if s == nil {
		s = &source{}
		t.links.sources[d.Source] = s
	}
	s.cursor, s.pending = d.Cursor, 1
	deletes := map[bool]int{}
	for _, change := range d.Changes {
		if !change.State.Mergeable() {
			t.problems[change.Key.Path] = "a change from " + d.Source + " is passed over, since it is dated thousands of years ahead"
		} else if own := t.snapshot.Get(change.Key.Path); own.Entry.State.Lacks(change.State) {
			if t.isDelete(change) && t.snapshot.Shown(change.Key.Path) && t.Holds.BrakeCovers(change.Key) {
				deletes[change.Key.Kind.IsMirrored()]++
			}
			k := t.agenda.add(change.Key)
			k.incoming = k.incoming.Join(change.State)
			k.sources = append(k.sources, d.Source)
			s.pending++
		} else if own.Seq > t.checkpoint.Applied { // it came by another link, and is not yet applied
			last := t.lastWaiters()
			last.sources = append(last.sources, d.Source)
			s.pending++
		}
	}
	t.countDeletes(false, deletes[false])
	t.countDeletes(true, deletes[true])
	t.merged(d.Source)
}

// merged counts off one change of a source's delivery.
func (t *term) merged(name string) {
	s := t.links.sources[name]
	s.pending--
	if s.pending > 0 {
		return
	}
	if !s.stuck && t.checkpoint.Cursors[name] != s.cursor {
		t.checkpoint.Cursors[name], t.links.moved = s.cursor, true
	}
	t.emit(Merged{Source: name})
}

// rescoping: the local fields have changed, so every key is to be decided again.
func (t *term) rescoping() bool { return t.checkpoint.Scope != t.scope }

// review starts the work that only time brings up.
func (t *term) review() {
	a := &t.agenda
	if t.links.moved && t.now.Sub(t.links.savedAt) >= cursorInterval {
		t.applyDue = true
	}
	if t.rescoping() && !a.listing && len(a.scan) == 0 && len(a.tasks)+len(t.unapplied) == 0 && len(t.inFlight()) == 0 {
		t.checkpoint.Scope, t.applyDue = t.scope, true
	}
	t.reviewGrants()
	t.reviewRemains()
	t.answerOrders()
	a.queue = append(a.queue, a.grace...)
	a.grace = nil
	if len(a.round) == 0 && t.now.Sub(a.roundAt) >= holdRoundInterval {
		a.rounds++
		isDue := func(key policy.Key) bool {
			return t.replicates(key) && a.rounds%(1+t.snapshot.HeldBytes(key.Path)/bytesPerRound) == 0
		}
		a.round = append(t.snapshot.Held(isDue), t.snapshot.Withdrawing()...)
		a.roundAt = t.now
	}
	count := min(len(a.round), max(0, holdsPerTick-a.asking))
	for _, key := range a.round[:count] {
		a.add(key)
	}
	a.round = a.round[count:]
}
