package core

import (
	"slices"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/wal"
)

// Bypassed is a key that was written in one bypass of the log.
type Bypassed struct {
	Path string
	// Base is its znode from before the first such write, or nil for none.
	Base []byte
	// Entry is the journal's znode, which goes once the write is logged.
	Entry string
	Stat  store.Stat // of that; a znode that is younger was made again
}

// RebuildTerm names the term of the records with which a rebuild starts a log.
func RebuildTerm(cluster, log string) string { return cluster + "/" + log }

// IsRebuilt reports whether a rebuild wrote one of a cluster's records.
func IsRebuilt(cluster string, r wal.Record) bool { return r.Term == RebuildTerm(cluster, r.Log) }

// ByPath groups a journal's entries by key, and keeps their order.
func ByPath(journal []Bypassed) map[string][]Bypassed {
	byPath := map[string][]Bypassed{}
	for _, b := range journal {
		byPath[b.Path] = append(byPath[b.Path], b)
	}
	return byPath
}

// withBypassed puts the bypassed keys first, each over its own base, so that
// recovery merges a record with them instead of replacing them.
func (t *term) withBypassed(logged []*unapplied) []*unapplied {
	var first []*unapplied
	byPath := ByPath(t.bypassed)
	for path, entries := range byPath {
		if key, ok := policy.ParseKey(path, t.Scope.OptIn...); ok {
			b := t.firstUnlogged(key, entries)
			first = append(first, &unapplied{
				key: key, base: t.baseOf(b), knowsBase: true, vanished: b.Base != nil, bypassed: &b.Stat, earlier: t.mayHaveSpread(key, entries),
			})
		}
	}
	slices.SortFunc(first, func(a, b *unapplied) int { return a.key.Compare(b.key) })
	return append(first, slices.DeleteFunc(logged, func(u *unapplied) bool { return byPath[u.key.Path] != nil })...)
}

// firstUnlogged returns the oldest of a key's bypasses that its record has not taken in. A term
// between two of them may have logged the earlier, and over that one's base an undoing would not show.
func (t *term) firstUnlogged(key policy.Key, entries []Bypassed) Bypassed {
	r := t.snapshot.Get(key.Path)
	doc := r.Entry.Doc
	i := slices.IndexFunc(entries, func(b Bypassed) bool { return same(b.Base, doc) })
	if i < 0 && doc != nil && t.followsBasis(r) && r.Basis.Revision > 0 {
		before := key.Edited(doc, r.Basis.Undo)
		i = slices.IndexFunc(entries, func(b Bypassed) bool { return b.Base != nil && sameSettings(key, before, b.Base) })
	}
	return entries[max(i, 0)]
}

// baseOf goes back to the key's record if that was applied, since a direct write may have come before the first bypassed one.
func (t *term) baseOf(b Bypassed) []byte {
	if b.Base == nil || t.RevertEdits || t.snapshot.Sequence(b.Path) > t.checkpoint.Applied {
		return b.Base
	}
	return t.snapshot.Doc(b.Path)
}

// mayHaveSpread returns the bases of a key whose record is a rebuild's. The lost log may have taken any of them to a peer.
func (t *term) mayHaveSpread(key policy.Key, entries []Bypassed) (bases [][]byte) {
	if !IsRebuilt(t.Cluster, t.snapshot.Get(key.Path)) {
		return nil
	}
	for _, b := range entries {
		bases = append(bases, b.Base)
	}
	return bases
}

func (t *term) wasBypassed(path string) bool {
	return slices.ContainsFunc(t.bypassed, func(b Bypassed) bool { return b.Path == path })
}

// clearJournal comes before serving. A term that ends first leaves entries
// whose keys equal their records, and adopting those changes nothing.
func (t *term) clearJournal(b *batch) {
	count := min(len(t.bypassed), maxBatchKeys)
	for _, journaled := range t.bypassed[:count] {
		b.ops = append(b.ops, store.Op{Verb: store.Delete, Path: journaled.Entry, Version: store.AnyVersion})
	}
	t.bypassed = t.bypassed[count:]
	t.apply(b)
}
