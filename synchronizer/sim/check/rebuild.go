package check

import (
	"bytes"
	"math"
	"slices"

	"geosync/policy/hold"
	"geosync/wal"
)

// Rebuilt tests the records with which a new log starts. If they are complete, they
// have every write that the store had. Otherwise no document may go back unasked.
func (c *Cluster) Rebuilt(messages []wal.Message, applied uint64, isComplete bool) {
	c.checker.mirrored.wasRebuilt = true
	old := c.latest
	wasAppliedUpTo := c.applied
	wasApplied := map[string]set{}
	for path, steps := range c.steps {
		steps = slices.DeleteFunc(steps, func(s step) bool { return s.seq > c.applied })
		for i, s := range steps {
			wasApplied[path] |= s.past
			steps[i].seq = 0
		}
		c.steps[path] = steps
	}
	if !isComplete {
		clear(c.steps)
	}
	c.latest = map[string]entry{}
	c.seq = uint64(len(messages))
	c.applied = applied
	for _, r := range c.requests {
		r.predatesLog = true
		r.mayBeLost = r.mayBeLost || !isComplete
		r.logged = map[string]uint64{}
	}
	for _, m := range messages {
		r, err := wal.Decode(m)
		if err != nil {
			c.fail(NeverRetracted, m.Key, "its record cannot be read: %v", err)
			return
		}
		c.seed(r, m.Payload)
	}
	for _, key := range c.checker.keys {
		e := c.latest[key.Path]
		e.living = c.checker.livesFor(key.Path, e, e.known, c.latest)
		c.latest[key.Path] = e
		c.acknowledged[key.Path] &= e.past
		if d := c.direct[key.Path]; d != nil {
			d.writes &= e.past
		}
		c.checkSeed(key.Path, old[key.Path], wasApplied[key.Path], isComplete)
		// A write in doubt has landed without its checkpoint, and the sidecars' memory lacks it.
		doc, lost := c.Site.Doc(key.Path), old[key.Path]
		if isComplete && lost.seq > wasAppliedUpTo && e.seq > 0 && e.seq <= applied && bytes.Equal(doc, lost.Doc) && !bytes.Equal(doc, e.Doc) {
			c.unvouched[key.Path] = e.seq
			c.WroteDirectly(key.Path)
		}
	}
}

func (c *Cluster) seed(r wal.Record, payload []byte) {
	h := c.checker.histories[r.Path]
	if h == nil {
		c.loggedMirrored(r, payload)
		return
	}
	e := entry{Entry: r.Entry, seq: r.Seq, payload: payload, past: h.claimed(r.Entry.State.Seen), known: h.named(r.Entry.Accepted)}
	e.isSeed = true
	e.plannedOver.applied = math.MaxUint64 // it has no basis
	c.latest[r.Path] = e
	c.steps[r.Path] = append(c.steps[r.Path], step{e.seq, e.past, e.reason()})
	c.everHad[r.Path] |= e.past
	for _, id := range r.Requests {
		c.requests[id].logged[r.Path] = r.Seq
	}
}

func (c *Cluster) checkSeed(path string, old entry, wasApplied set, isComplete bool) {
	e := c.latest[path]
	doc := c.Site.Doc(path)
	if bypasses := c.Site.Bypassed(path); len(bypasses) > 0 {
		doc = bypasses[0].Base
	}
	c.topic.lostVerdict = c.topic.lostVerdict || !isComplete && len(e.Withdrawals()) > 0
	switch {
	case isComplete && wasApplied&^e.past != 0 && !e.Frozen && e.seq > 0: // else a peer seems to know better
		c.fail(NeverRetracted, path, "a rebuild calls itself complete, and lacks a write that was applied")
	case isComplete && (e.seq > 0 || wasApplied == 0):
		c.checker.Met["rebuild from the sidecars' memory"]++
	case e.seq == 0 && doc != nil:
		c.unvouched[path] = 0
		c.WroteDirectly(path)
	case e.seq > 0 && doc != nil && !bytes.Equal(doc, e.Doc) && !c.Site.Direct(path) && !c.predatesBypass(path, e.Doc):
		c.fail(NeverRetracted, path, "a rebuild from others' records turns %q into %q", doc, e.Doc)
	case e.Hold == hold.Frozen && old.past&^e.past != 0:
		c.checker.Met["key whose lost write a rebuild has frozen"]++
	}
}

// predatesBypass reports whether a document is that from before one of a key's bypasses.
func (c *Cluster) predatesBypass(path string, doc []byte) bool {
	return slices.ContainsFunc(c.Site.Bypassed(path), func(b Bypassed) bool { return bytes.Equal(b.Base, doc) })
}

// checkFrozen tests that only an operator, or a revocation, changes a frozen key's document.
func (t *Term) checkFrozen(path string, prev entry, own []byte, e entry) {
	if !prev.Frozen || t.wasOrdered(Approve, path, e.past) {
		return
	}
	if (own == nil) != (e.Doc == nil) || !t.edits(own, e.Doc).only(isAccess) {
		t.fail(NeverRetracted, path, "it was frozen, yet record %d turns %q into %q", e.seq, own, e.Doc)
	}
}
