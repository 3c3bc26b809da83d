package policy

import (
	"slices"
	"strings"
)

// Kind is the type of object that a key holds.
type Kind uint8

// The kinds that replicate, parents first. Checkpoints store their count, and
// filters' fingerprints their numbers, so a new one goes at the end.
const (
	Tenant Kind = iota + 1
	Namespace
	PartitionedTopic
	ResourceGroup
	// ClusterRecord is a cluster, its isolation policies or a failure domain.
	ClusterRecord
	// FailoverDecision says which cluster a group of clients is to use.
	FailoverDecision
	// TopicPolicies is a topic's global policies, where brokers keep those in the configuration store.
	TopicPolicies
	// PlainTopic and the kinds after it are mirrored: Pulsar keeps them outside the configuration store.
	PlainTopic
	// OwnPolicies is one scope of a topic's policies.
	OwnPolicies
	// Schemas is all versions of a topic's schema.
	Schemas
	// Subscription is a durable one, of a plain topic or of one partition.
	Subscription
	// LastKind is the newest kind that this release knows.
	LastKind Kind = iota
)

const (
	policiesRoot      = "/admin/policies"
	topicsRoot        = "/admin/partitioned-topics"
	groupsRoot        = "/admin/resourcegroups"
	clustersRoot      = "/admin/clusters"
	topicPoliciesRoot = "/admin/topic-policies/global"
	failoverRoot      = "/geosync-failover"
	mirrorRoot        = "/geosync-mirror"

	isolationPolicies = "namespaceIsolationPolicies"
)

// kindRow is what there is to know of a kind. Its fields are in documents.
type kindRow struct {
	name string // as the configuration file spells it
	Root
	// matches reports whether the segments of a path below the root name such a key.
	matches func(segments) bool
	parent  Kind // of the key that it lies under, if that is of another kind
	loose   bool // brokers delete its parent and leave it
	// tenanted keys start with a tenant's name, and filters' globs apply to them.
	tenanted bool
	optional bool // it replicates only if its root is opted in
	// control keys are geosync's own, and steer all clusters alike. They cross every
	// link, wait for no operator, and are never restored. The newest write wins whole.
	control bool
	// mirrored keys have no znode. The log has what the broker was seen to have, and the mirror makes it follow.
	mirrored bool
}

var kindRows = [LastKind + 1]kindRow{
	Tenant:           {name: "tenants", Root: Root{policiesRoot, 1}, matches: counts(1), tenanted: true},
	Namespace:        {name: "namespaces", Root: Root{policiesRoot, 3}, matches: counts(2, 3), parent: Tenant, tenanted: true},
	PartitionedTopic: {name: "partitionedTopics", Root: Root{topicsRoot, 5}, matches: namesTopic, parent: Namespace, tenanted: true},
	ResourceGroup:    {name: "resourceGroups", Root: Root{groupsRoot, 1}, matches: counts(1)},
	ClusterRecord:    {name: "clusterRecords", Root: Root{clustersRoot, 3}, matches: namesClusterRecord, optional: true},
	FailoverDecision: {name: "failoverDecisions", Root: Root{failoverRoot, 1}, matches: counts(1), control: true},
	TopicPolicies:    {name: "globalTopicPolicies", Root: Root{topicPoliciesRoot, 4}, matches: namesTopic, parent: Namespace, loose: true, tenanted: true},
	PlainTopic:       mirrored("topics", 4),
	OwnPolicies:      mirrored("topicPolicies", 5),
	Schemas:          mirrored("schemas", 4),
	Subscription:     mirrored("subscriptions", 5),
}

// mirrored paths are TENANT/NAMESPACE/persistent/TOPIC, and perhaps a part of that topic.
func mirrored(name string, depth int) kindRow {
	return kindRow{
		name: name, Root: Root{mirrorRoot + "/" + name, depth}, parent: Namespace, loose: true, tenanted: true, mirrored: true,
		matches: func(s segments) bool { return s.count == depth && s.parts[2] == "persistent" },
	}
}

func counts(allowed ...int) func(segments) bool {
	return func(s segments) bool { return slices.Contains(allowed, s.count) }
}

func namesTopic(s segments) bool {
	if s.count != 4 && s.count != 5 {
		return false
	}
	domain := s.parts[s.count-2]
	return domain == "persistent" || domain == "non-persistent"
}

func namesClusterRecord(s segments) bool {
	return s.count == 1 || s.count == 2 && s.parts[1] == isolationPolicies || s.count == 3 && s.parts[1] == "failureDomain"
}

// RecordOf returns the cluster whose record a key is. Its isolation policies and failure domains are none.
func (k Key) RecordOf() (cluster string, ok bool) {
	cluster, ok = strings.CutPrefix(k.Path, clustersRoot+"/")
	return cluster, ok && !strings.Contains(cluster, "/")
}

// kindOf returns a path's kind and its segments below that kind's root, or 0.
func kindOf(path string) (Kind, segments) {
	for kind := Tenant; kind <= LastKind; kind++ {
		row := &kindRows[kind]
		rest, found := strings.CutPrefix(path, row.Path)
		if !found || !strings.HasPrefix(rest, "/") {
			continue
		}
		if below := segmentsOf(rest[1:]); row.matches(below) {
			return kind, below
		}
	}
	return 0, segments{}
}

// Name returns the configuration file's name for the kind.
func (k Kind) Name() string { return kindRows[k].name }

// IsControl reports whether such keys are geosync's own, and pass all filters and holds.
func (k Kind) IsControl() bool { return kindRows[k].control }

// IsMirrored reports whether such keys stand for something that is not in the configuration store.
func (k Kind) IsMirrored() bool { return kindRows[k].mirrored }

// IsTopicPolicies reports whether such a key overrides its namespace's policies for one topic.
func (k Kind) IsTopicPolicies() bool { return k == TopicPolicies || k == OwnPolicies }

// MirroredKinds lists those, in the order in which they are copied.
func MirroredKinds() []Kind { return []Kind{PlainTopic, OwnPolicies, Schemas, Subscription} }

// Under returns what starts the path of each key of this kind in a namespace.
func (k Kind) Under(namespace string) string {
	return kindRows[k].Path + "/" + namespace + "/persistent/"
}

// Within reports whether a kind is another, or lies under it.
func (k Kind) Within(other Kind) bool {
	return k != 0 && (k == other || kindRows[k].parent.Within(other))
}

// FilteredKinds lists every kind that a filter can name, parents first.
func FilteredKinds() (all []Kind) {
	for kind := Tenant; kind <= LastKind; kind++ {
		if !kind.IsControl() {
			all = append(all, kind)
		}
	}
	return all
}

// Root is a subtree of the store that holds keys.
type Root struct {
	Path  string
	Depth int // how many levels below Path the deepest key lies
}

// Roots lists the subtrees of the store that hold keys.
func Roots(optIn ...string) (roots []Root) {
	for _, row := range kindRows[Tenant:] {
		shared := slices.IndexFunc(roots, func(root Root) bool { return root.Path == row.Path })
		switch {
		case row.mirrored, row.optional && !slices.Contains(optIn, row.Path):
		case shared >= 0:
			roots[shared].Depth = max(roots[shared].Depth, row.Depth)
		default:
			roots = append(roots, row.Root)
		}
	}
	return roots
}

// KindNames returns the names that the configuration has for some kinds.
func KindNames(kinds []Kind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.Name()
	}
	return names
}
