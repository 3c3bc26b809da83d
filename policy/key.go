// Package policy knows what Pulsar's configuration documents mean: which
// znodes replicate, how a document splits into settings that merge, and which
// changes must wait because they could destroy topics.
package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of object that a znode holds.
type Kind uint8

// The kinds that replicate.
const (
	Tenant Kind = iota + 1
	Namespace
	PartitionedTopic
	ResourceGroup
	// ClusterRecord is a cluster, its isolation policies or a failure domain.
	ClusterRecord
	// FailoverDecision says which cluster a group of clients is to use.
	FailoverDecision
)

const (
	policiesRoot = "/admin/policies"
	topicsRoot   = "/admin/partitioned-topics"
	groupsRoot   = "/admin/resourcegroups"
	clustersRoot = "/admin/clusters"
	failoverRoot = "/geosync-failover"

	isolationPolicies = "namespaceIsolationPolicies"

	functions     = "public/functions"
	functionsPath = policiesRoot + "/" + functions
)

// Optional lists the paths that replicate, with all under them, only if opted in.
func Optional() []string { return []string{clustersRoot, functionsPath} }

// Key is a znode that replicates.
type Key struct {
	Path string
	Kind Kind
	// Tenant is empty for a resource group, a cluster record and a failover decision.
	Tenant string
	// Namespace is "tenant/namespace", or "tenant/cluster/namespace" for a
	// legacy one. It is set for namespaces and topics.
	Namespace string
	// Domain and Topic are set for topics. Topic is URL-encoded, as in Path.
	Domain, Topic string
}

// ParseKey returns the key of a path, or false if that path stays local.
func ParseKey(path string, optIn ...string) (Key, bool) {
	key, room := Key{Path: path}, make([]string, 0, 5) // on the stack
	if rest, ok := strings.CutPrefix(path, clustersRoot+"/"); ok {
		parts := segments(room, rest)
		key.Kind = ClusterRecord
		known := len(parts) == 1 || len(parts) == 2 && parts[1] == isolationPolicies || len(parts) == 3 && parts[1] == "failureDomain"
		return key, known && slices.Contains(optIn, clustersRoot)
	}
	if rest, ok := strings.CutPrefix(path, groupsRoot+"/"); ok {
		key.Kind = ResourceGroup
		return key, len(segments(room, rest)) == 1
	}
	if rest, ok := strings.CutPrefix(path, failoverRoot+"/"); ok {
		key.Kind = FailoverDecision
		return key, len(segments(room, rest)) == 1
	}
	var parts []string
	if rest, ok := strings.CutPrefix(path, policiesRoot+"/"); ok {
		switch parts = segments(room, rest); len(parts) {
		case 1:
			key.Kind = Tenant
		case 2, 3:
			key.Kind, key.Namespace = Namespace, rest
		}
	} else if rest, ok := strings.CutPrefix(path, topicsRoot+"/"); ok {
		parts = segments(room, rest)
		if n := len(parts); (n == 4 || n == 5) && (parts[n-2] == "persistent" || parts[n-2] == "non-persistent") {
			key.Kind, key.Namespace = PartitionedTopic, rest[:len(rest)-len(parts[n-2])-len(parts[n-1])-2]
			key.Domain, key.Topic = parts[n-2], parts[n-1]
		}
	}
	if key.Kind == 0 {
		return Key{}, false
	}
	key.Tenant = parts[0]
	local := key.Tenant == "pulsar" || key.Tenant == "geosync" || IsSystemTopic(key.Topic) ||
		key.Namespace == functions && !slices.Contains(optIn, functionsPath)
	return key, !local
}

// segments splits a relative path, or returns nil if ZooKeeper would refuse it.
func segments(parts []string, rest string) []string {
	for more := true; more; {
		var part string
		part, rest, more = strings.Cut(rest, "/")
		if part == "" || part == "." || part == ".." || strings.ContainsFunc(part, illegalInPath) {
			return nil
		}
		parts = append(parts, part)
	}
	return parts
}

// illegalInPath follows ZooKeeper's PathUtils, which sees a rune above the
// basic plane as two surrogates.
func illegalInPath(r rune) bool {
	return r <= 0x1f || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0
}

// IsSystemTopic reports whether brokers make a topic of this short name for
// their own use. Such topics stay local, so the data path never waits on the log.
func IsSystemTopic(name string) bool {
	switch WholeTopic(name) {
	case "__change_events", "__transaction_buffer_snapshot", "__transaction_buffer_snapshot_indexes", "__transaction_buffer_snapshot_segments":
		return true
	default:
		return strings.HasSuffix(name, "__transaction_pending_ack")
	}
}

// Parent returns the path of the key that must exist before this one, or "".
func (k Key) Parent() string {
	switch k.Kind {
	case Namespace:
		return policiesRoot + "/" + k.Tenant
	case PartitionedTopic:
		return policiesRoot + "/" + k.Namespace
	case ClusterRecord:
		if name, _, below := strings.Cut(k.Path[len(clustersRoot)+1:], "/"); below {
			return clustersRoot + "/" + name
		}
	default:
	}
	return ""
}

// Ancestors returns the paths of the tenant and the namespace above the key, from the top.
func (k Key) Ancestors() []string {
	switch k.Kind {
	case Namespace:
		return []string{k.Parent()}
	case PartitionedTopic:
		return []string{policiesRoot + "/" + k.Tenant, k.Parent()}
	default:
		return nil
	}
}

// Subtrees returns prefixes of the paths of all keys under a tenant or a namespace.
func (k Key) Subtrees() []string {
	if !k.isJoinable() {
		return nil
	}
	return []string{k.Path + "/", topicsRoot + strings.TrimPrefix(k.Path, policiesRoot) + "/"}
}

// HoldsTopics reports whether a change of this key can destroy topics.
func (k Key) HoldsTopics() bool { return k.Kind == Namespace || k.Kind == PartitionedTopic }

// Compare orders keys so that parents come before their children.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Path, other.Path))
}

// ApplyOrder orders changes so that no child is shown without its parent:
// deletes from the leaves up, then all else from the roots down.
func ApplyOrder(a Key, deletesA bool, b Key, deletesB bool) int {
	switch {
	case deletesA && deletesB:
		return b.Compare(a)
	case deletesA:
		return -1
	case deletesB:
		return 1
	default:
		return a.Compare(b)
	}
}

// Root is a subtree of the store that holds keys.
type Root struct {
	Path  string
	Depth int // how many levels below Path the deepest key lies
}

// Roots lists the subtrees that hold keys, parents first.
func Roots(optIn ...string) []Root {
	roots := []Root{{groupsRoot, 1}, {policiesRoot, 3}, {topicsRoot, 5}, {failoverRoot, 1}}
	if slices.Contains(optIn, clustersRoot) {
		roots = append(roots, Root{clustersRoot, 3})
	}
	return roots
}

// WholeTopic returns the name of the topic that a partition belongs to, and any other name as it is.
func WholeTopic(name string) string {
	const mark = "-partition-"
	at := strings.LastIndex(name, mark)
	if at < 0 {
		return name
	}
	// To Pulsar, a number with a sign or a leading zero is a part of the name.
	text := name[at+len(mark):]
	if index, err := strconv.ParseUint(text, 10, 31); err != nil || strconv.FormatUint(index, 10) != text {
		return name
	}
	return name[:at]
}
