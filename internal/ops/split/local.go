package split

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/merge"
)

const (
	root = "/admin"
	// depth reaches a legacy namespace's partitioned topics.
	depth = 6
	flags = root + "/flags/"
)

// elsewhere has what belongs to a cluster's local store, which may have the same root.
var elsewhere = []string{root + "/local-policies", root + "/configuration"}

// local is a key, or a part of one, that no link carries.
type local struct {
	policy.Key
	// part picks the settings, and is nil for the whole key.
	part func(unit string) bool
	// lists is the field in which the log's own tenant or namespace names its cluster.
	lists string
}

// localAt returns what of a path is local on either cluster, if anything.
func localAt(path string, scopes ...policy.Scope) (local, bool) {
	key, replicates := policy.ParseKey(path, scopes[0].OptIn...)
	key.Path = path
	isElsewhere := slices.ContainsFunc(elsewhere, func(tree string) bool { return strings.HasPrefix(path+"/", tree+"/") })
	isKept := func(unit string) bool {
		return slices.ContainsFunc(scopes, func(s policy.Scope) bool { return policy.Place{Key: key, Scope: s}.Keeps(unit) })
	}
	switch {
	case !strings.HasPrefix(path, root+"/"), isElsewhere, path == admin.BeaconPath:
		return local{}, false
	case path == admin.LogTenantKey:
		return local{key, isNoList, policy.TenantList}, true
	case path == admin.LogNamespaceKey:
		return local{key, isNoList, policy.ReplicationList}, true
	case !replicates:
		return local{Key: key}, true
	case key.Kind == policy.Namespace:
		return local{Key: key, part: isKept}, slices.ContainsFunc(namespaceFields, func(name string) bool { return isKept("/" + name) })
	default:
		return local{}, false
	}
}

var namespaceFields = policy.NamespaceFields()

func isNoList(unit string) bool {
	path := document.Path(unit)
	return len(path) == 0 || !slices.Contains([]string{policy.TenantList, policy.ReplicationList, policy.AllowedList}, path[0])
}

// versions is a key in both stores, and as both last had it. Nil is no key.
type versions struct{ base, shared, own []byte }

func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// settle returns what each is to be. A delete wins over an edit, and with no base, the shared store wins.
func (l local) settle(v versions, cluster string) versions {
	if l.part != nil {
		return l.settlePart(v, cluster)
	}
	merged := v.shared
	switch {
	case same(v.shared, v.own), same(v.own, v.base):
	case same(v.shared, v.base):
		merged = v.own
	case v.base == nil:
	case v.shared == nil || v.own == nil:
		merged = nil
	default:
		merged = l.Edited(v.shared, l.Settings(v.base).Diff(l.Settings(v.own)))
	}
	return versions{merged, merged, merged}
}

func (l local) settlePart(v versions, cluster string) versions {
	if v.own == nil && v.shared != nil && l.lists != "" {
		named := l.settings(v.shared).With(merge.Units{document.Unit(l.lists, cluster): document.Member})
		v.base = nil
		v.own = l.Edited(v.shared, l.Settings(v.shared).Diff(named))
	}
	if v.own == nil || v.shared == nil { // a link makes and deletes it
		return versions{nil, v.shared, v.own}
	}
	merged := l.settings(v.shared)
	if v.base != nil {
		merged = merged.With(l.settings(v.base).Diff(l.settings(v.own)))
	}
	set := func(doc []byte) []byte { return l.Edited(doc, l.settings(doc).Diff(merged)) }
	return versions{set([]byte("{}")), set(v.shared), set(v.own)}
}

func (l local) settings(doc []byte) merge.Units {
	units := l.Settings(doc)
	maps.DeleteFunc(units, func(unit, _ string) bool { return !l.part(unit) })
	return units
}
