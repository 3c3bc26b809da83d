package wal

import (
	"geosync/policy"
	"geosync/policy/merge"
)

// barrierKey is the message key of every barrier, so compaction keeps just one.
const barrierKey = "barrier"

// Header places a record in its log.
type Header struct {
	// Log is the log's random id. A log that is made again gets another.
	Log string
	// Term is the actor of the leader that wrote the record.
	Term string
	// Secret is the term's. Whoever knows it has shown that they may read the log.
	Secret string
	// Seq counts a log's records from 1, without gaps. It is 0 in a barrier.
	Seq uint64
	// Checksum covers the latest (key, sequence) pair of every key, this
	// record's included.
	Checksum uint64
	// Time is the writer's clock, in Unix milliseconds, or just above that of the key's last record.
	Time int64
}

// Record is the whole truth about one key on one cluster, so the latest one
// is all that a reader needs.
type Record struct {
	Header
	Path  string
	Entry policy.Entry
	// Attrs is what the key was created with in this cluster's store. Peers ignore it.
	Attrs []byte
	// Requests names the latest client writes of the key, oldest first. By it
	// a later term tells whether a write in doubt was logged.
	Requests []uint64
	// Basis is the znode that the record was planned over, or nil.
	Basis *Basis
	// Change is nil in a record of format 1, and in one that a rebuild wrote.
	Change *Change
	// OtherSide differs from that of the key's last record, so that their pieces have other keys.
	OtherSide bool
}

// Basis lets a later term tell a znode that still awaits its record from one
// that was written directly since, and merge the two. Peers ignore it.
type Basis struct {
	Applied  uint64 // the checkpoint when its batch began
	Revision uint64 // of the znode's last change, or 0 if it held no document
	// Undo turns the settings of the record's doc into the znode's.
	Undo merge.Units
	// Made is when the znode was created, if the record has no doc.
	Made int64
}

// Change is what a record does to its key's doc, since the record before it may be gone. Peers ignore it.
type Change struct {
	Verb Verb
	// By is the caller or the broker that made it on this cluster, if that is known.
	By string
	// Undo turns the settings of the record's doc into those before. A create has none.
	Undo merge.Units
	// Ended is the write that deleted the key. Each record has it from then until the doc goes, since a hold may last.
	Ended merge.Stamp
}

// Verb is the kind of a Change. The numbers are stored.
type Verb uint8

// The verbs.
const (
	Unchanged Verb = iota
	Created
	Updated
	Deleted
)

// Does reports whether the record has a change of this kind.
func (r Record) Does(verb Verb) bool { return r.Change != nil && r.Change.Verb == verb }

// Barrier returns the record that opens a term. Once its leader has read it
// back, it has read all that earlier terms wrote.
func Barrier(term string, time int64) Record {
	return Record{Header: Header{Term: term, Time: time}, Path: barrierKey}
}

// IsBarrier reports whether the record marks a term and holds no key.
func (r Record) IsBarrier() bool { return r.Seq == 0 }
