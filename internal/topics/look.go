package topics

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"geosync/internal/display"
	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
	"geosync/policy"
)

const (
	// lookPatience is how long a look may get no further. It outlasts the wait for a delete to be sure.
	lookPatience = 3 * policy.DeleteTime
	// pollWidth is how many jobs a look may check in each settleInterval, since it holds the mutex for that.
	pollWidth = 1000
)

// awaiting is the jobs that one caller waits for.
type awaiting struct {
	ticket uint64
	jobs   map[string]policy.Key // by path
	ended  int                   // the queue's count at the last check
}

// Look returns once the log has what the broker has of the mirrored ones among these keys, and of all in
// the namespaces among them. It names the topics that it has given up on, which with no leader is each one.
func (r *Reconciler) Look(ctx context.Context, keys []policy.Key) (unseen []policy.Key, err error) {
	jobs := jobsOf(keys)
	if len(jobs) == 0 {
		return nil, nil
	}
	if r.current() == nil {
		maps.DeleteFunc(jobs, func(_ string, key policy.Key) bool { return isScan(key) }) // it may not be mirrored
		return slices.SortedFunc(maps.Values(jobs), policy.Key.Compare), nil
	}
	t, err := r.caughtUp(ctx)
	if err != nil {
		return nil, err
	}
	isBulk := len(jobs) > mirrorWidth // it must not hold up what is new
	a := &awaiting{jobs: jobs}
	r.tell(func(*term) {
		a.ticket = t.queue.newTicket()
		for _, key := range jobs {
			if m := t.mirrors[key.Namespace]; m != nil && m.isMirroring() {
				t.queue.addLook(key, look{schemas: true, ticket: a.ticket}, isBulk)
			}
		}
	})
	return t.await(ctx, a)
}

// await returns the jobs that have got no further for too long.
func (t *term) await(ctx context.Context, a *awaiting) (unseen []policy.Key, err error) {
	movedAt := time.Now()
	interval := settleInterval * time.Duration(1+len(a.jobs)/pollWidth)
	ended := wait.For(ctx, interval, func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		if a.advance(t.queue) {
			movedAt = time.Now()
		}
		return len(a.jobs) == 0 || t.term != t || time.Since(movedAt) >= lookPatience
	})
	switch {
	case !ended:
		return nil, fmt.Errorf("the mirror has yet to look at %s: %w", display.Count(len(a.jobs), "topic"), ctx.Err())
	case t.current() != t:
		return nil, ErrNoLeader
	}
	return slices.SortedFunc(maps.Values(a.jobs), policy.Key.Compare), nil
}

// advance drops the jobs that have looked. It reports whether one has, or has come closer to its turn.
func (a *awaiting) advance(q *queue) (moved bool) {
	scanned := map[string]bool{}
	for path, key := range a.jobs {
		if q.awaits(path, a.ticket) {
			j := q.jobs[path]
			moved = moved || !j.running && j.err == nil && q.ended > a.ended
			continue
		}
		moved = true
		delete(a.jobs, path)
		if isScan(key) {
			scanned[key.Namespace] = true
		}
	}
	a.ended = q.ended
	if len(scanned) == 0 {
		return moved
	}
	for path, j := range q.jobs {
		if scanned[j.key.Namespace] && q.awaits(path, a.ticket) {
			a.jobs[path] = j.key
		}
	}
	return moved
}

// jobsOf returns the keys of the mirror's jobs, by their paths.
func jobsOf(keys []policy.Key) map[string]policy.Key {
	jobs := map[string]policy.Key{}
	for _, key := range keys {
		if key.Kind == policy.Namespace {
			scan := scanOf(key.Namespace)
			jobs[scan.Path] = scan
		}
		if !key.Kind.IsMirrored() {
			continue
		}
		topic, err := admin.TopicOf(key)
		if job, ok := jobOf(topic); ok && err == nil {
			jobs[job.Path] = job
		}
	}
	return jobs
}
