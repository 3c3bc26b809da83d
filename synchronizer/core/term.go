package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

// barrierPatience is how long a new leader waits for any message on the way
// to its barrier.
const barrierPatience = 10 * time.Second

type phase uint8

const (
	opening    phase = iota // the barrier is not yet acknowledged
	reading                 // up to the barrier
	recovering              // applying the records above the checkpoint
	serving
)

// term is one spell as leader. Nothing in it outlives the term: the next one
// recovers from the log and the store alone.
type term struct {
	*Core
	actor, newLogID, secret string
	capacity                int    // of the store, as store.Store.Capacity gives it
	scope                   string // the fingerprint of Scope
	phase                   phase
	fenced                  bool      // the reader has met this term's barrier
	lastRead                time.Time // when it last met anything
	checkpoint              Checkpoint
	skipped                 Skipped // for the checkpoint, once nothing is unapplied
	inherited               inheritance
	fresh                   bool   // the store had no checkpoint
	applyDue                bool   // write the checkpoint even if no key needs it
	condemned               string // why the log is not to take another record

	batch     *batch // until it is logged, and its turn to be applied has come
	applying  *batch
	batches   uint64
	unapplied []*unapplied // logged, not applied; these go before all else
	bypassed  []Bypassed   // until their journal entries are gone
	waiters   waiters
	burst     burst
	writes    []Submitted
	orders    []*order  // not yet answered
	mends     []Lacking // likewise
	agenda    agenda
	brakes    map[bool]brake // by whether they count mirrored keys
	grants    grants
	remains   remains
	links     links
	problems  map[string]string
	dropped   map[string]merge.State // peers' changes that fit in no record
	// givenUp keys keep failing to apply, for no reason that a read shows.
	givenUp    map[string]bool
	ownTouches map[string]int // the touches that this term's own Applies are yet to cause
}

func newTerm(c *Core, e Elected) *term {
	return &term{
		Core: c, actor: e.Actor, newLogID: e.LogID, secret: e.Secret, scope: fingerprint(c.Scope), waiters: newWaiters(),
		agenda: agenda{tasks: map[string]*task{}}, links: links{sources: map[string]*source{}},
		grants: newGrants(), brakes: map[bool]brake{},
		problems: map[string]string{}, givenUp: map[string]bool{}, dropped: map[string]merge.State{}, ownTouches: map[string]int{},
	}
}

func (t *term) step(event Event) {
	switch e := event.(type) {
	case Failed:
		t.end(e.Err)
	case CheckpointRead:
		var err error
		t.checkpoint, err = DecodeCheckpoint(e.Data)
		if err != nil {
			t.end(err)
			return
		}
		if t.checkpoint.Lost != "" {
			t.end(t.lost("%s", t.checkpoint.Lost))
			return
		}
		t.bypassed = e.Bypassed
		t.capacity = max(e.Capacity, store.MinCapacity)
		t.fresh = e.Data == nil
		t.inherited = inheritance{t.checkpoint.Applied, e.Stat, map[string]bool{}}
		t.emit(Acquire{Create: e.Data == nil})
	case Condemned:
		if t.phase == serving && e.Log == t.checkpoint.Log {
			t.condemned = e.Reason
		}
	case Acquired:
		barrier := wal.Barrier(t.actor, t.millis())
		barrier.Secret = t.secret
		t.emit(Append{Messages: []wal.Message{barrier.Encode()}})
	case Appended:
		switch {
		case t.phase == opening:
			t.phase, t.lastRead = reading, t.now
		case len(t.batch.repeats) > 0:
			t.batch.isLogged = true
			t.answerMend()
		default:
			t.appended()
			t.noteAppend(e.Messages)
		}
	case Observed:
		t.plan(e.Nodes)
	case Applied:
		t.applied(e.Stats)
	case Conflicted:
		t.conflicted(e.Landed)
	case Ticked:
		t.tick()
	default:
		if t.phase == serving {
			t.schedule(event)
		}
	}
}

func (t *term) tick() {
	switch {
	case t.phase == reading && t.now.Sub(t.lastRead) > barrierPatience:
		t.end(fmt.Errorf("cannot read the log up to this term's barrier: %w", cmp.Or(t.tailErr, errors.New("no message comes"))))
	case t.phase == serving:
		t.review()
		t.reviewBurst()
	}
}

