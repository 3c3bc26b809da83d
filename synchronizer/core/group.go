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
	maxGroupKeys  = 500
	maxGroupBytes = 2 * wal.MaxPayloadBytes
)

// footprint is a set of keys of which none is above another. Then each can be
// planned from its own znode alone, and no key has two records in flight.
type footprint struct {
	paths   []string
	has     map[string]bool
	parents map[string]bool
}

func newFootprint() footprint { return footprint{has: map[string]bool{}, parents: map[string]bool{}} }

func (f *footprint) admits(key policy.Key) bool {
	return !f.has[key.Path] && !f.parents[key.Path] && !f.has[key.Parent()] && !f.has[path.Dir(key.Path)]
}

// take adds the key, unless it is related to one that is in, or too many are.
func (f *footprint) take(key policy.Key) bool {
	if len(f.paths) >= maxGroupKeys || !f.admits(key) {
		return false
	}
	f.paths = append(f.paths, key.Path)
	f.has[key.Path], f.parents[key.Parent()], f.parents[path.Dir(key.Path)] = true, true, true
	return true
}

// group is one round of observe, plan, append and apply.
type group struct {
	footprint
	lags    []*lag
	writes  []Submitted
	tasks   []*task
	suspect uint64 // as in a task

	// The plan.
	head              wal.Header
	records           []wal.Record
	messages          []wal.Message
	replaced          [][]byte // the doc before each record, which the tail may fold before its append is answered
	ops               []store.Op
	retries           []*lag       // one per op, should the multi meet a conflict
	flipped           []policy.Key // the keys that appear or go
	stirred           []stir
	opBytes, logBytes int
}

// settling is what waits for every logged record to be applied.
type settling struct {
	writes  []Submitted
	sources []string
	stats   map[string]store.Stat // of the writes' znodes
	blocked map[string]bool
}

func newSettling() settling {
	return settling{stats: map[string]store.Stat{}, blocked: map[string]bool{}}
}

// dispatch starts the next group, if there is work and none is in flight.
func (t *term) dispatch() {
	if t.phase == reading && t.fenced {
		t.recover()
	}
	if t.term == nil || t.phase < recovering || t.group != nil {
		return
	}
	g := &group{footprint: newFootprint()}
	if t.condemned != "" && len(t.lagging) == 0 {
		t.group, t.checkpoint.Lost = g, t.condemned
		t.apply()
		return
	}
	if len(t.bypassed) > 0 && len(t.lagging) == 0 {
		t.clearJournal(g)
		return
	}
	switch t.groups++; {
	case len(t.lagging) > 0:
		t.gatherLags(g)
	case t.groups%2 == 0: // they take turns, so that neither starves the other of a key
		t.gatherWrites(g)
		t.gatherTasks(g)
	default:
		t.gatherTasks(g)
		t.gatherWrites(g)
	}
	if len(g.paths) == 0 || t.groups%8 == 0 && len(g.lags) == 0 {
		t.gatherScan(g)
	}
	if len(g.paths) > 0 {
		t.group = g
		t.emit(Observe{Paths: g.paths})
	} else if t.applyDue {
		t.group = g
		t.apply()
	}
}

func (t *term) gatherTasks(g *group) {
	a := &t.agenda
	for _, queue := range []*[]*task{&a.urgent, &a.queue} {
		for len(*queue) > 0 && g.take((*queue)[0].key) {
			g.tasks, *queue = append(g.tasks, (*queue)[0]), (*queue)[1:]
			delete(a.tasks, g.paths[len(g.paths)-1])
		}
	}
}

// plan decides every key of the group from the znodes that were just read.
func (t *term) plan(observed []store.Node) {
	g, nodes := t.group, make(map[string]store.Node, len(observed))
	for i, node := range observed {
		nodes[g.paths[i]] = node
	}
	g.head = t.snapshot.Head()
	g.head.Log, g.head.Term, g.head.Time = t.checkpoint.Log, t.actor, t.millis()
	t.planLags(g, nodes)
	t.planWrites(g, nodes)
	t.planTasks(g, nodes)
	for _, s := range g.stirred { // no task runs before this group is folded
		t.wakeBelow(s)
	}
	switch {
	case len(g.messages) > 0:
		t.emit(Append{Messages: g.messages})
	case len(g.ops) > 0 || len(g.lags) > 0 || t.applyDue:
		t.apply()
	default:
		t.settle()
	}
}

func (t *term) appended() {
	for i, record := range t.group.records {
		key := keyname.At(record.Path)
		t.noteGrants(key, t.group.replaced[i], record.Entry)
		if record.Entry.Hold == hold.Undecided {
			t.agenda.add(key)
		}
		t.snapshot.Add(record, t.group.messages[i].Payload)
	}
	t.wake(t.group.flipped)
	t.apply()
}

func (t *term) apply() {
	next := t.checkpoint
	if len(t.lagging) == 0 {
		next.Applied = t.snapshot.Head().Seq
	}
	t.applyDue, t.links.moved, t.links.savedAt = false, false, t.now
	for _, op := range t.group.ops {
		if op.Verb == store.Create && t.snapshot.Sequence(op.Path) <= t.inherited.applied {
			t.inherited.putBack[op.Path] = true
		}
		// Only then are touches heard, and a watch may not hear of a znode that it cannot read.
		if t.phase == serving && op.Attrs == nil {
			t.echoes[op.Path]++
		}
	}
	t.emit(Apply{Ops: t.group.ops, Checkpoint: next.Encode()})
}

func (t *term) applied(stats []store.Stat) {
	for i, op := range t.group.ops {
		if _, awaited := t.settling.stats[op.Path]; awaited {
			t.settling.stats[op.Path] = stats[i]
		}
	}
	if len(t.lagging) == 0 {
		t.checkpoint.Applied = t.snapshot.Head().Seq
	}
	t.settle()
}

// settle ends the group and, once nothing lags, answers all who waited.
func (t *term) settle() {
	if t.group = nil; len(t.lagging) > 0 {
		return
	}
	for _, w := range t.settling.writes {
		t.reply(w)
	}
	for _, name := range t.settling.sources {
		t.merged(name)
	}
	t.settling = newSettling()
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
