package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"geosync/compaction"
	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/ops/change"
	"geosync/internal/ops/holds"
	"geosync/policy"
	"geosync/policy/keyname"
)

// RevertRoute undoes changes.
var RevertRoute = api.Route[Revert, Reverted]{
	Path: "/v1/revert", Leader: true, Does: "Undoes the chosen changes, as new writes.",
	Names: func(r Revert, done Reverted) []any {
		return []any{"pattern", r.Pattern, "since", r.Since, "until", r.Until, "dryRun", r.DryRun, "written", done.Written}
	},
}

// Revert needs a pattern and a start.
type Revert struct {
	Choice
	// Reviewed, if set, is the Plan of a dry run, which must still hold.
	Reviewed string `json:"reviewed,omitempty"`
	DryRun   bool   `json:"dryRun,omitempty"`
}

// Reverted is what a revert does.
type Reverted struct {
	Cluster string `json:"cluster"`
	// KeptSince is as in a listing.
	KeptSince time.Time       `json:"keptSince,omitzero"`
	Chosen    int             `json:"chosen"`
	Plan      string          `json:"plan"`
	Changes   []change.Change `json:"changes"`
	Left      []Left          `json:"left"`
	Written   int             `json:"written"`
}

// Revert serves RevertRoute.
func (r Reader) Revert(ctx context.Context, m change.Maker, request Revert) (Reverted, error) {
	switch {
	case request.Pattern == "" || request.Since.IsZero():
		return Reverted{}, errors.New("it needs a pattern and since")
	case time.Since(request.Since) > r.Kept()+time.Minute:
		return Reverted{}, fmt.Errorf("changes are kept for %v, by the file's history; give a later time, or restore a backup", r.Kept())
	}
	missed, err := m.CatchUp(ctx, mirroredKeys(m.Fold(), request.Pattern))
	if err != nil {
		return Reverted{}, err
	}
	result := Reverted{Cluster: r.Cluster, Left: []Left{}}
	fold := m.Fold()
	byPath := map[string][]entry{}
	result.KeptSince, err = r.scan(ctx, request.Choice, func(e entry) {
		// A revert must not move clients. What came after the fold is met when the key is written.
		if e.key.Kind.IsControl() || e.header.Seq > fold.Head().Seq {
			return
		}
		isChosen := request.covers(e)
		if isChosen {
			result.Chosen++
		}
		if isChosen || byPath[e.key.Path] != nil {
			byPath[e.key.Path] = append(byPath[e.key.Path], e)
		}
	})
	if err != nil {
		return result, err
	}
	goal := outcome{fold, map[string][]byte{}}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		var left []Left
		goal.docs[path], left = undo(keyname.At(path), fold.Doc(path), byPath[path], request.covers)
		result.Left = append(result.Left, left...)
	}
	steps := goal.steps(ctx, r, m)
	result.Plan = change.Digest(steps)
	if request.Reviewed != "" && request.Reviewed != result.Plan {
		return result, change.ErrNotAsShown
	}
	result.Changes, result.Written = m.Take(ctx, steps, request.DryRun)
	result.Changes = append(result.Changes, missed...)
	return result, nil
}

func mirroredKeys(fold *compaction.Snapshot, pattern string) (keys []policy.Key) {
	for _, path := range fold.Paths(func(_ uint64, shown bool) bool { return shown }) {
		if key := keyname.At(path); key.Kind.IsMirrored() && holds.Matches(pattern, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// outcome is a cluster's keys once some have other docs.
type outcome struct {
	fold *compaction.Snapshot
	docs map[string][]byte
}

func (o outcome) has(path string) bool {
	if doc, changes := o.docs[path]; changes {
		return doc != nil
	}
	return o.fold.Shown(path)
}

func (o outcome) steps(ctx context.Context, r Reader, m change.Maker) (steps []*change.Step) {
	describe := sync.OnceValues(func() (policy.Brokers, error) { return r.Broker.Describe(ctx) })
	for path, after := range o.docs {
		key, before := keyname.At(path), o.fold.Doc(path)
		step, differs := change.NewStep(key, before, after)
		if !differs {
			continue
		}
		step.Check = func(before, after []byte) error {
			err := o.obstacle(key, before, after)
			if err == nil && (key.Kind == policy.Tenant || key.Kind == policy.Namespace) {
				err = m.CheckClusters(ctx, after, before)
			}
			if err != nil {
				return err
			}
			place := policy.Place{Key: key, Cluster: r.Cluster, Namespace: o.fold.Doc(key.Parent())}
			return r.checkLimits(ctx, describe, place, before, after)
		}
		if err := step.Check(before, after); err != nil {
			step.Refuse(err)
		}
		steps = append(steps, step)
	}
	return steps
}

// checkLimits stands in for the hold that a peer would apply. Whoever undoes a time span has not chosen each limit.
func (r Reader) checkLimits(ctx context.Context, describe func() (policy.Brokers, error), p policy.Place, before, after []byte) error {
	if r.Holds().GuardOf(p.Key) == policy.Nowhere || !p.ChangesLimits(before, after) {
		return nil
	}
	brokers, err := describe()
	if err != nil {
		return fmt.Errorf("the broker cannot say what its limits would destroy: %w", err)
	}
	had, next := p.LimitsOf(brokers, before), p.LimitsOf(brokers, after)
	if len(had.Tightened(next)) == 0 {
		return nil
	}
	loss, err := r.Broker.Loss(ctx, p.Key, had, next, false)
	if err != nil {
		return fmt.Errorf("the broker cannot say what its limits would destroy: %w", err)
	}
	if len(loss.Fields) > 0 {
		return fmt.Errorf("its %s would destroy what %s still keeps; set that with pulsar-admin if you mean it, and run this again", strings.Join(loss.Fields, " and "), r.Cluster)
	}
	return nil
}

func (o outcome) obstacle(key policy.Key, before, after []byte) error {
	switch {
	case key.Kind.IsMirrored() && after == nil: // the mirror dates it by when it first saw it
		return fmt.Errorf("it may be older than it seems; `geosync delete %s` removes it", display.ShellWord(keyname.Of(key.Path)))
	case after == nil:
		return o.childOf(key)
	case key.Parent() != "" && !o.has(key.Parent()):
		return fmt.Errorf("its parent %s does not exist", keyname.Of(key.Parent()))
	case key.Kind != policy.Namespace:
		return nil
	}
	if faults := policy.ReadPolicies(after).Faults(); len(faults) > len(policy.ReadPolicies(before).Faults()) {
		return fmt.Errorf("with the later edits, %s", strings.Join(faults, "; "))
	}
	return nil
}

// childOf names a key that would be left without its parent.
func (o outcome) childOf(key policy.Key) error {
	for _, prefix := range key.Subtrees() {
		for path := range o.fold.Under(prefix) {
			if o.has(path) && keyname.At(path).Pins() == key.Path {
				return fmt.Errorf("%s lies under it", keyname.Of(path))
			}
		}
	}
	return nil
}
