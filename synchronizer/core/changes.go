package core

import (
	"slices"
	"time"

	"geosync/policy/hold"
	"geosync/policy/merge"
	"geosync/wal"
)

const (
	// remainsLife is how long, at least, a tombstone keeps the settings that it deleted. Compaction
	// would keep them for good, so a bare one then follows, and only the log's retention has them.
	remainsLife = time.Hour
	// MaxLatest is how many of the latest changes a sidecar keeps at hand.
	MaxLatest = 10
)

// change says what a draft does to the doc. Its basis is set.
func (d *draft) change() *wal.Change {
	c := d.changeOfDoc()
	if d.logged.Doc != nil && len(d.record.Entry.State.Living()) == 0 {
		c.Ended = d.ending()
	}
	return c
}

// ending returns the write that ended the key's last life, if it is known.
func (d *draft) ending() (stamp merge.Stamp) {
	if earlier := d.record.Change; len(d.logged.State.Living()) == 0 && earlier != nil && d.record.Entry.State.Covers(earlier.Ended) {
		return earlier.Ended
	}
	for _, latest := range d.record.Entry.State.Seen {
		if !d.logged.State.Covers(latest) && latest.Time > stamp.Time {
			stamp = latest
		}
	}
	return stamp
}

func (d *draft) changeOfDoc() *wal.Change {
	before, after := d.logged.Doc, d.record.Entry.Doc
	c := wal.Change{Verb: wal.Updated, By: d.by}
	switch {
	case same(before, after), d.wasOnlyForgotten():
	case before == nil:
		return &wal.Change{Verb: wal.Created, By: d.by}
	case after == nil:
		return &wal.Change{Verb: wal.Deleted, By: d.by, Undo: d.Key.Settings(before)}
	case d.record.Basis != nil && same(d.znode, before):
		c.Undo = d.record.Basis.Undo
	default:
		c.Undo = d.Key.Settings(after).Diff(d.Key.Settings(before))
	}
	if len(c.Undo) == 0 {
		return &wal.Change{}
	}
	return &c
}

// wasOnlyForgotten reports whether a mirrored key gets back the doc that a rebuild left out.
func (d *draft) wasOnlyForgotten() bool {
	return d.Key.Kind.IsMirrored() && d.logged.Doc == nil && d.logged.Hold == hold.Undecided && len(d.logged.State.Living()) > 0
}

// remains says which tombstones are old enough to be stripped.
type remains struct {
	markedAt    time.Time
	marked, old uint64 // sequences: the head at that time, and at the time before
}

func (t *term) reviewRemains() {
	if t.now.Sub(t.remains.markedAt) < remainsLife {
		return
	}
	t.remains = remains{markedAt: t.now, marked: t.snapshot.Head().Seq, old: t.remains.marked}
	old := slices.DeleteFunc(t.snapshot.Remains(), func(path string) bool { return t.snapshot.Sequence(path) > t.remains.old })
	t.agenda.round = append(t.agenda.round, t.keysOf(old)...)
}

func (t *term) isToBeStripped(r wal.Record) bool {
	return r.Seq <= t.remains.old && r.Does(wal.Deleted)
}

func (c *Core) noteLatest(r wal.Record, payload []byte) {
	if r.Change == nil || r.Does(wal.Unchanged) {
		return
	}
	c.latest = append(c.latest, wal.Message{Key: r.Path, Payload: payload})
	c.latest = slices.Delete(c.latest, 0, max(len(c.latest)-MaxLatest, 0))
}

// LatestChanges returns the last records that changed a doc, oldest first.
func (c *Core) LatestChanges() []wal.Message { return slices.Clone(c.latest) }
