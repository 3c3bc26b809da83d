package synchronizer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"geosync/internal/store"
	"geosync/internal/wait"
)

const (
	leaderPollInterval = 500 * time.Millisecond
	// leaderPollFloor spaces the polls that waiting writes ask for.
	leaderPollFloor    = 25 * time.Millisecond
	leaderPollDeadline = time.Second
)

// leaderView is what a sidecar knows of another that leads. Its Term is empty
// if none is known.
type leaderView struct {
	Card
	ready  bool
	reason string // why a write would not be accepted there
	// untilReplaced ends when somebody else is seen to lead.
	untilReplaced context.Context
}

// watchLeader keeps the view of the leader up to date while this sidecar is not it.
func (s *Synchronizer) watchLeader(ctx context.Context) {
	var view leaderView
	replace := func() {}
	defer func() { replace() }()
	for wait.Sleep(ctx, leaderPollFloor) {
		leader, err := s.findLeader(ctx)
		// While the store is out of reach, the last leader is still the best guess.
		if err == nil && leader != view.Card {
			replace()
			untilReplaced, cancel := context.WithCancel(ctx)
			view, replace = leaderView{Card: leader, untilReplaced: untilReplaced, reason: "the leader has not answered yet"}, cancel
			s.setLeader(view)
		}
		if err == nil && view.Term != "" {
			var answer Readiness
			answer, err = wait.Within(ctx, leaderPollDeadline, func(ctx context.Context) (Readiness, error) {
				return s.options.Siblings.Ready(ctx, view.Card)
			})
			view.ready, view.reason = answer.Ready, answer.Reason
		}
		if err != nil {
			view.ready = false
			view.reason = err.Error()
		}
		s.setLeader(view)
		wait.Beat(ctx, leaderPollInterval, s.nudge)
	}
}

func (s *Synchronizer) setLeader(view leaderView) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leader = view
	if view.ready {
		s.trouble = nil // whatever stopped this sidecar's last term is over
	}
	s.wakeWrites()
}

// findLeader returns the card of another sidecar that leads, or an empty one.
func (s *Synchronizer) findLeader(ctx context.Context) (Card, error) {
	s.mu.Lock()
	leading := s.term != nil
	s.mu.Unlock()
	if leading {
		return Card{}, nil
	}
	var leader Card
	data, err := wait.Within(ctx, leaderPollDeadline, s.options.Store.Leader)
	if err == nil {
		err = json.Unmarshal(data, &leader)
	}
	switch {
	case errors.Is(err, store.ErrNoLeader) || err == nil && leader.API == s.options.API:
		return Card{}, nil // its own card is from before a restart, or is about to become a term
	case err != nil:
		return Card{}, fmt.Errorf("cannot learn from the store who leads: %w", err)
	default:
		return leader, nil
	}
}
