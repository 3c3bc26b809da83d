package lint

import (
	"cmp"
	"slices"
	"strings"

	"geosync/policy"
	"geosync/policy/keyname"
)

// reserved tells apart the names that never replicate, or only if opted in.
var reserved = [][]string{{"pulsar", "geosync", ".", "..", "*/.", "*/.."}, {"public/functions"}}

// examples returns keys that replicate and lie under a glob. For any such key,
// it has one of the same kind that each of the lists treats alike, so what
// holds for the examples holds for every key.
func (s *search) examples(under string, lists [][]string, optIn []string) ([]policy.Key, error) {
	s.steps = 0
	lists = slices.Concat([][]string{{under}}, reserved, lists)
	tenants, err := s.names(tenantGroups(lists))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, tenant := range tenants {
		namespaces, err := s.names(namespaceGroups(lists, tenant))
		if err != nil {
			return nil, err
		}
		names = append(names, tenant)
		for _, namespace := range namespaces {
			names = append(names, tenant+"/"+namespace, "persistent://"+tenant+"/"+namespace+"/x",
				"/admin/topic-policies/global/"+tenant+"/"+namespace+"/persistent/x")
		}
	}
	return slices.DeleteFunc(keys(names, optIn), func(key policy.Key) bool { return !key.Under(under) }), nil
}

// keys drops the names that do not replicate.
func keys(names, optIn []string) []policy.Key {
	var keys []policy.Key
	for _, name := range names {
		if key, err := keyname.Parse(name, optIn...); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// globalKeys has a key of each kind that belongs to no tenant.
func globalKeys(optIn []string) []policy.Key {
	return keys([]string{"/admin/resourcegroups/x", "/admin/clusters/x"}, optIn)
}

// tenantGroups joins the tenant parts of a list's globs that go on alike.
func tenantGroups(lists [][]string) [][]string {
	var groups [][]string
	for _, list := range lists {
		index := map[string]int{}
		for _, glob := range list {
			tenant, namespace, _ := strings.Cut(glob, "/")
			if _, ok := index[namespace]; !ok {
				index[namespace] = len(groups)
				groups = append(groups, nil)
			}
			groups[index[namespace]] = append(groups[index[namespace]], tenant)
		}
	}
	return groups
}

// namespaceGroups returns what each list says of one tenant's namespaces.
func namespaceGroups(lists [][]string, tenant string) [][]string {
	groups := make([][]string, len(lists))
	for i, list := range lists {
		for _, glob := range list {
			if first, namespace, _ := strings.Cut(glob, "/"); matches(first, tenant) {
				groups[i] = append(groups[i], cmp.Or(namespace, "*"))
			}
		}
	}
	return groups
}
