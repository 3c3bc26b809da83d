package core

import (
	"time"

	"geosync/policy"
)

// A write that takes out a topic's marker points to a revocation, unless it is the same delete once more.

// writer returns the author of a client's write to a key. Repeats is as in store.Op.
func (t *term) writer(d *draft, repeats time.Duration) policy.Author {
	by := t.author()
	if len(d.logged.Withdrawals()) == 0 {
		return by
	}
	for w, l := range t.watchGrants(d.Key, d.logged).looks {
		isSameDelete := l.marked && (policy.WholeTopic(w.Topic) == w.Topic || t.brokers.ClearsPartitionsFirst())
		isRepeat := repeats > 0 && t.ageOf(w) >= repeats.Truncate(time.Millisecond)
		if isRepeat || l.unheard || l.leaving || l.amidDelete || l.went || isSameDelete {
			by.Retrying = append(by.Retrying, w.Topic)
		}
	}
	return by
}
