package core

import (
	"testing"

	"geosync/internal/store"
)

func TestOnlyALaterTermSettlesAWriteInDoubt(t *testing.T) {
	for _, c := range []struct {
		name, term  string
		reply, want store.Outcome
	}{
		{"a later term finds or logs it", "b", store.Committed, store.Committed},
		{"a later term rules it out", "b", store.Impossible, store.Impossible},
		{"a later term does not look", "b", store.Refused, store.InDoubt},
		{"the same term cannot rule it out", "a", store.Impossible, store.InDoubt},
		{"the same term commits it", "a", store.Committed, store.Committed},
	} {
		var a Attempts
		if _, done := a.Settle("a", store.Result{Outcome: store.InDoubt}, true); done {
			t.Fatal("it is not offered again")
		}
		if got, done := a.Settle(c.term, store.Result{Outcome: c.reply}, false); !done || got.Outcome != c.want {
			t.Errorf("%s: got %+v, %t", c.name, got, done)
		}
	}
}

func TestAWriteNeverInDoubtGetsItsTermsAnswer(t *testing.T) {
	for _, outcome := range []store.Outcome{store.Committed, store.Impossible, store.Refused} {
		var a Attempts
		a.Settle("a", store.Result{Outcome: store.Refused}, true)
		if got, done := a.Settle("a", store.Result{Outcome: outcome}, false); !done || got.Outcome != outcome {
			t.Errorf("got %+v, %t; want %v", got, done, outcome)
		}
	}
}

func TestGivingUpKeepsTheDoubtAndTheLastReason(t *testing.T) {
	var a Attempts
	if got := a.GiveUp("no leader"); got.Outcome != store.Refused || got.Reason != "no leader" {
		t.Errorf("never offered: %+v", got)
	}
	a.Settle("a", store.Result{Outcome: store.InDoubt, Reason: "send failed"}, true)
	a.Settle("b", store.Result{Outcome: store.Refused}, true)
	if got := a.GiveUp(""); got.Outcome != store.InDoubt || got.Reason != "send failed" {
		t.Errorf("once in doubt: %+v", got)
	}
}
