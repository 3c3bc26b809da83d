package core

import (
	"slices"

	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Arrived reports whether the serving term has logged and applied a state of the
// key that has seen these writes. With a hold, the znode may still not show them.
func (c *Core) Arrived(path string, stamps []merge.Stamp) (arrived bool, reason string) {
	r := c.snapshot.Get(path)
	if !c.serving() || r.Seq > c.term.checkpoint.Applied || r.Entry.State.Lacks(merge.State{Seen: stamps}) {
		return false, ""
	}
	if r.Entry.Apart {
		return true, hold.Separated
	}
	return true, r.Entry.Hold
}

// Since returns the keys with a record after a sequence, and how far the serving term has applied the log.
func (c *Core) Since(after uint64) (paths []string, applied uint64) {
	if !c.serving() || c.term.checkpoint.Applied <= after {
		return nil, after
	}
	return c.snapshot.After(after), c.term.checkpoint.Applied
}

// Applied returns how far the serving term has applied the log.
func (c *Core) Applied() uint64 {
	if !c.serving() {
		return 0
	}
	return c.term.checkpoint.Applied
}

// Touches counts the changes of znodes that have been reported.
func (c *Core) Touches() uint64 { return c.touches }

// Adopted reports whether the serving term has logged whatever the first so many
// touches were about, and whatever the watch may have missed.
func (c *Core) Adopted(touches uint64) bool {
	if !c.serving() {
		return false
	}
	t := c.term
	early := func(touch uint64) bool { return touch > 0 && touch <= max(touches, beforeAnyTouch) }
	open := func(k *task) bool { return early(k.firstTouch) }
	if t.agenda.listing || len(t.agenda.scan) > 0 || len(t.unapplied) > 0 {
		return false
	}
	for _, b := range t.inFlight() {
		if early(b.firstTouch) || slices.ContainsFunc(b.tasks, open) {
			return false
		}
	}
	for _, k := range t.agenda.tasks {
		if open(k) {
			return false
		}
	}
	return true
}

// TailError returns why this cluster's log cannot be read, if it cannot.
func (c *Core) TailError() error { return c.tailErr }

// Stuck reports whether a source has delivered a change that is still not logged.
func (c *Core) Stuck(source string) bool {
	if !c.serving() || c.term.links.sources[source] == nil || !c.term.links.sources[source].stuck {
		return false
	}
	for path, state := range c.term.dropped {
		if c.snapshot.Get(path).Entry.State.Lacks(state) {
			return true
		}
	}
	return false
}
