// Package topics makes a cluster's topics follow the documents that peers
// wrote, through its own broker: it creates partitions, and deletes the topics
// of deleted keys. It stores nothing, so a new leader looks at every key.
package topics

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/compaction"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const (
	tickInterval = 250 * time.Millisecond
	// logInterval spaces the copies of the log's fold.
	logInterval = time.Second
	// attemptDeadline makes a long job yield its worker. Its progress is kept.
	attemptDeadline = time.Minute
)

// replica is the synchronizer.
type replica interface {
	Status() status.Sidecar
	Snapshot() *compaction.Snapshot
	Record(path string) wal.Record
	Order(context.Context, core.Ordered) store.Result
	Touch(path string)
}

// Options connect a reconciler to its cluster.
type Options struct {
	Cluster    string
	OptIn      []string
	Replica    replica
	Broker     *Broker
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Reconciler works while its sidecar leads.
type Reconciler struct {
	options Options
	nudge   chan struct{}
	workers sync.WaitGroup

	mu   sync.Mutex // never held while calling the replica or the broker
	term *term      // nil unless this sidecar leads
}

// New returns a reconciler that does nothing until Run.
func New(options Options) *Reconciler {
	r := &Reconciler{options: options, nudge: make(chan struct{}, 1)}
	r.register(options.Registerer)
	return r
}

// Touch reports that a znode has changed. It does not block.
func (r *Reconciler) Touch(path string) {
	if key, ok := policy.ParseKey(path, r.options.OptIn...); ok && key.HoldsTopics() {
		r.tell(func(t *term) { t.touched[key] = true })
	}
}

// Rescan reports that changes of znodes may have gone unreported.
func (r *Reconciler) Rescan() { r.tell(func(t *term) { t.rescan = true }) }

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
		for key := range r.term.touched {
			busy = busy || key.Tenant == tenant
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

// Run works until ctx ends.
func (r *Reconciler) Run(ctx context.Context) {
	defer r.workers.Wait()
	for ctx.Err() == nil {
		switch s := r.options.Replica.Status(); {
		case s.Role == status.Leader && r.term == nil:
			r.begin(ctx)
		case s.Role == status.Leader:
			r.term.look(s)
			r.term.dispatch()
		case r.term != nil:
			r.term.cancel()
			r.locked(func() { r.term = nil })
		}
		wait.Beat(ctx, tickInterval, r.nudge)
	}
}

func (r *Reconciler) begin(ctx context.Context) {
	t := &term{
		Reconciler: r, queue: newQueue(), rescan: true, touched: map[policy.Key]bool{},
		counts: map[string]map[string]int{}, namespaces: map[string]namespace{}, noted: map[string]uint64{},
	}
	t.ctx, t.cancel = context.WithCancel(ctx)
	r.locked(func() { r.term = t })
	r.workers.Go(t.countBookies)
}
