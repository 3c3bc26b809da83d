package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"geosync/internal/display"
	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/keyname"
)

const (
	// takingTime lasts from the start of a failover until its decision has long arrived.
	takingTime = 5 * time.Minute
	// stubborn is how long a job fails before a failover goes on without it.
	stubborn       = 5 * time.Second
	refreshTime    = 10 * time.Second
	settleInterval = 25 * time.Millisecond
)

// ErrNoLeader means that only the leader knows.
var ErrNoLeader = errors.New("this sidecar does not lead")

// Readiness is how far this cluster's broker has what the log says of a namespace's topics.
type Readiness struct {
	// Kinds are those that are mirrored.
	Kinds []policy.Kind
	// Unchecked says that the leader has yet to compare the log with the broker.
	Unchecked bool
	// Pending names the topics that are being worked on, and Failures says why others cannot be.
	Pending, Failures []string
	// Lag is how long the oldest of the pending ones has been so.
	Lag time.Duration
	// Loose has the subscriptions of geo-replicated topics that Pulsar does not replicate.
	Loose []policy.Key
}

// Readiness asks no broker, and counts as failing what has done so for this long.
func (r *Reconciler) Readiness(namespaces []string, patience time.Duration) (map[string]Readiness, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.term
	if t == nil {
		return nil, ErrNoLeader
	}
	all := map[string]Readiness{}
	for _, name := range namespaces {
		ready := Readiness{Unchecked: t.followed == 0}
		if m := t.mirrors[name]; m != nil {
			ready.Kinds, ready.Loose = m.Kinds, m.looseKeys()
		}
		all[name] = ready
	}
	for _, path := range slices.Sorted(maps.Keys(t.queue.jobs)) {
		j := t.queue.jobs[path]
		ready, asked := all[j.key.Namespace]
		switch {
		case !asked || j.isResting() || j.clearing:
			continue
		case j.hasFailed() && j.failed.Sub(j.since) >= patience:
			ready.Failures = append(ready.Failures, j.failure())
		case !j.key.Kind.IsMirrored() || t.mirrors[j.key.Namespace].lacking[path] != nil:
			ready.Pending = append(ready.Pending, keyname.Of(path))
			ready.Lag = max(ready.Lag, time.Since(j.added))
		case j.look.scanned || j.running && j.looking.scanned:
			ready.Unchecked = true
		}
		all[j.key.Namespace] = ready
	}
	return all, nil
}

// caughtUp returns the term once it has noted every record so far.
func (r *Reconciler) caughtUp(ctx context.Context) (t *term, err error) {
	applied := max(r.options.Replica.Applied(), 1)
	noted := wait.For(ctx, settleInterval, func() (done bool) {
		r.locked(func() {
			t = r.term
			done = t == nil || t.followed >= applied
		})
		return done
	})
	if t == nil {
		return nil, ErrNoLeader
	} else if !noted {
		return nil, ctx.Err()
	}
	return t, nil
}

// Take gives the broker all that these namespaces' clients need, since they are about
// to come. It returns once nothing more can be done, or says what was left when ctx ended.
func (r *Reconciler) Take(ctx context.Context, namespaces []string) error {
	t, err := r.caughtUp(ctx)
	if err != nil {
		return err
	}
	r.tell(func(*term) {
		for _, name := range namespaces {
			m := t.mirrors[name]
			if m == nil || !m.isMirroring() {
				continue
			}
			m.takingTill = time.Now().Add(takingTime)
			for path := range m.lacking {
				t.queue.addLook(keyname.At(path), look{}, false)
			}
		}
	})
	var pending []string
	done := wait.For(ctx, settleInterval, func() bool {
		var all map[string]Readiness
		all, err = r.Readiness(namespaces, stubborn)
		pending = nil
		for _, ready := range all {
			pending = append(pending, ready.Pending...)
		}
		return len(pending) == 0
	})
	if !done {
		return fmt.Errorf("it is still making %s, such as %s", display.Count(len(pending), "topic"), pending[0])
	}
	return err
}

// Settle compares a namespace with the log, and returns once the two agree, or says why they do not.
func (r *Reconciler) Settle(ctx context.Context, namespace string) error {
	t, err := r.caughtUp(ctx)
	if err != nil {
		return err
	}
	r.tell(func(*term) {
		if m := t.mirrors[namespace]; m != nil && m.isMirroring() {
			t.addScan(namespace)
		}
	})
	var ready Readiness
	done := wait.For(ctx, settleInterval, func() bool {
		var all map[string]Readiness
		all, err = r.Readiness([]string{namespace}, stubborn)
		ready = all[namespace]
		return !ready.Unchecked && len(ready.Pending) == 0
	})
	switch {
	case err != nil:
		return err
	case !done:
		return ctx.Err()
	case len(ready.Kinds) == 0:
		return fmt.Errorf("%s is not mirrored here", namespace)
	case len(ready.Failures) > 0:
		return errors.New(ready.Failures[0])
	}
	return nil
}

// Refresh gives the mirror a moment to finish its work in these namespaces. It also loads the
// geo-replicated topics whose subscriptions were not replicated, since nothing says when that changes.
func (r *Reconciler) Refresh(ctx context.Context, namespaces []string) error {
	t, err := r.caughtUp(ctx)
	if err != nil {
		return err
	}
	asked := map[string]bool{}
	r.tell(func(*term) {
		for _, name := range namespaces {
			asked[name] = true
			if m := t.mirrors[name]; m != nil {
				for _, key := range m.looseKeys() {
					topic, _ := admin.TopicOf(key) // it was noted
					t.addLook(topic, look{live: true})
				}
			}
		}
	})
	brief, cancel := context.WithTimeout(ctx, refreshTime)
	defer cancel()
	wait.For(brief, settleInterval, func() (done bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, j := range t.queue.jobs {
			if asked[j.key.Namespace] && !j.isResting() && !j.failing(time.Now()) {
				return r.term != t
			}
		}
		return true
	})
	_, err = r.caughtUp(ctx)
	return err
}

// Stored returns what this cluster has of a mirrored key, for a comparison with its peers. What
// is rightly not made here counts as had, as on a cluster that does not serve the namespace.
func (r *Reconciler) Stored(key policy.Key, e policy.Entry) []byte {
	topic, _ := admin.TopicOf(key) // a bad name has no job
	job, _ := jobOf(topic)
	stored := e.Doc
	r.locked(func() {
		if t := r.term; t != nil && t.queue.jobs[job.Path] != nil && t.mirrors[key.Namespace].lacking[job.Path][key.Path] && e.Hold == "" {
			stored = e.Has
		}
	})
	return stored
}
