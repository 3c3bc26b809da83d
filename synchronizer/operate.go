package synchronizer

import (
	"context"
	"errors"
	"slices"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
)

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

// Learn merges a state that came by another way than a link, if this sidecar leads and does not only observe.
func (s *Synchronizer) Learn(key policy.Key, state merge.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.inbound, func(in Inbound) bool { return in.Observed }) {
		s.stepLocked(core.Learned{Key: key, State: state})
	}
}

// Order decides a hold or logs a sighting, if this sidecar leads.
func (s *Synchronizer) Order(ctx context.Context, order core.Ordered) store.Result {
	return s.await(ctx, func(ticket uint64) core.Event {
		order.Ticket = ticket
		return order
	}).Result
}

// Condemn stops the writes of every sidecar until the log is rebuilt. It does
// nothing unless this sidecar leads on the log of that id.
func (s *Synchronizer) Condemn(log, reason string) {
	s.step(context.Background(), core.Condemned{Log: log, Reason: reason})
}

// Mend appends again the latest records of these keys, except those beyond the
// head. It fails unless this sidecar leads on the log of that id.
func (s *Synchronizer) Mend(ctx context.Context, log string, head uint64, paths []string) error {
	reply := s.await(ctx, func(ticket uint64) core.Event {
		return core.Lacking{Ticket: ticket, Log: log, Head: head, Paths: paths}
	})
	if reply.Result.Outcome != store.Committed {
		return errors.New(reply.Result.Reason)
	}
	return nil
}
