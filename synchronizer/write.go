package synchronizer

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy/keyname"
	"geosync/synchronizer/core"
)

// maxWriteTime is the deadline of a write whose context has none.
const maxWriteTime = time.Minute

// Write commits a client's ops, here or on the sidecar that leads. It offers
// them to one term after another until ctx ends.
func (s *Synchronizer) Write(ctx context.Context, ops []store.Op) store.Result {
	ctx, cancel := context.WithTimeout(ctx, maxWriteTime)
	defer cancel()
	write := core.Submitted{ID: rand.Uint64(), Ops: ops}
	write.Deadline, _ = ctx.Deadline()
	var attempts core.Attempts
	began := time.Now()
	for isFirst := true; ; isFirst = false {
		s.mu.Lock()
		t, leader, trouble, changed := s.term, s.leader, s.trouble, s.changed.Next()
		served, bypass, fresh := t != nil && t.served, s.switches.Bypass, s.troubledAt.After(began)
		s.mu.Unlock()

		// The store can turn a write down by itself, so none waits for a leader before it is proven.
		isLed := served || leader.ready && !bypass
		if store.AnyUnproven(ops) && !attempts.InDoubt() && (!isLed || !isFirst) {
			return store.Result{Outcome: store.Unproven}
		}
		if bypass && !served {
			if attempts.InDoubt() {
				return attempts.GiveUp("the log was bypassed before it confirmed the write")
			}
			if result, on := s.options.Switches.Write(ctx, ops); on {
				if result.Outcome == store.Committed {
					s.metrics.bypassed.Inc()
					s.options.Logger.Warn("a write went past the log", "path", ops[0].Path)
				}
				return result
			}
		}
		if !served && !leader.ready && !attempts.InDoubt() && s.isBootstrap(ctx, ops) {
			return store.Result{Outcome: store.Unlogged}
		}
		reply := core.Reply{Retry: true}
		switch {
		case served:
			write.Term = t.card.Term
			reply = s.submit(ctx, write)
		case t == nil && leader.Term != "":
			write.Term = leader.Term
			reply = s.forward(ctx, leader, write)
		}
		if result, final := attempts.Settle(write.Term, reply.Result, reply.Retry); final {
			return result
		}
		if !served && !leader.ready && errors.As(trouble, new(core.Stopped)) {
			if fresh {
				return attempts.GiveUp(trouble.Error())
			}
			s.hurry() // another sidecar may have rebuilt the log since
		}
		wait.Signal(s.nudge)
		select {
		case <-changed:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return attempts.GiveUp(s.Status().Reason)
		}
	}
}

// isBootstrap reports whether a write is of Pulsar's first metadata, in a store that has never had a log.
// The log needs a broker, which needs that. The first term finds it in the store.
func (s *Synchronizer) isBootstrap(ctx context.Context, ops []store.Op) bool {
	for _, op := range ops {
		if op.Operator || op.Verb == store.Delete || !keyname.At(op.Path).IsFirstMetadata() {
			return false
		}
	}
	checkpoint, err := s.options.Store.Checkpoint(ctx)
	return err == nil && checkpoint == nil
}

// submit offers a write to this sidecar's core.
func (s *Synchronizer) submit(ctx context.Context, write core.Submitted) core.Reply {
	return s.await(ctx, func(ticket uint64) core.Event {
		write.Ticket = ticket
		return write
	})
}

// await gives the core an event that it answers, and waits for the answer.
func (s *Synchronizer) await(ctx context.Context, event func(ticket uint64) core.Event) core.Reply {
	replies := make(chan core.Reply, 1)
	s.mu.Lock()
	s.tickets++
	ticket := s.tickets
	s.replies[ticket] = replies
	s.stepLocked(event(ticket))
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.replies, ticket)
	}()
	select {
	case reply := <-replies:
		return reply
	case <-ctx.Done():
		return inDoubt("the log has not confirmed the write in time")
	}
}

func inDoubt(reason string) core.Reply {
	return core.Reply{Result: store.Result{Outcome: store.InDoubt, Reason: reason}, Retry: true}
}
