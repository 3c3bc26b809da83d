package core

import (
	"errors"

	"geosync/compaction"
	"geosync/wal"
)

func (c *Core) tailed(m wal.Message) {
	before := c.trail.Cursor()
	record, payload, err := c.trail.Add(m)
	if err != nil {
		if !errors.Is(err, wal.ErrReplaced) {
			err = stopped("this cluster's log: %w", err)
		}
		c.restartTail(err)
		return
	}
	if c.trail.Cursor() != before || !errors.As(c.tailErr, new(Stopped)) {
		c.tailErr = nil
	}
	if payload == nil {
		c.pieceTimes[record.Path] = max(c.pieceTimes[record.Path], record.Time)
		return
	}
	c.fold(record, payload)
	if c.term != nil && !c.term.read(record) {
		c.restartTail(wal.ErrReplaced)
	}
}

// fold takes in a record that was read or appended. It may have been both.
func (c *Core) fold(record wal.Record, payload []byte) {
	if record.Entry.Doc == nil {
		delete(c.vanished, record.Path)
	}
	if record.Seq > c.snapshot.Head().Seq {
		c.noteLatest(record, payload)
	}
	c.snapshot.Add(record, payload)
}

// restartTail replaces the reader, and starts the snapshot over if the log is not
// the one that it came from.
func (c *Core) restartTail(err error) {
	replaced := errors.Is(err, wal.ErrReplaced)
	if t := c.term; t != nil && (errors.As(err, new(Stopped)) || t.fenced && (replaced || errors.Is(err, wal.ErrNoLog))) {
		t.end(err)
	}
	if replaced {
		c.lostFolds.keep(c.snapshot)
		c.snapshot = compaction.NewSnapshot()
		c.trail = wal.NewTrail(wal.Cursor{})
		c.latest = nil
	}
	c.tailErr = err
	c.emit(Tail{From: c.trail.Resume(), Pause: !replaced})
}
