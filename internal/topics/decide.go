package topics

import (
	"slices"
	"strconv"

	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/wal"
)

// going reports whether a key is deleted here, or on its way.
func going(e policy.Entry) bool { return isGoing(e, policy.ReadPolicies(e.Doc)) }

func isGoing(e policy.Entry, p policy.Policies) bool {
	return e.Doc == nil || p.Deleted || hold.Clearing(e.Hold)
}

// isListed reports whether a live namespace has the cluster in either list, so that it keeps its topics there.
func isListed(cluster string, namespace policy.Entry) bool {
	p := policy.ReadPolicies(namespace.Doc)
	return !isGoing(namespace, p) && p.Names(cluster)
}

// want is what a partitioned topic needs of this cluster's broker.
type want struct {
	count int // 0 for nothing
	// grown: it once had another count, so subscriptions may lack partitions.
	grown bool
}

// isBrought reports whether a znode was made from a log, as on a cluster that was rebuilt. No broker has then made its partitions, whoever wrote it first.
func isBrought(r wal.Record) bool {
	return r.Basis == nil || r.Basis.Revision == 0 && len(r.Requests) == 0
}

// wanted leaves a count that was written here to the broker that wrote it,
// unless the key is adopted.
func wanted(cluster string, key policy.Key, topic policy.Entry, listed, adopted bool) want {
	p := policy.ReadPolicies(topic.Doc)
	if key.Domain != "persistent" || isGoing(topic, p) || !listed {
		return want{}
	}
	w, living := want{count: p.Partitions}, topic.State.Living()
	var theirs, ours bool
	for _, cell := range topic.State.Cells {
		if cell.Unit != document.Unit("partitions") {
			continue
		}
		current, own := cell.Value == strconv.Itoa(w.count), cell.Stamp.Cluster() == cluster
		theirs = theirs || current && !own
		ours = ours || current && own
		w.grown = w.grown || !current || !slices.Contains(living, cell.Stamp)
	}
	if w.count < 1 || !adopted && (ours || !theirs) {
		return want{}
	}
	return w
}

// fate is what a namespace's clean-up does with a partitioned topic in it.
type fate uint8

const (
	gone    fate = iota
	awaited      // it has a clean-up of its own
	approve      // the namespace's approval covers its held delete
	remove       // the peer that deleted the namespace did not know of it
)

func fateOf(topic policy.Entry) fate {
	switch {
	case topic.Doc == nil:
		return gone
	case hold.Clearing(topic.Hold):
		return awaited
	case topic.Hold != "" && len(topic.Accepted) == 0:
		return approve
	default:
		return remove
	}
}
