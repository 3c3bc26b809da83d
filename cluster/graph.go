package cluster

import (
	"slices"

	"geosync/policy"
)

// Link is one direction of replication: To reads the log of From.
type Link struct {
	From, To string
	Filter   Filter
}

// String returns the link as commands spell it, FROM:TO.
func (l Link) String() string { return l.From + ":" + l.To }

// Graph is every link of a federation. A two-way link appears twice.
type Graph []Link

// Into returns the links that carry changes to a cluster, in the graph's order.
func (g Graph) Into(name string) []Link {
	var links []Link
	for _, link := range g {
		if link.To == name {
			links = append(links, link)
		}
	}
	return links
}

// Upstream returns a cluster, and then every other from which some route carries a key to it.
func (g Graph) Upstream(name string, key policy.Key) []string {
	reached := []string{name}
	for i := 0; i < len(reached); i++ {
		for _, in := range g.Into(reached[i]) {
			if !slices.Contains(reached, in.From) && in.Filter.Allows(key) {
				reached = append(reached, in.From)
			}
		}
	}
	return reached
}

// Mutual returns the other clusters that a key's changes both reach from this one and come from.
func (g Graph) Mutual(name string, key policy.Key) []string {
	reversed := make(Graph, len(g))
	for i, link := range g {
		reversed[i] = Link{From: link.To, To: link.From, Filter: link.Filter}
	}
	downstream := reversed.Upstream(name, key)
	return slices.DeleteFunc(g.Upstream(name, key)[1:], func(peer string) bool { return !slices.Contains(downstream, peer) })
}
