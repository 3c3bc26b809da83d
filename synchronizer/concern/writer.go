package concern

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

const (
	// maxWait bounds the wait for peers, for a write whose context does not.
	maxWait = 8 * time.Second
	// startGrace is how long after new rules a write waits for the first look at
	// the logs, instead of being refused.
	startGrace = 3 * time.Second
)

// replica is the synchronizer.
type replica interface {
	store.Writer
	// Bypassed says that writes go past the log, and so past the concerns.
	Bypassed() bool
	Latest(ctx context.Context, path string) ([]merge.Stamp, error)
}

// Writer adds write concerns to a store.Writer.
type Writer struct {
	inner    replica
	logger   *slog.Logger
	metrics  metrics
	replaced chan struct{}

	mu      sync.Mutex
	setup   Setup
	ledger  *Ledger
	since   time.Time // of the ledger
	changed wait.Broadcast
}

// NewWriter returns a writer with no concerns.
func NewWriter(inner replica, logger *slog.Logger, registerer prometheus.Registerer) *Writer {
	w := &Writer{inner: inner, logger: logger, replaced: make(chan struct{}, 1), ledger: NewLedger(Rules{})}
	w.metrics = newMetrics(registerer, w)
	return w
}

// Write implements store.Writer. A write that is logged is never retracted, so
// if its peers stay silent, it is in doubt.
func (w *Writer) Write(ctx context.Context, ops []store.Op) store.Result {
	quorums := w.quorums(ops)
	if quorums == nil || w.inner.Bypassed() {
		return w.inner.Write(ctx, ops)
	}
	switch err := w.admit(ctx, ops); {
	case err == nil:
	case store.AnyUnproven(ops):
		return store.Result{Outcome: store.Unproven} // the store's own refusal comes first
	case len(ops) > 1:
		return store.Result{Outcome: store.Split} // brokers batch unrelated writes
	default:
		w.metrics.count(refused)
		return store.Result{Outcome: store.Refused, Reason: err.Error()}
	}
	result := w.inner.Write(ctx, ops)
	if result.Verdict == store.NotFound && result.Index < len(ops) && ops[result.Index].Verb == store.Delete { // which a broker takes for success
		if err := w.Confirm(ctx, ops[result.Index].Path); err != nil {
			return store.Result{Outcome: store.InDoubt, Reason: err.Error()}
		}
	}
	if result.Outcome != store.Committed || len(result.Seen) != len(ops) && w.inner.Bypassed() {
		return result
	}
	began := time.Now()
	if err := w.confirm(ctx, ops, quorums, result); err != nil {
		w.metrics.count(inDoubt)
		return store.Result{Outcome: store.InDoubt, Reason: err.Error()}
	}
	w.metrics.count(met)
	w.metrics.waits.Observe(time.Since(began).Seconds())
	return result
}

// quorums returns one for each op, or nil if none has a concern.
func (w *Writer) quorums(ops []store.Op) (quorums []Quorum) {
	w.mu.Lock()
	rules := w.ledger.rules
	w.mu.Unlock()
	for i := 0; i < len(ops) && len(rules.Concerns) > 0; i++ {
		if q := rules.For(keyname.At(ops[i].Path)); q.Need > 0 {
			if quorums == nil {
				quorums = make([]Quorum, len(ops))
			}
			quorums[i] = q
		}
	}
	return quorums
}

func (w *Writer) admit(ctx context.Context, ops []store.Op) error {
	w.mu.Lock()
	ctx, cancel := context.WithDeadline(ctx, w.since.Add(startGrace))
	w.mu.Unlock()
	defer cancel()
	return w.until(ctx, func(ledger *Ledger) error {
		for _, op := range ops {
			if err := ledger.Admit(ledger.rules.For(keyname.At(op.Path))); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *Writer) confirm(ctx context.Context, ops []store.Op, quorums []Quorum, result store.Result) error {
	if len(result.Seen) != len(ops) {
		return fmt.Errorf("%s is written here, but past the log", keyname.Of(ops[0].Path))
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	for i, op := range ops {
		if err := w.until(ctx, func(ledger *Ledger) error { return ledger.Confirm(quorums[i], op.Path, result.Seen[i]) }); err != nil {
			return fmt.Errorf("%s is written here and will replicate, but %w", keyname.Of(op.Path), err)
		}
	}
	return nil
}

// until returns nil once check does, or else its last error when ctx ends.
func (w *Writer) until(ctx context.Context, check func(*Ledger) error) error {
	for {
		w.mu.Lock()
		err, changed := check(w.ledger), w.changed.Next()
		w.mu.Unlock()
		if err == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return err
		}
	}
}

// Confirm waits until enough peers have a key's last write, for a caller who is
// to be told that there was nothing to do.
func (w *Writer) Confirm(ctx context.Context, path string) error {
	quorums := w.quorums([]store.Op{{Path: path}})
	if quorums == nil || w.inner.Bypassed() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	seen, err := w.inner.Latest(ctx, path)
	if err != nil {
		return err
	}
	return w.until(ctx, func(ledger *Ledger) error { return ledger.Confirm(quorums[0], path, seen) })
}
