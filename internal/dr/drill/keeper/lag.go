package keeper

import (
	"context"
	"fmt"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/merge"
)

// Unsent leaves out canaries, decisions, and what the link filters.
func (k *Keeper) Unsent(_ context.Context, u Unsent) ([]Pending, error) {
	links := k.Links().Into(u.To)
	at := slices.IndexFunc(links, func(link cluster.Link) bool { return link.From == k.Cluster.Name })
	if at < 0 {
		return nil, fmt.Errorf("this sidecar's configuration has no link from %s to %q", k.Cluster.Name, u.To)
	}
	fold := k.Replica.Snapshot()
	now := k.Now()
	keys := []Pending{}
	for _, path := range fold.After(u.After) {
		key, ok := policy.ParseKey(path, policy.Optional()...)
		if !ok || !links[at].Filter.Allows(key) || canary.Is(key.Tenant) || key.Kind == policy.FailoverDecision {
			continue
		}
		record := fold.Get(path)
		keys = append(keys, Pending{path, record.Entry.State.Seen, now.Sub(time.UnixMilli(record.Time)).Seconds()})
	}
	return keys, nil
}

// remember keeps the log's fold, since other tenants' changes go on arriving.
func (k *Keeper) remember(name canary.Name) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if e, ok := k.excluded[name]; ok && e.had == nil {
		e.had = k.Replica.Snapshot()
		k.excluded[name] = e
	}
}

// Lacked goes by stamps, so neither an echo nor what came by another link counts.
func (k *Keeper) Lacked(_ context.Context, l Lacked) ([]Pending, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	had := k.excluded[l.Canary].had
	if had == nil {
		return nil, fmt.Errorf("this sidecar of %s has not isolated the canary, as after a restart", k.Cluster.Name)
	}
	return slices.DeleteFunc(append([]Pending{}, l.Keys...), func(p Pending) bool {
		return !had.Get(p.Path).Entry.State.Lacks(merge.State{Seen: p.Seen})
	}), nil
}
