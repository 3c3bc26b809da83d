package synchronizer

import (
	"context"
	"errors"
	"sync"
	"time"

	"geosync/cluster"
	"geosync/internal/status"
	"geosync/internal/wait"
	"geosync/synchronizer/core"
	"geosync/wal"
	"geosync/wal/follow"
)

const (
	// catchingUpAfter keeps the moment that every change is in flight from
	// showing as a backlog.
	catchingUpAfter  = time.Second
	stoppedLinkPause = 3 * time.Second
)

// link reads one source for one term. Its reader never waits for its
// deliveries: what comes meanwhile is folded.
type link struct {
	term     *term
	inbound  Inbound
	ctx      context.Context // ends with the term, or with stop
	stop     context.CancelFunc
	wake     chan struct{} // the follower may have a delivery
	merged   chan struct{} // the core has applied the last one
	hurry    chan struct{} // somebody waits for the next poll
	withheld withheld      // deliver's own

	mu          sync.Mutex
	follower    *cluster.Follower
	delivering  bool
	synced      bool // the present reader has caught up once
	down        error
	stopped     error
	lastContact time.Time
	behindSince time.Time
	sequence    uint64
	merging     uint64 // records of the delivery in hand
	waiting     int    // keys, if it is only observed
	// All that the source had at currentAsOf is applied. Somebody waits for it to reach wanted.
	currentAsOf, wanted time.Time
}

func newLink(t *term, inbound Inbound, at cluster.Cursor) *link {
	return &link{
		term: t, inbound: inbound, wake: make(chan struct{}, 1), merged: make(chan struct{}, 1),
		follower: cluster.NewFollower(inbound.Link, at), sequence: at.Seq,
		hurry: make(chan struct{}, 1), withheld: withheld{changes: map[string]cluster.Change{}, stored: at, read: at},
	}
}

func (l *link) read() {
	follow.Reopening(l.ctx, l.inbound.Source, follow.Hooks{
		Head: func(head wal.Position, asked time.Time) error {
			return l.tell(func() error { return l.follower.HeadAt(head, asked) })
		},
		Message: func(m wal.Message) error { return l.tell(func() error { return l.follower.Add(m, time.Now()) }) },
		Hurry:   l.hurry,
	}, l.resume, l.broke)
}

func (l *link) resume() wal.Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.synced = false
	return l.follower.Resume()
}

// refused marks an error as the follower's, and not the network's.
type refused struct{ error }

func (r refused) Unwrap() error { return r.error }

func (l *link) tell(give func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil || l.lastContact.IsZero() {
		l.term.options.Logger.Info("link is up", "link", l.inbound.String())
	}
	l.down = nil
	l.lastContact = time.Now()
	if err := give(); err != nil {
		return refused{err}
	}
	l.noteDelay()
	wait.Signal(l.wake)
	return nil
}

// broke records why a reader ended, and returns the pause before the next.
func (l *link) broke(err error) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	logger := l.term.options.Logger.With("link", l.inbound.String(), "reason", err)
	switch {
	case errors.Is(err, cluster.ErrHoled) && errors.Is(err, wal.ErrReplaced):
		return stoppedLinkPause // it stays stopped while it reads anew, or its alert would never fire
	case errors.Is(err, wal.ErrReplaced):
		logger.Info("reading the source from its start")
		l.stopped = nil
		return 0
	case errors.As(err, new(refused)):
		if l.stopped == nil {
			logger.Error("link is stopped")
		}
		l.stopped = err
		return stoppedLinkPause
	default:
		if l.down == nil {
			logger.Warn("link is down")
		}
		l.down = err
		return follow.ReopenPause
	}
}

func (l *link) noteDelay() {
	if !l.delivering && l.follower.CaughtUp() {
		l.behindSince = time.Time{}
		l.noteSynced()
	} else if l.behindSince.IsZero() {
		l.behindSince = time.Now()
	}
}

func (l *link) noteSynced() {
	if l.stopped != nil {
		l.term.options.Logger.Info("link goes on", "link", l.inbound.String())
	}
	l.synced = true
	l.stopped = nil
}

func (l *link) deliver() {
	for l.ctx.Err() == nil {
		l.mu.Lock()
		taken, backlog := time.Now(), l.follower.Backlog()
		delivery, isNew := l.follower.Take()
		l.delivering = isNew
		l.merging = backlog - l.follower.Backlog()
		current, asOf := l.follower.CaughtUp(), l.follower.AsOf()
		l.mu.Unlock()
		delivery, due := l.withheld.release(delivery, isNew, l.term.excluded(l.inbound.From))
		if due {
			delivery.Source = l.inbound.From
			l.term.step(l.term.ctx, core.Delivered{Delivery: delivery})
			l.mu.Lock()
			l.follower.Prepare()
			l.mu.Unlock()
			select {
			case <-l.merged:
			case <-l.term.ctx.Done():
				return
			}
			l.mu.Lock()
			l.delivering = false
			l.merging = 0
			l.sequence = l.withheld.read.Seq
			if current {
				// Under steady load it is never idle, yet no further behind than this.
				l.behindSince = taken
				l.noteSynced()
			}
			l.noteDelay()
			l.mu.Unlock()
		}
		l.advance(asOf)
		if !due {
			wait.Beat(l.ctx, time.Second, l.wake) // an exclusion may end meanwhile
		}
	}
}

// advance notes that all which the source had at a time is applied.
func (l *link) advance(asOf time.Time) {
	l.mu.Lock()
	awaited := l.currentAsOf.Before(l.wanted) && asOf.After(l.currentAsOf)
	l.currentAsOf = asOf
	if awaited && asOf.Before(l.wanted) {
		wait.Signal(l.hurry) // a poll during a backlog does not count
	}
	l.mu.Unlock()
	if awaited {
		l.term.mu.Lock()
		defer l.term.mu.Unlock()
		l.term.progress.Announce()
	}
}

// reaches reports whether all that the source had at a time is applied, and if
// not, hastens that.
func (l *link) reaches(at time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at.After(l.wanted) {
		l.wanted = at
		wait.Signal(l.hurry)
	}
	return !l.currentAsOf.Before(at)
}

func (l *link) status() status.Link {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := status.Link{From: l.inbound.From, To: l.inbound.To, State: status.Up, LastContact: l.lastContact, Sequence: l.sequence, CurrentAsOf: l.currentAsOf}
	s.LagRecords = l.follower.Backlog() + l.merging
	if !l.behindSince.IsZero() {
		s.LagSeconds = time.Since(l.behindSince).Seconds()
	}
	if l.down != nil {
		s.Error = l.down.Error()
	}
	switch {
	case l.lastContact.IsZero():
		s.State = status.Connecting
	case l.down != nil:
		s.State = status.Down
	case l.stopped != nil:
		s.State = status.Stopped
		s.Error = l.stopped.Error()
	case l.inbound.Observed && l.synced:
		s.State = status.Observing
		s.Waiting = l.waiting
	case !l.synced || s.LagSeconds > catchingUpAfter.Seconds():
		s.State = status.CatchingUp
	}
	return s
}
