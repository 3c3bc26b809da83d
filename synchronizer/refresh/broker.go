package refresh

import (
	"fmt"
	"time"

	"geosync/internal/store"
	"geosync/policy/keyname"
)

const (
	// proofs is how many beacons in a row show that a broker has its watch. One may be a
	// cache's own reload, which comes every five minutes.
	proofs = 2
	// tolerated is how long a change may be on its way to a broker before that counts as stale.
	tolerated = 5 * time.Second
)

// finding is what one beacon showed of a broker.
type finding uint8

const (
	unreachable finding = iota
	heard
	cutOff // it shows an old beacon, and cannot read its store
	missed // it reads its store, and still shows an old beacon
)

// broker is what is known of one. It does no I/O.
type broker struct {
	last    finding
	reason  error // why it is unreachable or cut off
	reached bool  // at least once, by this leader or the last
	streak  int   // beacons heard in a row
	// watchless: it has missed a beacon, and not yet proved that it has a watch.
	watchless bool
	// upTo is the sequence up to which it has every change, but for those in failed.
	upTo uint64
	// behindSince is when it was first seen to lack a change after upTo, or zero.
	behindSince time.Time
	failed      map[string]failure // by path
	obstacle    error              // to every refresh
	// The probe in isDirect has the broker read the beacon, which then shows nothing.
	probing   bool
	probedAt  time.Time
	refreshed map[string]store.Revision // of the znodes that it was last made to read, by path
}

// failure is a key that a broker could not be made to read.
type failure struct {
	seq uint64
	err error
}

// see takes in a beacon that was written once this much of the log was applied.
func (b *broker) see(found finding, reason error, applied uint64) {
	b.last, b.reason = found, reason
	b.reached = b.reached || found != unreachable
	if found != heard {
		b.streak = 0
		b.watchless = b.watchless || found == missed
		return
	}
	b.streak++
	// It was restarted, or its events were only late.
	if b.streak >= proofs {
		*b = broker{last: heard, reached: true, streak: b.streak, upTo: applied}
	}
}

// floor is the sequence from which a later leader would have to refresh it.
func (b *broker) floor() uint64 {
	floor := b.upTo
	for _, f := range b.failed {
		floor = min(floor, max(f.seq, 1)-1)
	}
	return floor
}

// trouble says why the broker may be stale for longer than it takes to refresh it, or "".
func (b *broker) trouble() string {
	var first string
	for path := range b.failed {
		if first == "" || path < first {
			first = path
		}
	}
	switch {
	case b.last == cutOff:
		return fmt.Sprintf("it cannot read its store: %v", b.reason)
	case b.obstacle != nil:
		return fmt.Sprintf("it has lost its watch, and cannot be refreshed: %v; restart it", b.obstacle)
	case first != "":
		return fmt.Sprintf("it has lost its watch, and cannot be made to read %s (%d in all): %v; restart it",
			keyname.Of(first), len(b.failed), b.failed[first].err)
	default:
		return ""
	}
}

// isLate reports whether a refresh is overdue, or the first is still to come.
func (b *broker) isLate(now time.Time) bool {
	return b.watchless && (b.refreshed == nil || !b.behindSince.IsZero() && now.Sub(b.behindSince) > tolerated)
}
