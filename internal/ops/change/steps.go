package change

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"geosync/policy"
)

const (
	// parallelWrites lets the writes share batches.
	parallelWrites = 32
	// maxRebases bounds the races that one step may lose to edits of other settings.
	maxRebases = 50
)

// ErrNotAsShown means that steps no longer have the Digest that was reviewed.
var ErrNotAsShown = errors.New("nothing was changed, since the store has moved on from what was shown; run it again")

// Step is one write among several.
type Step struct {
	Change
	// Check, if set, says why a write may not be made. It is asked again when the step has met another edit.
	Check func(before, after []byte) error

	key           policy.Key
	before, after []byte
	shortfalls    []Change // what the write cannot do
}

// NewStep is as Describe.
func NewStep(key policy.Key, before, after []byte) (*Step, bool) {
	c, differs := Describe(key, before, after)
	return &Step{Change: c, key: key, before: before, after: after}, differs
}

// Refuse has the step reported, and not taken.
func (s *Step) Refuse(reason error) {
	s.Action = Skip
	s.Note = reason.Error()
}

// InOrder returns the steps as Take takes them.
func InOrder(steps []*Step) []*Step {
	return slices.SortedFunc(slices.Values(steps), func(a, b *Step) int { return policy.ApplyOrder(a.key, a.after == nil, b.key, b.after == nil) })
}

// Digest names what steps would change. An edit of another setting leaves it as it is.
func Digest(steps []*Step) string {
	sum := sha256.New()
	for _, s := range InOrder(steps) {
		before, after := s.key.Settings(s.before), s.key.Settings(s.after)
		fmt.Fprintf(sum, "%q %q %q %q\n", s.Path, s.Action, before.Diff(after), after.Diff(before))
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// Take makes the steps' writes, with no key ahead of its parent. One that is unsafe or fails becomes a Skip.
func (m Maker) Take(ctx context.Context, steps []*Step, dryRun bool) (changes []Change, written int) {
	// One fold serves all steps, since each call makes a copy.
	m.Fold = sync.OnceValue(m.Fold)
	// This comes before any write, which could make a topic look used.
	each(steps, func(s *Step) error { return s.noteRenumbering(ctx, m) })
	changes = []Change{}
	kept, missing := map[string]bool{}, map[string]bool{} // the parents of keys that stay, and keys that could not be made
	for _, level := range levels(InOrder(steps)) {
		each(level, func(s *Step) error { return s.take(ctx, m, kept[s.Path], missing[s.key.Parent()], dryRun) })
		for _, s := range level {
			changes = append(changes, s.Change)
			if s.IsSkipped() {
				kept[s.key.Parent()] = true
				missing[s.Path] = s.before == nil
				continue
			}
			changes = append(changes, s.shortfalls...)
			if !dryRun {
				written++
			}
		}
	}
	return changes, written
}

// each refuses the steps for which do fails, and leaves out those that are refused already.
func each(steps []*Step, do func(*Step) error) {
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for _, s := range steps {
		if s.IsSkipped() {
			continue
		}
		group.Go(func() error {
			if err := do(s); err != nil {
				s.Refuse(err)
			}
			return nil
		})
	}
	_ = group.Wait() // each step holds its own failure
}

func (s *Step) take(ctx context.Context, m Maker, hasChildren, orphan, dryRun bool) error {
	switch {
	case hasChildren && s.after == nil:
		return errors.New("a key under it stays")
	case orphan:
		return errors.New("its parent was skipped")
	}
	if err := m.Endangers(ctx, s.key, s.before, s.after); err != nil || dryRun {
		return err
	}
	_, err := m.Make(ctx, s.key, s.before, s.after)
	for tries := 0; errors.Is(err, errMoved) && s.Action == Update && tries < maxRebases; tries++ {
		if err := s.rebase(ctx, m); err != nil {
			return err
		}
		if err := s.checkAgain(ctx, m); err != nil {
			return err
		}
		_, err = m.Make(ctx, s.key, s.before, s.after)
	}
	return err
}

// checkAgain is needed since the other edit may have removed what made this one safe.
func (s *Step) checkAgain(ctx context.Context, m Maker) error {
	if s.Check != nil {
		if err := s.Check(s.before, s.after); err != nil {
			return err
		}
	}
	return m.Endangers(ctx, s.key, s.before, s.after)
}

// rebase has the step start from the key as it is now, unless one of its own settings has been edited.
func (s *Step) rebase(ctx context.Context, m Maker) error {
	nodes, err := m.Store.Read(ctx, []string{s.Path})
	if err != nil {
		return err
	}
	now := nodes[0].Data
	if len(now) == 0 {
		return errMoved
	}
	had, has := s.key.Settings(s.before), s.key.Settings(now)
	edits := had.Diff(s.key.Settings(s.after))
	for unit, value := range edits {
		if has[unit] != had[unit] && has[unit] != value {
			return errMoved
		}
	}
	s.before, s.after = now, s.key.Edited(now, edits)
	return nil
}

// levels cuts ordered steps into runs in which none is another's parent.
func levels(steps []*Step) (runs [][]*Step) {
	var paths, parents map[string]bool
	for _, s := range steps {
		if len(runs) == 0 || paths[s.key.Parent()] || parents[s.Path] {
			runs = append(runs, nil)
			paths = map[string]bool{}
			parents = map[string]bool{}
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], s)
		paths[s.Path] = true
		parents[s.key.Parent()] = true
	}
	return runs
}
