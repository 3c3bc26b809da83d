package policy

import (
	"slices"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// Danger says how a change of the znode could destroy or hide topics on this
// cluster, or returns "". Nil is no znode.
func (p Place) Danger(before, after []byte) string {
	old, next := p.Key.shape().Read(before), p.Key.shape().Read(after)
	switch {
	case p.Key.Kind == TopicPolicies && p.Leaves(before, after):
		return "takes " + p.Cluster + " out of its topic's clusters"
	case !old.Exists() || !p.Key.HoldsTopics():
		return ""
	case !next.Exists():
		return "deletes it"
	case p.Leaves(before, after):
		return "takes " + p.Cluster + " out of its cluster lists"
	case p.lowersPartitions(old, next):
		return "lowers its partition count"
	default:
		return ""
	}
}

// Leaves reports whether a change takes this cluster out of both of the lists that keep its topics.
func (p Place) Leaves(before, after []byte) bool {
	if p.Key.Kind == TopicPolicies {
		return p.inForce(before).Names(p.Cluster) && !p.inForce(after).Names(p.Cluster)
	}
	return p.Key.Kind == Namespace && after != nil && p.isListed(p.Key.shape().Read(before)) && !p.isListed(p.Key.shape().Read(after))
}

// WasDropped reports, without reading a document, whether a write has taken this cluster out of a list.
func (p Place) WasDropped(e Entry) bool {
	cells := slices.Concat(e.State.Of(document.Unit(replication, p.Cluster)), e.State.Of(document.Unit(allowed, p.Cluster)))
	return p.hasLocalLists() || slices.ContainsFunc(cells, func(cell merge.Cell) bool { return cell.Value == "" })
}

func (p Place) lowersPartitions(old, next document.Doc) bool {
	count := document.Unit(partitions)
	return p.Key.Safety(count, next.Units[count]) < p.Key.Safety(count, old.Units[count])
}
