package topics

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"geosync/internal/display"
	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
	"geosync/policy"
)

// lookPatience is how long a look may get no further. It outlasts the wait for a delete to be sure.
const lookPatience = 3 * policy.DeleteTime

// Look returns once the log has what the broker has of the mirrored ones among these keys, or names the
// topics that it has given up on. With no leader, as in a bypass, nothing can be logged or written of them.
func (r *Reconciler) Look(ctx context.Context, keys []policy.Key) (unseen []policy.Key, err error) {
	jobs := jobsOf(keys)
	if len(jobs) == 0 || r.current() == nil {
		return nil, nil
	}
	t, err := r.caughtUp(ctx)
	if err != nil {
		return nil, err
	}
	isBulk := len(jobs) > mirrorWidth // it must not hold up what is new
	r.tell(func(*term) {
		for _, key := range jobs {
			if m := t.mirrors[key.Namespace]; m != nil && m.isMirroring() {
				t.queue.addLook(key, look{schemas: true, awaited: true}, isBulk)
			}
		}
	})
	least, movedAt := math.MaxInt, time.Now()
	ended := wait.For(ctx, settleInterval, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		maps.DeleteFunc(jobs, func(path string, _ policy.Key) bool { return !t.queue.awaits(path) })
		if left := len(jobs) + len(t.queue.ready[scanLane]); left < least { // a scan may be ahead of it
			least, movedAt = left, time.Now()
		}
		return len(jobs) == 0 || r.term != t || time.Since(movedAt) >= lookPatience
	})
	switch {
	case !ended:
		return nil, fmt.Errorf("the mirror has yet to look at %s: %w", display.Count(len(jobs), "topic"), ctx.Err())
	case r.current() != t:
		return nil, ErrNoLeader
	}
	return slices.SortedFunc(maps.Values(jobs), policy.Key.Compare), nil
}

// jobsOf returns the keys of the mirror's jobs, by their paths.
func jobsOf(keys []policy.Key) map[string]policy.Key {
	jobs := map[string]policy.Key{}
	for _, key := range keys {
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
