// Package cluster is the peer graph: which cluster reads which log, what may
// cross each link, and how far each link has got.
package cluster

import (
	"errors"
	"slices"
	"time"

	"geosync/compaction"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

const (
	// maxChanges bounds one Delivery.
	maxChanges = 4096
	// holePatience is how long a follower waits for a mend before it reads the log anew, lest the fault be its reader's.
	holePatience = time.Minute
)

// ErrHoled means that a follower delivers nothing for now. It comes with wal.ErrReplaced when the follower reads anew.
var ErrHoled = errors.New("the source's log lacks records, by its checksum; the link goes on once that is mended or rebuilt")

// Cursor is how much of a source's log a cluster has merged.
type Cursor struct {
	wal.Cursor
	// Filter is the fingerprint of the filter that the log was read under.
	Filter string `json:"filter,omitempty"`
	// Kinds is the last kind that the reader knew, if it has passed over a record of a later one.
	Kinds policy.Kind `json:"kinds,omitempty"`
}

// Change is a peer's state of one key.
type Change struct {
	Key   policy.Key
	State merge.State
}

// Delivery is a part of a source's log, folded, in the order to apply it.
type Delivery struct {
	Source  string
	Changes []Change
	// Cursor is where the link stands once the changes are applied.
	Cursor Cursor
}

// folded has few pointers, since the collector follows those of a whole backlog.
type folded struct {
	path    string
	payload []byte
	seq     uint64
	kind    policy.Kind
	deleted bool
}

func (a *folded) compare(b *folded) int {
	return policy.ApplyOrder(policy.Key{Path: a.path, Kind: a.kind}, a.deleted, policy.Key{Path: b.path, Kind: b.kind}, b.deleted)
}

// Follower turns a source's messages into deliveries. It folds a backlog
// before it delivers any of it, so old history never shows in the store.
// It does no I/O.
type Follower struct {
	link    Link
	trail   *wal.Trail
	backlog map[string]*folded
	kinds   policy.Kind // as in a Cursor
	// tally checks a read from the start, until that is whole. A key
	// whose parent the broker has dropped could cross a join that is to be held.
	tally   *compaction.Tally
	holedAt time.Time // when that was proven wrong

	target  wal.Position // the head that must be read before a delivery
	polled  bool         // target comes from the present reader
	reached bool
	// The times at which heads were asked for: the target, that of the fold in
	// ready, and the latest that is wholly delivered.
	asked, readyAsOf, asOf time.Time
	// skipped is when the reader last may have passed a record that compaction took.
	// Its successor can lie beyond any head that was asked for before then.
	skipped time.Time

	ready     []*folded // a finished fold, on its way out
	prepared  []Change  // the first of those, decoded
	readyAt   Cursor
	delivered Cursor
}

// NewFollower resumes a link at its cursor, or at the start if its filter has changed
// or this release knows more kinds than one that passed over some.
func NewFollower(link Link, at Cursor) *Follower {
	f := &Follower{link: link}
	f.restart()
	if at.Filter == link.Filter.Fingerprint() && (at.Kinds == 0 || at.Kinds >= policy.LastKind) {
		f.trail = wal.NewTrail(at.Cursor)
		f.delivered = at
		f.kinds = min(at.Kinds, policy.LastKind)
		if at.Seq > 0 {
			f.tally = nil
		}
	}
	return f
}

func (f *Follower) restart() {
	f.trail = wal.NewTrail(wal.Cursor{})
	f.tally = compaction.NewTally(compaction.NewSnapshot())
	f.holedAt = time.Time{}
	f.backlog = map[string]*folded{}
	f.ready, f.prepared = nil, nil
	f.delivered = Cursor{Filter: f.link.Filter.Fingerprint()}
	f.reached = false
	f.kinds = 0
}

// Resume returns where a new reader is to start. Call it after any error.
func (f *Follower) Resume() wal.Position {
	f.polled, f.reached = false, false
	return f.trail.Resume()
}

// HeadAt takes the source's head, with the time just before the broker was asked.
func (f *Follower) HeadAt(head wal.Position, asked time.Time) error {
	// A target that moved with every poll might never be reached.
	if !f.polled || f.reached {
		f.target = head
		f.polled = true
		f.asked = asked
	}
	return f.advance()
}

// Add takes the reader's next message. With wal.ErrReplaced the follower has
// started over. Any other error is a message that the link must not pass.
func (f *Follower) Add(m wal.Message, now time.Time) error {
	before := f.trail.Cursor()
	r, payload, err := f.trail.Add(m)
	if err != nil {
		return f.restartIfReplaced(err)
	}
	if payload == nil {
		return f.advance()
	}
	isGap := r.Seq > before.Seq+1
	if isGap && f.tally == nil { // only a read from the start can tell what compaction has left out
		return f.restartIfReplaced(wal.ErrReplaced)
	}
	if isGap || r.IsBarrier() || r.Seq < before.Seq {
		f.skipped = now
	}
	if f.tally != nil {
		f.tally.Add(r)
	}
	key, known := policy.ParseKey(r.Path, policy.Optional()...)
	if !known && !r.IsBarrier() {
		f.kinds = policy.LastKind
	}
	last := f.backlog[r.Path]
	if known && f.link.Filter.Allows(key) && (last == nil || r.Seq > last.seq) {
		f.backlog[r.Path] = &folded{path: r.Path, payload: payload, seq: r.Seq, kind: key.Kind, deleted: len(r.Entry.State.Living()) == 0}
	}
	return f.advance()
}

func (f *Follower) advance() (err error) {
	if f.polled {
		f.reached, err = f.trail.Reached(f.target)
	}
	if f.reached && f.tally != nil {
		err = f.checkWhole()
	}
	return f.restartIfReplaced(err)
}

func (f *Follower) checkWhole() error {
	switch {
	case f.tally.Whole():
		f.tally = nil
		return nil
	case !f.asked.After(f.skipped):
		return nil // what is missing may lie beyond this head
	case f.holedAt.IsZero():
		f.holedAt = f.asked
	case f.asked.Sub(f.holedAt) > holePatience:
		return errors.Join(ErrHoled, wal.ErrReplaced)
	}
	return ErrHoled
}

// mayDeliver reports whether the reader has reached its target, and missed nothing on the way.
func (f *Follower) mayDeliver() bool { return f.reached && f.tally == nil }

func (f *Follower) restartIfReplaced(err error) error {
	if errors.Is(err, wal.ErrReplaced) {
		f.restart()
	}
	return err
}

// CaughtUp reports whether all up to the last polled head has been delivered.
func (f *Follower) CaughtUp() bool {
	return f.mayDeliver() && len(f.ready) == 0 && f.trail.Cursor() == f.delivered.Cursor
}

// Backlog counts the source's records between the last delivered and the last read.
func (f *Follower) Backlog() uint64 { return f.trail.Cursor().Seq - f.delivered.Seq }

// AsOf returns the latest time at which the source had nothing that Take has not
// returned.
func (f *Follower) AsOf() time.Time { return f.asOf }

// Take returns the next delivery, if one is ready. Apply it before the next.
func (f *Follower) Take() (Delivery, bool) {
	if len(f.ready) == 0 {
		if !f.mayDeliver() {
			return Delivery{}, false
		}
		if f.asked.After(f.skipped) {
			f.readyAsOf = f.asked
		}
		if f.CaughtUp() && len(f.backlog) == 0 {
			f.asOf = f.readyAsOf
			return Delivery{}, false
		}
		for _, record := range f.backlog {
			f.ready = append(f.ready, record)
		}
		slices.SortFunc(f.ready, (*folded).compare)
		f.backlog = map[string]*folded{}
		f.readyAt = Cursor{f.trail.Cursor(), f.delivered.Filter, f.kinds}
	}
	f.Prepare()
	changes := f.prepared
	f.prepared = nil
	clear(f.ready[:len(changes)]) // frees the payloads
	f.ready = f.ready[len(changes):]
	if len(f.ready) == 0 {
		f.ready = nil
		f.delivered = f.readyAt
		f.asOf = f.readyAsOf
	}
	return Delivery{f.link.From, changes, f.delivered}, true
}

// Prepare decodes a backlog's next delivery, which can be done while the last is applied.
func (f *Follower) Prepare() {
	next := f.ready[len(f.prepared):min(len(f.ready), maxChanges)]
	f.prepared = slices.Grow(f.prepared, len(next))
	for _, record := range next {
		r, _ := wal.Decode(wal.Message{Key: record.path, Payload: record.payload}) // Add has decoded it
		key, _ := policy.ParseKey(record.path, policy.Optional()...)
		f.prepared = append(f.prepared, Change{key, r.Entry.State})
	}
}
