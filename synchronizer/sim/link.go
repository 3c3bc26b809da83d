package sim

import (
	"errors"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

const (
	pollInterval = time.Second
	reopenPause  = 200 * time.Millisecond
)

// reader reads a log and polls its head, until that or a callback fails.
type reader struct {
	*scope
	source    *site
	reachable func() bool
	onHead    func(head wal.Position, asked time.Time) error
	onMessage func(wal.Message) error
	onError   func(error)
	log       *memory.Reader
	distance  time.Duration // the most that a message may be late, or 0
	rest      *scope        // the pause between two polls, while it lasts
	hurried   bool
}

func (r *reader) open(pause time.Duration, from wal.Position) {
	r.after(pause+r.source.latency(), func() {
		var err error
		r.log, err = r.source.log.Read(from)
		if r.connected() && r.survives(err) {
			r.next()
			r.poll()
		}
	})
}

func (r *reader) survives(err error) bool {
	if err != nil {
		r.source.stir(0)
		r.onError(err)
		r.ended = true
	}
	return err == nil
}

// connected lets the reader time out if its source is cut off.
func (r *reader) connected() bool {
	if !r.reachable() {
		r.after(r.source.upTo(pollInterval), func() { r.survives(errNoAnswer) })
	}
	return r.reachable()
}

func (r *reader) next() {
	if !r.live() || !r.connected() {
		return
	}
	m, ok, err := r.log.Next()
	if !ok && err == nil {
		r.source.waiting = append(r.source.waiting, r.next)
		return
	}
	r.source.stir(0)
	r.after(r.source.latency()+r.process.delay(slowLink, r.distance), func() {
		if r.survives(err) && r.survives(r.onMessage(m)) {
			r.next()
		}
	})
}

func (r *reader) poll() {
	if !r.connected() {
		return
	}
	head, asked := r.log.Head(), r.process.clock(r.source.now)
	r.after(r.source.latency(), func() {
		if !r.survives(r.onHead(head, asked)) {
			return
		}
		r.rest = r.child()
		r.rest.after(pollInterval, r.hurry)
		if r.hurried {
			r.hurry()
		}
	})
}

// hurry polls now, or else right after the poll that is out.
func (r *reader) hurry() {
	r.hurried = r.rest == nil
	if !r.hurried {
		r.rest.ended, r.rest = true, nil
		r.after(0, r.poll)
	}
}

// link reads one source for one term.
type link struct {
	*term
	source     *site
	follower   *cluster.Follower
	reader     *reader
	delivering bool
	// All that the source had at takenAsOf is with the core, and at currentAsOf,
	// applied. Somebody waits for that to reach wanted.
	takenAsOf, currentAsOf, wanted time.Time
}

func (t *term) follow(source *site, at cluster.Cursor) *link {
	described := t.graph[slices.IndexFunc(t.graph, func(l cluster.Link) bool { return l.From == source.name && l.To == t.name })]
	if t.bug == filterIsIgnored {
		described.Filter = cluster.Filter{}
	}
	l := &link{term: t, source: source, follower: cluster.NewFollower(described, at)}
	l.read(0)
	return l
}

func (l *link) read(pause time.Duration) {
	l.reader = &reader{
		scope: l.child(), source: l.source, distance: pick(l.world, 0, 50*time.Millisecond, 300*time.Millisecond),
		reachable: func() bool { return l.site.reaches(l.source) },
		onHead:    func(head wal.Position, asked time.Time) error { return l.fed(l.follower.HeadAt(head, asked)) },
		onMessage: func(m wal.Message) error { return l.fed(l.follower.Add(m, l.clock(l.now))) },
		onError: func(err error) {
			l.tracef(l.id, "its link from %s breaks: %v", l.source.name, err)
			if errors.Is(err, wal.ErrReplaced) {
				l.read(0)
			} else {
				l.read(reopenPause)
			}
		},
	}
	l.reader.open(pause, l.follower.Resume())
}

func (l *link) fed(err error) error {
	if err == nil && !l.delivering {
		l.merged()
	}
	return err
}

// merged lets the next delivery go.
func (l *link) merged() {
	l.delivering = true
	asOf := l.takenAsOf
	l.after(0, func() { l.advance(asOf) })
	l.after(l.latency(), func() {
		var delivery cluster.Delivery
		delivery, l.delivering = l.follower.Take()
		l.takenAsOf = l.follower.AsOf()
		if !l.delivering || l.bug == takenCountsAsMerged {
			l.advance(l.takenAsOf)
		}
		if !l.delivering {
			return
		}
		if l.bug == linkDropsChanges && len(delivery.Changes) > 1 {
			delivery.Changes = delivery.Changes[1:]
		}
		l.step(core.Delivered{Delivery: delivery})
	})
}

// advance notes that all which the source had at a time is applied.
func (l *link) advance(asOf time.Time) {
	if !asOf.After(l.currentAsOf) {
		return
	}
	l.currentAsOf = asOf
	if asOf.Before(l.wanted) {
		l.reader.hurry()
	}
	l.progress()
}

// reaches reports whether all that the source had at a time is applied, and if
// not, hastens that.
func (l *link) reaches(at time.Time) bool {
	if at.After(l.wanted) {
		l.wanted = at
		l.reader.hurry()
	}
	return !l.currentAsOf.Before(at)
}
