package canaries

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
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
func (svc *Service) Run(ctx context.Context) {
	for wait.Beat(ctx, sweepInterval, nil) {
		round, cancel := context.WithTimeout(ctx, sweepDeadline)
		svc.Sweep(round)
		cancel()
	}
}

// Sweep is one round. A standby only excludes, since it may come to lead.
func (svc *Service) Sweep(ctx context.Context) {
	leftover := map[canary.Name]string{}
	for _, name := range svc.candidates() {
		expiry, err := name.Expiry()
		age := svc.Now().Sub(expiry)
		if err != nil || age < 0 {
			continue
		}
		if svc.entry(string(name)).Doc != nil && svc.exclude(name) != nil {
			continue // no drill made it
		}
		if age < sweepGrace || svc.Replica.Status().Role != status.Leader {
			continue
		}
		if _, err := svc.Remove(ctx, Removal{Canary: name}); err == nil {
			svc.Logger.Info("removed the canary of a drill that did not finish", "canary", name)
		} else if age > overdue {
			leftover[name] = err.Error()
		}
	}
	svc.mu.Lock()
	svc.leftover = leftover
	excluded := slices.Collect(maps.Keys(svc.excluded))
	svc.mu.Unlock()
	for _, name := range excluded {
		if svc.own(name) != nil {
			svc.heal(name)
		}
	}
}

// candidates lists the tenants and groups that are shown here with a canary's prefix.
func (svc *Service) candidates() (names []canary.Name) {
	fold := svc.Replica.Snapshot()
	for _, prefix := range []string{keyname.Path(canary.Prefix), groupKey(canary.Prefix).Path} {
		for found := range fold.From(prefix) {
			if !strings.HasPrefix(found, prefix) {
				break
			}
			if path.Dir(found) == path.Dir(prefix) && fold.Shown(found) {
				names = append(names, canary.Name(path.Base(found)))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Warn tells operators of each exclusion, and of what the sweep cannot remove.
func (svc *Service) Warn(report *status.Sidecar) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(svc.excluded)) {
		if until := svc.excluded[name].until; svc.Now().Before(until) {
			report.Warnings = append(report.Warnings, fmt.Sprintf("a drill withholds the peers' changes of its canary %s, until %s at the latest", name, until.UTC().Format(time.RFC3339)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(svc.leftover)) {
		report.Warnings = append(report.Warnings, fmt.Sprintf("the expired canary %s cannot be removed: %s", name, svc.leftover[name]))
	}
}
