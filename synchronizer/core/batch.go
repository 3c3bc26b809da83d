package core

import (
	"maps"
	"path"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/wal"
)

const (
	maxBatchKeys  = 500
	maxBatchBytes = 8 << 20 // of its records, unless they are of one write
)

// footprint is a set of keys of which none is above another. Then each can be
// planned from its own znode alone, and no key has two records in flight.
type footprint struct {
	paths   []string
	stored  []string // those that may have a znode
	has     map[string]bool
	parents map[string]bool
}

func newFootprint() footprint { return footprint{has: map[string]bool{}, parents: map[string]bool{}} }

func (f *footprint) admits(key policy.Key) bool {
	return !f.has[key.Path] && !f.parents[key.Path] && !f.has[key.Parent()] && !f.has[path.Dir(key.Path)]
}

// take adds the key, unless it is related to one that is in, or too many are.
func (f *footprint) take(key policy.Key) bool {
	if len(f.paths) >= maxBatchKeys || !f.admits(key) {
		return false
	}
	f.paths = append(f.paths, key.Path)
	if !key.Kind.IsMirrored() {
		f.stored = append(f.stored, key.Path)
	}
	f.has[key.Path] = true
	f.parents[key.Parent()] = true
	f.parents[path.Dir(key.Path)] = true
	return true
}

// batch is one round of observe, plan, append and apply.
type batch struct {
	footprint
	unapplied  []*unapplied
	writes     []Submitted
	tasks      []*task
	firstTouch uint64 // as in a task

	// The plan.
	head              wal.Header
	records           []wal.Record
	messages          []wal.Message
	replaced          [][]byte // the doc before each record, which the tail may fold before its append is answered
	ops               []store.Op
	retries           []*unapplied // one per op, should the Apply meet a conflict
	flipped           []policy.Key // the keys that appear or go
	parentChanges     []parentChange
	opBytes, logBytes int
}

func (b *batch) pieces() []wal.Message {
	messages := make([]wal.Message, 0, len(b.messages))
	for i, record := range b.records {
		messages = append(messages, record.Messages(b.messages[i])...)
	}
	return messages
}

// waiters is what waits for every logged record to be applied.
type waiters struct {
	writes  []Submitted
	sources []string
	stats   map[string]store.Stat // of the writes' znodes
	blocked map[string]bool
}

func newWaiters() waiters {
	return waiters{stats: map[string]store.Stat{}, blocked: map[string]bool{}}
}

// dispatch starts the next batch, if there is work and none is in flight.
func (t *term) dispatch() {
	if t.phase == reading && t.fenced {
		t.recover()
	}
	if t.term == nil || t.phase < recovering || t.batch != nil {
		return
	}
	b := &batch{footprint: newFootprint()}
	if t.condemned != "" && len(t.unapplied) == 0 {
		t.batch, t.checkpoint.Lost = b, t.condemned
		t.apply()
		return
	}
	if len(t.bypassed) > 0 && len(t.unapplied) == 0 {
		t.clearJournal(b)
		return
	}
	t.batches++
	switch {
	case len(t.unapplied) > 0:
		t.gatherUnapplied(b)
	case t.batches%2 == 0: // they take turns, so that neither starves the other of a key
		t.gatherWrites(b)
		t.gatherTasks(b)
	default:
		t.gatherTasks(b)
		t.gatherWrites(b)
	}
	if len(b.paths) == 0 || t.batches%8 == 0 && len(b.unapplied) == 0 {
		t.gatherScan(b)
	}
	if len(b.paths) > 0 {
		t.batch = b
		t.emit(Observe{Paths: b.stored})
	} else if t.applyDue {
		t.batch = b
		t.apply()
	}
}

func (t *term) gatherTasks(b *batch) {
	a := &t.agenda
	for _, queue := range []*[]*task{&a.urgent, &a.queue} {
		for len(*queue) > 0 && b.take((*queue)[0].key) {
			b.tasks = append(b.tasks, (*queue)[0])
			*queue = (*queue)[1:]
			delete(a.tasks, b.paths[len(b.paths)-1])
		}
	}
}

// plan decides every key of the batch from the znodes that were just read.
func (t *term) plan(observed []store.Node) {
	b, nodes := t.batch, make(map[string]store.Node, len(observed))
	for i, node := range observed {
		nodes[b.stored[i]] = node
	}
	b.head = t.snapshot.Head()
	b.head.Log = t.checkpoint.Log
	b.head.Term, b.head.Secret = t.actor, t.secret
	t.planUnapplied(b, nodes)
	t.planWrites(b, nodes)
	t.planTasks(b, nodes)
	for _, s := range b.parentChanges { // no task runs before this batch is folded
		t.wakeBelow(s)
	}
	switch {
	case len(b.messages) > 0:
		t.emit(Append{Messages: b.pieces()})
	case len(b.ops) > 0 || len(b.unapplied) > 0 || t.applyDue:
		t.apply()
	default:
		t.endBatch()
	}
}

func (t *term) appended() {
	for i, record := range t.batch.records {
		key := keyname.At(record.Path)
		t.noteGrants(key, t.batch.replaced[i], record.Entry)
		if record.Entry.Hold == hold.Undecided {
			t.agenda.add(key)
		}
		t.snapshot.Add(record, t.batch.messages[i].Payload)
	}
	t.wake(t.batch.flipped)
	t.apply()
}

// nextCheckpoint returns the checkpoint as it is once the batch is applied.
func (t *term) nextCheckpoint() Checkpoint {
	next := t.checkpoint
	if len(t.unapplied) == 0 {
		next.Applied = t.snapshot.Head().Seq
		next.Skipped = t.skipped
	}
	return next
}

func (t *term) apply() {
	t.applyDue = false
	t.links.moved = false
	t.links.savedAt = t.now
	for _, op := range t.batch.ops {
		if op.Verb == store.Create && t.snapshot.Sequence(op.Path) <= t.inherited.applied {
			t.inherited.putBack[op.Path] = true
		}
		// Only then are touches heard, and a watch may not hear of a znode that it cannot read.
		if t.phase == serving && op.Attrs == nil {
			t.ownTouches[op.Path]++
		}
	}
	t.emit(Apply{Ops: t.batch.ops, Checkpoint: t.nextCheckpoint().Encode()})
}

func (t *term) applied(stats []store.Stat) {
	for i, op := range t.batch.ops {
		if _, awaited := t.waiters.stats[op.Path]; awaited {
			t.waiters.stats[op.Path] = stats[i]
		}
	}
	t.checkpoint = t.nextCheckpoint()
	t.endBatch()
}

// endBatch ends the batch and, once nothing is unapplied, answers all who waited.
func (t *term) endBatch() {
	t.batch = nil
	if len(t.unapplied) > 0 {
		return
	}
	for _, w := range t.waiters.writes {
		t.reply(w)
	}
	for _, name := range t.waiters.sources {
		t.merged(name)
	}
	t.waiters = newWaiters()
	t.answerOrders()
	if t.checkpoint.Lost != "" {
		t.end(t.lost("%s", t.checkpoint.Lost))
	} else if t.phase == recovering && len(t.bypassed) == 0 {
		t.phase = serving
		t.emit(Serve{Cursors: maps.Clone(t.checkpoint.Cursors)})
		t.list()
		t.wakeApart()
	}
}
