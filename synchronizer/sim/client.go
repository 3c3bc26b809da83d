package sim

import (
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/core"
)

// write is a client's write in the sidecar that it came to, which offers it to
// one term after another.
type write struct {
	*sidecar
	*scope
	request  uint64
	ops      []store.Op
	deadline time.Duration
	attempts core.Attempts
	// abandon gives up on the attempt in flight, if there is one.
	abandon func()
	// giveUp answers the client when its time is up.
	giveUp func()
	// then, if set, is what the client does once it has its answer.
	then func(store.Outcome)
}

var inDoubt = core.Reply{Result: store.Result{Outcome: store.InDoubt, Reason: "no reply"}, Retry: true}

func (p *sidecar) submit(ops []store.Op) *write {
	patience := pick(p.world, 100*time.Millisecond, time.Second, 3*time.Second, 3*time.Second)
	w := &write{sidecar: p, scope: p.child(), request: p.newID(), ops: ops, deadline: p.now + patience, abandon: func() {}}
	for _, op := range ops {
		p.tracef(p.id, "write %d of %s, version %d: %s", w.request, op.Path, op.Version, op.Data)
	}
	p.monitor.Submitted(w.request, ops)
	w.after(0, func() {
		w.after(patience, func() { w.giveUp() })
		w.admit()
	})
	return w
}

func (w *write) stopOffering() {
	w.abandon()
	if w.live() {
		w.answer(w.attempts.GiveUp("time is up"))
	}
}

func (w *write) offer() {
	if w.isBypassed() {
		w.writePastLog()
		return
	}
	target := w.term
	if target == nil {
		target = w.leader()
	}
	if target == nil || target.sidecar == w.sidecar && !target.served {
		w.after(campaignPause, w.offer)
		return
	}
	attempt := w.child()
	settle := func(reply core.Reply) {
		attempt.ended = true
		w.abandon = func() {}
		if w.bug == doubtIsForgotten {
			w.attempts = core.Attempts{}
		}
		if result, final := w.attempts.Settle(target.actor, reply.Result, reply.Retry); final {
			w.confirm(result)
		} else {
			w.after(campaignPause, w.offer)
		}
	}
	w.abandon = func() { settle(inDoubt) }
	if target.sidecar == w.sidecar {
		w.handTo(target, func(reply core.Reply) { attempt.after(0, func() { settle(reply) }) })
		return
	}
	// The standby stops waiting once it sees another leader, or its connection breaks.
	attempt.after(w.upTo(2*sessionTimeout), w.abandon)
	target.sidecar.after(w.latency(), func() {
		w.handTo(target, func(reply core.Reply) {
			if w.strikes(lostForwardReply, 15) {
				reply = inDoubt
			}
			attempt.after(w.latency(), func() { settle(reply) })
		})
	})
}

func (w *write) handTo(target *term, onReply func(core.Reply)) {
	ticket := w.newID()
	target.replies[ticket] = onReply
	target.step(core.Submitted{Ticket: ticket, Term: target.actor, ID: w.request, Ops: w.ops, Deadline: target.clock(w.deadline)})
}

func (w *write) answer(result store.Result) {
	w.ended = true
	w.tracef(w.id, "write %d ends: %+v", w.request, result)
	w.monitor.Answered(w.request, result.Outcome)
	if w.then != nil {
		w.then(result.Outcome)
	}
}
