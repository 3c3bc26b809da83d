package core

import (
	"cmp"
	"slices"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
)

func (t *term) planTasks(b *batch, nodes map[string]store.Node) {
	a := &t.agenda
	var deferred []*task
	for _, k := range b.tasks {
		d := t.draft(k.key, nodes[k.key.Path])
		if t.awaitsAncestor(k) || !t.takeInDrift(k, d) {
			if a.restore(k) {
				a.grace = append(a.grace, k)
			}
			continue
		}
		if !t.decide(k, d) {
			if a.restore(k) {
				t.ask(k)
			}
			continue
		}
		switch t.stage(b, d) {
		case full:
			if a.restore(k) {
				deferred = append(deferred, k)
			}
			continue
		case oversized:
			t.problems[k.key.Path] = tooLarge
			t.dropped[k.key.Path] = t.dropped[k.key.Path].Join(k.incoming)
			for _, name := range k.sources {
				t.links.sources[name].stuck = true
			}
			k.refuseOrders(tooLarge)
		case staged:
		}
		b.waiters.orders = append(b.waiters.orders, k.orders...)
		b.waiters.sources = append(b.waiters.sources, k.sources...)
	}
	a.urgent = append(deferred, a.urgent...)
}

// ask has a task that is on no list wait for the answer to its question.
func (t *term) ask(k *task) {
	t.agenda.asking++
	t.emit(Ask{Key: k.key, Question: k.asked, Awaited: len(k.sources)+len(k.orders) > 0 || t.grants.watches[k.key.Path] != nil})
}

// isNewTopic reports whether a task is the first look at a partitioned topic that a peer has made.
func (t *term) isNewTopic(k *task) bool {
	return k.key.Kind == policy.PartitionedTopic && k.askedAt.IsZero() && len(k.incoming.Living()) > 0 && t.snapshot.Sequence(k.key.Path) == 0
}

// askAhead spares a new topic a first decision, which would only come to this question.
func (t *term) askAhead(k *task) {
	k.asked = policy.Question{Plain: true}
	k.askedAt = t.now
	t.ask(k)
}

// takeInDrift takes in what happened to the znode behind the log's back. It
// returns false if it is too early to tell.
func (t *term) takeInDrift(k *task, d *draft) bool {
	entry := d.record.Entry
	if k.touched && d.Key.Kind == policy.PartitionedTopic && d.znode != nil && same(d.znode, entry.Doc) && d.node.Stat.Edited {
		t.grants.stirredAt[d.Key.Path] = t.now
	}
	// Putting a document back must not be what destroys topics.
	if t.RevertEdits && entry.Doc != nil && d.znode != nil && d.Danger(d.znode, entry.Doc) == "" {
		return true
	}
	if t.adopt(d) || d.znode != nil || entry.Doc == nil || !t.TrustDeletes {
		return true
	}
	if k.touched || t.vanished[k.key.Path] {
		d.record.Entry = d.Forget(entry, t.author())
		return true
	}
	if k.missingSince.IsZero() {
		k.missingSince = t.now
	}
	if t.now.Sub(k.missingSince) < deleteGrace {
		return false
	}
	// A restore or a wipe takes the checkpoint along, and recovery has then put the znode back.
	d.lose(t.author())
	return true
}

// lose holds a key whose znode was deleted unseen, for an operator to say whether that spreads.
func (d *draft) lose(by policy.Author) bool {
	if d.Key.Kind.IsControl() || d.record.Entry.Hold == hold.Store {
		return false
	}
	d.record.Entry = d.Lose(d.record.Entry, by)
	return true
}

// decide merges the peers' changes and applies the hold rules. It returns
// false if the broker must be asked first.
func (t *term) decide(k *task, d *draft) bool {
	merged := d.Align(d.record.Entry, t.author())
	news := merged.State.Lacks(k.incoming)
	if news {
		merged = d.KeepOwn(d.Merge(merged, k.incoming), merged.State, t.author())
	}
	due := news || k.due || merged.Hold != "" || t.rescoping() || len(merged.Withdrawals()) > 0
	merged, approved := t.obey(k, d, merged)
	d.record.Entry = merged
	if (due || len(k.orders) > 0) && !t.applyRules(k, d, t.facts(d, news, approved)) {
		return false
	}
	obstacle := d.obstacle()
	if _, needed := d.op(); needed && t.givenUp[k.key.Path] {
		obstacle = cmp.Or(obstacle, givenUpReason)
	}
	delete(t.problems, k.key.Path)
	if obstacle != "" {
		overflows := d.isTooLarge()
		t.block(d, merged, obstacle)
		if overflows && d.node.Exists && !t.givenUp[k.key.Path] {
			d.revoke()
		}
		k.refuseOrders(obstacle)
	} else if unfit := t.brokers.Unfit(); unfit != nil && d.record.Entry.Hold == hold.Store {
		t.problems[k.key.Path] = unfit.Error()
	} else if d.node.Hidden {
		t.problems[k.key.Path] = "an ACL in the store keeps geosync from reading it"
	} else if merged.State.Lacks(t.dropped[k.key.Path]) {
		t.problems[k.key.Path] = tooLarge
	}
	return true
}

func (t *term) facts(d *draft, news, approved bool) policy.Facts {
	parent, e := d.Key.Parent(), d.record.Entry
	facts := policy.Facts{
		Brokers:     t.brokers,
		Orphan:      parent != "" && (!t.snapshot.Shown(parent) || e.Doc == nil && t.isClearing(parent)),
		ParentGoes:  t.isRemade(parent),
		HasChildren: t.snapshot.HasChildren(d.Key.Path) || d.node.HasChildren,
		ShutsOut:    func() bool { return t.snapshot.ShutsOut(d.Key, t.Cluster) },
		Subscribed:  func() bool { return t.isSubscribed(d.Key) },
		Approved:    approved,
		Braked:      news && t.braking(d.Key),
		Horizon:     t.horizon(),
		Jumped:      news && t.jumps(d.logged.State, e.State),
	}
	if len(e.State.Living()) > 1 {
		facts.Peers = t.graph.Carrying(d.Key).Mutual(t.Cluster)
	}
	return facts
}

// applyRules returns false, and notes the question, if the task's answer does not cover all that they ask.
func (t *term) applyRules(k *task, d *draft, facts policy.Facts) bool {
	e := d.record.Entry
	if len(k.released) > 0 {
		e = d.Release(e, func(topic string) bool { return slices.Contains(k.released, policy.WholeTopic(topic)) }, t.author())
	}
	topics := d.TopicsInQuestion(e)
	if len(topics) > 0 && k.asked.Covers(policy.Question{Topics: topics}) {
		e = t.settleGrants(d, e, k)
	}
	awaits := d.AwaitsTopic(e)
	if d.Key.Kind == policy.TopicPolicies && (!awaits || k.asked.Copy) {
		own := policy.Copy{Found: k.answer.Found, AskedAt: t.Clock(k.askedAt)}
		e = d.SettleRemoval(e, own, t.graph.Carrying(d.Key).Mutual(t.Cluster), t.author())
	}
	facts.Answer = k.answer
	e, question := t.Holds.Decide(d.Place, e, facts)
	question.Topics, question.Copy = topics, awaits
	if !k.asked.Covers(question) {
		k.asked, k.askedAt = question, t.now
		return false
	}
	d.record.Entry = d.Consent(e, facts.Approved, t.author())
	return true
}
