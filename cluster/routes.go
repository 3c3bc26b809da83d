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
	return slices.DeleteFunc(slices.Clone(g), func(link Link) bool { return !keep(link) })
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

// Downstream returns the other clusters that links lead to from one, nearest first.
func (g Graph) Downstream(from string) []string {
	found := []string{from}
	for i := 0; i < len(found); i++ {
		for _, link := range g {
			if link.From == found[i] && !slices.Contains(found, link.To) {
				found = append(found, link.To)
			}
		}
	}
	return found[1:]
}

// Upstream returns the other clusters from which links lead to one, nearest first.
func (g Graph) Upstream(to string) []string { return g.reversed().Downstream(to) }

// Mutual returns the other clusters that are both upstream and downstream of one.
func (g Graph) Mutual(name string) []string {
	downstream := g.Downstream(name)
	return slices.DeleteFunc(g.Upstream(name), func(peer string) bool { return !slices.Contains(downstream, peer) })
}

// RoutesTo returns a shortest route from each cluster that has one, without
// passing the cluster to avoid.
func (g Graph) RoutesTo(to, avoid string) map[string]Route {
	routes := map[string]Route{to: {to}}
	for queue := []string{to}; len(queue) > 0; queue = queue[1:] {
		for _, link := range g.Into(queue[0]) {
			if routes[link.From] == nil && link.From != avoid {
				routes[link.From] = append(Route{link.From}, routes[link.To]...)
				queue = append(queue, link.From)
			}
		}
	}
	return routes
}

// Between returns a shortest route between two clusters, or nil.
func (g Graph) Between(from, to string) Route { return g.RoutesTo(to, "")[from] }

// Rounds returns the links that must catch up, round after round, for a cluster
// to have all that flows to it. A round's links can catch up side by side.
func (g Graph) Rounds(to string) []Graph {
	open := g.where(func(link Link) bool { return link.Filter.isOpen() }).RoutesTo(to, "")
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
		round = slices.DeleteFunc(slices.Clone(needed), func(link Link) bool {
			return !slices.ContainsFunc(later, func(next Link) bool { return next.From == link.To })
		})
	}
	slices.Reverse(rounds)
	return rounds
}
