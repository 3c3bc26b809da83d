package main

import (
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

// write passes on a record for each znode of a level, as a client's write of
// document after before. It returns what stands for them all in the next write.
// The znodes of a level are alike, so the merge is worked out once.
func (s *scribe) write(level []znode, before wal.Record, document []byte, emit func(wal.Message)) (wal.Record, error) {
	key, _ := policy.ParseKey(level[0].path) // a level with data holds keys
	s.head.Time++
	author := policy.Author{Stamp: merge.Stamp{Time: s.head.Time, Actor: s.head.Term}}
	entry, err := policy.Place{Key: key, Cluster: s.cluster}.Write(before.Entry, document, author)
	if err != nil {
		return before, err
	}
	r := wal.Record{
		Entry:    entry,
		Requests: make([]uint64, min(len(before.Requests)+1, keptRequests)), Basis: &wal.Basis{},
	}
	if before.Entry.Doc != nil {
		r.Basis.Revision, r.Basis.Undo = 1, key.Settings(document).Diff(key.Settings(before.Entry.Doc))
	}
	for _, z := range level {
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
			_, err = s.write(level, last, level[0].data, final)
		}
	}
	return err
}
