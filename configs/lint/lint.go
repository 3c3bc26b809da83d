// Package lint works out, from the configuration alone, where keys flow and
// which parts of the file cannot do what they seem to.
package lint

import (
	"cmp"
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/policy"
)

// edge is a link as people write it.
type edge struct {
	cluster.Link
	twoWay bool
}

// edges joins the two directions that have the same filter.
func edges(graph cluster.Graph) []edge {
	var edges []edge
	places := map[string]int{}
	for _, link := range graph {
		at, linked := places[cluster.Link{From: link.To, To: link.From}.String()]
		if linked && edges[at].Filter.Fingerprint() == link.Filter.Fingerprint() {
			edges[at].twoWay = true
		} else {
			places[link.String()] = len(edges)
			edges = append(edges, edge{Link: link})
		}
	}
	return edges
}

// excludedBy returns the first exclude that takes a key out, or "".
func excludedBy(filter cluster.Filter, key policy.Key) string {
	if at := slices.IndexFunc(filter.Exclude, key.Under); at >= 0 {
		return filter.Exclude[at]
	}
	return ""
}

// rule names what decides whether a key that replicates passes a filter.
func rule(filter cluster.Filter, key policy.Key) string {
	switch glob := excludedBy(filter, key); {
	case key.Kind.IsControl():
		return "filters no failover decision"
	case slices.Contains(filter.Without, key.Kind):
		return "leaves out " + key.Kind.Name()
	case glob != "":
		return "excludes " + glob
	case len(filter.Include)+len(filter.Exclude) == 0:
		return "has no globs"
	case key.Tenant == "":
		return "applies no globs to " + key.Kind.Name()
	case len(filter.Include) == 0:
		return "has no exclude that matches"
	}
	if at := slices.IndexFunc(filter.Include, key.Under); at >= 0 {
		return "includes " + filter.Include[at]
	}
	for _, glob := range filter.Include {
		if (cluster.Filter{Include: []string{glob}, OptIn: filter.OptIn}).Allows(key) {
			return "includes " + glob + ", which takes its tenant along"
		}
	}
	return "has no include that matches"
}

// KindNames lists the kinds that a filter lets through.
func KindNames(filter cluster.Filter) []string {
	names := []string{}
	for _, kind := range policy.FilteredKinds() {
		if !slices.Contains(filter.Without, kind) && replicates(kind, filter.OptIn) {
			names = append(names, kind.Name())
		}
	}
	return names
}

func replicates(kind policy.Kind, optIn []string) bool {
	return kind != policy.ClusterRecord || slices.ContainsFunc(globalKeys(optIn), func(key policy.Key) bool { return key.Kind == kind })
}

// Describe says in a few words what a filter lets through, or "" for everything.
func Describe(filter cluster.Filter) string {
	var parts []string
	globs := strings.Join(filter.Include, ", ")
	if len(filter.Exclude) > 0 {
		globs = cmp.Or(globs, "everything") + " except " + strings.Join(filter.Exclude, ", ")
	}
	if globs != "" {
		parts = append(parts, globs)
	}
	if kinds := KindNames(filter); len(kinds) == 0 {
		return "nothing"
	} else if len(filter.Without) > 0 {
		parts = append(parts, "only "+strings.Join(kinds, ", "))
	}
	return strings.Join(parts, "; ")
}
