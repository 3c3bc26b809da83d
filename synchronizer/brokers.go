package synchronizer

import (
	"context"
	"fmt"
	"time"

	"geosync/internal/wait"
	"geosync/synchronizer/core"
)

const (
	brokersInterval = 15 * time.Second
	brokersRetry    = time.Second
)

// watchBrokers keeps the core told of the brokers' releases and defaults.
func (s *Synchronizer) watchBrokers(ctx context.Context) {
	for pause := brokersRetry; wait.Sleep(ctx, pause); {
		pause = brokersInterval
		if !s.learnBrokers(ctx) {
			pause = brokersRetry
		}
	}
}

func (s *Synchronizer) learnBrokers(ctx context.Context) bool {
	brokers, err := wait.Within(ctx, answerDeadline, s.options.Broker.Describe)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.options.Logger.Debug("cannot ask the brokers about themselves", "error", err)
		if !s.knowsBrokers {
			s.linksWait = fmt.Errorf("cannot learn the brokers' releases and defaults: %w", err)
		}
		return false
	}
	unfit := brokers.Unfit()
	if unfit != nil && (s.linksWait == nil || !s.knowsBrokers) {
		s.options.Logger.Error("taking no change from any peer", "reason", unfit)
	}
	s.knowsBrokers, s.linksWait = true, unfit
	s.stepLocked(core.BrokersLearned{Brokers: brokers})
	s.relink()
	return true
}
