package check

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"geosync/internal/store"
	"geosync/wal"
)

// Term watches one candidate. Call each method when the log, the store or the
// broker acts, whether or not the sidecar ever hears of it.
type Term struct {
	*Cluster
	rank    int
	serving bool
	// Fresh says that the term found no checkpoint.
	Fresh    bool
	observed map[string]sight
	// conflicted holds the znodes that a failed multi was planned over.
	conflicted map[string][]byte
	// cleared holds the keys that the broker found no topic under. One that
	// appears from then on loses a race that no sidecar can win.
	cleared map[string]bool
	// foundGroup and missedTopic are the like, for the resource group and for Topic.
	foundGroup  map[string]bool
	missedTopic bool
	// planned has each key's record as of the latest read of znodes.
	planned map[string]entry
	orders  []order
	// deletes counts the peers' deletes that it has applied as they came.
	deletes int
}

// sight is a znode as a term last read it.
type sight struct {
	doc    []byte
	direct bool
	// base is what a direct write, if there was one, was made to.
	base    []byte
	seq     uint64 // of the key's latest record at the time
	latest  []byte // that record's doc
	applied uint64
	stat    store.Stat
	write   *direct // that left the znode so, or nil
	// wasDeleted: in a bypass, whose deletes count.
	wasDeleted bool
}

// Stand returns the cluster's next candidate.
func (c *Cluster) Stand() *Term {
	c.candidates++
	return &Term{
		Cluster: c, rank: c.candidates, observed: map[string]sight{}, conflicted: map[string][]byte{},
		cleared: map[string]bool{}, foundGroup: map[string]bool{},
	}
}

// Serves notes that the term takes writes.
func (t *Term) Serves() {
	t.serving = true
	t.served = max(t.served, t.rank)
}

// Asked notes that the broker gave a true answer about a key.
func (t *Term) Asked(path string) {
	t.cleared[path] = !t.Site.AtStake(path)
	t.foundGroup[path] = t.Site.Doc(Group) != nil
}

// Observed notes a read of znodes.
func (t *Term) Observed(paths []string) {
	t.planned = maps.Clone(t.latest)
	for _, key := range t.checker.keys {
		if t.latest[key.Path].seq == 0 { // unless it is read, it is taken to have no znode
			applied, _ := t.Site.Moment(key.Path)
			t.observed[key.Path] = sight{applied: applied}
		}
	}
	for _, path := range paths {
		e := t.latest[path]
		s := sight{doc: t.Site.Doc(path), direct: t.isDirect(path), base: e.Doc, latest: e.Doc, seq: e.seq}
		s.applied, s.stat = t.Site.Moment(path)
		if s.direct {
			s.write = t.direct[path]
			s.write.settled = s.write.settled || bytes.Equal(s.doc, e.Doc)
		}
		if base, again := t.conflicted[path]; again {
			s.base = base
		} else if bypasses := t.Site.Bypassed(path); len(bypasses) > 0 && !t.serving {
			b := t.firstUnlogged(bypasses, s, e)
			s.wasDeleted = b.WasDeleted
			if b.Base == nil || e.seq > s.applied { // else direct writes that came before the journal's entry count too
				s.base = b.Base
			}
			t.checker.Met["key that was written in a bypass"]++
		} else if !t.serving {
			s.base = t.recoveredBase(s, e)
		}
		delete(t.conflicted, path)
		t.observed[path] = s
	}
}

// firstUnlogged leaves out the bypasses that ended in what a record shows, or was planned over.
func (t *Term) firstUnlogged(bypasses []Bypassed, s sight, e entry) Bypassed {
	i := slices.IndexFunc(bypasses, func(b Bypassed) bool { return bytes.Equal(b.Base, e.Doc) })
	if i < 0 && t.isAwaited(s, e) && e.Doc != nil && e.plannedOver.doc != nil {
		i = slices.IndexFunc(bypasses, func(b Bypassed) bool { return b.Base != nil && len(t.edits(e.plannedOver.doc, b.Base)) == 0 })
	}
	if i > 0 {
		t.checker.Met["bypass that was logged before the next"]++
	}
	return bypasses[max(i, 0)]
}

// isAwaited reports whether a record is unapplied, in a store whose checkpoint has not gone back.
func (t *Term) isAwaited(s sight, e entry) bool {
	return !t.Fresh && s.applied >= e.plannedOver.applied && s.applied < e.seq
}

// isDirect reports whether the log need not know of a znode.
func (c *Cluster) isDirect(path string) bool {
	seq, isUnvouched := c.unvouched[path]
	return c.Site.Direct(path) || isUnvouched && c.latest[path].seq == seq
}

