package gateway

import (
	"context"
	"sync"
)

// How a miss ends, as a metric's label.
const (
	missFound     = "found"
	missConfirmed = "confirmed" // no peer has the key
	missLate      = "late"      // a peer did not answer in time
	missUnchecked = "unchecked" // the log or a link is not well
)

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

// joinRound returns a round that has yet to start. Only a connection's task may call it.
func (g *Gateway) joinRound() *round {
	g.rounds.mu.Lock()
	defer g.rounds.mu.Unlock()
	if g.rounds.next == nil {
		g.rounds.next = &round{done: make(chan struct{})}
	}
	if !g.rounds.running {
		g.rounds.running = true
		g.tasks.Go(g.runRounds)
	}
	return g.rounds.next
}

func (g *Gateway) runRounds() {
	for {
		g.rounds.mu.Lock()
		r := g.rounds.next
		g.rounds.next = nil
		g.rounds.running = r != nil
		g.rounds.mu.Unlock()
		if r == nil {
			return
		}
		ctx, cancel := context.WithTimeout(g.ctx, g.opts.MissWait)
		err := g.opts.CatchUp(ctx)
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
