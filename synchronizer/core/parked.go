package core

import (
	"slices"
	"time"

	"geosync/internal/store"
	"geosync/policy"
)

// parkedReply keeps a broker waiting, so that the first looks see the topic as it was at the write.
type parkedReply struct {
	Reply
	write Submitted
	looks []*look
	until time.Time
}

// reply answers a write, or parks the answer if the write has withdrawn a grant.
func (t *term) reply(w Submitted) {
	parked := parkedReply{Reply: Reply{Ticket: w.Ticket, Result: t.result(w)}, write: w}
	var awaited *grantWatch
	for _, op := range w.Ops {
		watch := t.grants.watches[op.Path]
		if watch == nil {
			continue
		}
		for withdrawal, l := range watch.looks {
			// A standby that has lost the answer offers the same write again, which must wait as well.
			if l.tried || l.awaitedBy != nil && *l.awaitedBy != w.ID {
				continue
			}
			if l.awaitedBy == nil {
				l.awaitedBy = new(w.ID)
				l.givesUpAt = w.Deadline
				l.early = withdrawal.Stamp.Actor == t.actor && t.now.Sub(l.since) < firstLookTime
			}
			awaited = watch
			parked.looks = append(parked.looks, l)
			parked.until = later(parked.until, later(t.now, l.notBefore).Add(firstLookTime))
		}
	}
	if awaited == nil {
		t.answer(parked)
		return
	}
	awaited.replies = append(awaited.replies, parked)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// releaseReplies answers the writes that need wait no longer, or all.
func (t *term) releaseReplies(watch *grantWatch, all bool) {
	watch.replies = slices.DeleteFunc(watch.replies, func(parked parkedReply) bool {
		hasTime := t.now.Before(parked.until) && t.now.Add(replyMargin).Before(parked.write.Deadline)
		if !all && hasTime && slices.ContainsFunc(parked.looks, func(l *look) bool { return !l.tried }) {
			return false
		}
		t.answer(parked)
		return true
	})
}

// answer lets a delete go on, if its broker still listens.
func (t *term) answer(parked parkedReply) {
	for _, l := range parked.looks {
		l.early = l.early && l.seen
	}
	isUnheard := false
	for _, op := range parked.write.Ops {
		watch := t.grants.watches[op.Path]
		if watch == nil || op.Data == nil {
			continue
		}
		named := policy.TopicsWithEntries(op.Data)
		for w, l := range watch.looks {
			if !named[w.Topic] {
				l.due = t.now.Add(policy.DeleteTime)
				l.unheard = !t.now.Before(parked.write.Deadline)
				isUnheard = isUnheard || l.unheard
			}
		}
	}
	// The next such write passes for a retry, so this one must not be acknowledged by a sidecar that wakes late.
	if isUnheard {
		parked.Result = store.Result{Outcome: store.InDoubt, Reason: "the log has not confirmed the write in time"}
	}
	t.emit(parked.Reply)
}
