package failover

import (
	"slices"

	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/merge"
)

// serves reports whether a broker of the cluster answers lookups under these lists.
func serves(cluster string, replication, allowed []string) bool {
	return policy.Lists{Replication: replication, Allowed: allowed}.Serves(cluster)
}

// admit returns a tenant's or a namespace's document with the cluster allowed,
// or nil if it is already. It only adds: a cluster that leaves both lists
// deletes its topics, and one that leaves replication_clusters its backlog.
func admit(key policy.Key, znode []byte, cluster string) []byte {
	units := key.Settings(znode)
	edits := merge.Units{}
	replication := document.Names(units, policy.ReplicationList)
	switch {
	case units[document.Opaque] != "":
		return nil
	case key.Kind == policy.Tenant && !slices.Contains(document.Names(units, policy.TenantList), cluster):
		edits[document.Unit(policy.TenantList, cluster)] = document.Member
	case key.Kind == policy.Namespace && !serves(cluster, replication, document.Names(units, policy.AllowedList)):
		// A cluster that replicates and is not allowed would stop serving.
		for _, name := range append(replication, cluster) {
			edits[document.Unit(policy.AllowedList, name)] = document.Member
		}
	default:
		return nil
	}
	return key.Edited(znode, edits)
}

// soleReplica returns a namespace's document with the cluster in place of its only replication cluster,
// which stays allowed and so keeps its topics. It is nil where that is not what the lists have.
func soleReplica(key policy.Key, znode []byte, cluster string) []byte {
	lists := policy.ReadPolicies(znode).Lists
	if key.Kind != policy.Namespace || len(lists.Replication) != 1 || lists.Replication[0] == cluster || !slices.Contains(lists.Allowed, lists.Replication[0]) {
		return nil
	}
	return key.Edited(znode, merge.Units{
		document.Unit(policy.ReplicationList, lists.Replication[0]): "", document.Unit(policy.ReplicationList, cluster): document.Member,
	})
}

// admission returns the edit that lets a cluster's brokers take the clients, which is nil for no change.
func admission(cluster string, unloadsUnlisted bool) func(policy.Key, []byte) []byte {
	return func(key policy.Key, znode []byte) []byte {
		after := admit(key, znode, cluster)
		if after != nil {
			znode = after
		}
		if alone := soleReplica(key, znode, cluster); alone != nil && unloadsUnlisted {
			return alone
		}
		return after
	}
}
