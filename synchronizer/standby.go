package synchronizer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/wal"
	"geosync/wal/follow"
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
	secret      string // of its term, once that is read
	takesWrites bool   // an empty one has got through
	ready       bool
	reason      string // why a write would not be accepted there
	// untilReplaced ends when somebody else is seen to lead.
	untilReplaced context.Context
}

func (v leaderView) withSecret() Card {
	v.Token += v.secret
	return v.Card
}

// watchLeader keeps the view of the leader up to date while this sidecar is not it.
func (s *Synchronizer) watchLeader(ctx context.Context) {
	var view leaderView
	replace := func() {}
	defer func() { replace() }()
	for polled := time.Now(); wait.Sleep(ctx, leaderPollFloor-time.Since(polled)); {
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
		if err == nil && view.ready && view.secret == "" {
			view.secret, err = s.readSecret(ctx, view.Term)
		}
		if err == nil && view.ready && !view.takesWrites {
			err = s.tryForwarding(ctx, view)
			view.takesWrites = err == nil
		}
		if err != nil {
			view.ready = false
			view.reason = err.Error()
		}
		s.setLeader(view)
		polled = time.Now()
		wait.Beat(ctx, leaderPollInterval, s.nudge)
	}
}

// tryForwarding finds out whether writes get through, since a proxy may pass only plain requests.
func (s *Synchronizer) tryForwarding(ctx context.Context, view leaderView) error {
	_, err := wait.Within(ctx, leaderPollDeadline, func(ctx context.Context) (ForwardedReply, error) {
		return s.options.Siblings.Write(ctx, view.withSecret(), Forwarded{Term: view.Term})
	})
	if err != nil {
		return fmt.Errorf("cannot forward writes: %w", err)
	}
	return nil
}

// readSecret looks at the log's end, since the tail may still be far from it.
func (s *Synchronizer) readSecret(ctx context.Context, term string) (string, error) {
	last, err := wait.Within(ctx, answerDeadline, func(ctx context.Context) (wal.Header, error) { return follow.Last(ctx, s.options.Log) })
	if err == nil && last.Term != term {
		err = errors.New("another term has written last")
	}
	if err != nil {
		return "", fmt.Errorf("cannot learn the leader's secret from the log: %w", err)
	}
	return last.Secret, nil
}

func (s *Synchronizer) setLeader(view leaderView) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leader = view
	if view.secret != "" && s.term == nil {
		s.proof = wal.Header{Term: view.Term, Secret: view.secret}
	}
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
