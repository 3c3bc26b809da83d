package core

import (
	"maps"
	"slices"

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

// batch is one round of observe, plan, append and apply.
type batch struct {
	footprint
	unapplied  []*unapplied
	writes     []Submitted
	tasks      []*task
	firstTouch uint64          // as in a task
	applied    uint64          // by the checkpoint, when it began
	presumed   map[string]bool // the keys that are not read
	waiters    waiters
	isLogged   bool       // it waits only to be applied
	checkpoint Checkpoint // that it is applied with

	// The plan.
	head              wal.Header
	records           []wal.Record
	messages          []wal.Message
	repeats           []wal.Message // of a mend, whose batch has nothing else
	replaced          [][]byte      // the doc before each record, which the tail may fold before its append is answered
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

// waiters is what waits for a batch and, once that is being applied, for every logged record before it.
type waiters struct {
	writes  []Submitted
	orders  []*order
	sources []string
	stats   map[string]store.Stat // of the writes' znodes
	blocked map[string]bool
}

func newWaiters() waiters {
	return waiters{stats: map[string]store.Stat{}, blocked: map[string]bool{}}
}

func (w *waiters) add(more waiters) {
	w.writes = append(w.writes, more.writes...)
	w.orders = append(w.orders, more.orders...)
	w.sources = append(w.sources, more.sources...)
	maps.Copy(w.stats, more.stats)
}

// wrote reports whether one of the waiting writes is to a path.
func (w *waiters) wrote(path string) bool {
	_, found := w.stats[path]
	return found
}

// note keeps a znode's new stat, if a write waits for it.
func (w *waiters) note(path string, stat store.Stat) {
	if w.wrote(path) {
		w.stats[path] = stat
	}
}

// lastWaiters returns those who are answered once all that is logged so far is applied.
func (t *term) lastWaiters() *waiters {
	if t.batch != nil {
		return &t.batch.waiters
	}
	return &t.waiters
}

func (t *term) inFlight() []*batch {
	return slices.DeleteFunc([]*batch{t.applying, t.batch}, func(b *batch) bool { return b == nil })
}

// dispatch applies the batch whose turn it is, and starts the next if there is work and room.
func (t *term) dispatch() {
	if t.phase == reading && t.fenced {
		t.recover()
	}
	if t.term != nil && t.batch != nil && t.batch.isLogged && t.applying == nil {
		t.advance()
	}
	if t.term == nil || t.phase < recovering || t.batch != nil || t.applying != nil && !t.mayOverlap() {
		return
	}
	b := &batch{footprint: newFootprint(), waiters: newWaiters(), applied: t.checkpoint.Applied}
	if t.condemned != "" && len(t.unapplied) == 0 {
		t.checkpoint.Lost = t.condemned
		t.apply(b)
		return
	}
	if len(t.bypassed) > 0 && len(t.unapplied) == 0 {
		t.clearJournal(b)
		return
	}
	if len(t.mends) > 0 && len(t.unapplied) == 0 {
		t.mend(b)
		return
	}
	t.gather(b)
	if len(b.paths) > 0 {
		t.batch = b
		t.presume(b)
		t.emit(Observe{Paths: b.stored})
	} else if t.applyDue && t.applying == nil {
		t.apply(b)
	}
}

// mayOverlap reports whether a batch may start while another is applied. If the oldest
// work has to wait for that one, all does, or a busy key would starve its relatives.
func (t *term) mayOverlap() bool {
	a, ahead := &t.agenda, t.applying
	if t.phase != serving || t.condemned != "" || len(t.unapplied)+len(ahead.unapplied)+len(a.scan) > 0 {
		return false
	}
	var oldest []policy.Key
	for _, queue := range [][]*task{a.urgent, a.queue} {
		if len(queue) > 0 {
			oldest = append(oldest, queue[0].key)
		}
	}
	if len(t.writes) > 0 {
		for _, op := range t.writes[0].Ops {
			oldest = append(oldest, keyOf(op))
		}
	}
	return len(oldest) > 0 && !slices.ContainsFunc(oldest, func(key policy.Key) bool { return !ahead.admits(key) })
}

func (t *term) gather(b *batch) {
	if t.applying != nil {
		b.ahead = &t.applying.footprint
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
	b.ahead = nil
}

func (t *term) gatherTasks(b *batch) {
	a := &t.agenda
	for _, queue := range []*[]*task{&a.urgent, &a.queue} {
		for asked := 0; len(*queue) > 0 && asked < maxBatchKeys; *queue = (*queue)[1:] {
			k := (*queue)[0]
			if t.isNewTopic(k) && b.admits(k.key) && !t.awaitsAncestor(k) {
				t.askAhead(k)
				asked++
				continue
			}
			if !b.take(k.key) {
				break
			}
			b.tasks = append(b.tasks, k)
			delete(a.tasks, k.key.Path)
		}
	}
}

// plan decides every key of the batch from the znodes that were just read.
func (t *term) plan(observed []store.Node) {
	b := t.batch
	nodes := make(map[string]store.Node, len(b.paths))
	for i, node := range observed {
		nodes[b.stored[i]] = node
	}
	for _, k := range b.tasks {
		if b.presumed[k.key.Path] {
			nodes[k.key.Path] = t.presumedNode(k.key)
		}
	}
	b.records = make([]wal.Record, 0, len(b.paths))
	b.messages = make([]wal.Message, 0, len(b.paths))
	b.ops = make([]store.Op, 0, len(b.paths))
	b.head = t.snapshot.Head()
	b.head.Log = t.checkpoint.Log
	b.head.Term, b.head.Secret = t.actor, t.secret
	t.planUnapplied(b, nodes)
	t.planWrites(b, nodes)
	t.planTasks(b, nodes)
	for _, change := range b.parentChanges { // no task runs before this batch is folded
		t.wakeBelow(change)
	}
	if len(b.messages) > 0 {
		t.emit(Append{Messages: b.pieces()})
	} else {
		b.isLogged = true
	}
}

func (t *term) appended() {
	for i, record := range t.batch.records {
		key := keyname.At(record.Path)
		t.noteGrants(key, t.batch.replaced[i], record.Entry)
		// A client's write may have ended a hold's cause, and a large key's next round is minutes away.
		written := t.batch.waiters.wrote(record.Path)
		if record.Entry.Hold == hold.Undecided || record.Entry.Hold != "" && written {
			t.agenda.add(key)
		}
		t.fold(record, t.batch.messages[i].Payload)
	}
	t.wake(t.batch.flipped)
	t.batch.isLogged = true
}

// advance gives a logged batch its turn. After a conflict of the one before, it goes ahead of
// that one's retry, as their keys are unrelated. The checkpoint and the answers wait for both.
func (t *term) advance() {
	b := t.batch
	t.batch = nil
	t.waiters.add(b.waiters)
	if len(b.messages)+len(b.ops)+len(b.unapplied) > 0 || t.applyDue {
		t.apply(b)
	} else {
		t.endBatch()
	}
}

// apply needs every logged record to be in this batch, in an earlier one or among the unapplied.
func (t *term) apply(b *batch) {
	t.applying = b
	t.applyDue = false
	t.links.moved = false
	t.links.savedAt = t.now
	for _, op := range b.ops {
		if op.Verb == store.Create && t.snapshot.Sequence(op.Path) <= t.inherited.applied {
			t.inherited.putBack[op.Path] = true
		}
		// Only then are touches heard, and a watch may not hear of a znode that it cannot read.
		if t.phase == serving && op.Attrs == nil {
			t.ownTouches[op.Path]++
		}
	}
	b.checkpoint = t.checkpoint
	if len(t.unapplied) == 0 {
		b.checkpoint.Applied = t.snapshot.Head().Seq
		b.checkpoint.Skipped = t.skipped
	}
	t.emit(Apply{Ops: b.ops, Checkpoint: b.checkpoint.Encode()})
}

func (t *term) applied(stats []store.Stat) {
	b := t.applying
	for i, op := range b.ops {
		t.waiters.note(op.Path, stats[i])
	}
	t.checkpoint.Applied = b.checkpoint.Applied
	t.checkpoint.Skipped = b.checkpoint.Skipped
	t.applying = nil
	t.endBatch()
}

// endBatch answers all who waited, once nothing is unapplied.
func (t *term) endBatch() {
	if len(t.unapplied) > 0 {
		return
	}
	for _, w := range t.waiters.writes {
		t.reply(w)
	}
	for _, name := range t.waiters.sources {
		t.merged(name)
	}
	for _, o := range t.waiters.orders {
		o.applied = true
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
