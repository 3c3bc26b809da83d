package core

import (
	"geosync/internal/store"
	"geosync/policy"
)

// A write that takes out a topic's marker proves a revocation, unless it is the same delete once more.

// writer returns the author of a client's write to a key. Repeat is as in store.Op.
func (t *term) writer(d *draft, repeat bool) policy.Author {
	by := t.author()
	if len(d.logged.Withdrawals()) == 0 {
		return by
	}
	for w, l := range t.watchGrants(d.Key, d.logged).looks {
		wasRefused := l.marked && policy.WholeTopic(w.Topic) == w.Topic
		if repeat || l.unheard || l.leaving || l.amidDelete || l.went || wasRefused {
			by.Retrying = append(by.Retrying, w.Topic)
		}
	}
	return by
}

// noteAnswer takes in that a write is being answered. A delete goes on only from there, and only if its broker still listens.
func (t *term) noteAnswer(w Submitted) {
	for _, op := range w.Ops {
		o := t.grants.watches[op.Path]
		if o == nil || op.Verb != store.Set {
			continue
		}
		named := policy.TopicsWithEntries(op.Data)
		for withdrawal, l := range o.looks {
			if !named[withdrawal.Topic] {
				l.due = t.now.Add(policy.DeleteTime)
				l.unheard = !t.now.Before(w.Deadline)
			}
		}
	}
}
