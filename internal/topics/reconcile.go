// Package topics makes a cluster's topics follow the log, through its own broker: it
// creates partitions, deletes the topics of deleted keys, and mirrors what Pulsar keeps
// outside the configuration store. It stores only in the log, so a new leader looks at every key.
package topics

import (
	"context"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/client_golang/prometheus"

	"geosync/compaction"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/internal/topics/mirror"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const (
	tickInterval = 250 * time.Millisecond
	idleInterval = time.Second
	// attemptDeadline makes a long job yield its worker. Its progress is kept.
	attemptDeadline = time.Minute
)

type logReader interface {
	Record(path string) wal.Record
	Under(prefix string) []string
}

// replica is the synchronizer.
type replica interface {
	logReader
	Committed(ctx context.Context, after uint64) iter.Seq[wal.Record]
	Snapshot() *compaction.Snapshot
	HasChildren(path string) bool
	Applied() uint64
	Order(context.Context, core.Ordered) store.Result
	Touch(path string)
}

// Options connect a reconciler to its cluster.
type Options struct {
	Cluster string
	OptIn   []string
	Replica replica
	Broker  *Broker
	// Scope says what is mirrored in a namespace, and is nil for nothing.
	Scope func(policy.Key, policy.Lists) mirror.Scope
	// OpenLocal returns the brokers' local store, or nil if it may not be read.
	OpenLocal func(admin.Stores) store.Watched
	// Connect returns a new client of the brokers.
	Connect    func() (pulsar.Client, error)
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Reconciler works while its sidecar leads.
type Reconciler struct {
	options Options
	nudge   chan struct{}

	mu   sync.Mutex // never held while calling the replica or the broker
	term *term      // nil unless this sidecar leads
}

// New returns a reconciler that does nothing until Lead.
func New(options Options) *Reconciler {
	r := &Reconciler{options: options, nudge: make(chan struct{}, 1)}
	r.register(options.Registerer)
	return r
}

// Adopt reports a document that was written on this cluster, but by no broker.
func (r *Reconciler) Adopt(key policy.Key) {
	if key.Kind == policy.PartitionedTopic {
		r.tell(func(t *term) { t.queue.add(key, false, true) })
	}
}

// Busy reports whether the broker is being asked to change a tenant's topics, or is about to be.
func (r *Reconciler) Busy(tenant string) (busy bool) {
	r.locked(func() {
		if r.term == nil {
			return
		}
		for _, j := range r.term.queue.jobs {
			busy = busy || j.key.Tenant == tenant && (j.running || j.err == nil)
		}
	})
	return busy
}

// tell changes the term, if there is one, and wakes the loop.
func (r *Reconciler) tell(change func(*term)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term != nil {
		change(r.term)
	}
	wait.Signal(r.nudge)
}

func (r *Reconciler) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// Lead works for one term of its sidecar, which ends with ctx.
func (r *Reconciler) Lead(ctx context.Context) {
	t := r.newTerm(ctx, r.options.Replica)
	r.locked(func() { r.term = t })
	defer t.workers.Wait()
	defer r.locked(func() { r.term = nil })
	t.workers.Go(t.countBookies)
	t.workers.Go(t.follow)
	t.workers.Go(t.watchLocal)
	for pause := tickInterval; wait.Beat(ctx, pause, r.nudge); {
		pause = t.dispatch()
	}
}
