package check

import "slices"

// Link is one into a cluster.
type Link struct {
	From *Cluster
	// Stops has the keys that its filter keeps from crossing.
	Stops []string
}

// sources returns the clusters from which a key comes straight to this one. With no key, all whose logs it reads.
func (c *Cluster) sources(path string) (sources []*Cluster) {
	for _, link := range c.Links {
		if !slices.Contains(link.Stops, path) {
			sources = append(sources, link.From)
		}
	}
	return sources
}

// upstream returns this cluster, and then all whose writes of a key come to it.
func (c *Cluster) upstream(path string) []*Cluster {
	found := []*Cluster{c}
	for i := 0; i < len(found); i++ {
		for _, source := range found[i].sources(path) {
			if !slices.Contains(found, source) {
				found = append(found, source)
			}
		}
	}
	return found
}

// Hears reports whether a cluster's writes of a key come to this one, or are its own. With no key, whether any may.
func (c *Cluster) Hears(origin *Cluster, path string) bool {
	return slices.Contains(c.upstream(path), origin)
}

// noteFilters counts the writes that a filter has kept away.
func (c *Cluster) noteFilters(path string) {
	for _, link := range c.Links {
		if slices.Contains(link.Stops, path) && link.From.latest[path].past&^c.latest[path].past != 0 {
			c.checker.Met["write that a filter stopped"]++
		}
	}
}
