package front

import (
	"context"
	"sync"
	"time"
)

// How a miss ends, as a metric's label.
const (
	missFound     = "found"
	missConfirmed = "confirmed" // no peer has the key
	missLate      = "late"      // a peer did not answer in time
	missUnchecked = "unchecked" // the log or a link is not well
)

// rereadWait bounds the second look, which only a full line or a stalled store delays.
const rereadWait = time.Second

// round is one CatchUp.
type round struct {
	done    chan struct{}
	outcome string // set before done closes
}

// rounds has one round run at a time. A miss never joins the one that runs,
// which may have asked the peers before the key was written.
type rounds struct {
	mu      sync.Mutex
	running bool
	next    *round
}

// Miss has the cluster catch up with its peers, and then has a read that missed made again, unless that would be in vain.
func (f *Front) Miss(ctx context.Context, reread func(context.Context) (found bool)) {
	round, outcome := f.joinRound(), missLate // and yet the peer that has the key may have answered
	select {
	case <-round.done:
		outcome = round.outcome
	case <-time.After(f.options.MissWait):
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(ctx, rereadWait)
	defer cancel()
	if outcome != missUnchecked && reread(ctx) {
		outcome = missFound
	}
	f.misses.WithLabelValues(outcome).Inc()
}

// joinRound returns a round that has yet to start.
func (f *Front) joinRound() *round {
	f.rounds.mu.Lock()
	defer f.rounds.mu.Unlock()
	if f.rounds.next == nil {
		f.rounds.next = &round{done: make(chan struct{})}
	}
	if !f.rounds.running {
		f.rounds.running = true
		go f.runRounds()
	}
	return f.rounds.next
}

func (f *Front) runRounds() {
	for {
		f.rounds.mu.Lock()
		r := f.rounds.next
		f.rounds.next = nil
		f.rounds.running = r != nil
		f.rounds.mu.Unlock()
		if r == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), f.options.MissWait)
		err := f.options.CatchUp(ctx)
		switch {
		case err == nil:
			r.outcome = missConfirmed
		case ctx.Err() != nil:
			r.outcome = missLate
		default:
			r.outcome = missUnchecked
		}
		cancel()
		close(r.done)
	}
}
