package front

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestMissesShareTheNextRound(t *testing.T) {
	running := make(chan chan error)
	f := New(Options{MissWait: time.Hour, CatchUp: func(context.Context) error {
		verdict := make(chan error)
		running <- verdict
		return <-verdict
	}})
	first := f.joinRound()
	verdict := <-running
	second, third := f.joinRound(), f.joinRound()
	if second != third || second == first {
		t.Fatal("two misses during a round do not share the next")
	}
	verdict <- errors.New("a link is down")
	<-running <- nil
	<-second.done
	if first.outcome != missUnchecked || second.outcome != missConfirmed {
		t.Fatalf("the rounds ended as %s and %s", first.outcome, second.outcome)
	}
}
