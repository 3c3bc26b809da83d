package synchronizer

import (
	"context"
	"iter"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"geosync/policy"
	"geosync/synchronizer/core"
)

// hung is a broker that answers no question.
type hung struct {
	broker
	asked atomic.Int32
}

func (h *hung) Answer(ctx context.Context, _ policy.Key, q policy.Question, _ iter.Seq[[]byte]) (policy.Answer, error) {
	h.asked.Add(1)
	<-ctx.Done()
	return q.Worst(), ctx.Err()
}

func TestABrokerThatHangsDelaysALinkOnceAndCountsAsYes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &hung{}
		term := &term{Synchronizer: &Synchronizer{options: Options{Broker: b, Logger: slog.New(slog.DiscardHandler)}}, ctx: t.Context()}
		for range 100 {
			if !term.ask(question{core.Ask{Question: policy.Question{Plain: true}, Awaited: true}, time.Now().Add(questionDeadline)}).Answer.AtStake {
				t.Fatal("no answer counted as no")
			}
		}
		if asked := b.asked.Load(); asked != 1 {
			t.Errorf("it waited for %d questions", asked)
		}
	})
}
