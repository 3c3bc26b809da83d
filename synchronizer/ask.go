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

// questions wait for one of a few workers, since a catch-up brings one for each topic.
type questions struct {
	waiting []question
	workers int
}

type question struct {
	core.Ask
	deadline time.Time
}

// enqueue starts an Ask. The caller holds mu.
func (t *term) enqueue(ask core.Ask) {
	line := &t.unawaited
	if ask.Awaited {
		line = &t.awaited
	}
	line.waiting = append(line.waiting, question{ask, time.Now().Add(questionDeadline)})
	if line.workers < maxQuestions {
		line.workers++
		t.jobs.Go(func() { t.work(line) })
	}
}

func (t *term) work(line *questions) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(line.waiting) > 0 && t.ctx.Err() == nil {
		next := line.waiting[0]
		line.waiting = line.waiting[1:]
		t.mu.Unlock()
		answer := t.ask(next)
		t.mu.Lock()
		if t.ctx.Err() == nil {
			t.stepLocked(answer)
		}
	}
	line.workers--
}

// ask puts the core's question to the broker. No answer counts as yes.
func (t *term) ask(question question) core.Answered {
	answer := core.Answered{Key: question.Key, Answer: question.Question.Worst()}
	patience := time.Until(question.deadline)
	if question.Awaited {
		patience = min(patience, awaitedDeadline)
		if missed := t.missed.Load(); missed != nil && time.Since(*missed) < awaitedDeadline {
			return answer
		}
	}
	if patience <= 0 {
		return answer
	}
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	var err error
	answer.Answer, err = t.options.Broker.Answer(ctx, question.Key, question.Question, t.namespaces)
	if question.Awaited && ctx.Err() != nil {
		t.missed.Store(new(time.Now()))
	}
	if err != nil && t.ctx.Err() == nil {
		t.options.Logger.Warn("holding a change, since the broker cannot say what is at stake", "key", question.Key.Path, "error", err)
	}
	return answer
}

func (t *term) namespaces(yield func([]byte) bool) { t.Snapshot().Namespaces(yield) }