// read notes a record from the tail. It returns false if the snapshot is not
// the fold of this log.
func (t *term) read(record wal.Record) bool {
	t.lastRead = t.now
	switch {
	case t.fenced && record.Term != t.actor:
		t.end(errors.New("another sidecar has taken the log"))
	case !t.fenced && record.Term == t.actor:
		if t.snapshot.Head().Seq != t.trail.Cursor().Seq {
			return false // an earlier term here appended records that the log has lost
		}
		if !t.snapshot.Whole() {
			t.end(t.lost("its checksum is wrong at record %d, so records are missing from it", t.snapshot.Head().Seq))
			return false
		}
		t.fenced, t.tailErr = true, nil
	}
	return true
}

// recover queues every record above the checkpoint.
func (t *term) recover() {
	head, checkpoint := t.snapshot.Head(), &t.checkpoint
	switch {
	case checkpoint.Log != "" && head.Log != "" && head.Log != checkpoint.Log:
		t.end(t.lost("the store follows log %q, but the topic holds log %q", checkpoint.Log, head.Log))
		return
	case checkpoint.Applied > head.Seq:
		t.end(t.lost("the store has applied %d records, but the log ends at %d, so it was cut short or made again", checkpoint.Applied, head.Seq))
		return
	}
	checkpoint.Log = cmp.Or(checkpoint.Log, head.Log, t.newLogID)
	for _, key := range t.unappliedKeys() {
		t.unapplied = append(t.unapplied, &unapplied{key: key, vanished: t.TrustDeletes && t.vanished[key.Path]})
	}
	slices.SortFunc(t.unapplied, func(a, b *unapplied) int {
		return policy.ApplyOrder(a.key, !t.snapshot.Shown(a.key.Path), b.key, !t.snapshot.Shown(b.key.Path))
	})
	t.unapplied = t.withBypassed(t.unapplied)
	// The first Apply proves the lease, after the log was acquired and before
	// any record is added to it. So it holds only the checkpoint.
	t.phase = recovering
	t.apply(&batch{})
}

// unappliedKeys returns those with a record above the checkpoint, and those that an earlier
// release had to skip. It notes what this one must skip in turn.
func (t *term) unappliedKeys() (keys []policy.Key) {
	applied, skipped := t.checkpoint.Applied, t.checkpoint.Skipped
	after := applied
	if skipped.Kinds != 0 {
		after = min(applied, skipped.After)
	}
	for _, path := range t.snapshot.After(after) {
		key, known := policy.ParseKey(path, policy.Optional()...)
		switch {
		case !known:
			t.skipped = Skipped{after, policy.LastKind}
		case t.replicates(key) && (key.Kind > skipped.Kinds || t.snapshot.Sequence(path) > applied):
			keys = append(keys, key)
		}
	}
	return keys
}

func (t *term) end(err error) {
	if errors.Is(err, wal.ErrNoLog) && t.checkpoint.Log != "" {
		err = t.lost("%w, yet the store has applied %d of its records", err, t.checkpoint.Applied)
	}
	fail := func(ticket uint64, outcome store.Outcome) {
		t.emit(Reply{Ticket: ticket, Result: store.Result{Outcome: outcome, Reason: err.Error()}, Retry: true})
	}
	for _, watch := range t.grants.inOrder() {
		t.releaseReplies(watch, true)
	}
	if t.batch != nil {
		t.waiters.add(t.batch.waiters)
		t.writes = append(t.batch.writes, t.writes...)
	}
	for _, w := range t.waiters.writes {
		fail(w.Ticket, store.InDoubt)
	}
	for _, w := range t.writes {
		fail(w.Ticket, store.Refused)
	}
	for _, o := range t.orders {
		t.emit(Reply{Ticket: o.Ticket, Result: store.Result{Outcome: store.InDoubt, Reason: err.Error()}})
	}
	for _, e := range t.mends {
		fail(e.Ticket, store.InDoubt)
	}
	t.resumeTail()
	t.term = nil
	t.emit(End{Err: err})
}
