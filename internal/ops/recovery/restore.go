package recovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"geosync/compaction"
	"geosync/compaction/backup"
	"geosync/internal/ops/change"
	"geosync/policy"
	"geosync/policy/document"
)

// planRestore returns the writes, and how many keys only pruning would delete.
func planRestore(b backup.Backup, znodes map[string][]byte, o RestoreOptions, optIn []string) (steps []*change.Step, newer int) {
	planned := map[string]bool{}
	var add func(key policy.Key)
	add = func(key policy.Key) {
		before := znodes[key.Path]
		after := b.Get(key.Path).Entry.Doc
		if after != nil {
			// These flags say what a broker is doing now, and are no settings.
			after = document.Carry(after, before, "deleted", "migrated")
		}
		step, differs := change.NewStep(key, before, after)
		if !differs || planned[key.Path] {
			return
		}
		planned[key.Path] = true
		hasOnlyGrown := change.OnlyAddsVersions(key, after, before)
		if (after == nil || hasOnlyGrown) && !o.Prune {
			newer++
			return
		}
		steps = append(steps, step)
		if parent, ok := policy.ParseKey(key.Parent(), optIn...); ok && after != nil && znodes[parent.Path] == nil {
			add(parent)
		}
	}
	for _, key := range o.choose(slices.Concat(b.All(), slices.Collect(maps.Keys(znodes))), optIn) {
		add(key)
	}
	return steps, newer
}

func (o RestoreOptions) choose(paths, optIn []string) (keys []policy.Key) {
	for _, path := range paths {
		// A restore must not move clients.
		if key, ok := policy.ParseKey(path, optIn...); ok && !key.Kind.IsControl() && (o.Only == "" || key.Under(o.Only)) {
			keys = append(keys, key)
		}
	}
	return keys
}

// toLookAt has whole namespaces only for pruning, which also concerns topics that no log knows yet.
func (o RestoreOptions) toLookAt(b backup.Backup, fold *compaction.Snapshot, optIn []string) []policy.Key {
	if o.Prune {
		return o.choose(slices.Concat(b.All(), fold.Paths(func(_ uint64, shown bool) bool { return shown })), optIn)
	}
	return slices.DeleteFunc(o.choose(b.All(), optIn), func(key policy.Key) bool { return !key.Kind.IsMirrored() })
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
	missed, err := m.CatchUp(ctx, o.toLookAt(b, m.Fold(), optIn))
	if err != nil {
		return Restored{}, err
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
	result := Restored{Backup: b.Header, Plan: change.Digest(steps), Newer: newer}
	if o.Reviewed != "" && o.Reviewed != result.Plan {
		return Restored{}, change.ErrNotAsShown
	}
	result.Changes, result.Written = m.Take(ctx, steps, o.DryRun)
	result.Changes = append(result.Changes, missed...)
	return result, nil
}
