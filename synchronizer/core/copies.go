package core

import (
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

// copies implements policy.Topics, from one answer of the broker's.
type copies struct {
	*term
	path    string
	entry   policy.Entry
	found   map[string]int64
	looks   map[policy.Withdrawal]*look
	sharing sharing
}

// sharing says how many of the other clusters that serve a namespace have their brokers on this store.
type sharing int

const (
	noneShares sharing = iota
	someMayShare
	allShare
)

func (t *term) sharingOf(d *draft, e policy.Entry) sharing {
	lists := policy.ReadPolicies(e.Doc)
	others := slices.Compact(slices.Sorted(slices.Values(lists.Clusters())))
	others = slices.DeleteFunc(others, func(name string) bool { return name == t.Cluster })
	neverServed := !lists.Names(t.Cluster) && !d.WasDropped(e)
	isSharer := func(name string) bool { return slices.Contains(t.sharers, name) }
	// Until a split marks the store, all that shows is a peer with no log.
	isUnheard := func(link cluster.Link) bool {
		return slices.Contains(others, link.From) && t.checkpoint.Cursors[link.From] == cluster.Cursor{}
	}
	allAreSharers := len(others) > 0 && !slices.ContainsFunc(others, func(name string) bool { return !isSharer(name) })
	switch {
	case allAreSharers, neverServed && len(others) <= 1:
		return allShare
	case neverServed, slices.ContainsFunc(others, isSharer), slices.ContainsFunc(t.graph.Into(t.Cluster), isUnheard):
		return someMayShare
	default:
		return noneShares
	}
}

// settleGrants needs an answer on the entry's topics in question.
func (t *term) settleGrants(d *draft, e policy.Entry, k *task) policy.Entry {
	watch := t.watchGrants(d.Key, e)
	c := copies{t, d.Key.Path, e, k.answer.Found, watch.looks, t.sharingOf(d, e)}
	for w, l := range watch.looks {
		if k.askedAt.Before(l.notBefore) {
			continue
		}
		had := !l.went
		c.see(w.Topic, l, d.node.Stat.ModifiedAt)
		l.seemedNew = l.seemsNew(w)
		if had && l.went && w.Stage == policy.Unsure {
			t.grants.paces[d.Key.Path] = pace{t.now, max(t.grants.paces[d.Key.Path].slowest, t.now.Sub(l.since))}
		}
	}
	t.releaseReplies(watch, false)
	return d.SettleGrants(e, c, t.graph.Carrying(d.Key).Mutual(t.Cluster), t.author())
}

func (c copies) isCrowded(l *look) bool {
	others, deleting := c.grants.paces[c.path]
	return deleting && c.now.Sub(l.since) < min(max(crowdedTime, overloadFactor*others.slowest), overloadedTime)
}

func (c copies) isPartitioned(topic string) bool { return c.snapshot.Shown(keyname.Path(topic)) }

func (c copies) see(topic string, l *look, written int64) {
	l.tried = true
	l.marked = l.marked || c.grants.stirredAt[keyname.Path(policy.WholeTopic(topic))].After(l.since.Add(-adoptionTime))
	made, exists := c.found[topic]
	var lives merge.Lives
	if c.isPartitioned(topic) {
		lives, exists = c.snapshot.Get(keyname.Path(topic)).Entry.Accepted, true
	} else if c.found == nil {
		return
	}
	if !l.seen {
		l.seen = true
		l.early = l.early && c.now.Before(l.givesUpAt)
		l.existed = exists
		l.made = made
		l.lives = lives
		l.written = written
	}
	// The first look may have found a topic that was too far gone to have a date.
	isYounger := !l.early && l.written > 0 && made > l.written
	l.went = l.went || !exists || isYounger || l.sawOtherThan(made, lives)
}

func (l *look) sawOtherThan(made int64, lives merge.Lives) bool {
	return made != l.made && made != 0 && l.made != 0 || len(l.lives) > 0 && len(l.lives.Intersect(lives)) == 0
}

// seemsNew goes by the broker's clock and the note's, unless an earlier look has seen the topic.
func (l *look) seemsNew(w policy.Withdrawal) bool {
	switch {
	case !l.early && l.made > w.Stamp.Time:
		return true
	case l.earlier != nil && l.earlier.seen:
		return l.earlier.seemedNew
	default:
		return w.IsRenewed() && l.made > w.Since
	}
}

// isRemade reports whether the marker was taken from a new topic of the same name.
func (l *look) isRemade() bool { return l.earlier != nil && l.earlier.sawOtherThan(l.made, l.lives) }

func (c copies) Has(topic string) (has, known bool) {
	if whole := policy.WholeTopic(topic); c.isPartitioned(whole) {
		// It may be about to go, by a delete that came with the note.
		path := keyname.Path(whole)
		k := c.agenda.tasks[path]
		return true, !c.isClearing(path) && (k == nil || len(k.incoming.Seen) == 0)
	}
	_, has = c.found[topic]
	return has, c.found != nil
}

func (c copies) IsOverdue(w policy.Withdrawal) bool { return c.now.Sub(c.looks[w].since) >= answerTime }

func (c copies) Judge(w policy.Withdrawal) policy.Verdict {
	l, whole := c.looks[w], policy.WholeTopic(w.Topic)
	isPartition := whole != w.Topic && c.isPartitioned(whole)
	switch {
	case !l.seen || c.found == nil && !c.isPartitioned(w.Topic):
		return policy.Pending
	case w.Taken && l.seemedNew:
		return policy.Unclear // it may be the delete of a new topic, but only by two clocks
	case w.Taken && l.earlier != nil && l.earlier.outlastedOutage:
		return policy.Unclear // it may be a second try at the delete
	case w.Taken && l.early && l.existed && !l.isRemade() && (isPartition || !l.marked && !l.amidDelete):
		return policy.Revoked
	case w.Taken && !l.early && l.went:
		return policy.Unclear // it may have been deleted twice
	case l.existed && l.went, l.leaving && !c.isPartitioned(w.Topic):
		return policy.TopicWent
	case !l.existed && !l.early && c.sharing == allShare:
		return policy.Revoked // where the store is shared, so is a grant's end
	case !l.existed && !l.early && c.sharing == someMayShare:
		return policy.Pending // another cluster's broker may have revoked it, or deleted only its own topic
	case !l.existed && !isPartition && !c.brokers.GrantsFreely:
		return policy.TopicWent // a broker revokes nothing on a topic that it lacks
	case c.now.Before(l.due), c.isCrowded(l), l.unheard, policy.ReadPolicies(c.snapshot.Doc(keyname.Path(whole))).Deleted:
		return policy.Pending
	case l.seemedNew:
		return policy.Unclear // it seems to be a new topic, but only by two clocks
	case l.marked, l.amidDelete:
		return policy.DeleteFailed
	case l.outlastedOutage && !w.Taken:
		return policy.Unclear // the topic may be there only because the broker gave up its delete
	case l.existed || l.early:
		return policy.Revoked
	case !isPartition:
		return policy.Unclear // the look came too late to tell
	case len(c.entry.State.Of(onWhole(w))) > 0:
		return policy.Revoked // with the role's grant on the whole topic, or that one admits it still
	default:
		return policy.TopicWent
	}
}

// onWhole returns the unit of the same role's grant on a partition's whole topic.
func onWhole(w policy.Withdrawal) string {
	role := strings.LastIndex(w.Grant, "/")
	suffix := len(w.Topic) - len(policy.WholeTopic(w.Topic))
	return w.Grant[:role-suffix] + w.Grant[role:]
}
