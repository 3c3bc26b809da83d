package synchronizer

import (
	"context"
	"crypto/subtle"
	"errors"
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/causal"
	"geosync/synchronizer/core"
)

// Siblings calls the sidecar of this cluster that leads, which answers if it Admits the
// card's token. No call is ever repeated.
type Siblings interface {
	Write(ctx context.Context, leader Card, write Forwarded) (ForwardedReply, error)
	Wait(ctx context.Context, leader Card, wait causal.Wait) (causal.Verdict, error)
	Ready(ctx context.Context, leader Card) (Readiness, error)
}

// Undelivered is the error of a write that the leader is known not to have looked at.
type Undelivered struct{ Err error }

func (u Undelivered) Error() string { return u.Err.Error() }

// Forwarded is a client's write, on its way from a standby.
type Forwarded struct {
	Term      string
	ID        uint64
	Ops       []store.Op
	Remaining time.Duration // not a deadline: clocks differ
}

// ForwardedReply is a term's answer to a write.
type ForwardedReply struct {
	Result store.Result
	Retry  bool
}

// Readiness says whether a write would be accepted, and if not, why.
type Readiness struct {
	Ready  bool   `json:"ready"`
	Reason string `json:"reason"`
}

// Admits reports whether a token is that of the term under way here, followed by its secret.
func (s *Synchronizer) Admits(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.term != nil && subtle.ConstantTimeCompare([]byte(token), []byte(s.term.voucher())) == 1
}

func (t *term) voucher() string { return t.card.Token + t.secret }

// IsCard reports whether a token is that of the term under way here. That admits only to ServeReady.
func (s *Synchronizer) IsCard(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.term != nil && subtle.ConstantTimeCompare([]byte(token), []byte(s.term.card.Token)) == 1
}

// Voucher returns what Admits takes in the present term, or "". Only this cluster's sidecars know it.
func (s *Synchronizer) Voucher() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.term != nil:
		return s.term.voucher()
	case s.leader.secret != "":
		return s.leader.withSecret().Token
	default:
		return ""
	}
}

// Secret returns the latest term of this cluster that the sidecar knows to have served, and its secret.
func (s *Synchronizer) Secret() (term, secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.proof.Term, s.proof.Secret
}

// ServeWrite answers Siblings.Write.
func (s *Synchronizer) ServeWrite(ctx context.Context, write Forwarded) ForwardedReply {
	reply := s.submit(ctx, core.Submitted{Term: write.Term, ID: write.ID, Ops: write.Ops, Deadline: time.Now().Add(write.Remaining)})
	return ForwardedReply{reply.Result, reply.Retry}
}

// ServeWait answers Siblings.Wait.
func (s *Synchronizer) ServeWait(ctx context.Context, w causal.Wait) (causal.Verdict, error) {
	s.mu.Lock()
	t := s.term
	served := t != nil && t.served
	s.mu.Unlock()
	if !served {
		return s.leaderless(), nil
	}
	ctx, cancel := causal.Limit(ctx, w.Seconds)
	defer cancel()
	return t.wait(ctx, w), nil
}

// ServeReady answers Siblings.Ready.
func (s *Synchronizer) ServeReady(context.Context, struct{}) (Readiness, error) {
	status := s.Status()
	return Readiness{status.Ready, status.Reason}, nil
}

// forward offers a write to the sidecar that leads, and stops waiting for it
// once another does.
func (s *Synchronizer) forward(ctx context.Context, leader leaderView, write core.Submitted) core.Reply {
	ctx, cancel := leader.bound(ctx)
	defer cancel()
	reply, err := s.options.Siblings.Write(ctx, leader.withSecret(), Forwarded{write.Term, write.ID, write.Ops, time.Until(write.Deadline)})
	switch {
	case errors.As(err, new(Undelivered)):
		return core.Reply{Result: store.Result{Outcome: store.Refused, Reason: err.Error()}, Retry: true}
	case err != nil:
		return inDoubt(err.Error())
	case reply.Result.Outcome == store.Committed && len(reply.Result.Stats) != len(write.Ops):
		return inDoubt("the leader's answer does not fit the write")
	default:
		return core.Reply{Result: reply.Result, Retry: reply.Retry}
	}
}

// forwardWait has the sidecar that leads wait, until another does.
func (s *Synchronizer) forwardWait(ctx context.Context, leader leaderView, w causal.Wait) causal.Verdict {
	ctx, w, stop := causal.Relay(ctx, w)
	defer stop()
	ctx, cancel := leader.bound(ctx)
	defer cancel()
	verdict, err := s.options.Siblings.Wait(ctx, leader.withSecret(), w)
	if err != nil {
		return causal.Verdict{Reason: err.Error()}
	}
	return verdict
}

// bound returns a context that also ends once another sidecar is seen to lead.
func (v leaderView) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(v.untilReplaced, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
