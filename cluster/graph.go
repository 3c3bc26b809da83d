package cluster

import (
	"slices"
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

// Linked returns the clusters at the other end of a cluster's links.
func (g Graph) Linked(name string) []string {
	var names []string
	for _, link := range g {
		if link.To == name {
			names = append(names, link.From)
		} else if link.From == name {
			names = append(names, link.To)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
