package routes

import (
	"slices"

	"geosync/cluster"
	"geosync/policy"
)

// Between returns a shortest route of a key between two clusters, or nil.
func Between(graph cluster.Graph, key policy.Key, from, to string) Route {
	return routesTo(carrying(graph, key), to, "")[from]
}

// Reach returns the other clusters that a key's changes on one come to.
func Reach(graph cluster.Graph, key policy.Key, from string) []string {
	return Downstream(carrying(graph, key), from)
}

// Downstream returns the other clusters that links lead to from one, nearest first.
func Downstream(graph cluster.Graph, from string) []string {
	found := []string{from}
	for i := 0; i < len(found); i++ {
		for _, link := range graph {
			if link.From == found[i] && !slices.Contains(found, link.To) {
				found = append(found, link.To)
			}
		}
	}
	return found[1:]
}

// Rounds returns the links that must catch up, round after round, for a cluster
// to have all that flows to it. A round's links can catch up side by side.
func Rounds(graph cluster.Graph, to string) []cluster.Graph {
	open := routesTo(slices.DeleteFunc(slices.Clone(graph), func(link cluster.Link) bool { return Describe(link.Filter) != "" }), to, "")
	// A cluster with an unfiltered route needs no other. From the rest, any link may be some key's only way.
	needed := slices.DeleteFunc(slices.Clone(graph), func(link cluster.Link) bool {
		route := open[link.From]
		return link.From == to || route != nil && route[1] != link.To
	})
	var rounds []cluster.Graph
	round := needed.Into(to)
	for range len(routesTo(graph, to, "")) - 1 { // no route is longer
		if len(round) == 0 {
			break
		}
		later := round
		rounds = append(rounds, round)
		round = slices.DeleteFunc(slices.Clone(needed), func(link cluster.Link) bool {
			return !slices.ContainsFunc(later, func(next cluster.Link) bool { return next.From == link.To })
		})
	}
	slices.Reverse(rounds)
	return rounds
}
