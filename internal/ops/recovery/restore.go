package recovery

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"geosync/compaction/backup"
	"geosync/internal/ops/change"
	"geosync/policy"
	"geosync/policy/document"
)

// parallelWrites lets a restore's writes share groups.
const parallelWrites = 32

// step is one write of a restore.
type step struct {
	change.Change
	key           policy.Key
	before, after []byte
}

// planRestore returns the writes in the order to make them, and how many keys
// only pruning would delete.
func planRestore(b backup.Backup, znodes map[string][]byte, o RestoreOptions, optIn []string) (steps []*step, newer int) {
	planned := map[string]bool{}
	var add func(key policy.Key)
	add = func(key policy.Key) {
		before := znodes[key.Path]
		after := b.Get(key.Path).Entry.Doc
		if after != nil {
			// These flags say what a broker is doing now, and are no settings.
			after = document.Carry(after, before, "deleted", "migrated")
		}
		c, differs := change.Describe(key, before, after)
		if !differs || planned[key.Path] {
			return
		}
		planned[key.Path] = true
		if after == nil && !o.Prune {
			newer++
			return
		}
		steps = append(steps, &step{c, key, before, after})
		if parent, ok := policy.ParseKey(key.Parent(), optIn...); ok && after != nil && znodes[parent.Path] == nil {
			add(parent)
		}
	}
	for _, path := range slices.Concat(b.All(), slices.Collect(maps.Keys(znodes))) {
		// A restore must not move clients.
		if key, ok := policy.ParseKey(path, optIn...); ok && !key.Kind.IsControl() && (o.Only == "" || key.Under(o.Only)) {
			add(key)
		}
	}
	slices.SortFunc(steps, func(a, b *step) int { return policy.ApplyOrder(a.key, a.after == nil, b.key, b.after == nil) })
	return steps, newer
}

// Restore rolls keys back to a backup, as new writes.
func Restore(ctx context.Context, m change.Maker, optIn []string, request backup.Bundle[RestoreOptions]) (Restored, error) {
	if len(request.Backups) != 1 {
		return Restored{}, errors.New("a restore takes one backup")
	}
	b := request.Backups[0]
	o := request.Options
	switch {
	case b.Cluster != m.Cluster:
		return Restored{}, fmt.Errorf("the backup is of cluster %q, not of %s", b.Cluster, m.Cluster)
	case !b.Whole():
		return Restored{}, errors.New("records are missing from the backup")
	}
	znodes, err := m.Documents(ctx, optIn)
	if err != nil {
		return Restored{}, err
	}
	chosen := o.Only == ""
	for _, path := range slices.Concat(b.All(), slices.Collect(maps.Keys(znodes))) {
		key, _ := policy.ParseKey(path, optIn...)
		chosen = chosen || key.Under(o.Only)
	}
	if !chosen {
		return Restored{}, fmt.Errorf("neither the backup nor the store has a key under %q", o.Only)
	}
	steps, newer := planRestore(b, znodes, o, optIn)
	result := Restored{Backup: b.Header, Plan: digest(steps), Newer: newer, Changes: []change.Change{}}
	if o.Reviewed != "" && o.Reviewed != result.Plan {
		return Restored{}, errors.New("nothing was changed, since the store has moved on from what was shown; run it again")
	}
	kept, missing := map[string]bool{}, map[string]bool{} // the parents of keys that stay, and keys that could not be made
	for _, level := range levels(steps) {
		var group errgroup.Group
		group.SetLimit(parallelWrites)
		for _, s := range level {
			group.Go(func() error { s.take(ctx, m, kept[s.Path], missing[s.key.Parent()], o.DryRun); return nil })
		}
		_ = group.Wait() // each step holds its own failure
		for _, s := range level {
			result.Changes = append(result.Changes, s.Change)
			if s.Action == change.Skip {
				kept[s.key.Parent()] = true
				missing[s.Path] = s.before == nil
			} else if !o.DryRun {
				result.Written++
			}
		}
	}
	return result, nil
}

func (s *step) take(ctx context.Context, m change.Maker, hasChildren, orphan, dryRun bool) {
	var err error
	switch {
	case hasChildren && s.after == nil:
		err = errors.New("a key under it stays")
	case orphan:
		err = errors.New("its parent was skipped")
	default:
		err = m.Endangers(ctx, s.key, s.before, s.after)
	}
	if err == nil && !dryRun {
		_, err = m.Make(ctx, s.key, s.before, s.after)
	}
	if err != nil {
		s.Action = change.Skip
		s.Note = err.Error()
	}
}

// levels cuts ordered steps into runs in which none is another's parent.
func levels(steps []*step) (runs [][]*step) {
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

func digest(steps []*step) string {
	sum := sha256.New()
	for _, s := range steps {
		fmt.Fprintf(sum, "%q %q %q\n", s.Path, s.before, s.after)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}
