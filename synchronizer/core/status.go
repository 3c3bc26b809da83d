package core

import (
	"maps"
	"slices"

	"geosync/cluster"
	"geosync/compaction"
	"geosync/policy/keyname"
	"geosync/wal"
)

// Report is the core's part of a sidecar's status.
type Report struct {
	Log                    string // its id
	Sequence               uint64
	Keys, Holds, Conflicts int
	HeldFor                map[string]int // by reason
	// Problems says, by path, why keys cannot be logged or applied.
	Problems map[string]string
	// Unreadable says why this cluster's log cannot be read, if it cannot.
	Unreadable error
}

// Report returns how the core stands.
func (c *Core) Report() Report {
	head := c.snapshot.Head()
	r := Report{Log: head.Log, Sequence: head.Seq, Unreadable: c.tailErr, HeldFor: c.snapshot.HeldCounts()}
	r.Keys, r.Holds, r.Conflicts = c.snapshot.Counts()
	if c.serving() {
		r.Log = c.term.checkpoint.Log
		r.Problems = maps.Clone(c.term.problems)
	}
	return r
}

// Tombstones returns the paths of the znodes that this cluster once showed or
// heard of, and does not show now.
func (c *Core) Tombstones() []string {
	paths := c.snapshot.Paths(func(_ uint64, shown bool) bool { return !shown })
	return slices.DeleteFunc(paths, func(path string) bool { return keyname.At(path).Kind.IsMirrored() })
}

// Snapshot returns a copy of the fold of this cluster's log, as far as it is read.
func (c *Core) Snapshot() *compaction.Snapshot { return c.snapshot.Clone() }

// Folds returns the Snapshot, and the folds of logs that have lost records
// since this sidecar read them.
func (c *Core) Folds() []*compaction.Snapshot {
	folds := []*compaction.Snapshot{c.Snapshot()}
	for _, lost := range c.lostFolds {
		folds = append(folds, lost.fold)
	}
	return folds
}

// Record returns a key's latest record, or the zero Record.
func (c *Core) Record(path string) wal.Record { return c.snapshot.Get(path) }

// Under returns, in order, the keys whose paths start so.
func (c *Core) Under(prefix string) []string { return slices.Collect(c.snapshot.Under(prefix)) }

// HasChildren reports whether a key under this one is shown.
func (c *Core) HasChildren(path string) bool { return c.snapshot.HasChildren(path) }

// Cursor returns how much of a source the serving term has merged.
func (c *Core) Cursor(source string) cluster.Cursor {
	if !c.serving() {
		return cluster.Cursor{}
	}
	return c.term.checkpoint.Cursors[source]
}
