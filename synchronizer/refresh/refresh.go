// Package refresh finds the brokers that have lost their watch on the configuration store, which
// Pulsar never sets again, and keeps them up to date from outside. See docs/gateway.md.
package refresh

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/wal"
)

const (
	beaconInterval = 10 * time.Second
	// hurriedInterval is for while anything is in doubt.
	hurriedInterval = time.Second
	// catchUpInterval lets a burst of changes cost a namespace's clients one reconnect.
	catchUpInterval = time.Second
	parallelBrokers = 16
	// checkLife is how long a round stays good while the next ones fail.
	checkLife = 2 * beaconInterval
	// awayLimit is how long a broker that has left may still come back stale.
	awayLimit = time.Hour
)

// Replica is a sidecar's synchronizer.
type Replica interface {
	Status() status.Sidecar
	Record(path string) wal.Record
	Applied() uint64
	// Since returns the keys with a record after a sequence, and how far the log is applied.
	Since(after uint64) (paths []string, applied uint64)
}

// Brokers asks the cluster's brokers one by one, as admin.Client does.
type Brokers interface {
	ActiveBrokers(ctx context.Context) ([]string, error)
	Beacon(ctx context.Context, broker string) (string, error)
	ReadStore(ctx context.Context, broker string) error
	MarkBeacon(ctx context.Context, broker, mark string) error
	Refresh(ctx context.Context, broker string, key policy.Key, document []byte, mark string) error
	Bundles(ctx context.Context, broker, namespace string) ([]string, error)
	UnloadBundle(ctx context.Context, broker, namespace, bundle string) error
}

// Options connect a Refresher to its cluster.
type Options struct {
	Cluster string
	OptIn   []string
	Replica Replica
	Store   store.Store
	Brokers Brokers
	// Splitting, if set, says whether brokers are expected on another cluster's store, which that keeps up to date.
	Splitting func() bool
	Logger    *slog.Logger
}

// Refresher is safe for concurrent use.
type Refresher struct {
	Options

	mu   sync.Mutex // never held for a call
	term *term      // nil unless this sidecar leads
}

// term is what one spell as leader has found. All but log and moving are guarded by mu.
type term struct {
	*Refresher
	log string
	// moving is held while a broker is given a topic, or two would take it from each other.
	moving sync.Mutex
	// inherited is the sequence up to which earlier leaders had seen to every broker.
	inherited uint64
	active    []string
	brokers   map[string]*broker   // also those that have left, since they may be back
	listed    map[string]time.Time // when each was last active
	rounds    int
	checked   time.Time // when the last of them ended
	err       error     // of the last round
}

// Lead works for one term of its sidecar, which ends with ctx.
func (r *Refresher) Lead(ctx context.Context) {
	t := &term{Refresher: r, log: r.Replica.Status().Log.ID, brokers: map[string]*broker{}}
	r.setTerm(t)
	defer r.setTerm(nil)
	var catchingUp sync.WaitGroup
	defer catchingUp.Wait()
	running := map[string]chan struct{}{} // each is closed once its broker's catch-up has ended
	for ctx.Err() == nil {
		err := t.round(ctx)
		t.mu.Lock()
		t.err = err
		pause := t.pause()
		watchless := t.watchless()
		t.mu.Unlock()
		for _, name := range watchless {
			if !isOpen(running[name]) {
				done := make(chan struct{})
				running[name] = done
				catchingUp.Go(func() {
					defer close(done)
					t.keepUp(ctx, name)
				})
			}
		}
		wait.Sleep(ctx, pause)
	}
}

func isOpen(c chan struct{}) bool {
	select {
	case <-c:
		return false
	default:
		return c != nil
	}
}

func (r *Refresher) setTerm(t *term) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.term = t
}

func (t *term) pause() time.Duration {
	switch {
	case t.err == nil && t.rounds < proofs:
		return 0
	case t.err != nil || slices.ContainsFunc(t.active, t.isInDoubt):
		return hurriedInterval
	default:
		return beaconInterval
	}
}

// isInDoubt reports whether the next beacon may well change the verdict on a broker.
func (t *term) isInDoubt(name string) bool {
	b := t.brokers[name]
	return b.last == cutOff || b.last == heard && b.streak < proofs || b.last == unreachable && b.reached ||
		errors.Is(b.reason, admin.ErrOtherStore)
}

func (t *term) watchless() []string {
	return slices.DeleteFunc(slices.Clone(t.active), func(name string) bool { return !t.brokers[name].watchless })
}

// unchecked says why nothing is known of the brokers, or "".
func (t *term) unchecked() string {
	switch {
	case t != nil && t.rounds >= proofs && (t.err == nil || time.Since(t.checked) < checkLife):
		return ""
	case t != nil && t.err != nil:
		return "its brokers may be stale, and cannot be checked: " + t.err.Error()
	default:
		return "its brokers may be stale, and are being checked"
	}
}

func stale(name, why string) string { return fmt.Sprintf("broker %s may be stale: %s", name, why) }

const refreshing = "it has lost its watch, and is being refreshed"

// Describe adds to a leader's status.
func (r *Refresher) Describe(report *status.Sidecar) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.term
	if report.Role != status.Leader {
		return
	}
	if why := t.unchecked(); why != "" {
		report.Stale = append(report.Stale, why)
		report.Checking = t == nil || t.err == nil
	}
	if t == nil {
		return
	}
	for _, name := range t.active {
		b := t.brokers[name]
		if b.watchless {
			report.Watchless = append(report.Watchless, name)
		}
		switch why := b.trouble(); {
		case why != "":
			report.Stale = append(report.Stale, stale(name, why))
		case errors.Is(b.reason, admin.ErrOtherStore) && (r.Splitting == nil || !r.Splitting()):
			report.Stale = append(report.Stale, stale(name, b.reason.Error()))
		case b.isLate(time.Now()):
			report.Stale = append(report.Stale, stale(name, refreshing))
		case b.watchless:
			report.Warnings = append(report.Warnings, fmt.Sprintf(
				"broker %s has lost its watch, so each change of a namespace makes its clients reconnect; restart it when you can", name))
		}
	}
}

// Unreached says, for each active broker that does not answer, why not.
func (r *Refresher) Unreached() (reasons []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term == nil {
		return nil
	}
	for _, name := range r.term.active {
		if b := r.term.brokers[name]; b.last == unreachable && !errors.Is(b.reason, admin.ErrOtherStore) {
			reasons = append(reasons, fmt.Sprintf("broker %s cannot be refreshed if it loses its watch: %v", name, b.reason))
		}
	}
	return reasons
}

// Lacking names a broker that may lack a change up to a sequence, and says whether waiting is in vain.
// Unwatched is how many brokers the gateways know to have no watch.
func (r *Refresher) Lacking(seq uint64, unwatched int) (reason string, final bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.term
	if why := t.unchecked(); why != "" {
		return r.Cluster + ": " + why, false
	}
	for _, name := range t.active {
		b := t.brokers[name]
		if why := b.trouble(); why != "" {
			return stale(name, why), slices.ContainsFunc(slices.Collect(maps.Values(b.failed)), failure.isFinal)
		}
		if b.watchless && (b.refreshed == nil || b.upTo < seq) {
			return stale(name, refreshing), false
		}
	}
	if refreshed := len(t.watchless()); unwatched > refreshed {
		return fmt.Sprintf("%d brokers of %s have lost their watch, and only %d are refreshed; `geosync status` names them", unwatched, r.Cluster, refreshed), false
	}
	return "", false
}
