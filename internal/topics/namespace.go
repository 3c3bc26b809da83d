package topics

import (
	"bytes"
	"fmt"

	"geosync/policy"
	"geosync/wal"
)

// namespace is what is kept of a namespace's document.
type namespace struct {
	sequence  uint64 // of its record
	listed    bool
	refused   []string
	bookies   int
	lists     policy.Lists
	going     bool
	migration policy.Migration
}

func judge(cluster string, r wal.Record) namespace {
	p := policy.ReadPolicies(r.Entry.Doc)
	going := isGoing(r.Entry, p)
	return namespace{
		sequence: r.Seq, listed: !going && p.Names(cluster), refused: p.Refused(), bookies: p.Persistence.Bookies,
		lists: p.Lists, going: going, migration: policy.ReadMigration(r.Entry.Doc),
	}
}

// fault says what is wrong with a namespace on a cluster with this many
// bookies, or returns "". A count of 0 is unknown.
func (n namespace) fault(bookies int) string {
	switch {
	case n.listed && bookies > 0 && n.bookies > bookies:
		return fmt.Sprintf("its persistence needs %d bookies and this cluster has %d, so new topics fail here", n.bookies, bookies)
	case len(n.refused) > 0:
		return "the admin API would refuse its policies: " + n.refused[0]
	default:
		return ""
	}
}

// noteNamespace reports whether this term has only now found a namespace to list this cluster.
func (t *term) noteNamespace(key policy.Key, r wal.Record) bool {
	e := r.Entry
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.namespaces[key.Namespace]
	now := before
	if before.sequence != r.Seq {
		// Namespaces that come in bulk mostly have the same policies.
		if e.Doc == nil || e.Hold != t.judged.Hold || !bytes.Equal(e.Doc, t.judged.Doc) {
			t.judged = e
			t.verdict = judge(t.options.Cluster, r)
		}
		now = t.verdict
		now.sequence = r.Seq
	}
	t.namespaces[key.Namespace] = now
	if e.Doc == nil {
		delete(t.namespaces, key.Namespace)
	}
	return now.listed && !before.listed
}
