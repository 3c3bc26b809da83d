package synchronizer

import (
	"context"
	"errors"
	"testing"

	"geosync/internal/store"
	"geosync/synchronizer/core"
)

type failing struct {
	Siblings
	err error
}

func (f failing) Write(context.Context, Card, Forwarded) (ForwardedReply, error) {
	return ForwardedReply{Result: store.Result{Outcome: store.Committed}}, f.err
}

func TestAForwardedWriteIsInDoubtUnlessItWasUndelivered(t *testing.T) {
	cause := errors.New("no answer")
	for err, want := range map[error]store.Outcome{nil: store.Committed, cause: store.InDoubt, Undelivered{cause}: store.Refused} {
		s := &Synchronizer{options: Options{Siblings: failing{err: err}}}
		if got := s.forward(t.Context(), leaderView{untilReplaced: t.Context()}, core.Submitted{}).Result; got.Outcome != want {
			t.Errorf("after %#v: got %+v", err, got)
		}
	}
}

func TestOnlyTheTermsTokenWithItsSecretIsAdmitted(t *testing.T) {
	leader, standby := &Synchronizer{term: &term{card: Card{Token: "token"}, secret: "secret"}}, &Synchronizer{}
	for token, want := range map[string]bool{"tokensecret": true, "token": false, "secret": false, "": false} {
		if leader.Admits(token) != want || standby.Admits(token) {
			t.Errorf("%q: want %t of the leader alone", token, want)
		}
	}
}

func TestAStandbyThatCannotForwardSaysSo(t *testing.T) {
	s := &Synchronizer{options: Options{Siblings: failing{err: Undelivered{errors.New("HTTP 403")}}}}
	if err := s.tryForwarding(t.Context(), leaderView{}); err == nil || err.Error() != "cannot forward writes: HTTP 403" {
		t.Errorf("got %v", err)
	}
}
