package core

import (
	"bytes"
	"fmt"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

// draft is one key while its batch is planned.
type draft struct {
	policy.Place
	node     store.Node
	capacity int // of the store
	// znode is the document in the store, or nil. Containers and ephemerals are
	// not documents.
	znode  []byte
	logged policy.Entry // as the log has it
	record wal.Record   // as it is to be
	// rewrite sets the znode even to the data that it has, since its writer
	// expects a new version.
	rewrite bool
	by      string  // as in a wal.Change
	drifted Drifted // counted once the draft is staged
}

func (t *term) draft(key policy.Key, node store.Node) *draft {
	d := &draft{Place: t.place(key), node: node, capacity: t.capacity, record: t.snapshot.Get(key.Path)}
	d.record.Path, d.logged = key.Path, d.record.Entry
	switch doc := d.logged.Doc; {
	case key.Kind.IsMirrored():
		d.znode = doc // so that it never drifts
	case !node.Exists || node.Ephemeral:
	case node.Hidden, len(node.Data) == 0 && len(doc) == 0:
		d.znode = doc
	case len(node.Data) > 0:
		d.znode = node.Data
	}
	d.drifted = d.drift()
	if d.drifted != (Drifted{}) {
		d.by = "a direct write"
	}
	return d
}

func (t *term) author() policy.Author {
	return policy.Author{Stamp: merge.Stamp{Time: t.millis(), Actor: t.actor}, Brokers: t.brokers}
}

func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// adopt takes in an edit that went straight to the store, over base. A missing
// znode is no edit: only a tombstone deletes.
func (d *draft) adopt(base []byte, by policy.Author) bool {
	if d.znode == nil || same(d.znode, base) || same(d.znode, d.record.Entry.Doc) {
		return false
	}
	d.adoptOver(base, by)
	return true
}

func (d *draft) adoptOver(base []byte, by policy.Author) {
	by.Direct, by.Made = true, d.node.Stat.CreatedAt
	by.Rebuilt = IsRebuilt(d.Cluster, d.record)
	d.record.Entry = d.Adopt(d.record.Entry, base, d.znode, by)
}

// op returns the change that makes the znode equal the doc, if one is needed.
func (d *draft) op() (store.Op, bool) {
	op := store.Op{Verb: store.Set, Path: d.Key.Path, Data: d.record.Entry.Doc, Version: d.node.Stat.Version, Record: d.record.Seq}
	switch {
	case op.Data == nil:
		op.Verb = store.Delete
	case !d.node.Exists:
		op.Verb = store.Create
		op.Attrs = d.record.Attrs
		op.Orphan = d.node.Orphan
	}
	differs := !same(op.Data, d.znode) || d.rewrite && op.Data != nil
	return op, differs && !d.Key.Kind.IsMirrored()
}

// obstacle says why the store would not take the draft's op.
func (d *draft) obstacle() string {
	op, needed := d.op()
	switch {
	case !needed:
		return ""
	case op.Bytes() > d.capacity:
		return fmt.Sprintf("its document of %d bytes is over the limit of %d that this store takes, path included",
			len(op.Data), d.capacity-store.OpOverheadBytes)
	case d.node.Exists && d.node.Ephemeral:
		return "an ephemeral znode has its name"
	case d.node.Hidden || op.Verb == store.Set && d.node.Immutable || op.Verb != store.Set && d.node.Pinned:
		return "an ACL in the store keeps geosync from changing it"
	case op.Verb == store.Delete && d.node.HasChildren:
		return "its znode has children"
	default:
		return ""
	}
}

// staging says how stage went.
type staging uint8

const (
	staged    staging = iota
	full              // the drafts will fit in another batch
	oversized         // they will fit in none
)

// stage adds the drafts' records and ops to the batch, all or none.
func (t *term) stage(b *batch, drafts ...*draft) staging {
	next := *b // appends past b's lengths leave b as it was
	for _, d := range drafts {
		if d.rewrite || !d.record.Entry.Equal(d.logged) || t.isToBeStripped(d.record) {
			next.head.Seq++
			next.head.Checksum = t.snapshot.Checksum(next.head.Checksum, d.Key.Path, next.head.Seq)
			next.head.Time = max(t.millis(), min(max(d.record.Time, t.pieceTimes[d.Key.Path])+1, merge.MaxTime))
			d.record.Header = next.head
			d.record.OtherSide = !d.record.OtherSide
			if d.record.Entry.Doc == nil {
				d.record.Attrs = nil
			}
			d.record.Basis = d.basis(b.applied)
			d.record.Change = d.change()
			message := d.record.Encode()
			if len(message.Payload) > wal.MaxRecordBytes {
				return oversized
			}
			next.records = append(next.records, d.record)
			next.messages = append(next.messages, message)
			next.replaced = append(next.replaced, d.logged.Doc)
			next.logBytes += len(message.Payload)
			if (d.logged.Doc == nil) != (d.record.Entry.Doc == nil) {
				next.flipped = append(next.flipped, d.Key)
			}
		}
		if change, ok := t.changesChildren(d); ok {
			next.parentChanges = append(next.parentChanges, change)
		}
		if op, needed := d.op(); needed && d.obstacle() == "" {
			next.ops = append(next.ops, op)
			next.opBytes += op.Bytes()
			next.retries = append(next.retries, &unapplied{key: d.Key, base: d.znode, knowsBase: true, version: d.node.Stat.Version, rewrite: d.rewrite})
		}
	}
	switch first := len(b.ops) == 0 && len(b.records) == 0; {
	case first && next.opBytes > t.capacity:
		return oversized
	case !first && (next.opBytes > store.MinCapacity || next.logBytes > maxBatchBytes) && (next.opBytes > b.opBytes || next.logBytes > b.logBytes):
		return full
	}
	*b = next
	for _, d := range drafts {
		t.drifted.add(d.drifted)
	}
	return staged
}

func (d *draft) isTooLarge() bool {
	op, needed := d.op()
	return needed && op.Bytes() > d.capacity
}

// revoke lets the peers' revocations into a key whose whole does not fit.
func (d *draft) revoke() {
	kept := d.record.Entry
	d.record.Entry = d.Revoke(kept)
	if d.obstacle() != "" {
		d.record.Entry = kept
	}
}

var tooLarge = fmt.Sprintf("its record would be over the limit of %d bytes", wal.MaxRecordBytes)
