package synchronizer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"geosync/compaction"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const switchPollInterval = time.Second

// Snapshot returns a copy of the fold of this cluster's log, as far as it is read.
func (s *Synchronizer) Snapshot() *compaction.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Snapshot()
}

// Folds returns the Snapshot, and the folds of logs that have lost records
// since they were read here.
func (s *Synchronizer) Folds() []*compaction.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Folds()
}

// Record returns a key's latest record, or the zero Record.
func (s *Synchronizer) Record(path string) wal.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Record(path)
}

// LatestChanges returns the last few records that changed a doc, oldest first.
func (s *Synchronizer) LatestChanges() []wal.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.LatestChanges()
}

// Under returns, in order, the keys whose paths start so.
func (s *Synchronizer) Under(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Under(prefix)
}

// HasChildren reports whether a key under this one is shown.
func (s *Synchronizer) HasChildren(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.HasChildren(path)
}

// SetRules changes what becomes of direct writes, and of peers' dangerous ones.
func (s *Synchronizer) SetRules(rules core.RulesChosen) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = &rules
	s.applyRules()
}

// applyRules lets direct writes stand during a split, since they are other clusters' admin calls. The caller holds mu.
func (s *Synchronizer) applyRules() {
	if s.rules == nil {
		return
	}
	rules, split := *s.rules, s.switches.Split
	if len(split.With) > 0 {
		rules.Drift = core.Drift{TrustDeletes: true}
		rules.SharedWith = split.With
	} else if split.From != "" {
		rules.Drift.RevertEdits = false
	}
	s.stepLocked(rules)
}

// Split returns this cluster's part in one, as last read.
func (s *Synchronizer) Split() status.Split {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.switches.Split
}

// Learn merges a state that came by another way than a link, if this sidecar leads and does not only observe.
func (s *Synchronizer) Learn(key policy.Key, state merge.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.inbound, func(in Inbound) bool { return in.Observed }) {
		s.stepLocked(core.Learned{Key: key, State: state})
	}
}

// Bypassed reports whether writes go past the log.
func (s *Synchronizer) Bypassed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.switches.Bypass
}

// Order decides a hold or logs a sighting, if this sidecar leads.
func (s *Synchronizer) Order(ctx context.Context, order core.Ordered) store.Result {
	return s.await(ctx, func(ticket uint64) core.Event { order.Ticket = ticket; return order }).Result
}

// Condemn stops the writes of every sidecar until the log is rebuilt. It does
// nothing unless this sidecar leads on the log of that id.
func (s *Synchronizer) Condemn(log, reason string) {
	s.step(context.Background(), core.Condemned{Log: log, Reason: reason})
}

// exclusiveJob is work that needs the lease, and no term.
type exclusiveJob struct {
	run  func(store.Lease) error
	done chan error
}

// Exclusively runs work while this sidecar holds the lease and no term is under
// way. It ends a term that this sidecar leads, and otherwise waits for its turn.
func (s *Synchronizer) Exclusively(ctx context.Context, work func(store.Lease) error) error {
	e := exclusiveJob{work, make(chan error, 1)}
	s.hurry()
	select {
	case s.exclusiveJobs <- e:
		return <-e.done
	case <-ctx.Done():
		return errors.New("this sidecar was not elected in time")
	}
}

// hurry cuts short the pause before the next campaign.
func (s *Synchronizer) hurry() { wait.Signal(s.hurried) }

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
