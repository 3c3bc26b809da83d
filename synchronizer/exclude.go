package synchronizer

import (
	"maps"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/internal/wait"
	"geosync/policy"
)

type exclusion struct{ source, tenant string }

// Exclude has the link from a source withhold a tenant's changes until a time,
// and deliver them afterwards. Only this process knows of it.
func (s *Synchronizer) Exclude(source, tenant string, until time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exclusions[exclusion{source, tenant}] = until
	maps.DeleteFunc(s.exclusions, func(_ exclusion, until time.Time) bool { return !time.Now().Before(until) })
	if s.term != nil && s.term.links[source] != nil {
		wait.Signal(s.term.links[source].wake)
	}
}

// excluded returns the tenants that the link from a source is to withhold now.
func (s *Synchronizer) excluded(source string) (tenants []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e, until := range s.exclusions {
		if e.source == source && time.Now().Before(until) {
			tenants = append(tenants, e.tenant)
		}
	}
	return tenants
}

// withheld is the changes that a link keeps back. Meanwhile its stored cursor
// stays before them, so that a later term reads them again.
type withheld struct {
	changes      map[string]cluster.Change
	stored, read cluster.Cursor
}

// release returns what may go now, of a new delivery and of what was kept back.
func (w *withheld) release(d cluster.Delivery, isNew bool, excluded []string) (cluster.Delivery, bool) {
	if isNew {
		w.read = d.Cursor
	}
	if len(excluded)+len(w.changes) > 0 {
		for _, change := range d.Changes {
			change.State = w.changes[change.Key.Path].State.Join(change.State)
			w.changes[change.Key.Path] = change
		}
		d.Changes = nil
		for path, change := range w.changes {
			if !slices.Contains(excluded, change.Key.Tenant) {
				d.Changes = append(d.Changes, change)
				delete(w.changes, path)
			}
		}
		slices.SortFunc(d.Changes, func(a, b cluster.Change) int {
			return policy.ApplyOrder(a.Key, len(a.State.Living()) == 0, b.Key, len(b.State.Living()) == 0)
		})
	}
	if len(w.changes) == 0 {
		w.stored = w.read
	}
	d.Cursor = w.stored
	return d, isNew || len(d.Changes) > 0
}
