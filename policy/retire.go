package policy

import (
	"encoding/json"
	"errors"
	"slices"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// ErrNoOtherCluster means that a key would be left with no cluster.
var ErrNoOtherCluster = errors.New("it has no other cluster")

// MayNameClusters reports whether Without can change a key under a root.
func MayNameClusters(root Root) bool {
	return slices.Contains([]string{policiesRoot, clustersRoot, topicPoliciesRoot}, root.Path)
}

// Without returns a document that no longer names a cluster. With an error, that is no fit one.
func (k Key) Without(doc []byte, cluster string) ([]byte, error) {
	units, edits := k.Settings(doc), merge.Units{}
	for _, name := range slices.Concat(clusterLists, rateLimits, []string{TenantList, topicNames[replication]}) {
		if unit := document.Unit(name, cluster); units[unit] != "" {
			edits[unit] = ""
		}
	}
	var peers []string
	if json.Unmarshal([]byte(units[document.Unit(peerClusters)]), &peers) == nil && slices.Contains(peers, cluster) {
		others, _ := json.Marshal(minus(peers, []string{cluster})) // strings always encode
		edits[document.Unit(peerClusters)] = string(others)
	}
	left := units.With(edits)
	isEmptied := func(name string) bool {
		return units[document.Unit(name, cluster)] != "" && len(document.Names(left, name)) == 0
	}
	var err error
	switch standbys := document.Names(left, allowed); {
	case isEmptied(replication) && len(standbys) > 0:
		// A single replication cluster starts no geo-replication, whichever it is.
		edits[document.Unit(replication, standbys[0])] = document.Member
	case isEmptied(replication), isEmptied(allowed) && len(document.Names(left, replication)) == 0, isEmptied(TenantList), isEmptied(topicNames[replication]):
		err = ErrNoOtherCluster
	}
	return k.Edited(doc, edits), err
}
