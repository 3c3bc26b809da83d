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

const (
	functions     = "public/functions"
	functionsPath = policiesRoot + "/" + functions
)

// Optional lists the paths that replicate, with all under them, only if opted in.
func Optional() []string { return optional }

var optional = func() (paths []string) {
	for _, row := range kindRows {
		if row.optional {
			paths = append(paths, row.Path)
		}
	}
	return slices.Clip(append(paths, functionsPath))
}()

// Key is a znode that replicates, or something that is mirrored.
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
	// Part is a subscription's name, encoded like Topic, or the scope of a topic's policies.
	Part string
}

// ParseKey returns the key of a path, or false if that path stays local.
func ParseKey(path string, optIn ...string) (Key, bool) {
	kind, below := kindOf(path)
	if kind == 0 {
		return Key{}, false
	}
	key, row := Key{Path: path, Kind: kind}, &kindRows[kind]
	if !row.tenanted {
		return key, !row.optional || slices.Contains(optIn, row.Path)
	}
	key.Tenant = below.parts[0]
	rest := path[len(row.Path)+1:]
	switch {
	case kind == Namespace:
		key.Namespace = rest
	case row.mirrored:
		key.Domain, key.Topic, key.Part = below.parts[2], below.parts[3], below.parts[4]
		key.Namespace = rest[:len(below.parts[0])+1+len(below.parts[1])]
	case row.parent == Namespace:
		key.Domain, key.Topic = below.parts[below.count-2], below.parts[below.count-1]
		key.Namespace = rest[:len(rest)-len(key.Domain)-len(key.Topic)-2]
	}
	local := key.Tenant == "pulsar" || key.Tenant == "geosync" || IsSystemTopic(key.Topic) ||
		key.Namespace == functions && !slices.Contains(optIn, functionsPath)
	return key, !local
}

// segments is the parts of a relative path. An array keeps them off the heap.
type segments struct {
	parts [5]string
	count int
}

// segmentsOf returns no segments for a path that is deeper than any key, or that ZooKeeper would refuse.
func segmentsOf(rest string) (s segments) {
	for _, r := range rest {
		if illegalInPath(r) {
			return segments{}
		}
	}
	for part := range strings.SplitSeq(rest, "/") {
		if s.count == len(s.parts) || part == "" || part == "." || part == ".." {
			return segments{}
		}
		s.parts[s.count] = part
		s.count++
	}
	return s
}

// illegalInPath follows ZooKeeper's PathUtils, which sees a rune above the
// basic plane as two surrogates.
func illegalInPath(r rune) bool {
	return r <= 0x1f || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0
}

// PolicyTopic is where brokers keep the policies of a namespace's topics.
const PolicyTopic = "__change_events"

// IsSystemTopic reports whether brokers make a topic of this short name for
// their own use. Such topics stay local, so the data path never waits on the log.
func IsSystemTopic(name string) bool {
	switch WholeTopic(name) {
	case PolicyTopic, "__transaction_buffer_snapshot", "__transaction_buffer_snapshot_indexes", "__transaction_buffer_snapshot_segments":
		return true
	default:
		return strings.HasSuffix(name, "__transaction_pending_ack")
	}
}

// Parent returns the path of the key that must exist before this one, or "".
func (k Key) Parent() string {
	switch {
	case kindRows[k.Kind].parent == Tenant:
		return policiesRoot + "/" + k.Tenant
	case kindRows[k.Kind].parent == Namespace:
		return policiesRoot + "/" + k.Namespace
	case k.Kind == ClusterRecord:
		if name, _, below := strings.Cut(k.Path[len(clustersRoot)+1:], "/"); below {
			return clustersRoot + "/" + name
		}
	}
	return ""
}

// Pins returns the path of the key that cannot go while this one is shown, or "".
func (k Key) Pins() string {
	if kindRows[k.Kind].loose {
		return ""
	}
	return k.Parent()
}

// Ancestors returns the paths of the tenant and the namespace above the key, from the top.
func (k Key) Ancestors() []string {
	switch kindRows[k.Kind].parent {
	case Tenant:
		return []string{k.Parent()}
	case Namespace:
		return []string{policiesRoot + "/" + k.Tenant, k.Parent()}
	default:
		return nil
	}
}

// Subtrees returns prefixes of the paths of all keys under a tenant or a namespace.
func (k Key) Subtrees() []string {
	if !k.IsJoinable() {
		return nil
	}
	var prefixes []string
	for _, row := range kindRows {
		if row.tenanted {
			prefixes = append(prefixes, row.Path+strings.TrimPrefix(k.Path, policiesRoot)+"/")
		}
	}
	return slices.Compact(prefixes)
}

// TopicsPrefix returns how the paths of a namespace's partitioned topics start.
func (k Key) TopicsPrefix() string { return topicsRoot + "/" + k.Namespace + "/" }

// IsFirstMetadata reports whether `pulsar initialize-cluster-metadata` writes the key.
func (k Key) IsFirstMetadata() bool {
	return k.Kind == ClusterRecord || k.Kind == Tenant && k.Tenant == "public" || k.Kind == Namespace && k.Namespace == "public/default"
}

// HoldsTopics reports whether a change of this key can destroy topics.
func (k Key) HoldsTopics() bool { return k.Kind == Namespace || k.Kind == PartitionedTopic }

// Compare orders keys so that parents come before their children.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), strings.Compare(k.Path, other.Path))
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
