package synchronizer

import (
	"context"
	"time"

	"geosync/synchronizer/core"
)

// Missing a deadline only holds a key until it is decided again.
const (
	// awaitedDeadline is for a question that a link or an operator waits for, from
	// its turn on. After a miss, all such count as yes for as long again, so that
	// a broker that hangs delays a link once and not once for each key.
	awaitedDeadline = 3 * time.Second
	// questionDeadline includes the wait for a turn.
	questionDeadline = 30 * time.Second
	maxQuestions     = 8
)

// newTurns keeps the questions that somebody waits for apart from the others.
func newTurns() map[bool]chan struct{} {
	return map[bool]chan struct{}{true: make(chan struct{}, maxQuestions), false: make(chan struct{}, maxQuestions)}
}

// ask puts the core's question to the broker. No answer counts as yes.
func (t *term) ask(ctx context.Context, question core.Ask) core.Answered {
	answer := core.Answered{Key: question.Key, Answer: question.Question.Worst()}
	turns := t.questions[question.Awaited]
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return answer
	}
	if question.Awaited {
		if missed := t.missed.Load(); missed != nil && time.Since(*missed) < awaitedDeadline {
			return answer
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, awaitedDeadline)
		defer cancel()
		defer func() {
			if ctx.Err() != nil {
				t.missed.Store(new(time.Now()))
			}
		}()
	}
	var err error
	answer.Answer, err = t.options.Broker.Answer(ctx, question.Key, question.Question, t.namespaces)
	if err != nil && t.ctx.Err() == nil {
		t.options.Logger.Warn("holding a change, since the broker cannot say what is at stake", "key", question.Key.Path, "error", err)
	}
	return answer
}

func (t *term) namespaces(yield func([]byte) bool) { t.Snapshot().Namespaces(yield) }
