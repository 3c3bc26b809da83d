package synchronizer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"geosync/internal/status"
	"geosync/internal/wait"
)

const switchPollInterval = time.Second

// ReadSwitches has this sidecar obey the switches as they stand now.
func (s *Synchronizer) ReadSwitches(ctx context.Context) error {
	select {
	case s.reading <- struct{}{}: // one at a time, or an older reading could overwrite a newer one
		defer func() { <-s.reading }()
	case <-ctx.Done():
		return fmt.Errorf("cannot read the switches in the store: %w", ctx.Err())
	}
	switches, err := wait.Within(ctx, answerDeadline, s.options.Switches.Read)
	if err != nil {
		return fmt.Errorf("cannot read the switches in the store: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.switches
	s.switches = switches
	if before.Split.From != switches.Split.From || !slices.Equal(before.Split.With, switches.Split.With) {
		s.applyRules()
	}
	if before.Bypass != switches.Bypass || before.ReadOnly != switches.ReadOnly || !slices.Equal(before.Paused, switches.Paused) {
		s.options.Logger.Warn("the switches have changed", "bypass", switches.Bypass, "readOnly", switches.ReadOnly, "pausedSources", switches.Paused)
		s.relink()
		s.wakeWrites()
		s.hurry()
	}
	return nil
}

func (s *Synchronizer) watchSwitches(ctx context.Context) {
	for ok := true; ok; ok = wait.Beat(ctx, switchPollInterval, nil) {
		_ = s.ReadSwitches(ctx) // the election reports a store that is out of reach
	}
}

// Bypassed reports whether writes go past the log.
func (s *Synchronizer) Bypassed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.switches.Bypass
}

// Split returns this cluster's part in one, as last read.
func (s *Synchronizer) Split() status.Split {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.switches.Split
}
