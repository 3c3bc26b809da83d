package policy

import (
	"bytes"
	"path"
	"slices"
	"strconv"
	"strings"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Need is a kind of thing that a namespace can refer to, and each cluster must have for itself.
type Need string

// The needs.
const (
	NeedsRecord  Need = "cluster"
	NeedsGroup   Need = "resource group"
	NeedsFilter  Need = "entry filter"
	NeedsBookies Need = "bookies"
	NeedsStorage Need = "storage class"
)

// referrers names the fields that wait with each.
var referrers = map[Need][]string{
	NeedsRecord: clusterLists, NeedsGroup: {resourceGroup}, NeedsFilter: {entryFilters},
	NeedsBookies: {persistence}, NeedsStorage: {persistence},
}

// Reference is one such thing. The name of bookies is their number.
type Reference struct {
	Need Need   `json:"need"`
	Name string `json:"name"`
}

// needs returns what a cluster must have to serve a namespace.
func (p Policies) needs(cluster string, replicated bool) (all []Reference) {
	if !p.Names(cluster) {
		return nil
	}
	// A broker that has started no replicator starts none for a list of one.
	if replicated || len(p.Replication) > 1 {
		for _, name := range minus(p.Replication, []string{cluster}) {
			all = append(all, Reference{NeedsRecord, name})
		}
	}
	if p.ResourceGroup != "" {
		all = append(all, Reference{NeedsGroup, p.ResourceGroup})
	}
	for name := range strings.SplitSeq(p.EntryFilters.Names, ",") {
		name = strings.TrimSpace(name)
		if name != "" {
			all = append(all, Reference{NeedsFilter, name})
		}
	}
	if p.Persistence.Bookies > 1 {
		all = append(all, Reference{NeedsBookies, strconv.Itoa(p.Persistence.Bookies)})
	}
	if class := p.Persistence.StorageClass; class != "" && class != "bookkeeper" {
		all = append(all, Reference{NeedsStorage, class})
	}
	return all
}

// NewReferences returns what a change of a znode makes this cluster need.
func (p Place) NewReferences(before, after []byte) []Reference {
	if p.Key.Kind == Tenant {
		return p.newRecords(ReadPolicies(before).TenantClusters, ReadPolicies(after).TenantClusters)
	}
	old := p.inForce(before)
	replicated := old.Names(p.Cluster) && len(old.Replication) > 1
	had := old.needs(p.Cluster, false)
	return slices.DeleteFunc(p.inForce(after).needs(p.Cluster, replicated), func(r Reference) bool { return slices.Contains(had, r) })
}

// newRecords: a broker refuses every edit of a tenant that names a cluster which it does not know, even a revocation.
func (p Place) newRecords(before, after []string) (all []Reference) {
	if !slices.Contains(after, p.Cluster) {
		return nil
	}
	for _, name := range minus(minus(after, before), []string{p.Cluster}) {
		all = append(all, Reference{NeedsRecord, name})
	}
	return all
}

// lacks asks about what the brokers did not have when they last said.
func (d *decision) lacks(r Reference) bool {
	if d.facts.Brokers.Has(r) {
		return false
	}
	d.asked.References = append(d.asked.References, r)
	return slices.Contains(d.facts.Missing, r)
}

// withoutUnknown returns a tenant less the new clusters that this one has no record of.
func (d *decision) withoutUnknown(next document.Doc) (_ document.Doc, reason string) {
	for _, r := range d.NewReferences(d.shown.Data, next.Data) {
		if d.lacks(r) {
			next = d.Key.shape().Render(next.Units.With(merge.Units{document.Unit(TenantList, r.Name): ""}), next.Data)
			reason = hold.Missing
		}
	}
	return next, reason
}

// unresolved returns the fields of next that refer to something that this cluster lacks.
func (d *decision) unresolved(next document.Doc) (waiting []string) {
	if !d.isListed(next) || !differIn(d.shown, next, replication, allowed, resourceGroup, entryFilters, persistence) {
		return nil
	}
	for _, r := range d.NewReferences(d.shown.Data, next.Data) {
		if d.lacks(r) {
			waiting = append(waiting, referrers[r.Need]...)
		}
	}
	return waiting
}

// IsReferredTo reports whether a namespace can need this key.
func (k Key) IsReferredTo() bool {
	return k.Kind == ResourceGroup || k.Kind == ClusterRecord && k.Parent() == ""
}

// IsNeededBy reports whether a namespace's znode has the cluster need this key.
func (k Key) IsNeededBy(znode []byte, cluster string) bool {
	if !bytes.Contains(znode, []byte(path.Base(k.Path))) {
		return false
	}
	return slices.ContainsFunc(ReadPolicies(znode).needs(cluster, false), func(r Reference) bool { return r.Path() == k.Path })
}

// Path returns the znode of a cluster's record or a resource group, and otherwise "".
func (r Reference) Path() string {
	switch r.Need {
	case NeedsRecord:
		return clustersRoot + "/" + r.Name
	case NeedsGroup:
		return groupsRoot + "/" + r.Name
	default:
		return ""
	}
}
