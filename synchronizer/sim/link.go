package sim

import (
	"errors"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/synchronizer/core"
	"geosync/wal"
)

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
	i := slices.IndexFunc(t.graph, func(l cluster.Link) bool { return l.From == source.name && l.To == t.name })
	described := t.graph[i]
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
		reachable: func() bool { return l.reaches(l.source) },
		onHead:    func(head wal.Position, asked time.Time) error { return l.offerDelivery(l.follower.HeadAt(head, asked)) },
		onMessage: func(m wal.Message) error { return l.offerDelivery(l.follower.Add(m, l.clock(l.now))) },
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

// offerDelivery follows each call of the follower, and passes its error on.
func (l *link) offerDelivery(err error) error {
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

// catchUpTo reports whether all that the source had at a time is applied, and if
// not, hastens that.
func (l *link) catchUpTo(at time.Time) bool {
	if at.After(l.wanted) {
		l.wanted = at
		l.reader.hurry()
	}
	return !l.currentAsOf.Before(at)
}
