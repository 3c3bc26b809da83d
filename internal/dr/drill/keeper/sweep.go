package keeper

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"geosync/internal/status"
	"geosync/internal/wait"
	"geosync/policy/canary"
	"geosync/policy/keyname"
)

const (
	sweepInterval = 2 * time.Second
	// sweepGrace lets every cluster exclude an expired canary before any removes it.
	sweepGrace    = 5 * time.Second
	sweepDeadline = time.Minute
	// overdue is how long after its expiry a canary earns a warning.
	overdue = time.Minute
)

// Run ends expired canaries, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for wait.Beat(ctx, sweepInterval, nil) {
		round, cancel := context.WithTimeout(ctx, sweepDeadline)
		k.Sweep(round)
		cancel()
	}
}

// Sweep is one round. A standby only excludes, since it may come to lead.
func (k *Keeper) Sweep(ctx context.Context) {
	leftover := map[canary.Name]string{}
	for _, name := range k.candidates(ctx) {
		expiry, err := name.Expiry()
		age := k.Now().Sub(expiry)
		if err != nil || age < 0 {
			continue
		}
		if k.entry(string(name)).Doc != nil && k.exclude(name) != nil {
			continue // no drill made it
		}
		if age < sweepGrace || k.Replica.Status().Role != status.Leader {
			continue
		}
		if _, err := k.Remove(ctx, Removal{Canary: name}); err == nil {
			k.Logger.Info("removed the canary of a drill that did not finish", "canary", name)
		} else if age > overdue {
			leftover[name] = err.Error()
		}
	}
	k.mu.Lock()
	k.leftover = leftover
	excluded := slices.Collect(maps.Keys(k.excluded))
	k.mu.Unlock()
	for _, name := range excluded {
		if k.own(name) != nil {
			k.heal(name)
		}
	}
}

// candidates lists the tenants and groups that are shown here with a canary's prefix.
func (k *Keeper) candidates(ctx context.Context) (names []canary.Name) {
	maker, err := k.Maker()
	if err != nil {
		return nil // the election reports a store that is out of reach
	}
	for _, example := range []string{keyname.Path(canary.Prefix), groupKey(canary.Prefix).Path} {
		paths, _ := maker.Store.List(ctx, path.Dir(example), 1)
		for _, found := range paths {
			if name := path.Base(found); canary.Is(name) && k.Replica.Record(found).Entry.Doc != nil {
				names = append(names, canary.Name(name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Warn tells operators of each exclusion, and of what the sweep cannot remove.
func (k *Keeper) Warn(report *status.Sidecar) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(k.excluded)) {
		if until := k.excluded[name].until; k.Now().Before(until) {
			report.Warnings = append(report.Warnings, fmt.Sprintf("a drill withholds the peers' changes of its canary %s, until %s at the latest", name, until.UTC().Format(time.RFC3339)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(k.leftover)) {
		report.Warnings = append(report.Warnings, fmt.Sprintf("the expired canary %s cannot be removed: %s", name, k.leftover[name]))
	}
}
