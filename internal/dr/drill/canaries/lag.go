package canaries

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
func (svc *Service) Unsent(_ context.Context, u Unsent) ([]Pending, error) {
	links := svc.Links().Into(u.To)
	at := slices.IndexFunc(links, func(link cluster.Link) bool { return link.From == svc.Cluster.Name })
	if at < 0 {
		return nil, fmt.Errorf("this sidecar's configuration has no link from %s to %q", svc.Cluster.Name, u.To)
	}
	fold := svc.Replica.Snapshot()
	now := svc.Now()
	keys := []Pending{}
	for _, path := range fold.After(u.After) {
		key, ok := policy.ParseKey(path, policy.Optional()...)
		if !ok || !links[at].Filter.Allows(key) || canary.Is(key.Tenant) || key.Kind.IsControl() {
			continue
		}
		record := fold.Get(path)
		keys = append(keys, Pending{path, record.Entry.State.Seen, now.Sub(time.UnixMilli(record.Time)).Seconds()})
	}
	return keys, nil
}

// remember keeps the log's fold, since other tenants' changes go on arriving.
func (svc *Service) remember(name canary.Name) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	if e, ok := svc.excluded[name]; ok && e.had == nil {
		e.had = svc.Replica.Snapshot()
		svc.excluded[name] = e
	}
}

// Lacked goes by stamps, so neither an echo nor what came by another link counts.
func (svc *Service) Lacked(_ context.Context, l Lacked) ([]Pending, error) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	had := svc.excluded[l.Canary].had
	if had == nil {
		return nil, fmt.Errorf("this sidecar of %s has not isolated the canary, as after a restart", svc.Cluster.Name)
	}
	return slices.DeleteFunc(append([]Pending{}, l.Keys...), func(p Pending) bool {
		return !had.Get(p.Path).Entry.State.Lacks(merge.State{Seen: p.Seen})
	}), nil
}
