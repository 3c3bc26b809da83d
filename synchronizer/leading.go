package synchronizer

import (
	"context"
	"iter"

	"geosync/wal"
)

// WhileLeading calls work once for each term that this sidecar serves, until ctx
// ends. Work's context ends with the term, and calls never overlap.
func (s *Synchronizer) WhileLeading(ctx context.Context, work func(context.Context)) {
	var last *term
	for ctx.Err() == nil {
		s.mu.Lock()
		t, changed := s.term, s.changed.Next()
		begins := t != nil && t.served && t != last
		s.mu.Unlock()
		if begins {
			last = t
			t.during(ctx, work)
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (t *term) during(ctx context.Context, work func(context.Context)) {
	leading, cancel := context.WithCancel(t.ctx) // so that it has ended once the term has
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	work(leading)
}

// Applied returns how far the leader has applied the log.
func (s *Synchronizer) Applied() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Applied()
}

// Since returns the keys with a record after a sequence, and how far the leader has applied the log.
func (s *Synchronizer) Since(after uint64) (paths []string, applied uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Since(after)
}

// Committed yields each record after a sequence once this sidecar has applied it, and
// waits for more until ctx ends. It passes over one that a later record of its key has
// replaced, so a slow reader costs no memory. Ctx is to be that of WhileLeading.
func (s *Synchronizer) Committed(ctx context.Context, after uint64) iter.Seq[wal.Record] {
	return func(yield func(wal.Record) bool) {
		for ctx.Err() == nil {
			s.mu.Lock()
			paths, applied := s.core.Since(after)
			progress := s.progress.Next()
			s.mu.Unlock()
			for _, path := range paths {
				r := s.Record(path)
				if ctx.Err() != nil {
					return // after the term, the fold may be that of another log
				}
				// One that is not applied yet comes in a later round.
				if r.Seq <= applied && !yield(r) {
					return
				}
			}
			after = applied
			select {
			case <-progress:
			case <-ctx.Done():
			}
		}
	}
}
