// Package concern makes a write wait until enough peers have it in their logs.
// Peers send no acknowledgement: every sidecar reads their logs to see, so the
// in-sync set survives a takeover. It keeps the stamps of each key with a concern in memory.
package concern

import (
	"slices"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/canary"
)

// Rules are one cluster's write concerns, and where its writes flow.
type Rules struct {
	Cluster  string
	Concerns []cluster.Concern
	Graph    cluster.Graph
}

// Quorum is a key's concern: Need of the Peers that it flows to must have it.
type Quorum struct {
	Need  int
	Peers []string
}

// For returns the zero Quorum for a key whose writes wait for nobody.
func (r Rules) For(key policy.Key) Quorum {
	// A broker has acknowledged a mirrored change before geosync learns of it.
	covers := func(c cluster.Concern) bool {
		return !key.Kind.IsMirrored() && slices.ContainsFunc(c.Namespaces, key.Under)
	}
	at := slices.IndexFunc(r.Concerns, covers)
	// A drill cuts its canary off, which must not put a peer out of sync.
	if at < 0 || r.Concerns[at].Peers == cluster.LocalConcern || canary.Is(key.Tenant) {
		return Quorum{}
	}
	peers := r.Graph.Carrying(key).Downstream(r.Cluster)
	if need := r.Concerns[at].Need(len(peers)); need > 0 {
		return Quorum{need, peers}
	}
	return Quorum{}
}

// Peers returns the clusters whose logs the rules need read.
func (r Rules) Peers() []string {
	if len(r.Filter().Include) == 0 {
		return nil
	}
	return r.Graph.Downstream(r.Cluster)
}

// Filter allows every key that has a concern, and few others.
func (r Rules) Filter() cluster.Filter {
	filter := cluster.Filter{OptIn: policy.Optional()}
	for _, c := range r.Concerns {
		if c.Peers != cluster.LocalConcern {
			filter.Include = append(filter.Include, c.Namespaces...)
		}
	}
	return filter
}