// recoveredBase returns what a znode that a new term meets was written over, as far as that can be told from an unapplied record.
func (t *Term) recoveredBase(s sight, e entry) []byte {
	isSince := e.plannedOver.doc == nil && e.plannedOver.latest == nil || e.plannedOver.doc != nil && s.stat.Modified > e.plannedOver.stat.Modified
	switch {
	case s.doc == nil || !t.isAwaited(s, e) || !isSince:
		return s.doc
	case e.Doc == nil && e.plannedOver.doc != nil && s.stat.CreatedAt > e.plannedOver.stat.CreatedAt:
		return nil
	case e.Doc == nil:
		return s.doc
	case s.stat.Record == e.seq:
		if s.direct {
			t.checker.Met["direct write over a change that had landed without its checkpoint"]++
		}
		return e.Doc
	default:
		return e.plannedOver.doc
	}
}

// Conflicted notes an Apply of which only some ops have landed, or none.
func (t *Term) Conflicted(ops []store.Op, landed map[string]store.Stat) {
	t.checker.Met["multi that met a direct write"]++
	for _, op := range ops {
		if _, ok := landed[op.Path]; !ok {
			t.conflicted[op.Path] = t.observed[op.Path].doc
		}
	}
}

// Appended tests messages that the log has persisted.
func (t *Term) Appended(messages []wal.Message) {
	for _, m := range messages {
		switch r, err := wal.Decode(m); {
		case err != nil:
			t.fail(NeverRetracted, m.Key, "its record cannot be read: %v", err)
		case r.IsBarrier(): // it changes no key
		case t.rank < t.served:
			t.fail(OneWriter, r.Path, "%s logged record %d after its successor began to serve", r.Term, r.Seq)
		case r.Seq == t.seq+1:
			t.seq++
			t.logged(r, m.Payload)
		case !isRepeat(r, t.latest[r.Path].payload):
			t.fail(OneWriter, r.Path, "%s logged record %d after record %d", r.Term, r.Seq, t.seq)
		}
	}
}

// isRepeat reports whether a record is the one in a payload, whichever term has appended it.
func isRepeat(r wal.Record, payload []byte) bool {
	first, err := wal.Decode(wal.Message{Key: r.Path, Payload: payload})
	r.Term, r.Secret = first.Term, first.Secret
	return err == nil && bytes.Equal(r.Encode().Payload, payload)
}

// Landed tests changes that the store has made. With none, it stands for a write that changes no document.
func (t *Term) Landed(ops []store.Op) {
	if t.rank < t.served {
		t.fail(OneWriter, "the store", "a leader wrote after its successor began to serve")
	}
	for _, op := range ops {
		e := t.latest[op.Path]
		if e.seq == 0 || !bytes.Equal(op.Data, e.Doc) {
			t.fail(LogFirst, op.Path, "the store was given %q while the log holds %q", op.Data, e.Doc)
		}
		s := t.observed[op.Path]
		if s.wasDeleted && s.doc == nil && s.seq == e.seq {
			t.fail(DeletesStayDeleted, op.Path, "it was deleted in a bypass, and is put back without a record")
		}
		isUnlogged := s.direct && s.seq == e.seq && s.doc != nil
		mayEdit := s.base == nil || e.known != 0 || e.Apart
		if isUnlogged && mayEdit && len(t.edits(s.base, s.doc)) > 0 && !bytes.Equal(s.doc, e.Doc) {
			t.fail(NoLostEdit, op.Path, "the direct write of %q was seen, and overwritten without a record", s.doc)
		}
	}
}

// Checkpointed tests a checkpoint that the store has taken.
func (t *Term) Checkpointed(checkpoint []byte) {
	t.Landed(nil)
	var stored struct{ Applied uint64 }
	if err := json.Unmarshal(checkpoint, &stored); err != nil || stored.Applied > t.seq {
		t.fail(LogFirst, "the checkpoint", "%s is not within the log's %d records", checkpoint, t.seq)
	}
	t.applied = max(t.applied, stored.Applied)
	for _, key := range t.checker.keys {
		e := t.latest[key.Path]
		doc := t.Site.Doc(key.Path)
		if e.seq <= stored.Applied && !bytes.Equal(doc, e.Doc) && !t.isDirect(key.Path) {
			promise := NeverRetracted
			if e.Doc == nil {
				promise = DeletesStayDeleted
			}
			t.fail(promise, key.Path, "record %d counts as applied, yet it holds %q and the store %q", e.seq, e.Doc, doc)
		}
	}
}
