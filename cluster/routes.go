package cluster

import (
	"slices"
	"strings"

	"geosync/policy"
)

// Route is the clusters that a change passes, from its origin on.
type Route []string

func (r Route) String() string { return strings.Join(r, " -> ") }

func (g Graph) where(keep func(Link) bool) Graph {
	kept := Graph{}
	for _, link := range g {
		if keep(link) {
			kept = append(kept, link)
		}
	}
	return kept
}

// Carrying returns the links that a key crosses.
func (g Graph) Carrying(key policy.Key) Graph {
	return g.where(func(link Link) bool { return link.Filter.Allows(key) })
}

func (g Graph) reversed() Graph {
	reversed := make(Graph, len(g))
	for i, link := range g {
		reversed[i] = Link{From: link.To, To: link.From, Filter: link.Filter}
	}
	return reversed
}

// sources returns, for each cluster, those that it reads from, in the graph's order.
func (g Graph) sources() map[string][]string {
	sources := map[string][]string{}
	for _, link := range g {
		sources[link.To] = append(sources[link.To], link.From)
	}
	return sources
}

// Downstream returns the other clusters that links lead to from one, nearest first.
func (g Graph) Downstream(from string) []string { return g.reversed().Upstream(from) }

// Upstream returns the other clusters from which links lead to one, nearest first.
func (g Graph) Upstream(to string) []string {
	found, _ := g.walk(to, "")
	return found[1:]
}

// walk returns a cluster and those upstream of it, nearest first, and the next step from each.
func (g Graph) walk(to, avoid string) (found []string, next map[string]string) {
	sources := g.sources()
	found, next = []string{to}, map[string]string{to: ""}
	for i := 0; i < len(found); i++ {
		for _, from := range sources[found[i]] {
			if _, seen := next[from]; !seen && from != avoid {
				found = append(found, from)
				next[from] = found[i]
			}
		}
	}
	return found, next
}

// Mutual returns the other clusters that are both upstream and downstream of one.
func (g Graph) Mutual(name string) []string {
	downstream := g.Downstream(name)
	return slices.DeleteFunc(g.Upstream(name), func(peer string) bool { return !slices.Contains(downstream, peer) })
}

// RoutesTo returns a shortest route from each cluster that has one, without
// passing the cluster to avoid.
func (g Graph) RoutesTo(to, avoid string) map[string]Route {
	found, next := g.walk(to, avoid)
	routes := make(map[string]Route, len(found))
	for _, from := range found {
		routes[from] = append(Route{from}, routes[next[from]]...)
	}
	return routes
}

// Between returns a shortest route between two clusters, or nil.
func (g Graph) Between(from, to string) Route { return g.RoutesTo(to, "")[from] }

// Rounds returns the links that must catch up, round after round, for a cluster
// to have all that flows to it. A round's links can catch up side by side.
func (g Graph) Rounds(to string) []Graph {
	open := g.where(func(link Link) bool { return link.Filter.IsOpen() }).RoutesTo(to, "")
	// A cluster with an unfiltered route needs no other. From the rest, any link may be some key's only way.
	needed := slices.DeleteFunc(slices.Clone(g), func(link Link) bool {
		route := open[link.From]
		return link.From == to || route != nil && route[1] != link.To
	})
	var rounds []Graph
	round := needed.Into(to)
	for range len(g.RoutesTo(to, "")) - 1 { // no route is longer
		if len(round) == 0 {
			break
		}
		later := round
		rounds = append(rounds, round)
		round = needed.where(func(link Link) bool {
			return slices.ContainsFunc(later, func(next Link) bool { return next.From == link.To })
		})
	}
	slices.Reverse(rounds)
	return rounds
}
