package core

import "geosync/policy/hold"

// Drifted counts the znodes that a sidecar found changed behind the log's back, and dealt with.
type Drifted struct{ Created, Edited, Deleted uint64 }

// Drifted returns the counts of all terms so far.
func (c *Core) Drifted() Drifted { return c.drifted }

func (a *Drifted) add(b Drifted) {
	a.Created += b.Created
	a.Edited += b.Edited
	a.Deleted += b.Deleted
}

// drift compares a fresh draft's znode with its record, if that is applied.
func (d *draft) drift() Drifted {
	switch {
	case same(d.znode, d.logged.Doc), d.logged.Hold == hold.Store: // such a hold would count in each round
		return Drifted{}
	case d.logged.Doc == nil:
		return Drifted{Created: 1}
	case d.znode == nil:
		return Drifted{Deleted: 1}
	default:
		return Drifted{Edited: 1}
	}
}
