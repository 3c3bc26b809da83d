package check

import (
	"bytes"
	"slices"
)

// step is what one record of a key holds.
type step struct {
	seq  uint64
	past set
	hold string
}

// direct is a write that went straight to the store.
type direct struct {
	// settled: the log has accounted for it, or a restore has made it void.
	settled bool
	writes  set // what it became in the history, if anything
}

// WroteDirectly notes a write that went straight to the store.
func (c *Cluster) WroteDirectly(path string) { c.direct[path] = &direct{} }

// Restored notes that the store was put back to a backup.
func (c *Cluster) Restored() {
	for _, d := range c.direct {
		d.settled = true
	}
}

// hasApplied reports whether a record with these writes has been applied.
func (c *Cluster) hasApplied(path string, writes set) bool {
	return writes == 0 || slices.ContainsFunc(c.steps[path], func(s step) bool { return s.seq <= c.applied && writes&^s.past == 0 })
}

// Arrived tests a wait for a write's token that has ended, with a hold or with none.
// Other checks see to it that an applied record with no hold shows its writes.
func (c *Cluster) Arrived(origin *Cluster, id uint64, path, hold string) {
	writes := origin.requests[id].past[path]
	switch {
	case !c.hasApplied(path, writes):
		c.fail(ReadYourWrites, path, "the wait for write %d ended before it was logged and applied", id)
	case !slices.ContainsFunc(c.steps[path], func(s step) bool { return s.seq <= c.applied && writes&^s.past == 0 && s.hold == hold }):
		c.fail(ReadYourWrites, path, "the wait for write %d reported the hold %q, which no record of it has", id, hold)
	case hold != "":
		c.checker.Met["token that is held"]++
	case c != origin && !slices.Contains(c.sources(path), origin):
		c.checker.Met["token that was relayed"]++
	default:
		c.checker.Met["token that arrived"]++
	}
}

// Sync is what a plain sync owes its caller.
type Sync struct {
	*Cluster
	debts []debt
}

// debt is writes of one key that a cluster had answered when a sync began.
type debt struct {
	origin *Cluster
	path   string
	writes set
	direct *direct // or nil
}

// BeginSync notes what the clusters upstream have acknowledged, and this one lacks.
func (c *Cluster) BeginSync() *Sync {
	s := &Sync{Cluster: c}
	for _, key := range c.checker.keys {
		for _, origin := range c.upstream(key.Path)[1:] {
			if writes := origin.acknowledged[key.Path]; !c.hasApplied(key.Path, writes) {
				s.debts = append(s.debts, debt{origin, key.Path, writes, nil})
			}
			if d := origin.direct[key.Path]; d != nil && origin.NoGateway && (!d.settled || !c.hasApplied(key.Path, d.writes)) {
				s.debts = append(s.debts, debt{origin, key.Path, 0, d})
			}
		}
	}
	return s
}

// Done tests a sync that has succeeded.
func (s *Sync) Done() {
	for _, d := range s.debts {
		situation := "sync that waited for a write"
		if d.direct != nil {
			d.writes = d.direct.writes
			situation = "sync that waited for a direct write"
			if d.isOverlooked() {
				s.fail(ReadYourWrites, d.path, "a sync ended before %s had logged a direct write", d.origin.Name)
			}
		} else if !slices.Contains(s.sources(d.path), d.origin) {
			situation = "sync that waited for a relay"
		}
		switch {
		case d.writes&^s.latest[d.path].past != 0:
			s.fail(ReadYourWrites, d.path, "a sync ended before a write that %s had acknowledged was logged", d.origin.Name)
		case !s.hasApplied(d.path, d.writes):
			s.fail(ReadYourWrites, d.path, "a sync ended while a write that %s had acknowledged was logged, and not applied", d.origin.Name)
		case d.writes != 0:
			s.checker.Met[situation]++
		}
	}
}

// isOverlooked reports whether a direct write is still in the store alone. A
// missing znode need not count as a delete, so nothing is promised of one.
func (d debt) isOverlooked() bool {
	o := d.origin
	doc := o.Site.Doc(d.path)
	return !d.direct.settled && o.direct[d.path] == d.direct && o.Site.Direct(d.path) && doc != nil && !bytes.Equal(doc, o.latest[d.path].Doc)
}
