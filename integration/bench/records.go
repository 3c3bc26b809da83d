package main

import (
	"bytes"
	"math/rand/v2"
	"time"

	"geosync/compaction"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

// keptRequests is how many request ids a record has after as many writes.
const keptRequests = 8

// scribe makes the records that a cluster's leader would log, far faster than it would.
type scribe struct {
	cluster string
	head    wal.Header
	fold    *compaction.Snapshot // of sequences alone, for the checksum
}

func newScribe(cluster string) *scribe {
	// Stamps lie in the past, so that no peer takes them for a clock that leads.
	head := wal.Header{Log: "bench" + cluster, Term: cluster + "/bulkloadbench", Time: time.Now().Add(-time.Hour).UnixMilli()}
	return &scribe{cluster: cluster, head: head, fold: compaction.NewSnapshot()}
}

// write passes on a record for each znode of a level, as a client's write after before: of
// document, or else of its own data. It returns the last, which stands for them all in the next write.
func (s *scribe) write(level []znode, before wal.Record, document []byte, emit func(wal.Message)) (r wal.Record, err error) {
	for _, z := range level {
		if document != nil {
			z.data = document
		}
		if !bytes.Equal(z.data, r.Entry.Doc) { // for znodes that are alike, the merge is worked out once
			s.head.Time++
			r, err = s.draft(z, before)
		}
		if err != nil {
			return r, err
		}
		for i := range r.Requests {
			r.Requests[i] = rand.Uint64()
		}
		r.Basis.Applied = s.head.Seq
		s.head.Seq++
		s.head.Checksum = s.fold.Checksum(s.head.Checksum, z.path, s.head.Seq)
		r.Header, r.Path = s.head, z.path
		s.fold.Add(wal.Record{Header: r.Header, Path: r.Path}, nil)
		emit(r.Encode())
	}
	return r, nil
}

func (s *scribe) draft(z znode, before wal.Record) (wal.Record, error) {
	key, _ := policy.ParseKey(z.path) // a level with data holds keys
	author := policy.Author{Stamp: merge.Stamp{Time: s.head.Time, Actor: s.head.Term}}
	entry, err := policy.Place{Key: key, Cluster: s.cluster}.Write(before.Entry, z.data, author)
	r := wal.Record{Entry: entry, Requests: make([]uint64, min(len(before.Requests)+1, keptRequests)), Basis: &wal.Basis{}}
	if before.Entry.Doc != nil {
		r.Basis.Revision = 1
		r.Basis.Undo = key.Settings(z.data).Diff(key.Settings(before.Entry.Doc))
	}
	return r, err
}

// writeAll passes on a log of the data set in which each namespace is written this many times.
// Records that a later one supersedes go to stale, and the others to final.
func (s *scribe) writeAll(d dataSet, writes int, stale, final func(wal.Message)) (err error) {
	final(wal.Barrier(s.head.Term, s.head.Time).Encode())
	for i, level := range d {
		var last wal.Record
		for ttl := 1; i == 1 && ttl < writes && err == nil; ttl++ {
			last, err = s.write(level, last, namespaceDocument(s.cluster, finalTTL+ttl), stale)
		}
		if err == nil && level[0].data != nil {
			_, err = s.write(level, last, nil, final)
		}
	}
	return err
}
