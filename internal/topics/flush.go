package topics

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"geosync/internal/pulsar/policyfeed"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/keyname"
)

// Flush returns once the log has all that the brokers have changed so far of what
// is mirrored. With copied, they also have all that the log has and does not hold.
func (r *Reconciler) Flush(ctx context.Context, copied bool) error {
	t, err := r.caughtUp(ctx)
	if err != nil {
		return err
	}
	if err := t.hearAll(ctx); err != nil {
		return err
	}
	a := &awaiting{jobs: map[string]policy.Key{}}
	r.tell(func(*term) {
		a.ticket = t.queue.newTicket()
		for path, j := range t.queue.jobs {
			if j.key.Kind.IsMirrored() {
				a.jobs[path] = j.key
				t.queue.addLook(j.key, look{ticket: a.ticket, hinted: j.rechecking}, j.background)
			}
		}
	})
	unseen, err := t.await(ctx, a)
	if err != nil {
		return err
	}
	if len(unseen) > 0 {
		return fmt.Errorf("the broker does not say what it has of %s", keyname.Of(unseen[0].Path))
	}
	if !copied {
		return nil
	}
	if err = t.failedCopy(); err != nil {
		wait.Sleep(ctx, recheckPause) // the caller tries again, which ends each job's back-off
	}
	return err
}

// hearAll returns once each change so far has a job.
func (t *term) hearAll(ctx context.Context) error {
	var s *site
	var feeds []*policyfeed.Feed
	t.locked(func() {
		s = t.site
		for _, m := range t.mirrors {
			if m.feed != nil {
				feeds = append(feeds, m.feed)
			}
		}
	})
	if len(feeds) == 0 {
		return nil
	}
	if s == nil || s.local == nil || !s.local.Flush(ctx) {
		t.tell((*term).scanAll)
	}
	var group errgroup.Group
	group.SetLimit(mirrorWidth)
	for _, feed := range feeds {
		if _, following := feed.State(); following { // else its topic's creation brings a scan
			group.Go(func() error { return feed.Sync(ctx) })
		}
	}
	return group.Wait()
}

// failedCopy names a job that has looked, and then could not write.
func (t *term) failedCopy() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var failed []string
	for path, j := range t.queue.jobs {
		if j.key.Kind.IsMirrored() && j.hasFailed() {
			failed = append(failed, path)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return errors.New(t.queue.jobs[slices.Min(failed)].failure())
}
