package core

import (
	"cmp"
	"slices"

	"geosync/internal/store"
	"geosync/policy"
)

// A write that takes out a topic's marker proves a revocation, unless it is the same delete once more.

// noteAttempt looks out for a broker that is still waiting to hear of its withdrawal.
func (t *term) noteAttempt(d *draft, op store.Op, request uint64) {
	if op.Verb != store.Set || len(d.logged.Withdrawals()) == 0 {
		return
	}
	looks := t.watchGrants(d.Key, d.logged).looks
	for _, l := range looks {
		l.version = cmp.Or(l.version, d.node.Stat.Version)
	}
	isLogged := slices.Contains(d.record.Requests, request)
	if op.Version == store.AnyVersion || op.Version == d.node.Stat.Version {
		return
	}
	named := policy.TopicsWithEntries(op.Data)
	for w, l := range looks {
		if op.Version >= l.version || named[w.Topic] {
			continue
		}
		l.due = t.now.Add(policy.DeleteTime)
		if !isLogged {
			l.retries++ // it is told of a wrong version, so it reads the znode and writes again
		}
	}
}

// noteRetried takes in a write that has been made.
func (t *term) noteRetried(op store.Op) {
	for w, l := range t.grants.looks(op.Path) {
		if l.retries > 0 && !policy.TopicsWithEntries(op.Data)[w.Topic] {
			l.retries--
		}
	}
}

// writer returns the author of a client's write to a key.
func (t *term) writer(key policy.Key) policy.Author {
	by := t.author()
	for w, l := range t.grants.looks(key.Path) {
		wasRefused := l.marked && policy.WholeTopic(w.Topic) == w.Topic
		if l.retries > 0 || l.leaving || l.amidDelete || l.went || wasRefused {
			by.Retrying = append(by.Retrying, w.Topic)
		}
	}
	return by
}
