package topics

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"geosync/internal/pulsar/admin"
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
	counts     map[string]map[string]int // of shown topics, by namespace and path
	namespaces map[string]namespace
	bookies    int          // 0 while unknown
	judged     policy.Entry // the last namespace
	verdict    namespace    // on that one
	followed   uint64       // the last record that was noted

	mirrors      map[string]*mirrored // by namespace
	needed       chan struct{}        // signals the first of those
	site         *site                // nil until it is known
	watchedSince time.Time            // the last gap in the local store's watch
	client       sharedClient
	scoping      sync.Mutex // held from asking for a namespace's scope until that is in force
}

func (r *Reconciler) newTerm(ctx context.Context, log logReader) *term {
	return &term{
		Reconciler: r, ctx: ctx, log: log, queue: newQueue(), counts: map[string]map[string]int{}, namespaces: map[string]namespace{},
		mirrors: map[string]*mirrored{}, needed: make(chan struct{}, 1),
	}
}

func (t *term) entry(path string) policy.Entry { return t.log.Record(path).Entry }

// follow turns the log into jobs. Of the keys that it has at first, it is left to each
// namespace's job to find the topics that need work.
func (t *term) follow() {
	fold := t.options.Replica.Snapshot()
	for path := range fold.From("") { // topics before namespaces, and those before mirrored keys
		t.take(path, func() wal.Record { return fold.Get(path) }, true)
	}
	t.tell(func(*term) { t.followed = max(fold.Head().Seq, 1) })
	for r := range t.options.Replica.Committed(t.ctx, fold.Head().Seq) {
		t.take(r.Path, func() wal.Record { return r }, false)
		t.tell(func(*term) { t.followed = max(t.followed, r.Seq) })
	}
}

// take reads a record only if its key matters.
func (t *term) take(path string, record func() wal.Record, scanning bool) {
	key, ok := policy.ParseKey(path, t.options.OptIn...)
	switch {
	case !ok:
	case key.Kind.IsMirrored():
		t.noteMirrored(key, record().Entry)
	case key.Kind == policy.FailoverDecision && !scanning:
		t.rescopeAll()
	case key.Kind == policy.Namespace:
		t.note(key, record(), scanning)
		t.rescope(key)
	case key.Kind == policy.PartitionedTopic:
		t.note(key, record(), scanning)
		if topic, err := admin.TopicOf(key); err == nil && !scanning {
			t.locked(func() { t.addLook(topic, look{}) })
		}
	}
}

// note brings the index up to date with one key, and adds the job that its change calls for.
func (t *term) note(key policy.Key, r wal.Record, scanning bool) {
	e := r.Entry
	t.mu.Lock()
	defer t.mu.Unlock()
	var due bool
	if key.Kind == policy.Namespace {
		before := t.namespaces[key.Namespace]
		now := before
		if before.sequence != r.Seq {
			// Namespaces that come in bulk mostly have the same policies.
			if e.Doc == nil || e.Hold != t.judged.Hold || !bytes.Equal(e.Doc, t.judged.Doc) {
				t.judged = e
				t.verdict = judge(t.options.Cluster, r)
			}
			now = t.verdict
			now.sequence = r.Seq
		}
		t.namespaces[key.Namespace] = now
		if e.Doc == nil {
			delete(t.namespaces, key.Namespace)
		}
		due = now.listed && (scanning || !before.listed) && len(t.counts[key.Namespace]) > 0
	} else {
		counts, count := t.counts[key.Namespace], 0
		if f := policy.ReadPolicies(e.Doc); !isGoing(e, f) { // else it is looked at again if the delete fails
			count = f.Partitions
		}
		if counts == nil {
			counts = map[string]int{}
			t.counts[key.Namespace] = counts
		}
		// The topics of a namespace that is not listed here get their turn once it is.
		due = !scanning && count > 0 && count != counts[key.Path] && t.namespaces[key.Namespace].listed
		counts[key.Path] = count
		if e.Doc == nil {
			delete(counts, key.Path)
		}
		if len(counts) == 0 {
			delete(t.counts, key.Namespace)
		}
	}
	// A clean-up that has ended is looked at too, or its last failure would be reported until its next attempt.
	if clearing, j := hold.Clearing(e.Hold), t.queue.jobs[key.Path]; due || clearing != (j != nil && j.clearing) {
		t.queue.add(key, clearing, false)
	}
}

// topicsOf returns the partitioned topics that a namespace shows.
func (t *term) topicsOf(namespace string) []policy.Key {
	t.mu.Lock()
	defer t.mu.Unlock()
	var keys []policy.Key
	for path := range t.counts[namespace] {
		key, _ := policy.ParseKey(path, t.options.OptIn...)
		keys = append(keys, key)
	}
	slices.SortFunc(keys, policy.Key.Compare)
	return keys
}

func (t *term) dispatch() {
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
}
