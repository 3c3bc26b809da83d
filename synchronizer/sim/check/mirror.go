package check

import (
	"maps"
	"reflect"
	"slices"

	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/wal"
)

// Copy is what a broker has of the one topic that is mirrored. The zero Copy is no topic.
type Copy struct {
	Made         int64
	Owner        string // a property
	Schemas      map[string]bool
	MaxProducers int // a policy
	IsSubscribed bool
	// InUse stays set once it is.
	InUse bool
}

// clientActions is what the clients of one cluster have done to the topic.
type clientActions struct {
	makes, deletes, unsubscribes int
	hasSubscribed                bool
	schemas                      []string
}

// mirrored is what is known of the topic in the whole run.
type mirrored struct {
	lives       map[merge.Stamp]bool // all that were ever logged
	wasRebuilt  bool                 // some log, which forgets who made what
	foundUnused map[*Cluster]bool    // by the hold rules, at some time
}

// ClientChanged notes a client's change of the cluster's copy.
func (c *Cluster) ClientChanged(before, after Copy) {
	d := &c.clientActions
	switch {
	case before.Made == 0:
		d.makes++
	case after.Made == 0:
		d.deletes++
	case before.IsSubscribed && !after.IsSubscribed:
		d.unsubscribes++
	}
	d.hasSubscribed = d.hasSubscribed || after.IsSubscribed && !before.IsSubscribed
	for _, schema := range slices.Sorted(maps.Keys(after.Schemas)) {
		if !before.Schemas[schema] {
			d.schemas = append(d.schemas, schema)
		}
	}
}

func (c *Checker) allClientActions() (all clientActions) {
	for _, cluster := range c.clusters {
		all.makes += cluster.clientActions.makes
		all.deletes += cluster.clientActions.deletes
		all.unsubscribes += cluster.clientActions.unsubscribes
	}
	return all
}

// FoundUnused notes that the broker has said so of the copy.
func (c *Cluster) FoundUnused() { c.checker.mirrored.foundUnused[c] = true }

// MirrorDeletes tests that the mirror may set out to delete one of the topic's objects.
func (c *Cluster) MirrorDeletes(key policy.Key) {
	all := c.checker.allClientActions()
	switch {
	case all.deletes == 0 && (key.Kind != policy.Subscription || all.unsubscribes == 0):
		c.fail(NoSurpriseLoss, key.Path, "the mirror deletes it, and no client has")
	case c.Site.Copy().InUse && !c.checker.mirrored.foundUnused[c]:
		c.fail(NoSurpriseLoss, key.Path, "the mirror deletes it, while it is in use")
	default:
		c.checker.Met["copy that went with its original"]++
	}
}

// loggedMirrored tests that the mirror's own work never passes for a client's.
func (c *Cluster) loggedMirrored(r wal.Record, payload []byte) {
	c.latest[r.Path] = entry{Entry: r.Entry, seq: r.Seq, payload: payload}
	m := &c.checker.mirrored
	if keyname.At(r.Path).Kind != policy.PlainTopic || m.wasRebuilt {
		return
	}
	for _, life := range r.Entry.State.Living() {
		m.lives[life] = true
	}
	if makes := c.checker.allClientActions().makes; len(m.lives) > makes {
		c.fail(DeletesStayDeleted, r.Path, "record %d brings its lives to %d, and clients made it %d times", r.Seq, len(m.lives), makes)
	}
}

func (c *Cluster) holdsMirrored() bool {
	for path, e := range c.latest {
		if c.checker.histories[path] == nil && e.Hold != "" {
			return true
		}
	}
	return c.latest[Namespace].Frozen
}

// checkCopy tests the topic once all is quiet.
func (c *Cluster) checkCopy() {
	all := c.checker.allClientActions()
	own := c.Site.Copy()
	if c.latest[Namespace].Apart {
		return
	}
	if c.holdsMirrored() {
		c.checker.Met["mirrored key that is held"]++
		return
	}
	for _, origin := range c.upstream(Namespace) {
		d := origin.clientActions
		theirs := origin.Site.Copy()
		theirs.Made = min(theirs.Made, 1)
		theirs.InUse = own.InUse
		mine := own
		mine.Made = min(mine.Made, 1)
		if all.deletes > 0 { // a copy that may have been in use keeps the schemas of a topic that is made again
			mine.Schemas = nil
			theirs.Schemas = nil
		}
		switch {
		case origin.latest[Namespace].Apart:
		// After a separation, only those that had that namespace before keep showing it.
		case len(c.latest[Namespace].ApartClusters()) > 0 && c.latest[Namespace].known != origin.latest[Namespace].known:
		case all.deletes == 0 && d.makes > 0 && own.Made == 0:
			c.fail(Convergence, "the mirror", "the topic that %s made never came", origin.Name)
		case all.deletes == 0 && slices.ContainsFunc(d.schemas, func(schema string) bool { return !own.Schemas[schema] }):
			c.fail(NoLostEdit, "the mirror", "%s has uploaded %v, and here are %v", origin.Name, d.schemas, own.Schemas)
		case all.deletes+all.unsubscribes == 0 && d.hasSubscribed && !own.IsSubscribed:
			c.fail(NoLostEdit, "the mirror", "the subscription that %s made never came", origin.Name)
		case all.makes == 1 && d.makes == 1 && d.deletes > 0 && own.Made != 0 && !c.checker.mirrored.wasRebuilt:
			c.fail(DeletesStayDeleted, "the mirror", "%s has deleted its original, and the topic is here", origin.Name)
		case origin == c || !origin.Hears(c, Namespace) || origin.holdsMirrored():
		case !reflect.DeepEqual(mine, theirs):
			c.fail(Convergence, "the mirror", "its copy is %+v, and that of %s is %+v", mine, origin.Name, theirs)
		case len(own.Schemas) > 0 || own.IsSubscribed:
			c.checker.Met["topic that is mirrored with what it has"]++
		}
	}
}
