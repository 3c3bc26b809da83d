package topics

import (
	"context"
	"sync"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/policyfeed"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/wal"
)

// term is what one spell as leader knows. The mutex guards what changes.
type term struct {
	*Reconciler
	ctx        context.Context
	log        logReader
	workers    sync.WaitGroup
	queue      *queue
	counts     map[string]int // the partitions of the topics that have changed in this term, by path
	namespaces map[string]namespace
	bookies    int          // 0 while unknown
	judged     policy.Entry // the last namespace
	verdict    namespace    // on that one
	followed   uint64       // the last record that was noted

	mirrors      map[string]*mirrored // by namespace
	needed       chan struct{}        // signals the first of those
	site         *site                // nil until it is known
	watchedSince time.Time            // the last gap in the local store's watch
	client       policyfeed.SharedClient
	scoping      sync.Mutex // held from asking for a namespace's scope until that is in force
}

func (r *Reconciler) newTerm(ctx context.Context, log logReader) *term {
	return &term{
		Reconciler: r, ctx: ctx, log: log, queue: newQueue(), counts: map[string]int{}, namespaces: map[string]namespace{},
		mirrors: map[string]*mirrored{}, needed: make(chan struct{}, 1), client: policyfeed.SharedClient{Connect: r.options.Connect},
	}
}

func (t *term) entry(path string) policy.Entry { return t.log.Record(path).Entry }

// follow turns the log into jobs. Of the keys that it has at first, it is left to each
// namespace's job to find the topics that need work, but for those that are being cleaned up.
func (t *term) follow() {
	fold := t.options.Replica.Snapshot()
	for path := range fold.From("") { // topics before namespaces, and those before mirrored keys
		key, ok := policy.ParseKey(path, t.options.OptIn...)
		if ok && (key.Kind != policy.PartitionedTopic || fold.IsHeld(path)) {
			t.take(key, fold.Get(path), true)
		}
	}
	t.tell(func(*term) { t.followed = max(fold.Head().Seq, 1) })
	for r := range t.options.Replica.Committed(t.ctx, fold.Head().Seq) {
		if key, ok := policy.ParseKey(r.Path, t.options.OptIn...); ok {
			t.take(key, r, false)
		}
		t.tell(func(*term) { t.followed = max(t.followed, r.Seq) })
	}
}

func (t *term) take(key policy.Key, r wal.Record, scanning bool) {
	switch {
	case key.Kind.IsMirrored():
		t.noteMirrored(key, r.Entry)
	case key.Kind == policy.FailoverDecision && !scanning:
		t.rescopeAll()
	case key.Kind == policy.Namespace:
		isNewHere := t.noteNamespace(key, r)
		t.addJob(key, r.Entry, isNewHere && t.options.Replica.HasChildren(key.Path))
		t.rescope(key)
	case key.Kind == policy.PartitionedTopic && scanning:
		t.addJob(key, r.Entry, false)
	case key.Kind == policy.PartitionedTopic:
		t.addJob(key, r.Entry, t.noteCount(key, r.Entry))
		if topic, err := admin.TopicOf(key); err == nil {
			t.locked(func() { t.addLook(topic, look{}) })
		}
	}
}

// noteCount reports whether a topic may have gained partitions. Those of a namespace
// that is not listed here get their turn once it is.
func (t *term) noteCount(key policy.Key, e policy.Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.counts[key.Path]
	delete(t.counts, key.Path)
	if !t.namespaces[key.Namespace].listed {
		return false
	}
	p := policy.ReadPolicies(e.Doc)
	if isGoing(e, p) { // it is looked at again if the delete fails
		return false
	}
	t.counts[key.Path] = p.Partitions
	return p.Partitions > 0 && p.Partitions != before
}

// addJob also adds one for a clean-up that has ended, or its last failure would be reported until its next attempt.
func (t *term) addJob(key policy.Key, e policy.Entry, due bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	clearing, j := hold.Clearing(e.Hold), t.queue.jobs[key.Path]
	if due || clearing != (j != nil && j.clearing) {
		t.queue.add(key, clearing, false)
	}
}

// topicsOf returns, in order, a namespace's partitioned topics, deleted ones included.
func (t *term) topicsOf(namespace policy.Key) (keys []policy.Key) {
	for _, path := range t.log.Under(namespace.TopicsPrefix()) {
		if key, _ := policy.ParseKey(path, t.options.OptIn...); key.Namespace == namespace.Namespace { // and no legacy one below it
			keys = append(keys, key)
		}
	}
	return keys
}

// dispatch returns the pause before its next call, unless it is nudged.
func (t *term) dispatch() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.queue.start(time.Now()) {
		a := &attempt{term: t, key: j.key, adopted: j.adopted, look: j.looking, memory: &j.memory, repeated: j.attempts > 0}
		t.workers.Go(func() {
			ctx, cancel := context.WithTimeout(t.ctx, attemptDeadline)
			defer cancel()
			err := a.run(ctx)
			t.tell(func(*term) {
				t.queue.finish(j, err, time.Now())
				t.logFailure(j)
			})
		})
	}
	if len(t.queue.jobs) == 0 {
		return idleInterval
	}
	return tickInterval
}
