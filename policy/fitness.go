package policy

import (
	"fmt"
	"maps"
	"slices"
)

// Faults says why a broker would not serve a namespace with these lists.
func (l Lists) Faults() (faults []string) {
	if len(l.Replication)+len(l.Allowed) == 0 {
		faults = append(faults, replication+" must name a cluster")
	}
	for _, name := range l.Replication {
		if !l.Serves(name) {
			faults = append(faults, fmt.Sprintf("%s names %q, and %s does not", replication, name, allowed))
		}
	}
	return faults
}

// Refused says why the admin API would refuse these policies. A merge can give
// a document that no single admin call would have.
func (p Policies) Refused() (faults []string) {
	if p.Retention == nil {
		return nil
	}
	size, seconds := p.Retention.Megabytes*(1<<20), p.Retention.Minutes*60
	for _, name := range slices.Sorted(maps.Keys(p.Quotas)) {
		if quota := p.Quotas[name]; size > 0 && quota.bytes() >= size || seconds > 0 && quota.Seconds >= seconds {
			faults = append(faults, fmt.Sprintf("retention is not above the backlog quota %q; raise the one or lower the other", name))
		}
	}
	return faults
}
